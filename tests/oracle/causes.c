/* Each cause on a trace small enough to follow. Every raw logit is 8, so a seen token is 4, less 1 for each
 * count and 0.25 for presence. The last token is always the pick. */
#include "tests/oracle/fixture.h"

#define PENALTIES "'repetition_penalty':2,'frequency_penalty':1,'presence_penalty':0.25"
#define ROW_OF(id, got) STEP_OF(id, "'raw':[8,8,8,99],'penalized':[" got ",99],'tokens':[3]")
#define ROW(got) ROW_OF("a", got)
#define EARLIER_ROUND(drafts, tokens) STEP("'captured':false,'drafts':[" drafts "],'tokens':[" tokens "]")
#define expect_causes(trace, want) t_expect_text(t_causes(t_judge(trace)), want)

Test(oracle_causes, mistakes_in_the_history) {
    expect_causes(LINES(VLLM(4, "0", PENALTIES), EARLIER("1,2"), ROW("8,8,8")),
                  "penalty-ignored raw-rows-aliased");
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
    expect_causes(LINES(VLLM(4, "2,1,0", PENALTIES), ROW("4,8,8")),
                  "vocab-tail-skipped cached-prefix-ignored");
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
    expect_causes(LINES(BIASED, EARLIER("0,1"), ROW("8,8,8")), "penalty-ignored raw-rows-aliased");
}

Test(oracle_causes, rejected_drafts_may_stand_ahead_of_the_correction_or_behind_it) {
#define LAST_TWO LINES(VLLM(4, "", PENALTIES ",'penalty_window':2"), EARLIER_ROUND("1,2", "0"))
    expect_causes(LINES(LAST_TWO, ROW("2.75,8,2.75")),
                  "rejected-drafts-counted padding-counted window-starts-full");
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

Test(oracle_causes, a_penalty_on_log_probabilities) {
#define NORMALIZED(got) \
    LINES(VLLM(3, "0", "'repetition_penalty':2"), STEP("'raw':[1,1,1],'penalized':[" got "],'tokens':[1]"))
    expect_causes(NORMALIZED("-2.1972246,-1.0986123,-1.0986123"), "penalty-on-logprobs");
    expect_causes(NORMALIZED("-2.2,-1.1,-1.1"), "");
    /* A row of log-probabilities gets no allowance for a sum that was never taken. */
    expect_causes(LINES(VLLM(2, "", ""),
                        STEP("'raw':[-0.6931472,-0.6931472],'penalized':[-0.6931472,-0.69315],'tokens':[0]")),
                  "");
}

Test(oracle_causes, a_window_that_starts_full_empties_as_tokens_come) {
#define FOUR(prompt) WITH("'counts_read':'all'", 4, prompt, PENALTIES ",'penalty_window':4")
    const char *fed = LINES(FOUR("0"), ROW("2.75,8,0.75"), NEXT("2.75,8,1.75"));
    expect_causes(fed, "window-starts-full");
    t_expect_message(fed, "starts full of id 2");
    t_expect_message(LINES(FOUR("0"), ROW("8,8,-0.25"), NEXT("8,8,0.75")),
                     "id 2 and is never given the prompt");
    expect_causes(LINES(FOUR("0"), ROW("2.75,8,0.75"), NEXT("2.75,8,2.75")), "");
}

Test(oracle_causes, a_cached_prefix_is_the_same_in_every_row) {
#define COUNTS_ALL WITH("'counts_read':'all'", 4, "1,0,1,2,1", PENALTIES)
    const char *trace = LINES(COUNTS_ALL, ROW("8,2.75,2.75"), NEXT("8,2.75,2.75"));
    expect_causes(trace, "cached-prefix-ignored");
    t_expect_message(trace, "the first 3 of the prompt's 5 tokens");
    expect_causes(LINES(COUNTS_ALL, ROW("8,2.75,2.75"), NEXT("8,1.75,2.75")), "");
    expect_causes(LINES(COUNTS_ALL, ROW("8,0.75,2.75")), "");
}

Test(oracle_causes, accepted_drafts_counted_twice_with_the_rejected_ones_or_without) {
#define TWO_OF_THREE LINES(VLLM(4, "", PENALTIES), EARLIER_ROUND("0,1,2", "0,1,1"))
    expect_causes(LINES(TWO_OF_THREE, ROW("1.75,0.75,2.75")), "accepted-counted-twice");
    expect_causes(LINES(TWO_OF_THREE, ROW("1.75,0.75,8")), "accepted-counted-twice");
}

Test(oracle_causes, one_rewritten_row_anywhere_rules_aliased_rows_out) {
    expect_causes(LINES(VLLM(4, "0", PENALTIES), EARLIER("1,2"), ROW("8,8,8"), EVENT_OF("a", "finish"),
                        REQUEST_AS("b", "0", PENALTIES), ROW_OF("b", "4,8,8")),
                  "penalty-ignored");
}

Test(oracle_causes, an_inherited_mask_names_its_slot) {
#define MASKED(id, mask)                                                                \
    LINES(STEP_OF(id, "'raw':[8,8,8,99],'penalized':[8,8,8,99]," mask ",'tokens':[3]"), \
          EVENT_OF(id, "finish"))
#define TWO_MASKS                                                                                      \
    LINES(HEADER(4, "'vllm'"), IN_SLOT("x", "5"), IN_SLOT("y", "6"), MASKED("x", "'allowed':[[1,3]]"), \
          MASKED("y", "'banned':[[1]]"))
    const char *trace = LINES(TWO_MASKS, IN_SLOT("a", "5"), ROW("'-inf',8,'-inf'"));
    expect_causes(trace, "mask-inherited");
    t_expect_message(trace, "previous request in slot 5, at line 4");
    expect_causes(LINES(TWO_MASKS, IN_SLOT("a", "6"), ROW("'-inf',8,'-inf'")), "");
    t_expect_message(LINES(HEADER(4, "'vllm'"), REQUEST_AS("y", "", ""), MASKED("y", "'banned':[[1]]"),
                           REQUEST_AS("a", "", ""), ROW("8,'-inf',8")),
                     "last request to finish, at line 3");
}

static const char *confined(const char *trace) {
    const dc_result *result = t_judge(trace);
    const char *kind = result->findings[0].confined_to;
    return t_format("%s in %s", t_causes(result), kind ? kind : "all");
}

Test(oracle_causes, a_cause_may_be_confined_to_one_kind_of_row) {
#define START LINES(VLLM(4, "", PENALTIES ",'repetition_window':0"), EARLIER("0,0,1"))
/* Token 3 is -inf, so its counts change nothing. */
#define KIND(more, got) STEP(more "'raw':[8,8,8,'-inf'],'penalized':[" got ",'-inf'],'tokens':[2]")
#define DRAFTED "'drafts':[3],"
#define RIGHT_AT_FIRST "5.75,6.75,8"
    t_expect_text(confined(LINES(START, KIND("", RIGHT_AT_FIRST), KIND(DRAFTED, "8,8,8"))),
                  "penalty-ignored in steps-with-drafts");
    t_expect_text(confined(LINES(START, KIND(DRAFTED, RIGHT_AT_FIRST), KIND("", "8,8,8"))),
                  "penalty-ignored in plain-steps");
    t_expect_text(confined(LINES(START, KIND("", RIGHT_AT_FIRST), RESUMED("swap"), KIND("", "5.75,6.75,8"),
                                 KIND("", "5.75,6.75,6.75"))),
                  "anchor-not-counted in after-resume");
    t_expect_text(confined(LINES(START, KIND("", RIGHT_AT_FIRST), RESUMED("swap"), KIND("", "5.75,6.75,8"),
                                 KIND("", "5.75,6.75,5.75"))),
                  "anchor-not-counted in first-step-after-resume");
    t_expect_text(confined(LINES(START, KIND("", "5.75,6.5,8"), KIND(DRAFTED, "8,8,8"))), " in all");
}

Test(oracle_causes, without_penalized_rows_a_cause_must_reproduce_every_pick) {
#define BARE(raw, token) STEP("'raw':[" raw "],'tokens':[" token "]")
#define COUNTED LINES(VLLM(3, "", "'frequency_penalty':1"), EARLIER("0,0,1"))
    expect_causes(LINES(COUNTED, BARE("8,7.9,7.9", "0"), BARE("7.9,8,7.9", "1")),
                  "penalty-ignored raw-rows-aliased");
    expect_causes(LINES(COUNTED, BARE("8,8,7.9", "1"), BARE("8,8,7.1", "2"), BARE("8,8,7.1", "2")),
                  "anchor-not-counted");
    expect_causes(LINES(COUNTED, BARE("8,7.9,7.9", "0"), BARE("1,1,9", "1")), "");
    expect_causes(LINES(VLLM(3, "", "'frequency_penalty':1,'temperature':1,'top_k':1"), EARLIER("0,0,1"),
                        BARE("8,7.9,7.9", "0")),
                  "");
}

Test(oracle_causes, picks_show_a_wrong_formula_too) {
#define SEEN_THRICE LINES(VLLM(2, "0,0,0", "'repetition_penalty':2,'min_tokens':0"))
    expect_causes(LINES(SEEN_THRICE, BARE("8,1.5", "1")), "repetition-per-occurrence");
    expect_causes(LINES(SEEN_THRICE, BARE("-8,-5", "0")), "negative-divided");
    expect_causes(LINES(VLLM(2, "0", "'repetition_penalty':2"), BARE("80,30", "1")), "applied-twice");
    expect_causes(LINES(VLLM(2, "", "'presence_penalty':1"), EARLIER("0,0,0"), BARE("8,5.5", "1")),
                  "presence-frequency-swapped");
    expect_causes(LINES(VLLM(2, "0", "'repetition_penalty':2"), BARE("-8,-9", "0"), BARE("8,7", "0"),
                        BARE("8,7.9", "1")),
                  "penalty-on-logprobs");
}

Test(oracle_causes, a_forced_token_rules_no_cause_out) {
    expect_causes(LINES(VLLM(4, "0,1,1", PENALTIES), ROW("2.75,1.75,8"),
                        STEP("'raw':[8,8,8,99],'penalized':[0,0,0,1e4],'allowed':[[3]],'tokens':[3]")),
                  "prompt-counted");
}
