/* `check`, `dialect` and `reduce` as a user runs them. */
#include "tests/oracle/fixture.h"

#define GOOD LINES(VLLM(2, "0", "'repetition_penalty':2"), STEP("'raw':[4,3],'penalized':[2,3],'tokens':[1]"))
#define BAD                                                               \
    LINES(VLLM(3, "0,1", "'repetition_penalty':2,'frequency_penalty':1"), \
          STEP("'raw':[4,6,3],'penalized':[1,2,3],'tokens':[2]"))

static size_t lines_in(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

Test(check_command, a_pass_says_what_it_covered) {
    const dc_process_result *run = t_decodecheck("check", t_write_json("good.jsonl", GOOD));
    t_expect_exit(run, 0);
    t_expect_in(run->out, "good.jsonl: 1 row of 1 request, dialect vllm");
    t_expect_in(run->out, "\n  rows     1 first-token, 0 verify");
    t_expect_in(run->out, "1 untouched, 0 bias only, 1 repetition only, 0 counted");
    t_expect_in(run->out, "the penalties changed 1");
    run = t_decodecheck(
        "check",
        t_write_json("raw.jsonl", LINES(VLLM(2, "", ""), STEP("'raw':[4,3],'tokens':[0],'colour':1"))));
    t_expect_in(run->out, "penalized rows were not captured");
    t_expect_in(run->out, "the penalties changed none");
    t_expect_in(run->err, "colour");
    run = t_decodecheck("check", t_write_json("short.jsonl", LINES(VLLM(2, "", "'temperature':1"),
                                                                   STEP("'raw':[4,3],'tokens':[0]"))));
    t_expect_in(run->out, "distribution p = 1");
    t_expect_in(run->out, "too short");
}

Test(check_command, a_failure_names_its_place_its_cause_and_a_preset_that_passes) {
    const char *path = t_write_json("bad.jsonl", BAD);
    const dc_process_result *run = t_decodecheck("check", path);
    t_expect_exit(run, 1);
    t_expect_in(
        run->out,
        t_format("FAIL penalty  request \"a\", step 0, row 0, token 0 (%s:3)\n  raw 4   want 2", path));
    t_expect_in(run->out, "cause: prompt-counted, which reproduces");
    t_expect_in(run->out, "would pass with --dialect llama.cpp");
    t_expect_exit(t_decodecheck("check", path, "--dialect", "llama.cpp"), 0);
    t_expect_exit(t_decodecheck("check", path, "--dialect", "{\"counts_read\":\"all\"}"), 0);
    cr_expect_null(strstr(t_decodecheck("check", path, "--no-diagnosis")->out, "cause"));
}

Test(check_command, a_pipe_is_diagnosed_too) {
    const dc_process_result *run =
        t_run((dc_process_spec){.argv = T_ARGV("sh", "-c", "cat \"$1\" | \"$0\" check - --format json",
                                               t_built("decodecheck"), t_write_json("bad.jsonl", BAD))});
    t_expect_exit(run, 1);
    t_expect_text(t_text(t_parse(run->out), "findings.0.causes.0"), "prompt-counted");
}

Test(check_command, an_error_gives_a_json_verdict_too) {
    const char *cut = t_write_json("cut.jsonl", LINES(GOOD, "{'type':'ste"));
    const dc_process_result *runs[] = {t_decodecheck("check", cut, "--format", "json"),
                                       t_decodecheck("check", t_path("absent"), "--format", "json"),
                                       t_decodecheck("check", "--format", "json"),
                                       t_decodecheck("check", cut, "--nonsense", "--format", "json"),
                                       t_decodecheck("check", cut, "--dialect", "vlm", "--format", "json")};
    for (size_t i = 0; i < DC_COUNT(runs); i++) {
        t_expect_exit(runs[i], 2);
        t_expect_text(t_text(t_parse(runs[i]->out), "verdict"), "error");
        cr_expect_eq(t_number(t_parse(runs[i]->out), "schema_version"), 1);
    }
    t_expect_in(runs[0]->err, "cut.jsonl:4:");
}

Test(check_command, several_traces_give_one_verdict) {
    const char *good = t_write_json("good.jsonl", GOOD), *bad = t_write_json("bad.jsonl", BAD),
               *empty = t_write("empty.jsonl", "");
    t_expect_exit(t_decodecheck("check", good, good), 0);
    t_expect_exit(t_decodecheck("check", empty, good), 2);
    const dc_process_result *run = t_decodecheck("check", good, bad, empty, "--format", "json");
    t_expect_exit(run, 1);
    const cJSON *json = t_parse(run->out);
    cr_expect_eq(t_number(json, "rows"), 2);
    t_expect_text(t_text(json, "findings.0.trace"), bad);
    t_expect_text(t_text(json, "traces.2.verdict"), "error");
    run = t_decodecheck("check", good, bad, empty, "--format", "junit");
    t_expect_in(run->out, "tests=\"4\" failures=\"1\" errors=\"1\"");
    t_expect_in(run->out, "cause: prompt-counted");
}

Test(check_command, a_flood_fits_on_one_screen) {
    FILE *out = fopen(t_path("flood.jsonl"), "w");
    fputs("{\"type\":\"trace\",\"version\":1,\"vocab\":3,\"dialect\":\"vllm\"}\n", out);
    for (int request = 0; request < 200; request++) {
        fprintf(
            out,
            "{\"type\":\"request\",\"id\":\"r%d\",\"prompt\":[0,1],\"params\":{\"repetition_penalty\":2}}\n",
            request);
        for (int step = 0; step < 50; step++)
            fprintf(out,
                    "{\"type\":\"step\",\"request\":\"r%d\",\"raw\":[4,6,9],\"penalized\":[4,6,9],\"tokens\":"
                    "[2]}\n",
                    request);
    }
    fclose(out);
    const char *text = t_decodecheck("check", t_path("flood.jsonl"))->out;
    cr_expect_leq(lines_in(text), 24);
    t_expect_in(text, "cause: penalty-ignored, which reproduces all 50 rows");
    t_expect_in(text, "10000 findings in 10000 rows of 200 requests");
    const cJSON *json = t_parse(t_decodecheck("check", t_path("flood.jsonl"), "--format", "json")->out);
    cr_expect(cJSON_GetArraySize(t_at(json, "findings")) == 100 && t_number(json, "total_findings") == 10000);
}

Test(check_command, a_request_id_stays_text) {
#define ID "\\u001b[2J<b>\\n"
    const char *path = t_write_json("odd.jsonl", LINES(HEADER(2, "'vllm'"), REQUEST_AS(ID, "", ""),
                                                       STEP_OF(ID, "'raw':[4,3],'tokens':[1]")));
    t_expect_in(t_decodecheck("check", path)->out, "request \"\\x1b[2J<b>\\x0a\"");
    t_expect_text(
        t_text(t_parse(t_decodecheck("check", path, "--format", "json")->out), "findings.0.request"),
        "\x1b[2J<b>\n");
    cr_expect_null(strstr(t_decodecheck("check", path, "--format", "junit")->out, "<b>"));
}

Test(check_command, dialect_prints_an_object_that_check_takes) {
    const char *path = t_write_json("new.jsonl", LINES(HEADER(2, "'our-engine'"),
                                                       REQUEST_AS("a", "0", "'presence_penalty':1"),
                                                       STEP("'raw':[4,9],'penalized':[3,9],'tokens':[1]")));
    const dc_process_result *run = t_decodecheck("dialect", path);
    t_expect_exit(run, 0);
    t_expect_in(run->out, "llama.cpp, tensorrt-llm");
    t_expect_in(run->out, "counts_read       all\n");
    const char *object = strchr(run->out, '{');
    t_expect_exit(
        t_decodecheck("check", path, "--dialect", t_format("%.*s", (int)strcspn(object, "\n"), object)), 0);
    t_expect_exit(t_decodecheck("dialect", t_write_json("no.jsonl", LINES(VLLM(2, "", ""),
                                                                          STEP("'raw':[4,3],'tokens':[1]")))),
                  1);
    t_expect_exit(t_decodecheck("dialect", t_write_json("cut.jsonl", LINES(GOOD, "{"))), 2);
}

Test(check_command, reduce_writes_a_failing_fixture_and_never_over_its_input) {
    const char *bad = t_write_json("bad.jsonl", BAD), *before = t_read(bad);
    t_expect_exit(t_decodecheck("reduce", bad, "-o", t_path("small.jsonl")), 0);
    t_expect_in(t_decodecheck("check", t_path("small.jsonl"))->out, "prompt-counted");
    t_expect_exit(t_decodecheck("reduce", bad, "-o", bad), 2);
    t_expect_text(t_read(bad), before);
    t_expect_in(t_decodecheck("reduce", t_write_json("good.jsonl", GOOD))->err, "passes");
}

Test(check_command, a_pass_states_its_gaps_first_in_every_format) {
    const char *path = t_write_json("open.jsonl", GOOD),
               *whole = t_write_json("whole.jsonl", LINES(GOOD, FINISH("'cut':true")));
    t_expect_in(t_decodecheck("check", path)->out,
                "dialect vllm, with 1 gap\n  GAP      requests-unfinished: 1 of 1");
    t_expect_in(t_decodecheck("check", path, "--format", "html")->out,
                "</h1>\n<p><strong>Gap: requests-unfinished.");
    const char *junit = t_decodecheck("check", path, "--format", "junit")->out;
    t_expect_in(junit, "skipped=\"1\"");
    t_expect_in(junit,
                "open.jsonl: gap requests-unfinished\" time=\"0.000\">\n      <skipped message=\"1 of 1");
    const cJSON *both = t_parse(t_decodecheck("check", whole, path, "--format", "json")->out);
    cr_expect_str_eq(t_text(both, "gaps.0.trace"), path);
    cr_expect_str_eq(t_text(both, "gaps.0.reason"), "requests-unfinished");
    cr_expect_eq(t_number(both, "traces.1.gaps.0.count"), 1);
    cr_expect(cJSON_IsArray(t_at(t_parse(t_decodecheck("check", "--format", "json")->out), "gaps")));
    t_expect_exit(t_decodecheck("check", path), 0);
    t_expect_exit(t_decodecheck("check", whole, "--strict"), 0);
    t_expect_exit(t_decodecheck("check", whole, path, "--strict"), 2);
    t_expect_exit(t_decodecheck("check", t_write_json("bad.jsonl", BAD), path, "--strict"), 1);
}

Test(check_command, dialect_finds_where_logprobs_come_from) {
    const char *trace = LINES(VLLM(2, "", "'temperature':0.5"),
                              STEP("'raw':[0,0.6931472],'tokens':[0],'logprobs':[-1.609438]"));
    const dc_process_result *run = t_decodecheck("dialect", t_write_json("t.jsonl", trace));
    t_expect_exit(run, 0);
    t_expect_in(run->out, "\"logprobs_from\":\"processed\"");
}
