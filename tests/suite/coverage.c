#include "tests/suite/common.h"

TestSuite(suite_coverage, .init = suite_prepare);

static int status_of(const char *traces, const char *rest) {
    return suite_run(t_format(ENGINE("{t}") ",'matrix':{'t':[%s]},%s", traces, rest), NULL)->status;
}

Test(suite_coverage, counts_add_up_over_cells) {
    cr_expect_eq(status_of("'plain','rich'", "'require':{'rows':5,'mid_round_rejections':1}"), 0);
    cr_expect_eq(status_of("'plain','rich'", "'require':{'rows':6}"), 1);
    t_expect_in(t_read(t_path("out/junit.xml")), "<failure message=\"5 of the 6 demanded\"");
    cr_expect_eq(status_of("'plain'", "'require':{'mid_round_rejections':1}"), 1);
    cr_expect_eq(status_of("'plain',{'name':'wrong','expect':'penalty'}", "'require':{'rows':2}"), 1);
}

Test(suite_coverage, require_each_fails_the_cell_and_keeps_it) {
    const cJSON *report =
        suite_report(ENGINE("{t}") ",'matrix':{'t':['rich','plain']},'require_each':{'rows':2}", 1);
    cr_expect_str_eq(t_text(report, "cells.0.verdict"), "pass");
    cr_expect_str_eq(t_text(report, "cells.1.failures.coverage"), "rows: 1 of the 2 demanded");
    t_expect_in(t_read(t_format("%s/trace.jsonl", t_text(report, "cells.1.kept"))), "vocab");
}

Test(suite_coverage, a_resume_counts_only_with_a_row_after_it) {
    cr_expect_eq(status_of("'rich'", "'require':{'resume_modes':['swap']}"), 0);
    cr_expect_eq(status_of("'rich'", "'require':{'resume_modes':['swap','recompute']}"), 1);
}

#define MUST_CHANGE "'control':{'t':'plain'},'require':{'changed_transcript':true}"

Test(suite_coverage, only_other_tokens_for_the_same_prompt_are_a_change) {
    t_write_json("elsewhere.jsonl",
                 HEADER "{'type':'request','id':'another id','prompt':[3]}\n"
                        "{'type':'step','request':'another id','raw':[0,3,0,0],'tokens':[1]}\n");
    cr_expect_eq(status_of("'plain','penalized'", MUST_CHANGE), 0);
    cr_expect_eq(status_of("'plain','rich'", MUST_CHANGE), 1);
    cr_expect_eq(status_of("'plain','elsewhere'", MUST_CHANGE), 1);
    cr_expect_eq(status_of("'plain'", MUST_CHANGE), 1);
}

static void write_sampled(const char *name, const char *seed, int token) {
    t_write_json(t_format("%s.jsonl", name),
                 t_format(HEADER
                          "{'type':'request','id':'a','prompt':[0],'params':{'temperature':1,'seed':%s}}\n"
                          "{'type':'step','request':'a','raw':[0,0,0,0],'tokens':[%d]}\n",
                          seed, token));
}

Test(suite_coverage, chance_is_no_change) {
    write_sampled("plain", "7", 0);
    write_sampled("same", "7", 1);
    write_sampled("other", "8", 1);
    write_sampled("unseeded", "null", 1);
    cr_expect_eq(status_of("'plain','same'", MUST_CHANGE), 0);
    cr_expect_eq(status_of("'plain','other','unseeded'", MUST_CHANGE), 1);
}

Test(suite_coverage, each_cell_has_its_own_control) {
    t_write("1-on.jsonl", t_read(t_path("penalized.jsonl")));
    t_write("1-off.jsonl", t_read(t_path("plain.jsonl")));
    t_write("2-on.jsonl", t_read(t_path("penalized.jsonl")));
    t_write("2-off.jsonl", t_read(t_path("penalized.jsonl")));
    const cJSON *report =
        suite_report(ENGINE("{n}-{p}") ",'matrix':{'n':[1,2],'p':['on','off']},"
                                       "'control':{'p':'off'},'require_each':{'changed_transcript':true}",
                     1);
    const char *const expected[][2] = {
        {"changed", "pass"}, {"control", "pass"}, {"same", "fail"}, {"control", "pass"}};
    for (size_t i = 0; i < DC_COUNT(expected); i++) {
        cr_expect_str_eq(t_text(report, t_format("cells.%zu.transcript", i)), expected[i][0]);
        cr_expect_str_eq(t_text(report, t_format("cells.%zu.verdict", i)), expected[i][1]);
        cr_expect_eq(cJSON_IsString(t_at(report, t_format("cells.%zu.kept", i))), i == 2);
    }
}

Test(suite_coverage, a_partial_run_says_that_it_judged_no_demand) {
    const dc_process_result *run = suite_run(
        ENGINE("{t}") ",'matrix':{'t':['plain','wrong']},'require':{'rows':9}", T_ARGV("--only", "t=plain"));
    t_expect_exit(run, 0);
    t_expect_in(run->out, "\"require\" was not judged");
}

Test(suite_coverage, gaps_are_stated_and_may_be_limited) {
    const dc_process_result *run = suite_run(ENGINE("plain"), NULL);
    t_expect_exit(run, 0);
    t_expect_in(run->out, "GAP      requests-unfinished");
    t_expect_in(run->out, "1 of them with gaps");
    t_expect_in(t_read(t_path("out/junit.xml")), "<skipped message=");
    cr_expect_eq(status_of("'plain'", "'require':{'gaps':[]}"), 1);
    cr_expect_eq(status_of("'plain'", "'require_each':{'gaps':['shared-seed']}"), 1);
    cr_expect_eq(status_of("'plain'", "'require_each':{'gaps':['requests-unfinished']}"), 0);
    run = suite_run(ENGINE("plain") ",'require':{'gaps':['shared-seeds']}", NULL);
    t_expect_exit(run, 2);
    t_expect_in(run->err, "did you mean \"shared-seed\"?");
}

Test(suite_coverage, only_tokens_that_were_bet_on_count_for_the_distribution) {
    write_sampled("sampled", "7", 0);
    cr_expect_eq(status_of("'sampled','plain'", "'require':{'distribution_tokens':1}"), 0);
    cr_expect_eq(status_of("'sampled','plain'", "'require':{'distribution_tokens':2}"), 1);
}
