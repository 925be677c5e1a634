/* The checks of one sampled decision. Unless a test says otherwise, p is (0.5, 0.25, 0.15, 0.1). */
#include "tests/oracle/fixture.h"

#define P "[-0.69314718,-1.38629436,-1.89711998,-2.30258509]"
#define DRAW(fields, params, token, more) \
    LINES(WITH(fields, 4, "", params), STEP(SAME(P) ",'tokens':[" token "]" more))
/* Against this q, token 1 is accepted below u = 0.5, and the residual is (5/7, 0, 2/7, 0). */
#define Q "[[0.25,0.5,0.05,0.2]]"
/* Against this one the residual is empty. */
#define ABOVE_P "[[0.504,0.252,0.151,0.101]]"
#define VERIFY(q, draft, tokens, more)    \
    LINES(VLLM(4, "", "'temperature':1"), \
          STEP(SAME("[" P "," P "]") ",'q':" q ",'drafts':[" draft "],'tokens':[" tokens "]" more))

static uint64_t undecided(const char *trace) {
    const dc_result *result = t_judge(trace);
    t_expect_text(t_summary(result), "pass");
    return result->coverage.undecided;
}

Test(oracle_sampled, each_stage_cuts_where_it_should) {
    cr_expect_eq(undecided(DRAW("", "'temperature':1", "3", "")), 0);
    cr_expect_eq(undecided(DRAW("", "'temperature':1,'top_k':2", "1", "")), 0);
    t_expect_message(DRAW("", "'temperature':1,'top_k':2", "2", ""), "top_k cuts it off");
    cr_expect_eq(undecided(DRAW("", "'temperature':1,'top_p':0.76", "2", "")), 0);
    t_expect_message(DRAW("", "'temperature':1,'top_p':0.74", "2", ""), "top_p cuts it off");
    cr_expect_eq(undecided(DRAW("", "'temperature':1,'min_p':0.29", "2", "")), 0);
    t_expect_message(DRAW("", "'temperature':1,'min_p':0.31", "2", ""), "min_p cuts it off");
    t_expect_message(DRAW("", "'temperature':0.0001", "1", ""), "underflows");
    cr_expect_eq(undecided(DRAW("", "'temperature':1,'min_p':1", "0", "")), 0);
    t_expect_verdict(DRAW("", "'temperature':1", "3", ",'banned':[[3]]"), "pick 0/0/3");
    t_expect_verdict(DRAW("", "'temperature':1,'top_k':1", "1", ",'banned':[[0]]"), "pass");
    t_expect_verdict(LINES(VLLM(2, "", "'temperature':1"), STEP(SAME("['-inf',1]") ",'tokens':[0]")),
                     "pick 0/0/0");
}

Test(oracle_sampled, the_stages_run_in_the_dialects_order_and_renormalize) {
    t_expect_verdict(DRAW("'base':'llama.cpp'", "'temperature':0.5,'top_p':0.7", "1", ""), "pass");
    t_expect_verdict(DRAW("'base':'vllm'", "'temperature':0.5,'top_p':0.7", "1", ""), "pick 0/0/1");
    t_expect_verdict(DRAW("'base':'vllm'", "'temperature':1,'top_k':2,'top_p':0.6", "1", ""), "pick 0/0/1");
    t_expect_verdict(DRAW("'base':'mlx-lm'", "'temperature':1,'top_k':2,'top_p':0.6", "1", ""), "pass");
}

Test(oracle_sampled, a_token_on_a_boundary_is_undecided) {
    cr_expect_eq(undecided(DRAW("", "'temperature':1,'top_p':0.74995", "2", "")), 1);
    cr_expect_eq(undecided(DRAW("", "'temperature':1,'top_p':0.75005", "2", "")), 1);
    t_expect_verdict(DRAW("", "'temperature':1,'top_p':0.7498", "2", ""), "pick 0/0/2");
    cr_expect_eq(undecided(DRAW("", "'temperature':1,'min_p':0.30001", "2", "")), 1);
    cr_expect_eq(
        undecided(LINES(VLLM(3, "", "'temperature':1,'top_k':2"), STEP(SAME("[3,2,2]") ",'tokens':[2]"))), 1);
    cr_expect_eq(undecided(LINES(VLLM(2, "", "'temperature':1"), STEP(SAME("['inf',2]") ",'tokens':[0]"))),
                 1);
}

Test(oracle_sampled, without_penalized_rows_p_comes_from_the_reference) {
#define TRACE(token)                                                        \
    LINES(VLLM(2, "0", "'temperature':1,'top_k':1,'repetition_penalty':2"), \
          STEP("'raw':[4,3],'tokens':[" token "]"))
    t_expect_verdict(TRACE("1"), "pass");
    t_expect_verdict(TRACE("0"), "pick 0/0/0");
#undef TRACE
    /* In bf16 the first logit becomes 15.25, and ties. */
    t_expect_verdict(
        LINES("{'type':'trace','version':1,'vocab':2,'requires':['typed-inline'],'dialect':'vllm'}\n",
              REQUEST_AS("a", "0", "'temperature':1,'top_k':1,'repetition_penalty':1.05"),
              STEP("'raw':{'dtype':'bf16','values':[[16,15.25]]},'tokens':[0]")),
        "error");
}

Test(oracle_sampled, q_alone_forces_some_outcomes) {
    cr_expect_eq(undecided(VERIFY(Q, "1", "1,3", "")), 0);
    cr_expect_eq(undecided(VERIFY(Q, "1", "2", "")), 0);
    t_expect_message(VERIFY(Q, "0", "2", ""), "draft 0 was rejected with p 0.5 and q 0.25");
    t_expect_verdict(VERIFY("[[0.5,0.5,0,0]]", "3", "3,0", ""), "accept 0/0/3");
    t_expect_message(VERIFY(Q, "1", "3", ""), "the correction 3 has no weight in the residual");
    t_expect_verdict(VERIFY(Q, "1", "1", ""), "bonus 0");
    t_expect_verdict(VERIFY(Q, "9", "0", ""), "pass");
}

Test(oracle_sampled, a_draft_with_q_zero_can_come_back_as_its_own_correction) {
#define TRACE(accepted) \
    LINES(VERIFY("[[0.5,0.5,0,0]]", "3", "3", ""), FINISH("'stats':{'accepted':" accepted "}"))
    t_expect_verdict(TRACE("0"), "pass");
    t_expect_verdict(TRACE("1"), "pass");
    t_expect_verdict(TRACE("2"), "counters");
#undef TRACE
}

Test(oracle_sampled, an_empty_residual_falls_back_to_p) {
    t_expect_verdict(VERIFY(ABOVE_P, "1", "3", ",'u_accept':[0.999],'u_sample':0.95"), "pass");
    t_expect_verdict(VERIFY(ABOVE_P, "1", "1", ",'u_accept':[0.999],'u_sample':0.6"), "pass");
    cr_expect_eq(undecided(VERIFY(ABOVE_P, "1", "1", "")), 1);
    t_expect_verdict(VERIFY(ABOVE_P, "1", "3", ",'u_accept':[0.999],'u_sample':0.6"), "draw 0/0/3");
    t_expect_verdict(VERIFY("[[0.5,0.25,0.15,0.1]]", "1", "1", ""), "bonus 0");
    cr_expect_eq(undecided(VERIFY("[[0.5,0.25,0.15,0.1]]", "1", "3", "")), 2);
}

Test(oracle_sampled, the_uniform_settles_the_accept_test) {
    cr_expect_eq(undecided(VERIFY(Q, "1", "1,0", ",'u_accept':[0.499]")), 0);
    t_expect_verdict(VERIFY(Q, "1", "1,0", ",'u_accept':[0.501]"), "accept 0/0/1");
    t_expect_message(VERIFY(Q, "1", "0", ",'u_accept':[0.499]"), "at u 0.499");
    cr_expect_eq(undecided(VERIFY(Q, "1", "0", ",'u_accept':[0.501]")), 0);
    cr_expect_eq(undecided(VERIFY(Q, "1", "0", ",'u_accept':[0.49998]")), 1);
    cr_expect_eq(undecided(VERIFY(Q, "1", "1,0", ",'u_accept':[0.50002]")), 1);
    t_expect_verdict(VERIFY(Q, "1", "0", ",'u_accept':[null]"), "pass");
    t_expect_verdict(VERIFY("'one-hot'", "1", "1,0", ",'u_accept':[0.24]"), "pass");
    t_expect_verdict(VERIFY("'one-hot'", "1", "1,0", ",'u_accept':[0.26]"), "accept 0/0/1");
}

Test(oracle_sampled, the_last_draw_is_an_inverse_cdf_of_the_residual_or_of_p) {
    cr_expect_eq(undecided(VERIFY(Q, "1", "0", ",'u_sample':0.71")), 0);
    t_expect_message(VERIFY(Q, "1", "0", ",'u_sample':0.72"), "in the residual it takes up [0, 0.714286)");
    cr_expect_eq(undecided(VERIFY(Q, "1", "2", ",'u_sample':0.72")), 0);
    t_expect_verdict(VERIFY(Q, "1", "2", ",'u_sample':0.71"), "draw 0/0/2");
    cr_expect_eq(undecided(VERIFY(Q, "1", "2", ",'u_sample':0.71427")), 1);
    t_expect_verdict(VERIFY(Q, "1", "1,2", ",'u_sample':0.76"), "pass");
    t_expect_message(VERIFY(Q, "1", "1,2", ",'u_sample':0.74"), "in p it takes up [0.75, 0.9)");
    t_expect_verdict(VERIFY("'one-hot'", "0", "2", ",'u_sample':0.6"), "pass");
    t_expect_verdict(DRAW("", "'temperature':1", "1", ",'drafts':[3],'u_sample':0.6"), "pass");
    t_expect_verdict(DRAW("", "'temperature':1", "1", ",'drafts':[3],'u_sample':0.8"), "draw 0/0/1");
    t_expect_verdict(DRAW("", "'temperature':1", "1", ",'drafts':[1],'u_sample':0.8,'cut':true"), "pass");
}

Test(oracle_sampled, a_uniform_lies_below_one) {
    t_expect_verdict(DRAW("", "'temperature':1", "0", ",'u_sample':0"), "pass");
    t_expect_verdict(DRAW("", "'temperature':1", "0", ",'u_sample':1"), "uniform 0");
    t_expect_verdict(VERIFY(Q, "1", "0", ",'u_accept':[-0.1]"), "uniform 0");
    t_expect_verdict(VERIFY(Q, "1", "0", ",'u_accept':['nan']"), "uniform 0");
}

Test(oracle_sampled, p_comes_from_the_engines_own_row) {
    t_expect_verdict(
        LINES(VLLM(2, "", "'temperature':1,'top_k':1"), STEP("'raw':[4,3],'penalized':[2,3],'tokens':[1]")),
        "penalty 0/0/0");
    const dc_coverage c =
        t_judge(LINES(VLLM(2, "", "'temperature':1"), STEP(SAME("['inf',2]") ",'tokens':[0]"),
                      STEP(SAME("[1,2]") ",'tokens':[0]")))
            ->coverage;
    cr_expect(c.sampled_picks == 1 && c.undecided == 1);
}

Test(oracle_sampled, only_the_last_token_of_a_round_answers_to_u_sample) {
    t_expect_verdict(LINES(VLLM(4, "", "'temperature':1"),
                           STEP(SAME("[" P "," P "]") ",'drafts':[3],'tokens':[0,2],'u_sample':0.8")),
                     "chain 0");
}

Test(oracle_sampled, a_draft_with_p_zero_must_be_rejected_even_at_u_zero) {
    cr_expect_eq(undecided(VERIFY("'one-hot'", "4", "0", ",'u_accept':[0]")), 0);
    cr_expect_eq(undecided(VERIFY(Q, "0", "0,0", "")), 0);
    t_expect_message(VERIFY(Q, "1", "1,0", ",'u_accept':[0.6]"), "draft 1 was accepted");
}

Test(oracle_sampled, log_probabilities_in_bf16_move_a_boundary_by_their_ulp) {
#define TRACE(fields, second)                                                 \
    LINES(TYPED(fields, 2), REQUEST_AS("a", "", "'temperature':1,'top_k':1"), \
          STEP(SAME(BF16("63.5," second)) ",'tokens':[1]"))
    cr_expect_eq(undecided(TRACE("'pick_from':'logprobs'", "62.75")), 1);
    t_expect_verdict(TRACE("'pick_from':'logprobs'", "62"), "pick 0/0/1");
    t_expect_verdict(TRACE("", "63.25"), "pick 0/0/1");
#undef TRACE
}

Test(oracle_sampled, a_forbidden_token_gets_one_finding_that_says_why) {
    t_expect_message(DRAW("", "'temperature':1", "3", ",'banned':[[3]]"), "bans");
    t_expect_message(DRAW("", "'temperature':1", "4", ""), "outside the vocabulary");
    cr_expect_null(t_judge(DRAW("", "'temperature':1", "4", ""))->error);
    const dc_result *result =
        t_judge(LINES(VLLM(2, "", "'temperature':1"), STEP(SAME("['nan',1]") ",'tokens':[0]")));
    t_expect_in(t_first_message(result), "nan can never be selected");
    cr_expect(result->total_findings == 1 && !result->error);
}

Test(oracle_sampled, a_best_token_that_ties_under_top_k_one_is_undecided) {
    cr_expect_eq(
        undecided(LINES(VLLM(2, "", "'temperature':1,'top_k':1"), STEP(SAME("[2,2]") ",'tokens':[1]"))), 1);
}

Test(oracle_sampled, the_residual_goes_on_past_a_truncated_token) {
    /* p is (0, 0.5, 0.5), and the residual (0, 0, 0.5). */
#define TRACE(token, more)                          \
    LINES(VLLM(3, "", "'temperature':1,'top_k':2"), \
          STEP(SAME("[0,5,5]") ",'q':[[0.2,0.8,0]],'drafts':[0],'tokens':[" token "]" more))
    cr_expect_eq(undecided(TRACE("2", ",'u_sample':0.1")), 0);
    t_expect_verdict(TRACE("1", ""), "draw 0/0/1");
    t_expect_verdict(
        LINES(VLLM(3, "", "'temperature':1,'top_k':2"),
              STEP(SAME(
                  "[[0,5,5],[0,5,5]]") ",'q':[[0.2,0.8,0]],'drafts':[1],'tokens':[1,1],'u_accept':[0.7]")),
        "accept 0/0/1");
#undef TRACE
}

Test(oracle_sampled, a_correction_whose_p_and_q_are_too_close_to_tell_is_undecided) {
    cr_expect_eq(undecided(VERIFY("[[0.25,0.5,0.15,0.1]]", "1", "2", "")), 1);
}

Test(oracle_sampled, with_a_uniform_a_draft_that_comes_back_is_settled) {
    cr_expect_eq(undecided(VERIFY(ABOVE_P, "1", "1", ",'u_accept':[0.999],'u_sample':0.6")), 0);
    t_expect_verdict(VERIFY(ABOVE_P, "1", "1", ",'u_accept':[0.999],'u_sample':0.2"), "draw 0/0/1");
    t_expect_verdict(VERIFY(ABOVE_P, "1", "1", ",'u_accept':[0.5]"), "bonus 0");
    t_expect_verdict(VERIFY(Q, "1", "1", ",'u_accept':[0.9],'cut':true"), "accept 0/0/1");
    cr_expect_eq(undecided(VERIFY(Q, "1", "1", ",'cut':true")), 0);
    t_expect_verdict(VERIFY("[[0.5,0.5,0,0]]", "3", "3", ",'u_sample':0.1"), "draw 0/0/3");
}

Test(oracle_sampled, a_draft_outside_the_vocabulary_has_no_q) {
    t_expect_verdict(VERIFY("[[0.25,0.25,0.05,0.2,0.25]]", "4", "0", ",'u_accept':[0]"), "pass");
    cr_expect_eq(undecided(VERIFY(Q, "-1", "0", "")), 0);
}

Test(oracle_sampled, a_plain_draw_answers_to_u_sample_whatever_its_token) {
    t_expect_verdict(DRAW("", "'temperature':1", "0", ",'u_sample':0.95"), "draw 0/0/0");
    t_expect_verdict(DRAW("", "'temperature':1", "1", ",'u_sample':0.95"), "draw 0/0/1");
}

Test(oracle_sampled, an_accept_finding_gives_the_rule_and_no_uniform_that_was_not_drawn) {
    t_expect_text(t_first_message(t_judge(VERIFY(Q, "0", "2", ""))),
                  "draft 0 was rejected with p 0.5 and q 0.25\nthe rule accepts when q > 0 and u * q < p");
}

Test(oracle_sampled, only_a_missing_penalized_row_blurs_a_boundary) {
    /* Token 0 has left the range that matters, and token 1 lands on 15.25 in bf16. */
#define TRACE(penalized, token)                                                                        \
    LINES(TYPED("", 3), REQUEST_AS("a", "0,1", "'temperature':1,'top_k':1,'repetition_penalty':1.05"), \
          STEP("'raw':" BF16("-512,16,15.25") penalized ",'tokens':[" token "]"))
    cr_expect_eq(t_judge(TRACE("", "1"))->coverage.undecided, 1);
#undef TRACE
#define TRACE(raw, penalized)                                                                        \
    LINES(TYPED("", 3), REQUEST_AS("a", "0", "'temperature':1,'top_k':1,'repetition_penalty':1.05"), \
          STEP("'raw':" BF16(raw) penalized ",'tokens':[1]"))
    t_expect_verdict(TRACE("-512,1,1.5", ""), "pick 0/0/1");
    t_expect_verdict(TRACE("-96,1,1.125", ",'penalized':" BF16("-101,1,1.125")), "pick 0/0/1");
#undef TRACE
}

Test(oracle_sampled, a_token_is_possible_until_its_p_underflows_in_f64) {
#define TRACE(logit) LINES(VLLM(2, "", "'temperature':1"), STEP(SAME("[0," logit "]") ",'tokens':[1]"))
    t_expect_verdict(TRACE("-745"), "pass");
    t_expect_verdict(TRACE("-747"), "pick 0/0/1");
#undef TRACE
}

Test(oracle_sampled, tied_tokens_that_all_fit_under_a_limit_are_sure) {
#define TRACE(params) LINES(VLLM(4, "", "'temperature':1," params), STEP(SAME("[3,2,2,0]") ",'tokens':[2]"))
    cr_expect_eq(undecided(TRACE("'top_k':3")), 0);
    cr_expect_eq(undecided(TRACE("'top_p':0.9")), 0);
    cr_expect_eq(undecided(TRACE("'top_p':0.7")), 1);
#undef TRACE
    cr_expect_eq(
        undecided(LINES(VLLM(2, "", "'temperature':1,'top_p':1"), STEP(SAME("[0,-30]") ",'tokens':[1]"))), 0);
}

Test(oracle_sampled, where_the_residual_may_be_empty_any_correction_is_undecided) {
#define NEARLY_P "[[0.5,0.253,0.15,0.103]]"
    cr_expect_eq(undecided(VERIFY(NEARLY_P, "1", "3", "")), 1);
    cr_expect_eq(undecided(VERIFY(NEARLY_P, "1", "1", "")), 1);
#undef NEARLY_P
}
