/* The greedy pick, and the checks that need tokens alone. */
#include "tests/oracle/fixture.h"

Test(oracle_pick, the_token_is_the_best_one) {
    t_expect_verdict(LINES(VLLM(3, "", ""), PICK("[1,3,2]", "1")), "pass");
    t_expect_verdict(LINES(VLLM(3, "", ""), PICK("[1,3,2]", "2")), "pick 0/0/2");
    t_expect_message(LINES(VLLM(3, "", ""), PICK("[1,3,2]", "2")),
                     "picked 2 with logit 2   want 1 with logit 3");
    t_expect_message(
        LINES(VLLM(2, "0", "'repetition_penalty':2"), STEP("'raw':[4,3],'penalized':[2,3],'tokens':[0]")),
        "best token of the raw row");
    t_expect_message(LINES(VLLM(4, "", ""), ROUND("3,1", "3,1,2", "")), "the pick is the draft");
}

Test(oracle_pick, ties_follow_the_dialect) {
    t_expect_verdict(LINES(VLLM(3, "", ""), PICK("[1,3,3]", "1")), "pass");
    t_expect_message(LINES(VLLM(3, "", ""), PICK("[1,3,3]", "2")), "they tie");
    t_expect_verdict(LINES(VLLM(2, "", ""), PICK("[-0.0,0]", "1")), "pick 0/0/1");
    t_expect_verdict(LINES(WITH("'ties':'any'", 3, "", ""), PICK("[1,3,3]", "2")), "pass");
    t_expect_verdict(LINES(WITH("'flush_to_zero':true", 2, "", ""), PICK("[0,1e-40]", "0")), "pass");
}

Test(oracle_pick, some_tokens_can_never_be_picked) {
    t_expect_verdict(LINES(VLLM(2, "", ""), PICK("['nan',1]", "1")), "pass");
    t_expect_message(LINES(VLLM(2, "", ""), PICK("['nan',1]", "0")), "nan can never be selected");
    t_expect_message(LINES(VLLM(2, "", ""), PICK("['-inf','-inf']", "0")), "-inf can never be selected");
    t_expect_verdict(LINES(VLLM(2, "", ""), STEP("'raw':['-inf',1],'tokens':[0]")), "pick 0/0/0");
    t_expect_verdict(LINES(VLLM(2, "", ""), PICK("[0,1,50]", "2")), "pick 0/0/2");
    t_expect_verdict(LINES(VLLM(2, "", ""), PICK("[0,1]", "-1")), "pick 0/0/-1");
    t_expect_verdict(LINES(VLLM(2, "", ""), EARLIER("1,2,3")), "pick 0/1/2");
}

Test(oracle_pick, masks_and_min_tokens_ban) {
    t_expect_verdict(LINES(VLLM(3, "", ""), STEP(SAME("[1,3,2]") ",'banned':[[1,1,99]],'tokens':[2]")),
                     "pass");
    t_expect_message(LINES(VLLM(3, "", ""), STEP(SAME("[1,3,2]") ",'banned':[[1]],'tokens':[1]")), "bans");
    t_expect_verdict(LINES(VLLM(3, "", ""), STEP(SAME("[1,3,2]") ",'allowed':[[0]],'tokens':[0]")), "pass");
    t_expect_verdict(LINES(VLLM(3, "", ""), STEP(SAME("[1,3,2]") ",'allowed':[[0,2]],'tokens':[0]")),
                     "pick 0/0/0");
    cr_expect_eq(t_judge(LINES(VLLM(3, "", ""), STEP(SAME("[1,3,2]") ",'allowed':[[0]],'tokens':[0]")))
                     ->coverage.banned_logits,
                 2);
    t_expect_verdict(LINES(VLLM(4, "", "'stop_tokens':[1],'min_tokens':2"), ROUND("0,1", "0,1", "")),
                     "pick 0/1/1");
    t_expect_verdict(LINES(VLLM(4, "", "'stop_tokens':[1],'min_tokens':2"), ROUND("0,1", "0,3", "")), "pass");
    t_expect_verdict(
        LINES(VLLM(4, "", "'stop_tokens':[1],'min_tokens':2"), EARLIER("3"), ROUND("0,1", "0,1", "")),
        "pass");
}

Test(oracle_pick, without_penalized_rows_a_near_tie_is_undecided) {
#define TRACE(second, token)                                 \
    LINES(VLLM(2, "", "'presence_penalty':1"), EARLIER("0"), \
          STEP("'raw':[6," second "],'tokens':[" token "]"))
    const dc_result *result = t_judge(TRACE("5.5", "1"));
    cr_expect(result->verdict == DC_PASS && result->coverage.picks_changed == 1 &&
              result->coverage.rows_without_penalized == 1);
    t_expect_message(TRACE("5.5", "0"), "no penalized row was captured");
    result = t_judge(TRACE("4.9999995", "1"));
    cr_expect(result->verdict == DC_ERROR && result->coverage.undecided == 1);
    t_expect_in(result->error, "undecided");
    cr_expect_eq(t_judge(TRACE("5.000001", "0"))->coverage.undecided, 1);
    t_expect_verdict(TRACE("4.999999", "1"), "pick 1/0/1");
#undef TRACE
}

Test(oracle_pick, rounding_to_the_raw_type_can_explain_a_pick) {
#define TRACE(dtype)                                                                               \
    LINES("{'type':'trace','version':1,'vocab':2,'requires':['typed-inline'],'dialect':'vllm'}\n", \
          REQUEST_AS("a", "0", "'repetition_penalty':1.05"),                                       \
          STEP("'raw':{'dtype':'" dtype "','values':[[16,15.25]]},'tokens':[0]"))
    const dc_coverage c = t_judge(TRACE("bf16"))->coverage;
    cr_expect(c.undecided == 1 && c.picks_changed_by_rounding == 1);
    t_expect_verdict(TRACE("f16"), "pick 0/0/0");
#undef TRACE
}

Test(oracle_pick, log_probabilities_may_merge_close_logits) {
#define TRACE(fields, second) LINES(WITH(fields, 4, "", ""), PICK("[0," second ",0,0]", "0"))
    cr_expect_eq(t_judge(TRACE("'pick_from':'logprobs'", "1e-8"))->coverage.undecided, 1);
    t_expect_verdict(TRACE("'pick_from':'logprobs'", "1e-6"), "pick 0/0/0");
    t_expect_verdict(TRACE("", "1e-8"), "pick 0/0/0");
#undef TRACE
}

Test(oracle_round, the_anchor_is_the_last_token) {
    t_expect_verdict(
        LINES(VLLM(4, "2,3", ""), ROUND("0,3", "0,1", ",'anchor':3"), ROUND("3,3", "0", ",'anchor':1")),
        "pass");
    t_expect_message(LINES(VLLM(4, "2,3", ""), ROUND("0,3", "0,1", ",'anchor':2")),
                     "the anchor is 2, but the last prompt token is 3");
    t_expect_verdict(LINES(VLLM(4, "2,3", ""), ROUND("0,3", "0,1", ""), ROUND("3,3", "0", ",'anchor':0")),
                     "anchor 1");
    t_expect_verdict(LINES(VLLM(4, "", ""), ROUND("3,3", "0", ",'anchor':2")), "pass");
}

Test(oracle_round, it_stops_at_the_first_rejection) {
    t_expect_verdict(LINES(VLLM(4, "", ""), ROUND("3,1", "0,1,2", "")), "chain 0");
    t_expect_message(LINES(VLLM(4, "", ""), ROUND("0,3", "0,1,2", "")),
                     "draft 1 (token 3) was rejected for token 1, yet the round selected 1 more");
    t_expect_verdict(LINES(VLLM(4, "", ""), STEP("'captured':false,'drafts':[3,1],'tokens':[0,1,2]"),
                           ROUND("0,1", "0,1,2", "")),
                     "pass");
}

Test(oracle_round, it_ends_on_an_accepted_draft_only_with_a_reason) {
    t_expect_message(LINES(VLLM(4, "", ""), ROUND("0,1", "0,1", "")), "2 of 2 drafts, with no bonus token");
    t_expect_verdict(LINES(VLLM(4, "", ""), ROUND("0,1", "0", "")), "bonus 0");
    t_expect_verdict(LINES(VLLM(4, "", ""), ROUND("0,1", "0", ",'cut':true")), "pass");
    t_expect_verdict(LINES(VLLM(4, "", "'stop_tokens':[3,0]"), ROUND("0,1", "0", "")), "pass");
    t_expect_verdict(LINES(VLLM(4, "", "'stop_tokens':[3]"), EARLIER("3"), ROUND("0,1", "0", "")), "pass");
    t_expect_verdict(LINES(VLLM(4, "", "'stop_tokens':[1]"), ROUND("0,1", "0", "")), "bonus 0");
    t_expect_verdict(LINES(VLLM(4, "", "'max_tokens':2"), EARLIER("3"), ROUND("0,1", "0", "")), "pass");
    t_expect_verdict(LINES(VLLM(4, "", "'max_tokens':3"), EARLIER("3"), ROUND("0,1", "0", "")), "bonus 1");
    t_expect_verdict(LINES(WITH("'bonus':false", 4, "", ""), ROUND("0,1", "0,1", "")), "pass");
    t_expect_verdict(LINES(WITH("'bonus':false", 4, "", ""), ROUND("0,1", "0", "")), "bonus 0");
}

Test(oracle_round, findings_of_a_step_come_by_check_and_then_by_row) {
    t_expect_verdict(
        LINES(VLLM(2, "0", ""),
              STEP("'anchor':1,'drafts':[0],'raw':[[2,1],[2,1]],'penalized':[[2,1],[2,0]],'tokens':[1,1]")),
        "anchor 0, penalty 0/1/1, pick 0/0/1, pick 0/1/1, chain 0");
}

Test(oracle_round, the_client_gets_the_selected_tokens_up_to_a_limit) {
#define TRACE(params, finish) LINES(VLLM(4, "3", params), ROUND("0,1", "0,1,2", ""), FINISH(finish))
    t_expect_verdict(TRACE("", "'output':[0,1,2]"), "pass");
    t_expect_message(TRACE("", "'output':[0,3,2]"), "output token 1 is 3, but the steps selected 1");
    t_expect_message(TRACE("", "'output':[0,1,2,2]"), "4 tokens, but the steps end after 3");
    t_expect_message(TRACE("", "'output':[0,1]"), "only 2 of the 3");
    t_expect_verdict(TRACE("", "'output':[0],'cut':true"), "pass");
    t_expect_verdict(TRACE("", "'output':[1],'cut':true"), "delivery");
    t_expect_verdict(TRACE("'max_tokens':2", "'output':[0,1]"), "pass");
    t_expect_message(TRACE("'max_tokens':2", "'output':[0,1,2]"), "max_tokens ends the output after 2");
    t_expect_verdict(TRACE("'stop_tokens':[1]", "'output':[0,1]"), "pass");
    t_expect_verdict(TRACE("'stop_tokens':[1]", "'output':[0]"), "pass");
    t_expect_verdict(TRACE("'stop_tokens':[1]", "'output':[]"), "delivery");
    t_expect_message(TRACE("'stop_tokens':[1]", "'output':[0,1,2]"), "a stop token ends the output after 2");
    t_expect_verdict(TRACE("'stop_tokens':[2],'max_tokens':2", "'output':[0]"), "delivery");
#undef TRACE
}

Test(oracle_round, the_counters_follow_from_the_steps) {
#define TRACE(stats)                                                                         \
    LINES(VLLM(4, "", ""), EARLIER("3"), ROUND("0,1", "0,1,2", ""), ROUND("0,3", "0,1", ""), \
          FINISH("'stats':{" stats "}"))
    t_expect_verdict(TRACE("'rounds':2,'proposed':4,'accepted':3"), "pass");
    t_expect_message(TRACE("'rounds':3"), "rounds 3, but the steps give 2");
    t_expect_message(TRACE("'proposed':3"), "proposed 3, but the steps give 4");
    t_expect_verdict(TRACE("'accepted':4"), "counters");
    t_expect_verdict(TRACE("'accepted':2"), "counters");
#undef TRACE
}

Test(oracle_pick, it_is_held_to_the_engines_own_row_and_not_to_the_reference) {
    /* The reference is 5, and the engine's value one ulp above. */
#define TRACE(token)                                         \
    LINES(VLLM(2, "", "'presence_penalty':1"), EARLIER("1"), \
          STEP("'raw':[5,6],'penalized':[5,5.0000005],'tokens':[" token "]"))
    const dc_result *result = t_judge(TRACE("1"));
    cr_expect(result->verdict == DC_PASS && result->coverage.undecided == 0);
    result = t_judge(TRACE("0"));
    t_expect_text(t_summary(result), "pick 1/0/0");
    cr_expect(result->findings[0].want == 5.0000005f && result->findings[0].got == 5 &&
              result->coverage.greedy_picks == 0);
#undef TRACE
    t_expect_message(LINES(TYPED("", 3), REQUEST_AS("a", "", ""), STEP(SAME(BF16("1,3,2")) ",'tokens':[2]")),
                     "want 1 with logit 3");
}

Test(oracle_pick, without_penalized_rows_every_form_of_the_dialect_can_explain_one) {
    /* 5 / 3 is 1.6666666, and 5 times the reciprocal 1.6666667. */
#define TRACE(fields) \
    LINES(WITH(fields, 2, "0", "'repetition_penalty':3"), STEP("'raw':[5,1.6666667],'tokens':[0]"))
    cr_expect_eq(t_judge(TRACE(""))->coverage.undecided, 1);
    t_expect_verdict(TRACE("'division':['divide']"), "pick 0/0/0");
#undef TRACE
}

Test(oracle_pick, without_penalized_rows_a_dialect_of_one_form_has_its_bound_too) {
    const char *trace = LINES(WITH("'base':'splash'", 2, "", "'presence_penalty':1"), EARLIER("0"),
                              STEP("'raw':[6,5.0000005],'tokens':[0]"));
    cr_expect_eq(t_judge(trace)->coverage.undecided, 1);
}

Test(oracle_pick, a_half_row_may_have_been_picked_from_before_it_was_rounded) {
    /* In f32 the bound lets the first logit fall below the second. In bf16 they tie, and the first wins. */
    const char *trace =
        LINES(TYPED("", 2), REQUEST_AS("a", "0,1", "'repetition_penalty':1.05,'presence_penalty':1e-7"),
              EARLIER("0"), STEP("'raw':" BF16("16,16") ",'tokens':[1]"));
    cr_expect_eq(t_judge(trace)->coverage.undecided, 1);
}

Test(oracle_round, a_limit_that_was_not_reached_owes_the_client_nothing_more) {
#define TRACE(limit, output) \
    LINES(VLLM(4, "", "'max_tokens':" limit), ROUND("0,1", "0,1,2", ""), FINISH("'output':[" output "]"))
    t_expect_verdict(TRACE("9", "0,1,2"), "pass");
    t_expect_message(TRACE("9", "0,1,2,0"), "the steps end after 3");
    t_expect_message(TRACE("3", "0,1,2,0"), "max_tokens ends the output after 3");
#undef TRACE
}

Test(oracle_round, a_stop_token_among_the_unselected_drafts_ends_nothing) {
    t_expect_verdict(
        LINES(VLLM(4, "", "'stop_tokens':[1]"), ROUND("0,1", "0", ",'cut':true"), ROUND("0,1", "0", "")),
        "bonus 1");
}

Test(oracle_round, findings_say_what_was_owed) {
    t_expect_message(LINES(VLLM(4, "2", ""), EARLIER("3"), ROUND("0,3", "0,1", ",'anchor':2")),
                     "the last selected token is 3");
    t_expect_message(LINES(VLLM(4, "", ""), ROUND("0,1", "0", "")), "1 of 2 drafts, with no rejection");
    t_expect_text(t_first_message(t_judge(LINES(VLLM(4, "", ""), ROUND("0,3", "0,1", ""),
                                                FINISH("'stats':{'rounds':0,'proposed':1}")))),
                  "the engine reports rounds 0, but the steps give 1\n"
                  "the engine reports proposed 1, but the steps give 2");
}

Test(oracle_pick, a_wrong_pick_gets_no_hint_that_does_not_apply) {
    const char *want = "picked 3 with logit 1   want 0 with logit 9";
    cr_expect_str_eq(t_first_message(t_judge(LINES(VLLM(4, "", ""), ROUND("0,1", "3", "")))), want);
    cr_expect_str_eq(t_first_message(t_judge(LINES(VLLM(4, "", ""), PICK("[9,0,0,1]", "3")))), want);
}

Test(oracle_pick, an_unselectable_pick_is_named_without_penalized_rows_too) {
    const dc_result *result = t_judge(LINES(VLLM(2, "", ""), STEP("'raw':['nan',1],'tokens':[0]")));
    t_expect_in(t_first_message(result), "nan can never be selected");
    cr_expect(result->total_findings == 1 && !result->error);
}

Test(oracle_pick, the_blur_of_log_probabilities_is_measured_from_the_best_logit) {
#define TRACE(row) LINES(WITH("'pick_from':'logprobs'", 4, "", ""), PICK(row, "0"))
    cr_expect_eq(t_judge(TRACE("[0.01,0.01000001,0,0]"))->coverage.undecided, 1);
    t_expect_verdict(TRACE("[-1,1.0000001,0,0]"), "pick 0/0/0");
#undef TRACE
}

Test(oracle_pick, a_seen_token_that_is_nan_spoils_no_near_tie) {
    const char *trace = LINES(VLLM(3, "", "'presence_penalty':1"), EARLIER("0,2"),
                              STEP("'raw':[6,4.9999995,'nan'],'tokens':[1]"));
    cr_expect_eq(t_judge(trace)->coverage.undecided, 1);
}

Test(oracle_pick, a_token_that_left_the_window_is_not_penalized_in_the_reference) {
    t_expect_verdict(LINES(VLLM(3, "", "'presence_penalty':1,'penalty_window':1"),
                           STEP("'raw':[0,0,9],'tokens':[2]"), STEP("'raw':[0,9,0],'tokens':[1]"),
                           STEP("'raw':[0,5.5,5],'tokens':[2]"), STEP("'raw':[4.2,0,5.5],'tokens':[2]")),
                     "pass");
}
