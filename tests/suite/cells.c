/* Each way in which a cell fails, beside the nearest one that passes. */
#include <unistd.h>

#include "decodecheck/capture.h"
#include "tests/suite/common.h"

TestSuite(suite_cell, .init = suite_prepare);

static const char *failure(const char *members, const char *kind) {
    return t_text(suite_report(members, 1), t_format("cells.0.failures.%s", kind));
}

Test(suite_cell, passes_and_leaves_only_reports) {
    const dc_process_result *run = suite_run(ENGINE("rich"), NULL);
    t_expect_exit(run, 0);
    t_expect_in(run->out, "PASS my suite: 1 cell; 1 passed, on 4 rows");
    cr_expect_str_eq(t_read(t_path("out/summary.txt")), run->out);
    t_expect_in(t_read(t_path("out/junit.xml")), "tests=\"2\" failures=\"0\"");
    cr_expect_str_eq(t_run((dc_process_spec){.argv = T_ARGV("ls", t_path("out"))})->out,
                     "junit.xml\nsummary.txt\n");
}

Test(suite_cell, a_finding_fails_and_its_trace_outlives_later_runs) {
    const cJSON *report = suite_report(ENGINE("wrong"), 1);
    cr_expect_str_eq(t_text(report, "cells.0.check.findings.0.check"), "penalty");
    t_expect_in(t_read(t_path("out/junit.xml")), "<failure message=\"finding:");
    t_expect_in(t_read(t_path("out/summary.txt")), "FAIL penalty");
    suite_report(ENGINE("plain"), 0);
    cr_expect_str_eq(t_read(t_format("%s/trace.jsonl", t_text(report, "cells.0.kept"))),
                     t_read(t_path("wrong.jsonl")));
}

Test(suite_cell, a_good_trace_does_not_excuse_a_bad_end) {
    t_expect_in(failure(SCRIPT("sh engine.sh plain; kill -KILL $$"), "crash"), "signal 9");
    t_expect_in(failure(SCRIPT("sh engine.sh plain; exit 3"), "exit"), "exited with 3");
    t_expect_in(failure(SCRIPT("sh engine.sh plain; sleep 600") ",'timeout':0.3", "timeout"), "out of time");
    t_expect_in(failure(SCRIPT("sh engine.sh plain; yes"), "limit"), "output limit");
    t_expect_in(failure(ENGINE("plain") ",'wrapper':['no-such-wrapper']", "not-started"), "no-such-wrapper");
    t_expect_in(failure(ENGINE("plain") ",'setup':['false']", "exit"), "the setup");
}

Test(suite_cell, needs_a_whole_trace) {
    t_expect_in(failure("'command':['true']", "missing-trace"), "trace.jsonl");
    t_expect_in(failure(ENGINE("cut"), "bad-trace"), "trace.jsonl:");
    t_expect_in(failure("'command':['touch','{trace}']", "bad-trace"), "trace.jsonl");
    t_expect_in(failure("'command':['mkfifo','{trace}']", "bad-trace"), "not a regular file");
}

Test(suite_cell, refuses_a_trace_that_the_command_did_not_write) {
    failure("'command':['true'],'trace':'plain.jsonl'", "stale-trace");
    cr_expect_eq(access(t_path("plain.jsonl"), F_OK), 0);
    failure("'command':['true'],'setup':['sh','engine.sh','plain']", "stale-trace");
    t_run((dc_process_spec){.argv = T_ARGV("touch", "-t", "200101010000", t_path("plain.jsonl"))});
    failure("'command':['cp','-p','plain.jsonl','{trace}']", "stale-trace");
    failure("'command':['ln','-s','{suite_folder}/plain.jsonl','{trace}']", "stale-trace");
}

Test(suite_cell, cells_may_share_a_fixed_trace_path) {
    const char *suite =
        ENGINE("plain") ",'trace':'fixed.jsonl','matrix':{'n':[1,2,3,{'name':'idle','command':['true']}]}";
    const cJSON *report = suite_report(suite, 1);
    for (int i = 0; i < 3; i++)
        cr_expect_str_eq(t_text(report, t_format("cells.%d.verdict", i)), "pass");
    cr_expect(t_at(report, "cells.3.failures.stale-trace"));
    t_expect_in(suite_run(suite, T_ARGV("--jobs", "2"))->err, "cannot run at once");
}

Test(suite_cell, copies_a_failing_trace_with_its_rows_before_the_next_cell) {
    t_write("rows/a.bin", "AAAABBBBCCCCDDDD"); /* four rising floats */
    t_write_json("binary.jsonl",
                 HEADER "{'type':'request','id':'a','prompt':[0]}\n"
                        "{'type':'step','request':'a','tokens':[0],"
                        "'raw':{'file': 'rows/a.bin','offset':0,'dtype':'f32','shape':[1,4]}}\n");
    const cJSON *report =
        suite_report(ENGINE("{t}") ",'trace':'fixed.jsonl','matrix':{'t':['binary','plain']}", 1);
    const dc_process_result *again =
        t_decodecheck("check", t_format("%s/fixed.jsonl", t_text(report, "cells.0.kept")));
    t_expect_exit(again, 1);
    t_expect_in(again->out, "FAIL pick");
}

Test(suite_cell, keeps_the_rows_of_a_trace_that_was_renamed_with_them) {
    dc_capture *capture;
    const dc_capture_options options = {.path = t_path("first.jsonl"), .vocab = 2, .dialect = "vllm"};
    cr_assert(dc_capture_open(&capture, &options, NULL));
    dc_capture_request(capture, &(dc_request){.id = "a"});
    const int32_t token = 0;
    const float row[] = {0, 1};
    dc_capture_step(capture, &(dc_step){.request = "a", .tokens = {&token, 1}, .raw = {row, DC_F32, 1, 2}});
    cr_assert(dc_capture_close(capture, NULL));
    const cJSON *report = suite_report(
        SCRIPT("cp first.jsonl fixed.jsonl; mv first.jsonl.rows fixed.jsonl.rows") ",'trace':'fixed.jsonl'",
        1);
    const dc_process_result *again =
        t_decodecheck("check", t_format("%s/fixed.jsonl", t_text(report, "cells.0.kept")));
    t_expect_exit(again, 1);
    t_expect_in(again->out, "FAIL pick");
}

Test(suite_cell, validator_output_fails_a_cell_that_exits_with_0) {
    t_write("noisy.sh", "sh engine.sh plain; printf 'on\\n\\0 VUID\\033[1;31m-12 \\033[2J\\r\\n' >&2");
    t_expect_in(failure("'command':['sh','noisy.sh'],'fail_on':['never','VUID-[0-9]+.*J$']", "validator"),
                "VUID-12");
    t_expect_in(t_read(t_path("out/summary.txt")), "\\x1b[2J");
    t_expect_in(failure("'command':['sh','noisy.sh'],'must_print':['^off$']", "not-printed"), "^off$");
    suite_report("'command':['sh','noisy.sh'],'fail_on':['^VUID'],'must_print':['^on$']", 0);
}

Test(suite_cell, a_planted_fault_must_show_as_named) {
    cr_expect_str_eq(t_text(suite_report(ENGINE("wrong") ",'expect':'penalty'", 0), "cells.0.verdict"),
                     "caught");
    suite_report(ENGINE("wrong") ",'expect':'penalty-ignored'", 0);
    suite_report(SCRIPT("echo VUID; exit 1") ",'fail_on':['VUID'],'expect':'validator'", 0);
    failure(ENGINE("wrong") ",'expect':'chain'", "not-caught");
    failure(ENGINE("plain") ",'expect':'finding'", "not-caught");
    failure(SCRIPT("sh engine.sh wrong; kill -KILL $$") ",'expect':'penalty'", "crash");
}

Test(suite_cell, an_interrupt_ends_the_engine_and_is_no_pass) {
    t_write_json("slow.json",
                 "{" SCRIPT("echo $$ >pid; kill -TERM $PPID; exec sleep 600") ",'matrix':{'n':[1,2]}}");
    dc_process_result run;
    cr_assert(dc_process_run(&(dc_process_spec){.argv = T_ARGV(t_built("decodecheck"), "suite", "slow.json"),
                                                .cwd = t_path(""),
                                                .timeout = 120},
                             &run, NULL));
    cr_expect(run.end == DC_SIGNALLED && run.status == SIGTERM);
    t_expect_in(run.out, "INTERRUPTED");
    dc_process_result_free(&run);
    t_expect_in(t_read(t_path("suite-results/junit.xml")), "errors=\"2\"");
    cr_expect_neq(
        t_run((dc_process_spec){.argv = T_ARGV("sh", "-c", "kill -0 $(cat pid)"), .cwd = t_path("")})->status,
        0);
}
