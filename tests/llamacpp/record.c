/* `record` and the shim, on a mock of libllama and of its server (mock/server.c). */
#include <dirent.h>
#include <unistd.h>

#include "tests/harness/harness.h"

static void need_the_shim(void) {
    t_needs_linux("the shim is preloaded into llama.cpp");
}

TestSuite(record, .init = need_the_shim);

typedef struct recording {
    const char *switches[4]; /* of the mock server */
    const char *fault;       /* of the mock library */
    const char *program;     /* NULL: the one with b9222's interface */
    const char *log;         /* the client's log, as a path */
    const char *input;
} recording;

static const char *const PROGRAMS[] = {"server", "server-newer"};

static const char *trace(void) {
    return t_path("run.jsonl");
}

static const dc_process_result *run_mock(recording spec, bool recorded) {
    const char *argv[16] = {t_built("decodecheck"), "record", "-o", trace(), "--client-log", spec.log};
    size_t count = !recorded ? 0 : spec.log ? 6 : 4;
    if (recorded)
        argv[count++] = "--";
    argv[count++] = t_built(t_format("tests/llamacpp/%s", spec.program ? spec.program : "server"));
    for (size_t i = 0; i < DC_COUNT(spec.switches) && spec.switches[i]; i++)
        argv[count++] = spec.switches[i];
    argv[count] = NULL;
    /* The shim is loaded ahead of ASan's runtime, but replaces none of its functions. */
    const char *const *env = T_ARGV(t_format("MOCK_FAULT=%s", spec.fault ? spec.fault : ""),
                                    "ASAN_OPTIONS=abort_on_error=1:verify_asan_link_order=0");
    return t_run((dc_process_spec){.argv = argv, .env = env, .input = spec.input});
}

/* Gives the recording the log that the same run prints without the shim. */
static recording with_log(recording spec) {
    spec.log = t_write("client.jsonl", run_mock(spec, false)->out);
    return spec;
}

#define RUN(...) run_mock((recording){__VA_ARGS__}, true)
#define RUN_WITH_LOG(...) run_mock(with_log((recording){__VA_ARGS__}), true)

static const cJSON *verdict(int status) {
    const dc_process_result *run = t_decodecheck("check", trace(), "--format", "json");
    t_expect_exit(run, status);
    return t_parse(run->out);
}

static void expect_pass(const dc_process_result *run, double least_rows) {
    t_expect_exit(run, 0);
    const cJSON *result = verdict(0);
    cr_expect_geq(t_number(result, "rows"), least_rows);
    cr_expect_eq(t_number(result, "unchecked"), 0);
}

static void expect_finding(const dc_process_result *run, const char *check) {
    t_expect_exit(run, 0);
    cr_expect_str_eq(t_text(verdict(1), "findings.0.check"), check);
}

static void expect_nothing_written(const dc_process_result *run, const char *reason) {
    t_expect_exit(run, 2);
    t_expect_in(run->err, reason);
    DIR *folder = opendir(t_path("."));
    cr_assert(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        cr_expect_eq(entry->d_name[0], '.', "%s was left behind", entry->d_name);
    closedir(folder);
}

Test(record, passes_a_correct_server_and_changes_no_token) {
    const recording specs[] = {{.switches = {"plain"}},
                               {.switches = {"speculative"}},
                               {.switches = {"sampled"}},
                               {.switches = {"speculative", "sampled"}}};
    for (size_t i = 0; i < DC_COUNT(specs); i++) {
        const dc_process_result *run = run_mock(with_log(specs[i]), true);
        expect_pass(run, 80);
        cr_expect_str_eq(run->out, run_mock(specs[i], false)->out);
    }
}

Test(record, reads_the_window_from_either_penalty_constructor) {
    for (size_t i = 0; i < DC_COUNT(PROGRAMS); i++) {
        expect_pass(RUN(.program = PROGRAMS[i]), 80);
        t_expect_in(t_read(trace()), "\"penalty_window\":8,");
        t_expect_in(t_read(trace()), "\"penalty_window\":256,");
        expect_finding(RUN(.program = PROGRAMS[i], .fault = "negative-divided"), "penalty");
    }
}

Test(record, counts_the_drafts_that_the_server_counts) {
    const dc_process_result *run = RUN_WITH_LOG(.switches = {"speculative"});
    const char *second = strchr(run->out, '\n') + 1;
    const cJSON *lines[] = {t_parse(t_format("%.*s", (int)(second - run->out), run->out)), t_parse(second)};
    double proposed = 0, accepted = 0;
    for (size_t i = 0; i < 2; i++) {
        proposed += t_number(lines[i], "response.timings.draft_n");
        accepted += t_number(lines[i], "response.timings.draft_n_accepted");
    }
    cr_expect(accepted > 0 && accepted < proposed);
    t_expect_in(run->err, t_format("drafts: %.0f proposed, %.0f accepted", proposed, accepted));
    expect_finding(RUN_WITH_LOG(.switches = {"speculative", "miscount"}), "counters");
}

Test(record, takes_the_history_from_the_picks_and_not_from_the_accepts) {
    expect_finding(RUN(.switches = {"accept-twice"}), "penalty");
    expect_finding(RUN(.switches = {"never-accept"}), "penalty");
    expect_finding(RUN(.switches = {"chat", "accept-twice"}), "penalty");
}

Test(record, catches_a_wrong_round_and_a_wrong_truncation) {
    t_expect_exit(RUN(.switches = {"speculative", "ignore-rejection"}), 0);
    t_expect_in(t_decodecheck("check", trace())->out, "FAIL chain");
    expect_finding(RUN(.switches = {"sampled"}, .fault = "top-k-keeps-more"), "pick");
}

Test(record, only_the_clients_log_shows_what_the_sampler_was_never_given) {
    const char *const faults[][2] = {
        {"wrong-setting", "penalty"}, {"skip-prompt", "penalty"}, {"drop-token", "delivery"}};
    for (size_t i = 0; i < DC_COUNT(faults); i++) {
        expect_pass(RUN(.switches = {faults[i][0]}), 80);
        cr_expect_str_eq(t_text(verdict(0), "settings_source"), "sampler");
        expect_finding(RUN_WITH_LOG(.switches = {faults[i][0]}), faults[i][1]);
        cr_expect_str_eq(t_text(verdict(1), "settings_source"), "client");
    }
}

Test(record, says_so_when_the_log_covers_only_some_requests) {
    const char *log = run_mock((recording){0}, false)->out;
    const dc_process_result *run = RUN(.log = t_write("half.jsonl", strchr(log, '\n') + 1));
    expect_pass(run, 80);
    t_expect_in(run->err, "from the client for 1 of 2 requests");
    cr_expect_str_eq(t_text(verdict(0), "settings_source"), "mixed");
}

Test(record, keeps_the_trace_but_fails_when_the_log_is_bad_or_from_another_run) {
    const char *other_run = run_mock((recording){.switches = {"grammar", "wrong-setting"}}, false)->out;
    const char *const logs[][2] = {{t_write("other.jsonl", other_run), "other.jsonl:1: no generation"},
                                   {t_write("broken.jsonl", "\n{\"request\""), "broken.jsonl:2: not valid"},
                                   {t_path("absent.jsonl"), "absent.jsonl: No such file"}};
    for (size_t i = 0; i < DC_COUNT(logs); i++) {
        unlink(trace());
        const dc_process_result *run = RUN(.log = logs[i][0]);
        t_expect_exit(run, 2);
        t_expect_in(run->err, logs[i][1]);
        cr_expect_str_eq(t_text(verdict(0), "settings_source"), "sampler");
    }
}

Test(record, follows_a_restored_sampler_and_catches_a_clone_that_forgets) {
    const char *const ways[] = {"restore", "restore-in-place"};
    for (size_t i = 0; i < DC_COUNT(ways); i++) {
        const dc_process_result *run = RUN_WITH_LOG(.switches = {"speculative", ways[i]});
        expect_pass(run, 100);
        t_expect_in(run->err, "of 2 requests");
        t_expect_in(t_read(trace()), "\"id\":\"discarded-1\"");
        expect_pass(RUN_WITH_LOG(.switches = {"speculative", ways[i], "sampled"}), 100);
        expect_finding(RUN(.switches = {"speculative", ways[i]}, .fault = "clone-forgets"), "penalty");
        expect_finding(RUN_WITH_LOG(.switches = {"speculative", ways[i], "miscount"}), "counters");
    }
    expect_pass(RUN(.switches = {"speculative"}, .fault = "clone-forgets"), 80); /* no clone is ever used */
}

Test(record, follows_the_turns_of_a_chat_and_a_fork) {
    const dc_process_result *run = RUN(.switches = {"chat"});
    expect_pass(run, 32);
    t_expect_in(run->err, "32 rows of 4 requests");
    expect_pass(RUN(.switches = {"chat", "skip-prompt"}), 32);
    expect_finding(RUN(.switches = {"chat"}, .fault = "clone-forgets"), "penalty");
}

static void expect_unapplied(const dc_process_result *run, const char *key) {
    t_expect_exit(run, 0);
    t_expect_in(t_decodecheck("check", trace())->out, t_format("did not apply the client's %s", key));
    verdict(1);
}

Test(record, follows_the_opaque_batch_and_the_counts_of_a_newer_release) {
    const dc_process_result *run = RUN_WITH_LOG(.program = "server-newer", .switches = {"speculative"});
    expect_pass(run, 80);
    t_expect_in(run->err, "drafts: ");
    t_expect_in(run->err, "version: 99999 (0123abc); the adapter was run only on b9222");
    t_expect_in(RUN(.switches = {"plain"})->err, "llama.cpp: b9222\n");
    expect_pass(RUN_WITH_LOG(.program = "server-newer", .switches = {"speculative", "restore-in-place"}),
                100);
    expect_finding(
        RUN_WITH_LOG(.program = "server-newer", .switches = {"speculative", "restore-in-place", "miscount"}),
        "counters");
}

Test(record, takes_the_tokens_of_the_ratio_rule_and_holds_them_to_p) {
    expect_pass(RUN_WITH_LOG(.switches = {"speculative", "sampled", "ratio-rule"}), 80);
    expect_finding(RUN_WITH_LOG(.switches = {"speculative", "sampled", "ratio-rule", "accept-all"}), "pick");
}

Test(record, reads_dry_from_either_constructor_and_spells_its_breakers) {
    for (size_t i = 0; i < DC_COUNT(PROGRAMS); i++) {
        expect_pass(RUN(.program = PROGRAMS[i], .switches = {"dry"}), 80);
        t_expect_in(t_read(trace()), "\"dry_breakers\":[[1,2],[4]]");
        expect_finding(RUN(.program = PROGRAMS[i], .switches = {"dry"}, .fault = "dry-ignores-breakers"),
                       "penalty");
    }
}

Test(record, gives_each_request_its_own_order_of_stages) {
    expect_pass(RUN(.switches = {"sampled", "temperature-first", "one-slot-only"}), 80);
    t_expect_in(t_read(trace()), "\"sampler_order\":[\"temperature\",\"top_k\",\"min_p\"]");
    expect_pass(RUN(.switches = {"sampled", "xtc"}), 80);
    expect_finding(RUN(.switches = {"sampled", "xtc"}, .fault = "xtc-ignored"), "pick");
}

Test(record, checks_every_draw_under_a_grammar) {
    expect_pass(RUN_WITH_LOG(.switches = {"grammar", "speculative"}), 80);
    /* More rows than two for each token: the refused draws are there too. */
    expect_pass(RUN_WITH_LOG(.switches = {"grammar", "sampled"}), 180);
    expect_pass(RUN_WITH_LOG(.switches = {"grammar", "sampled", "speculative", "restore"}), 180);
    expect_finding(RUN(.switches = {"grammar", "sampled"}, .fault = "top-k-keeps-more"), "pick");
    expect_finding(RUN(.switches = {"grammar", "sampled"}, .fault = "negative-divided"), "penalty");
    expect_finding(RUN(.switches = {"grammar", "sampled", "keep-refused"}), "pick");
}

Test(record, a_stage_that_it_cannot_model_costs_only_the_picks) {
    const dc_process_result *run = RUN_WITH_LOG(.switches = {"custom"});
    expect_pass(run, 80);
    t_expect_in(run->err, "picks unchecked: 80 steps of 2 requests: homemade");
    expect_finding(RUN(.switches = {"custom"}, .fault = "negative-divided"), "penalty");
    expect_pass(RUN_WITH_LOG(.switches = {"late-penalties"}), 80);
    t_expect_in(t_read(trace()), "\"unmodelled\":[\"penalties after top_k\"]");
    t_expect_in(RUN(.switches = {"overrule", "speculative"})->err, "tokens that the program chose");
    cr_expect_gt(t_number(verdict(0), "unchecked"), 0);
}

Test(record, a_setting_that_the_server_did_not_apply_is_a_finding) {
    expect_unapplied(RUN_WITH_LOG(.switches = {"no-window"}), "repeat_penalty");
    expect_unapplied(RUN_WITH_LOG(.switches = {"wrong-setting"}), "frequency_penalty");
}

Test(record, zero_rows_is_an_error_with_the_likely_reason) {
    expect_nothing_written(RUN(.switches = {"backend"}), "run without --backend-sampling");
    expect_nothing_written(RUN(.switches = {"backend", "speculative"}), "run without --backend-sampling");
    expect_nothing_written(RUN(.switches = {"unknown-forward"}), "neither llama_decode nor llama_process");
    expect_nothing_written(RUN(.program = "server-incomplete"), "this libllama has no llama_tokenize");
    expect_nothing_written(RUN(.switches = {"idle"}), "was a request sent");
    expect_nothing_written(RUN(.switches = {"unlinked"}), "linked statically");
    expect_nothing_written(RUN(.switches = {"unlinked", "fail"}), "exited with 3");
    expect_nothing_written(RUN(.program = "absent"), "cannot run");
}

Test(record, passes_a_signal_on_and_then_seals_the_trace) {
    expect_pass(RUN(.switches = {"stop-record"}), 80);
    unlink(trace());
    expect_pass(RUN(.switches = {"interrupt-record"}), 80);
}

Test(record, keeps_what_a_killed_program_had_done) {
    const dc_process_result *run = RUN(.switches = {"killed"});
    t_expect_exit(run, 2);
    t_expect_in(run->err, "was ended by signal 9");
    cr_expect_eq(t_number(verdict(0), "rows"), 80);
}

Test(record, a_full_disk_fails_the_recording_and_not_the_program) {
    const dc_process_result *run = RUN(.switches = {"full-disk"});
    expect_nothing_written(run, "the recording stopped early");
    cr_expect_str_eq(run->out, run_mock((recording){0}, false)->out);
}

Test(record, leaves_the_program_its_input) {
    const dc_process_result *run = RUN(.switches = {"chat", "echo"}, .input = t_write("input", "?"));
    cr_expect_str_eq(run->out, "?");
}

Test(record, replaces_a_trace_and_no_other_file) {
    t_write("run.jsonl", "notes");
    const dc_process_result *run = RUN(.switches = {"plain"});
    t_expect_exit(run, 2);
    t_expect_in(run->err, "is not a recorded trace");
    cr_expect_str_empty(run->out, "the program was started");
    cr_expect_str_eq(t_read(trace()), "notes");
    t_expect_in(RUN(.log = trace())->err, "would overwrite the input");
    unlink(trace());
    expect_pass(RUN(.switches = {"plain"}), 80);
    t_expect_in(RUN(.switches = {"idle"})->err, "is still that of an earlier run");
}

Test(record, refuses_bad_usage) {
    t_expect_in(t_decodecheck("record", "-o", trace())->err, "after \"--\"");
    t_expect_in(t_decodecheck("record", "-o", trace(), "llama-server")->err, "after \"--\"");
    t_expect_in(t_decodecheck("record", "--", "llama-server")->err, "needs -o FILE");
    t_expect_in(t_decodecheck("record", "-o", t_path("absent/run.jsonl"), "--", "x")->err,
                "cannot write beside");
}
