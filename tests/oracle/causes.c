/* Each cause on a trace small enough to follow. Every raw logit is 8, so a seen token is 4, less 1 for each
 * count and 0.25 for presence. The last token is always the pick. */
#include "tests/oracle/fixture.h"

#define PENALTIES "'repetition_penalty':2,'frequency_penalty':1,'presence_penalty':0.25"
#define ROW_OF(id, got) STEP_OF(id, "'raw':[8,8,8,99],'penalized':[" got ",99],'tokens':[3]")
#define ROW(got) ROW_OF("a", got)
#define EARLIER_ROUND(drafts, tokens) STEP("'captured':false,'drafts':[" drafts "],'tokens':[" tokens "]")
#define expect_causes(trace, want) t_expect_text(t_causes(t_judge(trace)), want)

Test(oracle_causes, mistakes_in_the_history) {
    expect_causes(LINES(VLLM(4, "0", PENALTIES), EARLIER("1,2"), ROW("8,8,8")), "penalty-ignored");
    expect_causes(
        LINES(VLLM(4, "", PENALTIES), EARLIER("0,1"),
              STEP("'drafts':[1],'raw':[[8,8,8,99],[8,8,8,99]],'penalized':[[2.75,2.75,8,99],[2.75,2."
                   "75,8,99]],'tokens':[3]")),
        "drafts-not-counted");
    expect_causes(LINES(VLLM(4, "0", PENALTIES), EARLIER("2,1"), ROW("4,8,2.75")), "anchor-not-counted");
    expect_causes(LINES(VLLM(4, "", PENALTIES), EARLIER_ROUND("0,1,2", "0,0"), ROW("1.75,2.75,2.75")),
                  "rejected-drafts-counted");
    expect_causes(
        LINES(VLLM(4, "", PENALTIES), EARLIER_ROUND("0", "0,1"), EARLIER_ROUND("2", "2,1"), ROW("8,1.75,8")),
        "last-token-only");
    expect_causes(LINES(VLLM(4, "0,1,1", PENALTIES), ROW("2.75,1.75,8")), "prompt-counted");
    expect_causes(LINES(VLLM(4, "0", PENALTIES), EARLIER("1"), ROW("8,2.75,8")), "prompt-ignored");
}

Test(oracle_causes, mistakes_at_a_resume) {
#define RESUMED(mode) LINES(PAUSE("preempt", mode), EVENT_OF("a", "resume"))
    expect_causes(
        LINES(VLLM(4, "0", PENALTIES), EARLIER("1"), RESUMED("swap"), EARLIER("2"), ROW("4,8,2.75")),
        "output-lost-on-resume");
    expect_causes(LINES(VLLM(4, "0", PENALTIES), EARLIER("1"), RESUMED("recompute"), EARLIER("2"),
                        RESUMED("swap"), ROW("4,4,2.75")),
                  "output-as-prompt-on-resume");
    expect_causes(
        LINES(VLLM(4, "0", PENALTIES), EARLIER("1"), PAUSE("preempt", "swap"), EARLIER("2"), ROW("4,4,2.75")),
        "");
}

Test(oracle_causes, the_other_request_is_the_slots_last_or_else_the_last_to_finish) {
#define IN_SLOT(id, slot) \
    "{'type':'request','id':'" id "','prompt':[],'slot':" slot ",'params':{" PENALTIES "}}\n"
#define RAN(id, tokens) LINES(STEP_OF(id, "'captured':false,'tokens':[" tokens "]"), EVENT_OF(id, "finish"))
#define BEFORE \
    LINES(HEADER(4, "'vllm'"), IN_SLOT("x", "0"), IN_SLOT("y", "1"), RAN("x", "0,1"), RAN("y", "1,2"))
    expect_causes(LINES(BEFORE, IN_SLOT("a", "0"), ROW("2.75,2.75,8")), "other-request");
    expect_causes(LINES(BEFORE, IN_SLOT("a", "0"), ROW("8,2.75,2.75")), "");
    expect_causes(LINES(BEFORE, REQUEST_AS("a", "", PENALTIES), ROW("8,2.75,2.75")), "other-request");
    expect_causes(LINES(HEADER(4, "'vllm'"), IN_SLOT("x", "0"),
                        STEP_OF("x", "'captured':false,'tokens':[0,1,2]"),
                        "{'type':'finish','request':'x','output':[0,"
                        "1],'cut':true}\n",
                        IN_SLOT("a", "0"), ROW("2.75,2.75,8")),
                  "other-request");
}

Test(oracle_causes, padding_is_one_id_and_one_number_in_every_row) {
#define NEXT(got) STEP("'raw':[8,8,8,99],'penalized':[" got ",48.25],'tokens':[3]")
    expect_causes(LINES(VLLM(4, "1", PENALTIES), ROW("4,4,8"), NEXT("4,4,8")), "padding-counted");
    expect_causes(LINES(VLLM(4, "1", PENALTIES), ROW("-296.25,4,8"), NEXT("-296.25,4,8")), "padding-counted");
    expect_causes(LINES(VLLM(4, "1", PENALTIES), ROW("-296.25,4,8"), NEXT("-295.25,4,8")), "");
    expect_causes(LINES(VLLM(4, "1", PENALTIES), ROW("-295.25,4,8"), NEXT("-296.25,4,8")), "");
    expect_causes(LINES(VLLM(4, "1", PENALTIES), ROW("4,4,4")), "");
    expect_causes(LINES(VLLM(4, "", PENALTIES), EARLIER("0"), ROW("0.75,8,8")), "padding-counted");
}

Test(oracle_causes, mistakes_in_the_window) {
#define WINDOWED LINES(VLLM(4, "", PENALTIES ",'penalty_window':3"), EARLIER("0,0,0,1,2,2,1"))
    expect_causes(LINES(WINDOWED, ROW("0.75,1.75,1.75")), "window-ignored");
    expect_causes(LINES(WINDOWED, ROW("0.75,8,8")), "window-oldest");
    expect_causes(LINES(WINDOWED, ROW("8,1.75,1.75")), "padding-counted window-off-by-one");
    expect_causes(LINES(WINDOWED, ROW("8,2.75,2.75")), "window-off-by-one");
}

Test(oracle_causes, mistakes_in_the_formula) {
    expect_causes(LINES(VLLM(4, "0,0,0,1", PENALTIES), EARLIER("1"), ROW("1,0.75,8")),
                  "repetition-per-occurrence");
    expect_causes(LINES(WITH("'base':'sglang'", 4, "", PENALTIES), EARLIER("0,0,1"), ROW("1.4375,3.375,8")),
                  "repetition-per-occurrence");
    expect_causes(LINES(VLLM(4, "0", PENALTIES), EARLIER("1"), ROW("2,0.125,8")), "applied-twice");
    expect_causes(LINES(VLLM(4, "", PENALTIES), EARLIER("0,0,1"), ROW("2.5,2.75,8")),
                  "presence-frequency-swapped");
    expect_causes(LINES(VLLM(3, "0", PENALTIES), EARLIER("0,1"),
                        STEP("'raw':[-7,8,99],'penalized':[-4.75,2.75,99],'tokens':[2]")),
                  "negative-divided");
    expect_causes(LINES(VLLM(4, "2,1,0", PENALTIES), ROW("4,8,8")), "vocab-tail-skipped");
    expect_causes(LINES(VLLM(4, "2,1,0", PENALTIES), ROW("4,8,4")), "");
}

Test(oracle_causes, a_cause_must_reproduce_every_row_before_and_after) {
    expect_causes(LINES(VLLM(4, "0,1", PENALTIES), ROW("4,4,8"),
                        STEP("'raw':[8,8,8,99],'penalized':[8,8,8,99],'tokens':[3]")),
                  "");
    expect_causes(LINES(VLLM(4, "0,1", PENALTIES), ROW("8,8,8"),
                        STEP("'raw':[8,8,8,99],'penalized':[4,4,8,48.25],'tokens':[3]")),
                  "");
    expect_causes(LINES(VLLM(4, "0", PENALTIES), EARLIER("1"), ROW("8,2.75,7")), "");
}

Test(oracle_causes, a_banned_logit_tells_nothing) {
    expect_causes(LINES(VLLM(4, "0,1,2", PENALTIES),
                        STEP("'raw':[8,8,8,99],'penalized':[2.75,2.75,0,99],'banned':[[2]],'tokens':[3]")),
                  "prompt-counted");
}

Test(oracle_causes, each_request_is_diagnosed_by_itself) {
    const dc_result *result = t_judge(
        LINES(VLLM(4, "0,1,1", PENALTIES), REQUEST_AS("b", "0,1", PENALTIES), ROW("2.75,1.75,8"),
              ROW_OF("b", "2,2,8"), STEP("'raw':[8,8,8,99],'penalized':[2.75,1.75,8,48.25],'tokens':[0]")));
    t_expect_text(t_summary(result), "penalty 0/0/0, penalty 0/0/0, penalty 1/0/0, pick 1/0/0");
    cr_assert(result->group_count == 3 && result->total_groups == 3);
    cr_expect(result->groups[0].count == 2 && result->groups[0].request_rows == 2 &&
              result->groups[1].request_rows == 1);
    cr_expect(result->findings[0].causes == result->findings[2].causes && result->findings[3].causes == 0);
    cr_expect(result->findings[1].causes && result->findings[1].causes != result->findings[0].causes);
}

Test(oracle_causes, a_trace_cut_off_after_its_finding_fails_and_is_diagnosed) {
    const dc_result *result = t_judge(LINES(VLLM(4, "0,1,1", PENALTIES), ROW("2.75,1.75,8"), "{'type':'st"));
    cr_expect(result->verdict == DC_FAIL && result->error && result->passing_preset_count == 0);
    t_expect_text(t_causes(result), "prompt-counted");
}

Test(oracle_causes, another_preset_is_named_only_if_the_whole_trace_passes_under_it) {
    const dc_result *result = t_judge(LINES(VLLM(4, "0,1,1", PENALTIES), ROW("2.75,1.75,8")));
    cr_assert_gt(result->passing_preset_count, 0);
    t_expect_text(result->passing_presets[0], "llama.cpp");
    cr_expect_eq(t_judge(LINES(VLLM(4, "0,1,1", PENALTIES), ROW("2.75,1.75,8"), FINISH("'output':[]")))
                     ->passing_preset_count,
                 0);
}

Test(oracle_causes, the_oldest_window_may_end_before_the_counts_begin) {
    expect_causes(LINES(VLLM(4, "0,0,1", PENALTIES ",'penalty_window':1"), EARLIER("2"), ROW("4,8,8")),
                  "window-oldest");
    expect_causes(LINES(VLLM(4, "0,0", PENALTIES ",'penalty_window':0"), EARLIER("1"), ROW("8,2.75,8")),
                  "padding-counted window-off-by-one");
}

Test(oracle_causes, a_skipped_tail_starts_at_the_same_id_in_every_row) {
    expect_causes(LINES(VLLM(4, "0,1,2", PENALTIES), ROW("4,4,8"),
                        STEP("'raw':[8,8,8,99],'penalized':[4,8,8,99],'tokens':[3]")),
                  "");
}

Test(oracle_causes, padding_is_counted_on_top_of_the_true_count) {
    expect_causes(LINES(VLLM(4, "", PENALTIES), EARLIER("0,0,0"), ROW("-1.25,8,8"),
                        STEP("'raw':[8,8,8,99],'penalized':[-2.25,8,8,48.25],'tokens':[3]")),
                  "");
    expect_causes(LINES(VLLM(4, "", PENALTIES), EARLIER("0,0,0"), ROW("-2.25,8,8"),
                        STEP("'raw':[8,8,8,99],'penalized':[-1.25,8,8,48.25],'tokens':[3]")),
                  "");
}

Test(oracle_causes, padding_that_a_later_row_bans_is_still_the_cause) {
    expect_causes(LINES(VLLM(4, "1", PENALTIES), ROW("1.75,4,8"),
                        STEP("'raw':[8,8,8,99],'penalized':[0,4,8,48.25],'banned':[[0]],'tokens':[3]")),
                  "padding-counted");
}

Test(oracle_causes, ignored_penalties_may_keep_the_bias_or_lose_it) {
#define BIASED VLLM(4, "0,1", PENALTIES ",'logit_bias':{'2':1}")
    expect_causes(LINES(BIASED, EARLIER("0,1"), ROW("8,8,9")), "penalty-ignored");
    expect_causes(LINES(BIASED, EARLIER("0,1"), ROW("8,8,8")), "penalty-ignored");
}

Test(oracle_causes, rejected_drafts_may_stand_ahead_of_the_correction_or_behind_it) {
#define LAST_TWO LINES(VLLM(4, "", PENALTIES ",'penalty_window':2"), EARLIER_ROUND("1,2", "0"))
    expect_causes(LINES(LAST_TWO, ROW("2.75,8,2.75")), "rejected-drafts-counted padding-counted");
    expect_causes(LINES(LAST_TWO, ROW("8,2.75,2.75")), "rejected-drafts-counted");
}

Test(oracle_causes, a_resume_with_no_mode_is_no_swap_although_the_one_before_was) {
    expect_causes(LINES(VLLM(4, "", PENALTIES), EARLIER("0"), RESUMED("swap"), EARLIER("1"),
                        EVENT_OF("a", "resume"), EARLIER("2"), RESUMED("swap"), ROW("8,8,2.75")),
                  "output-lost-on-resume");
}

Test(oracle_causes, the_windows_of_single_penalties_can_be_ignored_too) {
    expect_causes(LINES(VLLM(4, "", PENALTIES ",'frequency_window':1"), EARLIER("0,0,0,0,1,1,2"),
                        ROW("-0.25,1.75,2.75")),
                  "window-ignored");
}

Test(oracle_causes, padding_follows_the_dialect) {
    expect_causes(LINES(WITH("'repetition_reads':'output'", 4, "", PENALTIES), ROW("1.75,8,8")),
                  "padding-counted");
    expect_causes(
        LINES(WITH("'repetition_reads':'output','counts_read':'all'", 4, "", PENALTIES), ROW("5.75,8,8")),
        "padding-counted");
}

Test(oracle_causes, a_dialect_that_counts_no_drafts_is_replayed_without_them) {
    expect_causes(LINES(WITH("'drafts_counted':false", 4, "0,0,2", PENALTIES),
                        STEP("'drafts':[1],'raw':[[8,8,8,99],[8,8,8,99]],"
                             "'penalized':[[1.75,8,2.75,99],[1.75,8,2.75,99]],'tokens':[3]")),
                  "prompt-counted");
}

/* 200 logits of 8, but for 4 at the given ids and 99 at the last. */
static const char *wide_row(int halved, int also_halved) {
    const char *row = "[";
    for (int id = 0; id < 199; id++)
        row = t_format("%s%d,", row, id == halved || id == also_halved ? 4 : 8);
    return t_format("%s99]", row);
}

Test(oracle_causes, a_stray_change_far_along_the_row_spoils_every_cause) {
    for (int stray = -1; stray < 199; stray += 65) {
        const char *step =
            t_format(STEP("'raw':%s,'penalized':%s,'tokens':[199]"), wide_row(-1, -1), wide_row(70, stray));
        cr_expect_str_eq(t_causes(t_judge(LINES(VLLM(200, "70,150,151", PENALTIES), step))),
                         stray < 0 ? "vocab-tail-skipped" : "");
    }
}
