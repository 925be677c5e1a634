/* The `penalty` check, through whole traces. */
#include "tests/oracle/fixture.h"

#define ALL_THREE "'repetition_penalty':2,'frequency_penalty':0.5,'presence_penalty':0.25"

Test(oracle_logits, each_class_of_logit_is_checked_and_counted) {
#define TRACE(got)                                                         \
    LINES(VLLM(5, "0", ALL_THREE ",'logit_bias':{'2':1}"), EARLIER("1,1"), \
          STEP("'raw':[8,8,2,1,9],'penalized':[" got "],'banned':[[4]],'tokens':[0]"))
    const dc_coverage c = t_judge(TRACE("4,2.7500005,3,1,77"))->coverage;
    cr_expect(c.repeated_logits == 1 && c.counted_logits == 1 && c.biased_logits == 1);
    cr_expect(c.untouched_logits == 1 && c.banned_logits == 1 && c.rows == 1 && c.unchecked == 1);
    cr_expect(c.worst_ulps == 1 && c.ulp_histogram[2] == 1);
    t_expect_verdict(TRACE("4,2.75,3,1,77"), "pass");
    t_expect_verdict(TRACE("4.0000005,2.75,3,1,9"), "penalty 1/0/0");
    t_expect_verdict(TRACE("4,3.25,3,1,9"), "penalty 1/0/1");
    t_expect_verdict(TRACE("4,2.75,2,1,9"), "penalty 1/0/2");
    t_expect_verdict(TRACE("4,2.75,3,1.0000001,9"), "penalty 1/0/3");
#undef TRACE
}

Test(oracle_logits, logits_with_the_exact_bits_are_counted_by_class_too) {
    const dc_coverage c = t_judge(LINES(VLLM(4, "0", ALL_THREE), EARLIER("1"),
                                        STEP("'raw':[8,8,1,1],'penalized':[4,3.25,1,1],'tokens':[0]")))
                              ->coverage;
    cr_expect(c.repeated_logits == 1 && c.counted_logits == 1 && c.untouched_logits == 2 &&
              c.ulp_histogram[0] == 1);
    cr_expect_eq(
        t_judge(LINES(VLLM(2, "0", ""), STEP(SAME("[3,2]") ",'tokens':[0]")))->coverage.untouched_logits, 2);
}

Test(oracle_logits, a_row_gives_one_finding_at_its_lowest_wrong_id) {
    const dc_result *result =
        t_judge(LINES(VLLM(4, "2", ALL_THREE), STEP("'raw':[9,1,2,3],'penalized':[9,0,2,0],'tokens':[0]")));
    t_expect_text(t_summary(result), "penalty 0/0/1");
    t_expect_in(result->findings[0].message, "3 logits of this row are wrong");
    cr_expect(result->findings[0].raw == 1 && result->findings[0].want == 1 && result->findings[0].got == 0);
    cr_expect_eq(result->findings[0].line, 3);
}

Test(oracle_logits, a_wrong_untouched_logit_cannot_hide_behind_a_touched_one_that_stays) {
    t_expect_verdict(LINES(VLLM(3, "0", ALL_THREE), STEP("'raw':[0,5,1],'penalized':[0,5,2],'tokens':[1]")),
                     "penalty 0/0/2");
}

Test(oracle_logits, rows_behind_a_rejection_are_checked_with_their_drafts) {
#define TRACE(fields, last)                                                                                  \
    LINES(WITH(fields, 3, "", "'frequency_penalty':1"),                                                      \
          STEP("'drafts':[1,7,1],'raw':[[5,3,0],[5,3,0],[5,3,0],[5,3,0]],'penalized':[[5,3,0],[5,2,0],[5,2," \
               "0],["                                                                                        \
               "5," last ",0]],'tokens':[0]"))
    t_expect_verdict(TRACE("", "1"), "pass");
    t_expect_verdict(TRACE("", "2"), "penalty 0/3/1");
    t_expect_verdict(TRACE("'drafts_counted':false", "3"), "penalty 0/1/1, penalty 0/2/1");
#undef TRACE
}

Test(oracle_logits, the_window_keeps_the_last_tokens_of_prompt_and_output) {
#define TRACE(fields, params, got)                                \
    LINES(WITH(fields, 4, "0,1", ALL_THREE params), EARLIER("2"), \
          STEP("'raw':[4,4,4,9],'penalized':[" got ",9],'tokens':[3]"))
    t_expect_verdict(TRACE("", "", "2,2,1.25"), "pass");
    t_expect_verdict(TRACE("", ",'penalty_window':2", "4,2,1.25"), "pass");
    t_expect_verdict(TRACE("", ",'penalty_window':2", "2,2,1.25"), "penalty 1/0/0");
    t_expect_verdict(TRACE("", ",'penalty_window':0", "4,4,4"), "pass");
    t_expect_verdict(TRACE("'counts_read':'all'", ",'penalty_window':2", "4,1.25,1.25"), "pass");
    t_expect_verdict(TRACE("'repetition_reads':'output'", "", "4,4,1.25"), "pass");
    t_expect_verdict(TRACE("'history_start':'last-prompt-token'", "", "4,2,1.25"), "pass");
    t_expect_verdict(
        TRACE("'counts_read':'all'", ",'repetition_window':1,'presence_window':2", "3.5,3.25,1.25"), "pass");
    t_expect_verdict(TRACE("'counts_read':'all'", ",'frequency_window':1", "1.75,1.75,1.25"), "pass");
#undef TRACE
}

Test(oracle_logits, padding_is_not_compared) {
    t_expect_verdict(LINES(VLLM(2, "", ""), STEP("'raw':[1,2,50],'penalized':[1,2,60],'tokens':[1]")),
                     "pass");
}

Test(oracle_logits, other_zeros_and_nans_pass_unless_the_bits_are_strict) {
#define TRACE(fields) \
    LINES(WITH(fields, 3, "", ""), STEP("'raw':[-0.0,'nan',1],'penalized':[0,'nan',1],'tokens':[2]"))
    t_expect_verdict(TRACE(""), "pass");
    t_expect_verdict(TRACE("'strict_bits':true"), "penalty 0/0/0");
#undef TRACE
}

Test(oracle_logits, the_two_sides_may_have_different_types) {
#define TRACE(raw, got)                                                 \
    LINES(TYPED("", 2), REQUEST_AS("a", "0", "'repetition_penalty':3"), \
          STEP("'raw':" raw ",'penalized':" got ",'tokens':[1]"))
    t_expect_verdict(TRACE("[1,2.001]", BF16("0.333984375,2")), "pass");
    t_expect_verdict(TRACE("[1,2.01]", BF16("0.333984375,2")), "penalty 0/0/1");
    t_expect_verdict(TRACE(BF16("1,2"), "[0.33333334,2]"), "pass");
    t_expect_verdict(TRACE(BF16("1,2"), "[0.333984375,2]"), "penalty 0/0/0");
#undef TRACE
}

Test(oracle_logits, half_steps_say_how_many_bounds_hide_a_count) {
    const dc_result *result =
        t_judge(LINES(TYPED("'base':'mlx-lm'", 3), REQUEST_AS("a", "0,0,1,1", "'frequency_penalty':0.25"),
                      STEP("'raw':" BF16("100,4,0") ",'penalized':" BF16("100,3.5,0") ",'tokens':[0]")));
    t_expect_text(t_summary(result), "pass");
    cr_expect(result->coverage.half_step_bounds == 2 && result->coverage.bounds_hiding_a_count == 1);
}

Test(oracle_logits, rounding_that_changes_a_pick_is_a_warning_and_no_finding) {
#define TRACE(second)                                                      \
    LINES(TYPED("", 2), REQUEST_AS("a", "0", "'repetition_penalty':1.05"), \
          STEP("'raw':" BF16("16," second) ",'penalized':" BF16("15.25," second) ",'tokens':[0]"))
    const dc_result *result = t_judge(TRACE("15.25"));
    t_expect_text(t_summary(result), "pass");
    cr_assert(result->coverage.picks_changed_by_rounding == 1 && result->warning_count == 1);
    t_expect_in(result->warnings[0], "request \"a\", step 0, row 0: bf16 picked 0 where f32 picks 1");
    cr_expect_eq(t_judge(TRACE("15"))->warning_count, 0);
#undef TRACE
}

Test(oracle_logits, a_tie_with_an_untouched_pick_may_come_from_rounding_too) {
#define CHANGED(raw, got)                                                           \
    t_judge(LINES(TYPED("", 3), REQUEST_AS("a", "2", "'repetition_penalty':1.047"), \
                  STEP("'raw':" raw ",'penalized':" BF16(got) ",'tokens':[0]")))    \
        ->coverage.picks_changed_by_rounding
    cr_expect_eq(CHANGED(BF16("15.25,15.25,0"), "15.25,15.25,0"), 0);
    cr_expect_eq(CHANGED(BF16("15.3125,0,16"), "15.3125,0,15.3125"), 0);
    cr_expect_eq(CHANGED(BF16("15.375,0,16.125"), "15.375,0,15.375"), 1);
    cr_expect_eq(CHANGED("[15.25,15.26,0]", "15.25,15.25,0"), 1);
#undef CHANGED
}

Test(oracle_logits, a_finding_says_what_would_explain_the_value) {
#define TRACE(raw, got)                        \
    LINES(                                     \
        VLLM(2, "0", ALL_THREE), EARLIER("0"), \
        STEP("'drafts':[0],'raw':[[0,99],[" raw ",99]],'penalized':[[-0.75,99],[" got ",99]],'tokens':[1]"))
    t_expect_message(TRACE("8", "3.25"), "raw 8   want 2.75 (0x1.6p+1)   got 3.25 (0x1.ap+1)   bound 2 ulps\n"
                                         "expected count 2 (output 1, drafts 1); the value fits count 1");
    t_expect_message(TRACE("8", "-496.25"), "fits count 1000");
    t_expect_message(TRACE("8", "4"), "fits count 0");
    t_expect_message(TRACE("8", "6.75"), "fits count 2 without repetition");
    t_expect_message(TRACE("8", "8"), "the value is the raw one");
    t_expect_message(TRACE("8", "3"), "frequency and presence exchanged");
    t_expect_message(TRACE("-7.1", "-4.8"), "a negative logit divided");
    t_expect_message(TRACE("7", "-0.375"), "repetition once per occurrence");
    t_expect_message(TRACE("8", "0.125"), "applied twice");
    t_expect_message(TRACE("8", "3.375"), "the other \"order\"");
    t_expect_message(TRACE("8", "'-inf'"), "a ban that the step does not list");
    t_expect_message(TRACE("8", "2.7500029"), "no count or known formula (6 ulps away)");
#undef TRACE
    t_expect_message(
        LINES(VLLM(2, "0", "'repetition_penalty':2"), STEP("'raw':[1,9],'penalized':[0.3,9],'tokens':[1]")),
        "bound: the same bits\nexpected repetition alone (prompt 1)");
    t_expect_message(
        LINES(VLLM(2, "", "'repetition_penalty':2"), STEP("'raw':[1,9],'penalized':[0.5,9],'tokens':[1]")),
        "expected no penalty; the value fits a token with repetition");
    t_expect_message(LINES(VLLM(2, "0", "'repetition_penalty':2,'logit_bias':{'0':3}"),
                           STEP("'raw':[1,9],'penalized':[0.5,9],'tokens':[1]")),
                     "and bias 3; the value fits the bias left out");
    t_expect_message(LINES(WITH("'division':['divide']", 2, "0", "'repetition_penalty':3"),
                           STEP("'raw':[5,9],'penalized':[1.6666667,9],'tokens':[1]")),
                     "another \"division\"");
}

Test(oracle_logits, a_bound_hides_a_count_only_if_one_more_or_one_fewer_stays_within_it) {
#define HIDING(prompt, params, got)                                                             \
    t_judge(LINES(TYPED("'base':'mlx-lm'", 2), REQUEST_AS("a", prompt, params),                 \
                  STEP("'raw':" BF16("100,0") ",'penalized':" BF16(got ",0") ",'tokens':[0]"))) \
        ->coverage.bounds_hiding_a_count
    cr_expect_eq(HIDING("0", "'presence_penalty':1", "99"), 0);
    cr_expect_eq(HIDING("0", "'presence_penalty':0.5", "99.5"), 1);
    cr_expect_eq(HIDING("0,0", "'presence_penalty':0.5", "99.5"), 0);
#undef HIDING
    const dc_result *f32 = t_judge(LINES(WITH("'base':'mlx-lm'", 2, "0,0", "'frequency_penalty':1"),
                                         STEP("'raw':[9,0],'penalized':[7,0],'tokens':[0]")));
    cr_expect(f32->coverage.half_step_bounds == 0 && f32->coverage.counted_logits == 1);
}

Test(oracle_logits, a_repetition_penalty_of_one_touches_nothing) {
    const dc_coverage c = t_judge(LINES(VLLM(3, "0,1", "'logit_bias':{'0':1}"),
                                        STEP("'raw':[1,'-inf',0],'penalized':[2,'-inf',0],'tokens':[0]")))
                              ->coverage;
    cr_expect(c.repeated_logits == 0 && c.biased_logits == 1 && c.untouched_logits == 2);
}

Test(oracle_logits, a_wrong_counted_logit_lands_in_the_last_bin) {
    const dc_coverage c = t_judge(LINES(VLLM(2, "", ALL_THREE), EARLIER("0"),
                                        STEP("'raw':[8,9],'penalized':[1,9],'tokens':[1]")))
                              ->coverage;
    cr_expect(c.ulp_histogram[DC_ULP_BINS - 1] == 1 && c.half_step_bounds == 0 && c.worst_ulps == 0);
}

Test(oracle_logits, later_rows_may_lack_a_penalized_side_or_a_mask) {
    const dc_result *result = t_judge(
        LINES(VLLM(2, "", ""), STEP("'drafts':[1],'raw':[[2,1],[2,1]],'penalized':[2,1],'tokens':[0]")));
    cr_expect(result->verdict == DC_PASS && result->coverage.rows_without_penalized == 1 &&
              result->coverage.untouched_logits == 2);
#define TRACE(mask)        \
    LINES(VLLM(2, "", ""), \
          STEP("'drafts':[1],'raw':[[2,1],[2,1]],'penalized':[[2,0],[2,0]]," mask ",'tokens':[0]"))
    t_expect_verdict(TRACE("'banned':[[-1,7,1]]"), "penalty 0/1/1");
    t_expect_verdict(TRACE("'allowed':[[0]]"), "penalty 0/1/1");
#undef TRACE
}

Test(oracle_logits, half_steps_can_change_a_pick_without_a_tie) {
    const dc_result *result = t_judge(
        LINES(TYPED("'base':'mlx-lm'", 2), REQUEST_AS("a", "0,0,0,0,0,0,0,0", "'frequency_penalty':0.125"),
              STEP("'raw':" BF16("100,99.5") ",'penalized':" BF16("100,99.5") ",'tokens':[0]")));
    cr_expect(result->verdict == DC_PASS && result->coverage.picks_changed_by_rounding == 1);
    result = t_judge(LINES(TYPED("", 2), REQUEST_AS("a", "", ""), STEP(SAME(BF16("3,3")) ",'tokens':[0]")));
    cr_expect(result->verdict == DC_PASS && result->warning_count == 0,
              "a tie in the raw row is not rounding's doing");
}

Test(oracle_logits, a_history_that_starts_at_the_last_prompt_token_may_have_no_prompt) {
    t_expect_verdict(LINES(WITH("'history_start':'last-prompt-token'", 2, "", "'repetition_penalty':2"),
                           EARLIER("0"), STEP("'raw':[4,3],'penalized':[2,3],'tokens':[1]")),
                     "pass");
}

Test(oracle_logits, penalties_of_opposite_sign_can_hide_a_first_occurrence) {
    const dc_result *result = t_judge(LINES(
        TYPED("'base':'mlx-lm'", 2), REQUEST_AS("a", "0", "'frequency_penalty':2,'presence_penalty':-2"),
        STEP("'raw':" BF16("100,0") ",'penalized':" BF16("100,0") ",'tokens':[0]")));
    cr_expect_eq(result->coverage.bounds_hiding_a_count, 1);
}

Test(oracle_logits, a_product_does_not_pass_for_a_running_sum_that_has_drifted_from_it) {
    /* In f32, a thousand times 0.1 is 100, and 0.1 added up a thousand times is 99.99905. */
    const char *tokens = "0";
    for (int i = 1; i < 1000; i++)
        tokens = t_format("%s,0", tokens);
    const char *start = LINES(WITH("'grouping':['running-sum']", 2, "", "'frequency_penalty':0.1"),
                              t_format(EARLIER("%s"), tokens));
    t_expect_verdict(LINES(start, STEP("'raw':[0,1],'penalized':[-99.9990463,1],'tokens':[1]")), "pass");
    t_expect_verdict(LINES(start, STEP("'raw':[0,1],'penalized':[-100,1],'tokens':[1]")), "penalty 1/0/0");
}
