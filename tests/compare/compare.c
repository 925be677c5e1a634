/* Small pairs of traces, one for each way in which two runs can part. */
#include "oracle/compare/rows.h"
#include "tests/harness/harness.h"

#define HEADER_OF(dialect) "{'type':'trace','version':1,'vocab':4,'dialect':" dialect "}\n"
#define HEADER HEADER_OF("'vllm'")
#define REQUEST_OF(id, params) "{'type':'request','id':'" id "','prompt':[0],'params':{" params "}}\n"
#define START(params) HEADER REQUEST_OF("a", params)
#define STEP_OF(id, members) "{'type':'step','request':'" id "'," members "}\n"
#define STEP(members) STEP_OF("a", members)
#define PICK(token, raw) STEP("'tokens':[" #token "],'raw':[" raw "]")
#define FINISH(members) "{'type':'finish','request':'a'," members "}\n"

#define NEAR_1 PICK(1, "0,2.001,2,0")
#define NEAR_2 PICK(2, "0,2,2.002,0")

static const dc_process_result *run_compare(const char *a, const char *b, const char *option) {
    return t_decodecheck("compare", t_write_json("a.jsonl", a), t_write_json("b.jsonl", b), "--format=json",
                         option);
}

/* The verdict may not depend on which run comes first. Returns the report of `a` against `b`. */
static const cJSON *expect_verdict(const char *a, const char *b, const char *verdict, int status) {
    const cJSON *report = NULL;
    for (int order = 0; order < 2; order++) {
        const dc_process_result *run = order ? run_compare(a, b, NULL) : run_compare(b, a, NULL);
        t_expect_exit(run, status);
        report = t_parse(run->out);
        cr_expect_str_eq(t_text(report, "verdict"), verdict, "%s", run->out);
    }
    return report;
}

Test(compare, plain_and_speculative_runs_can_be_identical) {
    const char *plain = START("") STEP("'tokens':[1]") STEP("'tokens':[2]");
    const char *speculative = START("") STEP("'drafts':[1],'tokens':[1,2],'captured':false");
    const cJSON *report = expect_verdict(plain, speculative, "identical", 0);
    cr_expect(cJSON_IsFalse(t_at(report, "rounds_identical")));
    cr_expect_eq(t_number(report, "pairs.0.tokens_matched"), 2);
}

Test(compare, holds_before_against_after_behind_a_plain_run) {
    const char *plain = t_write_json("p.jsonl", START("") STEP("'tokens':[1]") STEP("'tokens':[2]"));
    const char *before = t_write_json("b.jsonl", START("") STEP("'drafts':[1],'tokens':[1,2]"));
    const char *after =
        t_write_json("c.jsonl", START("") STEP("'drafts':[3],'tokens':[1]") STEP("'tokens':[2]"));
    t_expect_exit(t_decodecheck("compare", plain, before, before, "--same-rounds"), 0);
    t_expect_exit(t_decodecheck("compare", plain, before, after, "--same-rounds"), 1);
    const dc_process_result *run = t_decodecheck("compare", plain, before, after, "--strict");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "differ in 1 request, first in \"a\" at round 0");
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

Test(compare, a_common_shift_counts_only_as_far_as_a_penalty_scales_it) {
#define SHIFTED PICK(2, "10,12,12.002,10")
    cr_expect_float_eq(
        t_number(expect_verdict(START("") NEAR_1, START("") SHIFTED, "drift", 0), "forks.0.shift"), 10, 1e-3);
    expect_verdict(START("'repetition_penalty':1.3") NEAR_1, START("'repetition_penalty':1.3") SHIFTED,
                   "forward", 1);
}

Test(compare, non_finite_logits_must_agree) {
    const char *masked = START("") PICK(1, "'-inf',2.001,2,'nan'");
    expect_verdict(masked, START("") PICK(2, "'-inf',2,2.002,'nan'"), "drift", 0);
    expect_verdict(masked, START("") PICK(2, "-50,2,2.002,'nan'"), "forward", 1);
    expect_verdict(masked, START("") PICK(2, "'-inf',2,2.002,0"), "forward", 1);
}

Test(compare, half_precision_rows_may_differ_by_their_rounding) {
    /* Four bf16 values a row: 0x4180 is 16, and each step up adds 0.125. */
    t_write("rows.bin", "\x01\x41\x82\x41\x80\x41\x01\x41"
                        "\x01\x41\x80\x41\x82\x41\x01\x41"
                        "\x01\x41\x80\x41\x98\x41\x01\x41");
#define BF16(token, offset) \
    START("")               \
    STEP("'tokens':[" #token "],'raw':{'file':'rows.bin','dtype':'bf16','shape':[1,4],'offset':" #offset "}")
    cr_expect_eq(t_number(expect_verdict(BF16(1, 0), BF16(2, 8), "drift", 0), "forks.0.threshold"), 0.5);
    expect_verdict(BF16(1, 0), BF16(2, 16), "forward", 1);
    expect_verdict(START("") PICK(1, "8,16.25,16,8"), START("") PICK(2, "8,16,16.25,8"), "forward", 1);
}

Test(compare, sees_a_half_precision_model_behind_f32_rows) {
    float row[100];
    for (size_t i = 0; i < DC_COUNT(row); i++)
        row[i] = 16 + 0.125f * (float)i;
    row[0] = -0x1p127f; /* a mask must not widen the threshold */
    cr_expect_eq(dc_row_precision(row, 100, DC_F32), DC_BF16);
    cr_expect_eq(dc_row_precision(row, 8, DC_F32), DC_F32);
    cr_expect_eq(dc_default_threshold(row, 100, DC_BF16), 0.5);
    cr_expect_eq(dc_default_threshold(row, 100, DC_F16), 0.1);
    row[50] += 0.001f;
    cr_expect_eq(dc_row_precision(row, 100, DC_F32), DC_F32);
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

Test(compare, refuses_other_prompts_and_settings) {
    const char *other_prompt = HEADER "{'type':'request','id':'a','prompt':[1]}\n" NEAR_1;
    t_expect_in(t_text(expect_verdict(START("") NEAR_1, other_prompt, "error", 2), "error"),
                "its prompt differs");
    expect_verdict(START("") NEAR_1, START("'logit_bias':{'3':1}") NEAR_1, "error", 2);
    expect_verdict(START(""), START(""), "error", 2);
#define ALSO_B(params) REQUEST_OF("b", params) STEP_OF("b", "'tokens':[1]")
    expect_verdict(START("") NEAR_1 ALSO_B(""), START("") NEAR_1 ALSO_B("'max_tokens':5"), "error", 2);
    expect_verdict(START("") NEAR_1 ALSO_B(""), START("") PICK(2, "0,9,0,0") ALSO_B("'max_tokens':5"),
                   "fault", 1);
}

Test(compare, takes_other_spellings_of_the_same_settings) {
    expect_verdict(START("'stop_tokens':[2,3],'repetition_penalty':1.3,'top_k':50,'seed':1") NEAR_1,
                   START("'stop_tokens':[3,2],'repetition_penalty':1.2999999523162842") NEAR_1, "identical",
                   0);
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
