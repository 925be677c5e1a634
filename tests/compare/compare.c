/* Small pairs of traces, one for each way in which two runs can part. */
#include "tests/compare/pair.h"

Test(compare, plain_and_speculative_runs_can_be_identical) {
    const char *plain = START("") STEP("'tokens':[1]") STEP("'tokens':[2]");
    const char *speculative = START("") STEP("'drafts':[1],'tokens':[1,2],'captured':false");
    const cJSON *report = expect_verdict(plain, speculative, "identical", 0);
    cr_expect(cJSON_IsFalse(t_at(report, "rounds_identical")));
    cr_expect_eq(t_number(report, "pairs.0.tokens_matched"), 2);
}

Test(compare, drift_gives_the_gap_and_the_difference) {
    const cJSON *report = expect_verdict(START("") NEAR_1, START("") NEAR_2, "drift", 0);
    cr_expect_float_eq(t_number(report, "forks.0.largest_difference"), 0.002, 1e-6);
    cr_expect_float_eq(t_number(report, "forks.0.sides.0.top_two_gap"), 0.001, 1e-6);
    cr_expect_float_eq(t_number(report, "forks.0.sides.1.top_two_gap"), 0.002, 1e-6);
    t_expect_exit(run_compare(START("") NEAR_1, START("") NEAR_2, "--strict"), 1);
    t_expect_in(run_compare(START("") NEAR_1, START("") NEAR_2, "--threshold=0.001")->out,
                "\"verdict\":\"forward\"");
}

Test(compare, far_rows_are_the_forward) {
    expect_verdict(START("") NEAR_1, START("") PICK(2, "0,2,5,0"), "forward", 1);
    /* The picks nearly tie, but a third logit shows that this is another forward. */
    expect_verdict(START("") NEAR_1, START("") PICK(2, "0,2,2.002,-3"), "forward", 1);
    t_expect_exit(run_compare(START("") NEAR_1, START("") PICK(2, "0,2,5,0"), "--threshold=4"), 0);
}

Test(compare, a_wrong_pick_is_a_fault_however_near) {
    const cJSON *report = expect_verdict(START("") NEAR_1, START("") PICK(2, "0,2.001,2,0"), "fault", 1);
    cr_expect_str_eq(t_text(report, "forks.0.sides.1.finding.check"), "pick");
    cr_expect_null(t_at(report, "forks.0.sides.0.finding"));
}

Test(compare, judges_a_fork_with_its_history) {
#define AFTER_A_1 START("'presence_penalty':1") STEP("'tokens':[1]")
    const char *right = AFTER_A_1 STEP("'raw':[0,3,2.5,0],'penalized':[0,2,2.5,0],'tokens':[2]");
    const char *wrong = AFTER_A_1 STEP("'raw':[0,3,2.5,0],'penalized':[0,3,2.5,0],'tokens':[1]");
    cr_expect_str_eq(t_text(expect_verdict(right, wrong, "fault", 1), "forks.0.sides.1.finding.check"),
                     "penalty");
}

Test(compare, finds_the_fork_in_other_steps_rows_and_orders) {
    const char *plain =
        t_format("%s%s", START("") REQUEST_OF("b", "") STEP_OF("b", "'tokens':[3],'raw':[0,0,0,1]"),
                 PICK(3, "0,0,0,1") NEAR_1);
    /* The round's last row is wrong, but lies behind the fork. */
    const char *speculative = t_format(
        "%s%s", START("") STEP("'drafts':[3,2],'tokens':[3,2,0],'raw':[[0,0,0,1],[0,2,2.002,0],[0,9,0,0]]"),
        REQUEST_OF("b", "") STEP_OF("b", "'tokens':[0],'raw':[7,0,0,1]"));
    const cJSON *report = expect_verdict(plain, speculative, "forward", 1);
    cr_expect_str_eq(t_text(report, "forks.0.class"), "drift");
    cr_expect_eq(t_number(report, "forks.0.sides.0.step"), 1);
    cr_expect_eq(t_number(report, "forks.0.sides.1.row"), 1);
    cr_expect_eq(t_number(report, "forks.1.largest_difference"), 7);
}

Test(compare, a_token_behind_a_rejection_or_a_stale_anchor_is_a_fault) {
    const char *plain = START("") PICK(3, "0,0,0,1") NEAR_1;
    expect_verdict(plain, START("") STEP("'drafts':[0],'tokens':[3,2],'raw':[[0,0,0,1],[0,2,2.002,0]]"),
                   "fault", 1);
    expect_verdict(plain, START("") PICK(3, "0,0,0,1") STEP("'anchor':0,'tokens':[2],'raw':[0,0,9,0]"),
                   "fault", 1);
}

Test(compare, an_earlier_finding_is_told_but_does_not_decide) {
    const cJSON *report =
        expect_verdict(START("") PICK(3, "0,0,0,1") NEAR_1, START("") PICK(3, "5,0,0,1") NEAR_2, "drift", 0);
    cr_expect_eq(t_number(report, "forks.0.sides.1.earlier_findings"), 1);
}

Test(compare, never_calls_it_drift_without_evidence) {
    expect_verdict(START("") NEAR_1, START("") STEP("'tokens':[2],'captured':false"), "unexplained", 1);
    expect_verdict(START("") STEP("'tokens':[1]"), START("") STEP("'tokens':[2]"), "unexplained", 1);
    expect_verdict(START("'temperature':1,'seed':1") NEAR_1, START("'temperature':1,'seed':2") NEAR_2,
                   "unexplained", 1);
    expect_verdict(START("") PICK(1, "0,9,2,0"),
                   START("") STEP("'tokens':[2],'raw':[0,9,2,0],'banned':[[1]]"), "unexplained", 1);
}

Test(compare, tells_a_difference_of_dialects_from_drift) {
    /* llama.cpp counts the prompt's token 0, and vLLM does not. */
#define LLAMA HEADER_OF("'llama.cpp'") REQUEST_OF("a", "'presence_penalty':2")
    expect_verdict(START("'presence_penalty':2") PICK(0, "3,2,0,0"), LLAMA PICK(1, "3,2.001,0,0"),
                   "unexplained", 1);
    expect_verdict(START("'presence_penalty':2") NEAR_1, LLAMA NEAR_2, "drift", 0);
}

Test(compare, a_prefix_is_not_identical) {
    const char *whole = START("") NEAR_1 NEAR_2 FINISH("'output':[1,2]");
    t_expect_in(t_text(expect_verdict(whole, START("") NEAR_1, "unexplained", 1), "forks.0.reason"),
                "no finish");
    expect_verdict(whole, START("") NEAR_1 NEAR_2 FINISH("'output':[1],'cut':true"), "unexplained", 1);
    expect_verdict(whole, START("") NEAR_1 NEAR_2 FINISH("'output':[1]"), "fault", 1);
    /* A token that was lost is a fault, even where the selections also part. */
    expect_verdict(whole, START("") NEAR_1 NEAR_1 FINISH("'output':[1]"), "fault", 1);
    expect_verdict(whole, START("") NEAR_1 NEAR_2 FINISH("'output':[1,3]"), "fault", 1);
}

Test(compare, tokens_past_the_end_do_not_count) {
#define STOPS START("'stop_tokens':[2]")
    expect_verdict(STOPS NEAR_2 FINISH("'output':[]"), STOPS STEP("'drafts':[2],'tokens':[2,3]"), "identical",
                   0);
#define LIMITED START("'max_tokens':1")
    expect_verdict(LIMITED NEAR_1, LIMITED STEP("'drafts':[1],'tokens':[1,3]"), "identical", 0);
    expect_verdict(LIMITED NEAR_1, LIMITED NEAR_1 NEAR_2 FINISH("'output':[1,2]"), "fault", 1);
}

Test(compare, a_missing_request_does_not_pass) {
    expect_verdict(START("") NEAR_1, START("") NEAR_1 REQUEST_OF("b", ""), "unexplained", 1);
    expect_verdict(START("") NEAR_1, HEADER REQUEST_OF("b", "") STEP_OF("b", "'tokens':[1]"), "error", 2);
}

Test(compare, reads_a_pipe_twice) {
    const char *a = t_write_json("a.jsonl", START("") NEAR_1), *b = t_write_json("b.jsonl", START("") NEAR_2);
    const dc_process_result *run = t_run((dc_process_spec){
        .argv = T_ARGV("sh", "-c", "cat \"$1\" | \"$0\" compare - \"$2\"", t_built("decodecheck"), a, b)});
    t_expect_exit(run, 0);
    t_expect_in(run->out, "== drift");
}

Test(compare, keeps_ids_as_text) {
#define ODD_ID "<img>\\u001b[2J|[x](y)"
    const char *a = HEADER REQUEST_OF(ODD_ID, "") STEP_OF(ODD_ID, "'tokens':[1]");
    const char *b = HEADER REQUEST_OF(ODD_ID, "") STEP_OF(ODD_ID, "'tokens':[2]");
    t_expect_in(run_compare(a, b, "--format=markdown")->out, "&lt;img&gt;\\x1b\\[2J\\|\\[x\\](y)");
    cr_expect_null(strchr(run_compare(a, b, "--format=text")->out, 0x1b));
}

Test(compare, says_why_the_outputs_part) {
#define REASON(a, b, verdict) t_text(expect_verdict(a, b, verdict, 1), "forks.0.reason")
    const char *whole = START("") NEAR_1 NEAR_2 FINISH("'output':[1,2]");
    t_expect_in(REASON(START("") NEAR_1, whole, "unexplained"), "no finish");
    t_expect_in(REASON(START("") NEAR_1 FINISH("'cut':true"), whole, "unexplained"), "was cut");
    t_expect_in(REASON(START("") NEAR_1 FINISH("'output':[1]"), whole, "unexplained"),
                "no stop token or limit");
    t_expect_in(REASON(START("") FINISH("'output':[1,3]"), whole, "unexplained"), "no step shows");
    t_expect_in(REASON(START("") NEAR_1 NEAR_2 FINISH("'output':[1,3]"), whole, "fault"), "did not deliver");
    t_expect_in(REASON(START("") NEAR_1 PICK(3, "0,9,0,0"), whole, "fault"), "a decision is wrong");
#define ANY_TIE HEADER_OF("{'ties':'any'}") REQUEST_OF("a", "")
    t_expect_in(t_text(expect_verdict(ANY_TIE PICK(1, "0,2,2,0"), ANY_TIE PICK(2, "0,2,2,0"), "drift", 0),
                       "forks.0.reason"),
                "rows are equal");
    t_expect_in(t_text(expect_verdict(START("") NEAR_1, START("") NEAR_2, "drift", 0), "forks.0.reason"),
                "differ slightly");
}

Test(compare, gives_each_sides_token_and_place) {
    const cJSON *report =
        expect_verdict(START("") NEAR_1, START("") REQUEST_OF("b", "") PICK(2, "0,9,2,0"), "fault", 1);
    cr_expect(t_number(report, "forks.0.sides.0.token") == 1 &&
              t_number(report, "forks.0.sides.1.token") == 2);
    cr_expect(t_number(report, "forks.0.sides.0.line") == 3 && t_number(report, "forks.0.sides.1.line") == 4);
    cr_expect(t_number(report, "pairs.0.requests.fault") == 1 &&
              t_number(report, "pairs.0.requests.unexplained") == 1);
    cr_expect(cJSON_IsFalse(t_at(report, "forks.1.sides.0.has_request")) &&
              cJSON_IsTrue(t_at(report, "forks.1.sides.1.has_request")));
    t_expect_in(t_text(report, "forks.1.reason"), "only one of the runs");
    report = expect_verdict(START("") NEAR_1 NEAR_2, START("") NEAR_1, "unexplained", 1);
    cr_expect(t_number(report, "forks.0.sides.0.token") == 2 && !t_at(report, "forks.0.sides.1.token"));
}

Test(compare, a_request_that_cannot_be_judged_hides_no_fault_behind_it) {
#define THEN(step) REQUEST_OF("z", "") STEP_OF("z", step)
    expect_verdict(START("") NEAR_1 THEN("'tokens':[1],'raw':[0,9,0,0]"),
                   HEADER THEN("'tokens':[2],'raw':[0,9,0,0]"), "fault", 1);
    expect_verdict(START("") NEAR_1 NEAR_1 THEN("'tokens':[1],'raw':[0,9,0,0]"),
                   START("") NEAR_1 THEN("'tokens':[2],'raw':[0,9,0,0]"), "fault", 1);
}

Test(compare, the_worst_pair_gives_the_verdict) {
    const char *base = t_write_json("base.jsonl", START("") NEAR_1);
    const dc_process_result *run = t_decodecheck(
        "compare", base, t_write_json("far.jsonl", START("") PICK(2, "0,2,5,0")), base, "--format=json");
    t_expect_exit(run, 1);
    const cJSON *report = t_parse(run->out);
    cr_expect(cJSON_GetArraySize(t_at(report, "pairs")) == 2 &&
              t_number(report, "pairs.1.requests.identical") == 1);
}

Test(compare, a_trace_that_cannot_be_read_whole_is_an_error) {
#define ERROR_OF(b) t_text(expect_verdict(START("") NEAR_1, b, "error", 2), "error")
    t_expect_in(ERROR_OF(START("") NEAR_1 "{'type':'st"), "b.jsonl:4");
    t_expect_in(ERROR_OF(START("") STEP("'tokens':[2],'raw':{'file':'gone.npy'}")), "gone.npy");
    t_expect_in(ERROR_OF(START("") STEP("'tokens':[2],'drafts':[1],'raw':[0,0,1,0],'q':[[5,0,0,0]]")),
                "probabilities");
    t_expect_in(ERROR_OF(START("")), "no token to compare");
    t_expect_in(ERROR_OF("{'type':'trace','version':1,'vocab':5,'dialect':'vllm'}\n" REQUEST_OF("a", "")
                             STEP("'tokens':[1]")),
                "have 4 and 5 tokens");
    t_expect_in(ERROR_OF(HEADER THEN("'tokens':[1]")), "no request id in common");
    t_expect_exit(t_decodecheck("compare", t_path("a.jsonl"), t_path("missing.jsonl")), 2);
    const char *empty = START("") NEAR_1 FINISH("'output':[],'cut':true");
    t_expect_in(t_text(expect_verdict(empty, empty, "error", 2), "error"), "delivered no token");
}

Test(compare, reads_a_pipe_that_has_a_path) {
    const char *a = t_write_json("a.jsonl", START("") NEAR_1), *b = t_write_json("b.jsonl", START("") NEAR_2);
    const dc_process_result *run = t_run((dc_process_spec){
        .argv = T_ARGV("bash", "-c", "\"$0\" compare <(cat \"$1\") \"$2\"", t_built("decodecheck"), a, b)});
    t_expect_exit(run, 0);
}

Test(compare, a_pause_and_a_finish_without_an_output_change_nothing) {
    const char *paused =
        START("") NEAR_1 "{'type':'preempt','request':'a'}\n{'type':'resume','request':'a'}\n" NEAR_2 FINISH(
            "'stats':{'rounds':0}");
    expect_verdict(START("") NEAR_1 NEAR_2, paused, "identical", 0);
}

Test(compare, only_the_stop_token_may_go_undelivered) {
    expect_verdict(STOPS NEAR_1 NEAR_2 FINISH("'output':[]"), STOPS NEAR_1 FINISH("'output':[1]"), "fault",
                   1);
}
