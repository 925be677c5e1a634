/* What the second reading finds at a fork. */
#include "tests/compare/pair.h"

Test(compare, the_gap_is_that_of_the_penalized_row_and_the_distance_that_of_the_raw) {
#define BIASED START("'logit_bias':{'0':5}")
    const cJSON *report =
        expect_verdict(BIASED STEP("'raw':[-3,2.001,0,0],'penalized':[2,2.001,0,0],'tokens':[1]"),
                       BIASED PICK(0, "-2.998,2,0,0"), "drift", 0);
    cr_expect_float_eq(t_number(report, "forks.0.sides.0.top_two_gap"), 0.001, 1e-6);
    cr_expect_str_eq(t_text(report, "forks.0.sides.0.gap_of"), "penalized");
}

static double gap(const char *params, const char *mask) {
    const char *a = t_format(START("%s") STEP("'raw':[9,2.5,2,-1],%s'tokens':[1]"), params, mask);
    const char *b = t_format(START("%s") STEP("'raw':[9,2,2.5,-1],%s'tokens':[2]"), params, mask);
    return t_number(expect_verdict(a, b, "forward", 1), "forks.0.sides.0.top_two_gap");
}

Test(compare, the_gap_leaves_out_banned_tokens) {
    cr_expect_eq(gap("", "'banned':[[0,4,-1]],"), 0.5);
    cr_expect_eq(gap("", "'allowed':[[1,2]],"), 0.5);
    cr_expect_eq(gap("'min_tokens':1,'stop_tokens':[0]", ""), 0.5);
}

Test(compare, a_stop_token_is_no_longer_banned_at_min_tokens) {
#define AT_THE_LIMIT START("'min_tokens':1,'stop_tokens':[2]") NEAR_1
    expect_verdict(AT_THE_LIMIT NEAR_1, AT_THE_LIMIT NEAR_2, "drift", 0);
}

Test(compare, a_mask_that_decides_the_fork_is_no_drift) {
    expect_verdict(START("") PICK(0, "2.001,0,2,0"),
                   START("") STEP("'tokens':[2],'raw':[2.001,0,2,0],'allowed':[[2]]"), "unexplained", 1);
}

Test(compare, a_pick_that_only_one_dialect_allows_is_drift_if_the_other_pick_suits_both) {
    expect_verdict(START("") PICK(1, "0,2,2,0"),
                   HEADER_OF("{'ties':'any'}") REQUEST_OF("a", "") PICK(2, "0,2,2,0"), "drift", 0);
}

Test(compare, the_other_dialect_judges_neither_last_bits_nor_earlier_rows) {
#define DIVIDING(form) HEADER_OF("{'division':['" form "']}") REQUEST_OF("a", "'repetition_penalty':3")
    expect_verdict(
        DIVIDING("divide") STEP("'raw':[5,2.001,2,0],'penalized':[1.6666666,2.001,2,0],'tokens':[1]"),
        DIVIDING("reciprocal") STEP("'raw':[5,2,2.001,0],'penalized':[1.6666667,2,2.001,0],'tokens':[2]"),
        "drift", 0);
    expect_verdict(DIVIDING("divide") PICK(3, "0,9,0,0") NEAR_1,
                   DIVIDING("reciprocal") PICK(3, "0,9,0,0") NEAR_2, "drift", 0);
}

Test(compare, findings_behind_the_fork_do_not_decide_it) {
    /* The rejected first draft is the fork. The round then goes on, wrongly, and picks wrongly. */
    expect_verdict(START("") NEAR_1,
                   START("") STEP("'drafts':[0],'tokens':[2,3],'raw':[[0,2,2.002,0],[9,0,0,0]]"), "drift", 0);
}

Test(compare, an_earlier_row_of_the_same_step_is_an_earlier_finding) {
    const cJSON *report = expect_verdict(
        START("") PICK(3, "0,0,0,1") NEAR_1,
        START("") STEP("'drafts':[3],'tokens':[3,2],'raw':[[9,0,0,1],[0,2,2.002,0]]"), "drift", 0);
    cr_expect_eq(t_number(report, "forks.0.sides.1.earlier_findings"), 1);
}

Test(compare, a_wrong_pick_does_not_explain_a_prefix_and_the_first_finding_is_told) {
    expect_verdict(START("") NEAR_1 NEAR_2, START("") PICK(1, "9,0,0,0") FINISH("'output':[1]"),
                   "unexplained", 1);
    const cJSON *report = expect_verdict(
        START("") NEAR_1, START("") STEP("'raw':[0,9,2,0],'penalized':[1,9,2,0],'tokens':[2]"), "fault", 1);
    cr_expect_str_eq(t_text(report, "forks.0.sides.1.finding.check"), "penalty");
    expect_verdict(START("") NEAR_1, START("") NEAR_1 FINISH("'output':[3]"), "fault", 1);
}

Test(compare, steps_behind_a_fork_are_not_read_into_it) {
#define AND_B(token, raw) REQUEST_OF("b", "") STEP_OF("b", "'tokens':[" #token "],'raw':[" raw "]")
    expect_verdict(START("") NEAR_1 NEAR_1 AND_B(1, "0,2.001,2,0"),
                   START("") NEAR_2 NEAR_2 FINISH("'output':[2,2]") AND_B(2, "0,2,2.002,0"), "drift", 0);
}
