/* The tap sampler, in a program that links the mock library (mock/tapped.c). */
#include "tests/harness/harness.h"

static const char *run_tapped(const char *trace, const char *scenario, const char *fault) {
    const dc_process_result *run =
        t_run((dc_process_spec){.argv = T_ARGV(t_built("tests/llamacpp/tapped"), trace, scenario),
                                .env = T_ARGV(t_format("MOCK_FAULT=%s", fault))});
    t_expect_exit(run, 0);
    return run->out;
}

static const cJSON *verdict(const char *scenario, const char *fault, int status) {
    run_tapped(t_path("run.jsonl"), scenario, fault);
    const dc_process_result *run = t_decodecheck("check", t_path("run.jsonl"), "--format", "json");
    t_expect_exit(run, status);
    return t_parse(run->out);
}

Test(tap, records_every_pick_and_changes_none) {
    const char *const scenarios[] = {"plain", "speculative", "clone", "speculative clone", "reset"};
    for (size_t i = 0; i < DC_COUNT(scenarios); i++) {
        const char *tokens = run_tapped("off", scenarios[i], "");
        cr_expect_str_eq(run_tapped(t_path("on.jsonl"), scenarios[i], ""), tokens);
        double picks = 0;
        for (const char *at = tokens; *at; at++)
            picks += *at == ' ';
        cr_expect_eq(t_number(verdict(scenarios[i], "", 0), "rows"), picks, "%s", scenarios[i]);
    }
}

Test(tap, catches_wrong_samplers_rounds_and_deliveries) {
    cr_expect_str_eq(t_text(verdict("plain", "negative-divided", 1), "findings.0.check"), "penalty");
    verdict("speculative ignore-rejection", "", 1);
    t_expect_in(t_decodecheck("check", t_path("run.jsonl"))->out, "FAIL chain");
    cr_expect_str_eq(t_text(verdict("drop-token", "", 1), "findings.0.check"), "delivery");
    cr_expect_str_eq(t_text(verdict("clone drop-token", "", 1), "findings.0.check"), "delivery");
    cr_expect_str_eq(t_text(verdict("clone", "clone-forgets", 1), "findings.0.request"), "a/2");
}
