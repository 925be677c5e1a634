/* `decodecheck run`, as a user calls it. */
#include "tests/harness/harness.h"

#define RUN_JSON(...) run_json(0, t_decodecheck("run", "--format", "json", __VA_ARGS__))

static const cJSON *run_json(int status, const dc_process_result *run) {
    t_expect_exit(run, status);
    return t_parse(run->out);
}

static const char *digest(const cJSON *report) {
    return t_text(report, "run.transcript");
}

static size_t output_length(const cJSON *report, int request) {
    return (size_t)cJSON_GetArraySize(t_at(report, t_format("run.requests.%d.output", request)));
}

Test(engine_run, works_with_no_fixture_and_prints_its_seed) {
    const dc_process_result *run = t_decodecheck("run", "--seed", "41");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "seed 41,");
    t_expect_in(run->out, "PASS");
    cr_expect_str_neq(digest(RUN_JSON("--seed", "41")), digest(RUN_JSON("--seed", "42")));
}

Test(engine_run, one_seed_on_every_request_hides_no_argmax_and_raises_no_alarm) {
    const char *fixture =
        t_write_json("one-seed.json", "{'evidence':'tokens','k':2,'params':{'temperature':0.7,'seed':42}}");
    t_expect_in(t_decodecheck("run", fixture, "--fault", "verified-by-argmax")->out, "FAIL distribution");
    const dc_process_result *clean = t_decodecheck("run", fixture);
    t_expect_exit(clean, 0);
    t_expect_in(clean->out, "shared-seed");
}

Test(engine_run, capture_on_and_off_give_the_same_tokens) {
    const char *const temperatures[] = {"0", "0.7"};
    for (size_t i = 0; i < DC_COUNT(temperatures); i++) {
        const cJSON *on = RUN_JSON("--temperature", temperatures[i], "-o", t_path("on.jsonl"));
        const cJSON *off = RUN_JSON("--temperature", temperatures[i], "--capture", "off");
        cr_expect(cJSON_Compare(t_at(on, "run.requests"), t_at(off, "run.requests"), true));
        cr_expect_eq(t_number(on, "run.tokens"), 8 * 48);
        cr_expect_str_eq(t_text(on, "verdict"), "pass");
        cr_expect_str_eq(t_text(off, "verdict"), "unchecked");
    }
}

Test(engine_run, a_trace_without_capture_does_not_pass) {
    t_expect_exit(t_decodecheck("run", "--capture", "off", "-o", t_path("off.jsonl")), 0);
    t_expect_in(t_read(t_path("off.jsonl")), "\"captured\":false");
    t_expect_exit(t_decodecheck("check", t_path("off.jsonl")), 2);
}

Test(engine_run, speculation_batching_and_preemption_change_no_greedy_token) {
    const char *plain = digest(RUN_JSON("--drafter", "none", "--slots", "1"));
    const char *const variants[][2] = {{"--drafter", "model"}, {"--drafter", "lookup"},
                                       {"--k", "7"},           {"--slots", "8"},
                                       {"--preempt", "swap"},  {"--preempt", "recompute"}};
    for (size_t i = 0; i < DC_COUNT(variants); i++) {
        const cJSON *report = RUN_JSON(variants[i][0], variants[i][1]);
        cr_expect_str_eq(digest(report), plain, "%s %s", variants[i][0], variants[i][1]);
        cr_expect_gt(t_number(report, "run.accepted"), 0);
        cr_expect_lt(t_number(report, "run.accepted"), t_number(report, "run.proposed"));
    }
    cr_expect_str_neq(digest(RUN_JSON("--presence-penalty", "0")), plain);
}

Test(engine_run, its_trace_passes_check_with_the_same_rows) {
    const char *trace = t_path("a b.jsonl");
    const cJSON *whole = RUN_JSON("--temperature", "1", "--preempt", "swap", "--dtype", "bf16", "-o", trace);
    const cJSON *checked = run_json(0, t_decodecheck("check", trace, "--format", "json"));
    cr_expect_eq(t_number(checked, "rows"), t_number(whole, "rows"));
    const char *const parts[] = {"\"mode\":\"swap\"", "\"u_accept\"", "\"q\"",
                                 "\"draft\":", "\"set\":\"random\""};
    for (size_t i = 0; i < DC_COUNT(parts); i++)
        t_expect_in(t_read(trace), parts[i]);
}

Test(engine_run, evidence_limits_what_is_recorded) {
    RUN_JSON("--temperature", "1", "--evidence", "tokens", "-o", t_path("tokens.jsonl"));
    RUN_JSON("--temperature", "1", "--evidence", "q", "-o", t_path("q.jsonl"));
    cr_expect_null(strstr(t_read(t_path("tokens.jsonl")), "\"q\""));
    cr_expect_not_null(strstr(t_read(t_path("q.jsonl")), "\"q\""));
    cr_expect_null(strstr(t_read(t_path("q.jsonl")), "\"u_"));
}

Test(engine_run, a_request_overrides_the_fixture_and_an_option_both) {
    const char *fixture = t_write_json("f.json", "{'requests':[{'id':'a','prompt':[1,2]},"
                                                 "{'prompt':[3],'params':{'max_tokens':2}},"
                                                 "{'prompt':[3],'params':{'max_tokens':0}}],"
                                                 "'params':{'max_tokens':5}}");
    const cJSON *report = RUN_JSON(fixture);
    cr_expect(output_length(report, 0) == 5 && output_length(report, 1) == 2 &&
              output_length(report, 2) == 0);
    report = RUN_JSON(fixture, "--max-tokens", "3", "--request-count", "4");
    cr_expect(output_length(report, 0) == 3 && output_length(report, 1) == 3);
    cr_expect_str_eq(t_text(report, "run.requests.3.id"), "a#2");
}

Test(engine_run, a_request_ends_at_a_stop_token_or_at_the_context) {
    const cJSON *report =
        RUN_JSON("--params", "{\"stop_tokens\":[4],\"min_tokens\":6,\"logit_bias\":{\"4\":99}}");
    cr_expect_eq(output_length(report, 0), 7);
    cr_expect_eq(t_number(report, "run.requests.0.output.6"), 4);
    report =
        RUN_JSON(t_write_json("f.json", "{'params':{'max_tokens':null},'requests':[{'prompt':[1,2,3]}]}"));
    cr_expect_eq(output_length(report, 0), 1024 - 3);
}

Test(engine_run, a_planted_fault_fails_and_is_named) {
    const dc_process_result *run = t_decodecheck("run", "--fault", "window-oldest", "-o", t_path("t.jsonl"));
    t_expect_exit(run, 1);
    t_expect_in(run->out, "cause: window-oldest");
    t_expect_in(run->out, "t.jsonl:");
    run = t_decodecheck("run", "--fault", "negative-divided", "--dialect", "splash");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "cause: negative-divided");
    cr_expect_null(strstr(run->out, ".jsonl"));
}

Test(engine_run, a_fault_that_a_run_never_reaches_is_said_to_be_uncaught) {
    const dc_process_result *run = t_decodecheck("run", "--fault", "drafts-not-counted", "--drafter", "none");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "NOT CAUGHT");
}

Test(engine_run, refuses_bad_fixtures_with_file_line_and_cause) {
    const char *const cases[][2] = {
        {"{\n'slot':2}", "f.json:2: unknown key \"slot\""},
        {"{'version':2,'new':1}", "version must be the number 1"},
        {"[]", "must be a JSON object"},
        {"{\n\n'k':-1}", "f.json:3:"},
        {"{'preempt':'pause'}", "none, recompute, swap"},
        {"{'requests':[]}", "at least one request"},
        {"{'requests':[\n{'prompt':[]}]}", "f.json:2: a request needs a prompt"},
        {"{'requests':[{'prompt':'Hello'}]}", "no tokenizer"},
        {"{'requests':[{'prompt':[1],'meta':{'n':[]}}]}", "must be a string"},
        {"{'requests':[{'prompt':[1]},\n{'id':'b','prompt':[509]}]}", "f.json:2: request \"b\""},
        {"{'requests':[{'id':'a','prompt':[1]},{'id':'a','prompt':[1]}]}", "the same id"},
        {"{'params':{'repetition_penalty':0}}", "repetition_penalty"},
        {"{'params':{'unmodelled':['mirostat']}}", "cannot apply the setting unmodelled"},
        {"{'backend':'vulkan','params':{'presence_window':3}}", "one window"},
        {"{'backend':'vulkan','params':{'dry_multiplier':1}}", "has no DRY"},
        {"{'branches':2,'drafter':'lookup'}", "drafts no tree"},
        {"{'branches':2,'verify':'block'}", "takes no tree"},
        {"{'branches':11}", "at most 32 nodes"},
        {"{'requests':[{'prompt':[1],'banned':[509]}]}", "outside the vocabulary"},
        {"{'vocab':2,'k':1,'params':{'stop_tokens':[0,1],'min_tokens':1}}", "every token is banned"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        const dc_process_result *run = t_decodecheck("run", t_write_json("f.json", cases[i][0]));
        t_expect_exit(run, 2);
        t_expect_in(run->err, cases[i][1]);
    }
}

Test(engine_run, refuses_bad_options) {
    const char *const cases[][3] = {{"--fault", "applied-twise", "did you mean \"applied-twice\""},
                                    {"--slots", "0", "--slots 0"},
                                    {"--temperature", "hot", "--temperature hot"},
                                    {"--vocab", "2", "above the vocabulary"},
                                    {"--params", "[1]", "not a JSON object"},
                                    {"--dialect", "vlm", "--dialect"},
                                    {"--model", t_path("none"), "config.json"},
                                    {"-o", t_path("none/t.jsonl"), "t.jsonl"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        const dc_process_result *run = t_decodecheck("run", "--format", "json", cases[i][0], cases[i][1]);
        cr_expect_str_eq(t_text(run_json(2, run), "verdict"), "error");
        t_expect_in(run->err, cases[i][2]);
    }
}

Test(engine_run, never_writes_the_trace_over_its_fixture) {
    const char *fixture = t_write("f.json", "{}");
    t_expect_exit(t_decodecheck("run", fixture, "-o", t_path("./f.json")), 2);
    cr_expect_str_eq(t_read(fixture), "{}");
}

Test(engine_run, lanes_is_the_older_name_of_slots) {
    t_expect_in(t_decodecheck("run", "--slots", "5")->out, "slots 5");
    t_expect_in(t_decodecheck("run", "--lanes", "5")->out, "slots 5");
    t_expect_in(t_decodecheck("run", t_write_json("new.json", "{'slots':6}"))->out, "slots 6");
    t_expect_in(t_decodecheck("run", t_write_json("old.json", "{'lanes':6}"))->out, "slots 6");
}

Test(engine_run, follows_its_dialect_at_a_tiny_temperature) {
    const char *const dialects[][2] = {{"vllm@0.35", "\"temperature\":0.01"},
                                       {"sglang@1.0", "\"max_tokens\""}};
    for (size_t i = 0; i < DC_COUNT(dialects); i++) {
        t_expect_exit(t_decodecheck("run", "--dialect", dialects[i][0], "--temperature", "1e-7", "-o",
                                    t_path("t.jsonl")),
                      0);
        const char *trace = t_read(t_path("t.jsonl"));
        t_expect_in(trace, dialects[i][1]);
        cr_expect_null(strstr(trace, "\"temperature\":1e-07"));
    }
}
