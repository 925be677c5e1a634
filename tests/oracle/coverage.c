/* What a verdict says that it covered. */
#include "tests/oracle/fixture.h"

Test(oracle_coverage, a_pass_says_which_kinds_of_row_it_covered) {
    const dc_coverage c =
        t_judge(LINES(VLLM(4, "", ""), PICK("[1,0,0,0]", "0"), ROUND("3,3", "0", ""), ROUND("0,3", "0,1", ""),
                      PAUSE("preempt", "swap"), EVENT_OF("a", "resume"), PICK("[1,0,0,0]", "0"),
                      PAUSE("resume", "recompute"), ROUND("0,1", "0,1,2", ""), EVENT_OF("a", "resume"),
                      PICK("[1,0,0,0]", "0"), PICK("[1,0,0,0]", "0")))
            ->coverage;
    cr_expect(c.requests == 1 && c.steps == 7 && c.rows == 13 && c.first_token_rows == 1 &&
              c.verify_rows == 9);
    cr_expect(c.rows_after_rejection == 4 && c.rows_after_resume == 5 && c.rows_after_swap == 1 &&
              c.rows_after_recompute == 3);
    cr_expect(c.rounds == 3 && c.proposed == 6 && c.accepted == 3 && c.rejections == 2 &&
              c.mid_round_rejections == 1);
    cr_expect(c.greedy_picks == 10 && c.undecided == 0);
}

Test(oracle_coverage, a_rejection_without_rows_is_no_coverage) {
    const dc_result *result =
        t_judge(LINES(VLLM(4, "", ""), STEP("'captured':false,'drafts':[3,1],'tokens':[0]")));
    cr_expect(result->coverage.rejections == 0 && result->coverage.mid_round_rejections == 0);
    t_expect_in(result->error, "trace.jsonl:3: no decision to check: no step has rows");
}

Test(oracle_coverage, a_pass_counts_the_picks_that_penalties_changed) {
#define CHANGED(raw, got, token)                                                       \
    t_judge(LINES(VLLM(2, "0", "'repetition_penalty':2"),                              \
                  STEP("'raw':[" raw "],'penalized':[" got "],'tokens':[" token "]"))) \
        ->coverage.picks_changed
    cr_expect_eq(CHANGED("4,3", "2,3", "1"), 1);
    cr_expect_eq(CHANGED("3,3", "1.5,3", "1"), 1);
    cr_expect_eq(CHANGED("2,3", "1,3", "1"), 0);
    cr_expect_eq(CHANGED("8,3", "4,3", "0"), 0);
#undef CHANGED
}

static const char *rejections(const char *trace) {
    const dc_coverage c = t_judge(trace)->coverage;
    return t_format("%d, %d mid-round", (int)c.rejections, (int)c.mid_round_rejections);
}

Test(oracle_coverage, only_a_draft_that_was_examined_and_replaced_is_a_rejection) {
    t_expect_text(rejections(LINES(VLLM(4, "", ""), ROUND("3,1", "0", ""))), "1, 1 mid-round");
    t_expect_text(rejections(LINES(VLLM(4, "", ""), ROUND("0,3", "0,1", ""))), "1, 0 mid-round");
    t_expect_text(rejections(LINES(VLLM(4, "", ""), ROUND("0,1,2", "0", ",'cut':true"))), "0, 0 mid-round");
    t_expect_text(rejections(LINES(VLLM(4, "", ""), ROUND("0,1", "0,1,2", ""))), "0, 0 mid-round");
    /* A draft with q = 0 is rejected, although the correction equals it. */
    t_expect_text(rejections(LINES(VLLM(2, "", "'temperature':1"),
                                   STEP("'raw':[1,1],'q':[[1,0],[1,0]],'drafts':[1,0],'tokens':[1]"))),
                  "1, 1 mid-round");
}

Test(oracle_coverage, a_pick_counts_without_penalized_rows_too) {
    cr_expect_eq(t_judge(LINES(VLLM(2, "", ""), STEP("'raw':[1,2],'tokens':[1]")))->coverage.greedy_picks, 1);
}

Test(oracle_coverage, a_biased_logit_falls_into_one_class_alone) {
    const dc_coverage c =
        t_judge(LINES(VLLM(4, "0",
                           "'repetition_penalty':2,'presence_penalty':1,'logit_bias':{'0':2,'1':2,'2':2}"),
                      EARLIER("1"), STEP("'raw':[2,2,2,0],'penalized':[2,1,4,0],'tokens':[2]")))
            ->coverage;
    cr_expect(c.repeated_logits == 1 && c.counted_logits == 1 && c.biased_logits == 1 &&
              c.untouched_logits == 1);
    cr_expect(c.ulp_histogram[0] == 1 && c.ulp_histogram[1] == 0);
}

Test(oracle_coverage, a_wrong_logit_keeps_its_class) {
    const dc_coverage repeated = t_judge(LINES(VLLM(2, "0", "'repetition_penalty':2"),
                                               STEP("'raw':[2,9],'penalized':[3,9],'tokens':[1]")))
                                     ->coverage;
    cr_expect(repeated.repeated_logits == 1 && repeated.untouched_logits == 1);
    cr_expect_eq(repeated.ulp_histogram[DC_ULP_BINS - 1], 0);
    const dc_coverage counted =
        t_judge(LINES(VLLM(2, "", "'presence_penalty':1,'logit_bias':{'0':1}"), EARLIER("0"),
                      STEP("'raw':[2,9],'penalized':[5,9],'tokens':[1]")))
            ->coverage;
    cr_expect(counted.counted_logits == 1 && counted.biased_logits == 0 && counted.untouched_logits == 1);
    const dc_coverage unbiased = t_judge(LINES(VLLM(2, "", "'presence_penalty':1"), EARLIER("0"),
                                               STEP("'raw':[2,9],'penalized':[5,9],'tokens':[1]")))
                                     ->coverage;
    cr_expect_eq(unbiased.untouched_logits, 1);
}

Test(oracle_coverage, a_mask_bans_no_id_beyond_the_vocabulary) {
    const dc_result *result =
        t_judge(LINES(VLLM(2, "", ""), STEP(SAME("[1,2]") ",'banned':[[2,3,-1]],'tokens':[1]")));
    cr_expect(result->coverage.banned_logits == 0 && result->coverage.untouched_logits == 2);
}

Test(oracle_coverage, a_banned_token_in_the_history_may_hold_anything_and_has_no_other_class) {
    const dc_result *result =
        t_judge(LINES(VLLM(3, "0", "'repetition_penalty':2,'logit_bias':{'0':1}"),
                      STEP("'raw':[2,1,0],'penalized':[7,1,0],'banned':[[0]],'tokens':[1]")));
    const dc_coverage c = result->coverage;
    cr_expect(result->verdict == DC_PASS && c.banned_logits == 1 && c.repeated_logits == 0 &&
              c.untouched_logits == 2);
}

Test(oracle_coverage, only_half_steps_have_half_step_bounds) {
    const dc_coverage c =
        t_judge(LINES(TYPED("", 2), REQUEST_AS("a", "", "'frequency_penalty':0.1"), EARLIER("0"),
                      STEP("'raw':" BF16("4,0") ",'penalized':" BF16("3,0") ",'tokens':[0]")))
            ->coverage;
    cr_expect(c.counted_logits == 1 && c.half_step_bounds == 0);
}

Test(oracle_coverage, the_first_token_is_that_of_the_first_step_and_an_unknown_mode_is_no_swap) {
    const dc_coverage c =
        t_judge(LINES(VLLM(4, "", ""), PAUSE("resume", "migrate"), ROUND("0,1", "0,1,2", "")))->coverage;
    cr_expect(c.first_token_rows == 1 && c.rows_after_resume == 3 && c.rows_after_swap == 0);
}

Test(oracle_coverage, one_settled_logit_of_any_class_makes_a_pass) {
    /* An infinite logit leaves a sampled pick undecided. */
#define TRACE(prompt, params)                                                \
    LINES(WITH("'counts_read':'all'", 1, prompt, "'temperature':1," params), \
          STEP(SAME("['inf']") ",'tokens':[0]"))
    t_expect_verdict(TRACE("", "'logit_bias':{'0':1}"), "pass");
    t_expect_verdict(TRACE("0", "'repetition_penalty':2"), "pass");
    t_expect_verdict(TRACE("0", "'presence_penalty':1"), "pass");
#undef TRACE
}
