/* Rows that hold something other than what their name says. */
#include "tests/oracle/fixture.h"

#define WITH_Q(q)                                                                                         \
    LINES(VLLM(4, "", "'temperature':1"), STEP(SAME("[2,0,0,0]") ",'q':[[" q "]],'drafts':[1],'tokens':[" \
                                                                 "0]"))
#define EIGHT "[0.3,0.1,0.1,0.1,0.1,0.1,0.1,0.1]"

Test(oracle_plausible, q_holds_probabilities) {
    t_expect_message(WITH_Q("2,-1,0,0"),
                     "trace.jsonl:3: q row 0 holds 2 at token 0: q takes the drafter's probabilities");
    t_expect_message(WITH_Q("1,-0.5,0.5,0"), "holds -0.5");
    t_expect_message(WITH_Q("0.5,0.3,0.1,0.08"), "sums to 0.98");
    t_expect_verdict(WITH_Q("0.5,0.3,0.1,0.091"), "pass");
}

Test(oracle_plausible, the_padding_of_q_may_hold_part_of_its_mass_or_anything_else) {
    t_expect_verdict(WITH_Q("0.25,0.5,0.05,0.1,0.091"), "pass");
    t_expect_verdict(WITH_Q("0.25,0.5,0.05,0.191,77"), "pass");
}

Test(oracle_plausible, probabilities_as_logits_are_an_error_and_no_finding) {
    const dc_result *result = t_judge(LINES(VLLM(8, "", ""), STEP(SAME(EIGHT) ",'tokens':[1]"),
                                            STEP(SAME("[1,0,0,0,0,0,0,0]") ",'tokens':[0]")));
    t_expect_in(t_first_message(result), "look like probabilities");
    cr_expect(result->verdict == DC_ERROR && result->findings_by_check[DC_CHECK_PICK] == 0);
    t_expect_verdict(
        LINES(TYPED("", 8), REQUEST_AS("a", "", ""),
              STEP("'raw':" BF16("0.1328125,0.125,0.125,0.125,0.125,0.125,0.125,0.125") ",'tokens':[0]")),
        "error");
}

Test(oracle_plausible, one_row_of_logits_anywhere_clears_the_trace) {
#define ROW(values) STEP("'raw':" values ",'tokens':[0]")
    t_expect_verdict(LINES(VLLM(8, "", ""), ROW(EIGHT), ROW("[3,0,0,0,0,0,0,-2]")), "pass");
    t_expect_verdict(LINES(VLLM(8, "", ""), ROW("[1.5,0,0,0,0,0,0,-0.5]"), ROW(EIGHT)), "pass");
    t_expect_verdict(LINES(VLLM(8, "", ""), ROW("[0.305,0.1,0.1,0.1,0.1,0.1,0.1,0.1]")), "pass");
}

Test(oracle_plausible, a_small_fixture_gets_a_warning_at_most) {
    const dc_result *small = t_judge(LINES(VLLM(2, "", ""), STEP(SAME("[0.75,0.25]") ",'tokens':[0]")));
    cr_expect(small->verdict == DC_PASS && small->warning_count == 1);
    cr_expect_eq(t_judge(LINES(VLLM(2, "", ""), STEP(SAME("[1,0]") ",'tokens':[0]")))->warning_count, 0);
}

Test(oracle_plausible, a_failure_is_promised_only_once_nothing_can_erase_it) {
    static const float PROBABILITIES[] = {0.3f, 0.1f, 0.1f, 0.1f, 0.1f, 0.1f, 0.1f, 0.1f},
                       LOGITS[8] = {3, -1};
    const int32_t wrong = 1;
    for (int logits_follow = 0; logits_follow < 2; logits_follow++) {
        dc_checker *checker = dc_checker_new(8, dc_dialect_preset("vllm"), NULL, NULL);
        dc_step step = {.request = "a", .tokens = {&wrong, 1}, .raw = {PROBABILITIES, DC_F32, 1, 8}};
        cr_assert(dc_checker_request(checker, &(dc_request){.id = "a"}, NULL) &&
                  dc_checker_step(checker, &step, NULL));
        cr_expect_not(dc_checker_failed(checker));
        step.raw.data = logits_follow ? LOGITS : PROBABILITIES;
        cr_assert(dc_checker_step(checker, &step, NULL));
        cr_expect_eq(dc_checker_failed(checker), logits_follow);
        dc_result *result = dc_checker_end(checker);
        cr_expect_eq(result->verdict, logits_follow ? DC_FAIL : DC_ERROR);
        dc_result_free(result);
    }
}
