/* From a suite file to commands. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/suite/common.h"

TestSuite(suite_file, .init = suite_prepare);

Test(suite_file, values_reach_the_command_untouched) {
    setenv("GONE", "here", 1);
    t_write("show.sh",
            "printf '[%s]' \"$@\" \"$VALUE\" \"${GONE-unset}\" \"$ORDER\" >seen; sh engine.sh plain; exit 1");
    const dc_process_result *run =
        suite_run("'command':['sh','show.sh','{text}','x{number}','{{text}}','{\\'a\\':{b}}'],'args':[1e3],"
                  "'values':{'text':'','number':0,'b':true},'wrapper':['env','ORDER=outer'],'env':{'VALUE':'{"
                  "text}','GONE':null},"
                  "'matrix':{'m':[{'name':'../"
                  "up','values':{'number':0.1},'args':['{m}'],'wrapper':['env','ORDER=inner']}]}",
                  T_ARGV("--set", "text=$(touch owned); 'a' {b}"));
    const char *expected = "[$(touch owned); 'a' {b}][x0.1][{text}][{\"a\":true}][1000][../up]"
                           "[$(touch owned); 'a' {b}][unset][inner]";
    cr_expect_str_eq(t_read(t_path("seen")), expected);

    const char *repeat = strstr(run->out, "repeat: ");
    cr_assert(repeat, "%s", run->out);
    repeat += strlen("repeat: ");
    t_write("seen", "");
    t_run(
        (dc_process_spec){.argv = T_ARGV("sh", "-c", t_format("%.*s", (int)strcspn(repeat, "\n"), repeat))});
    cr_expect_str_eq(t_read(t_path("seen")), expected);
    cr_expect_neq(access(t_path("owned"), F_OK), 0);
}

Test(suite_file, runs_every_cell_that_is_not_excluded_in_order) {
    const dc_process_result *run =
        suite_run(ENGINE("plain") ",'matrix':{'a':[1,2.5],'b':['x',false]},'exclude':[{'a':2.5,'b':'x'}]",
                  T_ARGV("--format", "json", "--jobs", "3"));
    t_expect_exit(run, 0);
    const cJSON *cells = t_at(t_parse(run->out), "cells");
    cr_assert_eq(cJSON_GetArraySize(cells), 3);
    cr_expect_str_eq(t_text(cells, "0.name"), "a=1 b=x");
    cr_expect_str_eq(t_text(cells, "1.name"), "a=1 b=false");
    cr_expect_str_eq(t_text(cells, "2.name"), "a=2.5 b=false");
}

Test(suite_file, listing_runs_and_writes_nothing) {
    const dc_process_result *run = suite_run("'command':['touch','made','a b']", T_ARGV("--list"));
    t_expect_exit(run, 0);
    t_expect_in(run->out, "touch made 'a b'");
    cr_expect(access(t_path("made"), F_OK) != 0 && access(t_path("out"), F_OK) != 0);
}

Test(suite_file, a_wrong_file_is_refused_with_its_line_before_anything_runs) {
    const char *const cases[][2] = {
        {"'timout':1", "did you mean \"timeout\""},
        {"'version':2", "must be 1"},
        {"'timeout':'1'", "number of seconds"},
        {"'wrapper':'valgrind -q'", "no shell"},
        {"'args':[['a']]", "expected a string"},
        {"'args':[18446744073709551615]", "write it as a string"},
        {"'args':['{trce}']", "did you mean {trace}"},
        {"'values':{'trace':1}", "built-in"},
        {"'env':{'A=B':'c'}", "name of a variable"},
        {"'fail_on':['(']", "no POSIX extended"},
        {"'fail_on':['error \\\\d+']", "no \\d"},
        {"'expect':'penalti'", "did you mean \"penalty\""},
        {"'matrix':{'a':[]}", "at least one choice"},
        {"'matrix':{'a':[1,1.0]}", "twice"},
        {"'matrix':{'a':[{}]}", "no \"name\""},
        {"'matrix':{'a':[1,{'name':2,'require':{}}]}", "did you mean \"require_each\""},
        {"'matrix':{'a':[1,{'name':2,'args':['{b}']}]}", "in the cell a=2"},
        {"'matrix':{'a':[1]},'control':{'a':2}", "unknown choice"},
        {"'require':{'row':1}", "did you mean \"rows\""},
        {"'require':{'rows':-1}", "whole number"},
        {"'require':{'changed_transcript':true}", "needs a \"control\""},
    };
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        const dc_process_result *run =
            suite_run(t_format("'command':['touch','made'],\n%s", cases[i][0]), NULL);
        t_expect_exit(run, 2);
        t_expect_in(run->err, "my suite.json:2: ");
        t_expect_in(run->err, cases[i][1]);
    }
    cr_expect_neq(access(t_path("made"), F_OK), 0);
}

Test(suite_file, running_nothing_is_an_error) {
    t_expect_in(t_text(suite_report("", 2), "error"), "\"command\" is missing");
    t_expect_in(t_text(suite_report(ENGINE("plain") ",'matrix':{'a':[1]},'exclude':[{'a':1}]", 2), "error"),
                "no cell");
    t_expect_exit(suite_run(ENGINE("plain") ",'matrix':{'a':[1]}", T_ARGV("--only", "a=2")), 2);
    t_expect_exit(suite_run(ENGINE("plain"), T_ARGV("--set", "unknown=2")), 2);
}

Test(suite_file, an_earlier_green_report_does_not_outlive_a_broken_run) {
    suite_report(ENGINE("plain"), 0);
    suite_report("'command':3", 2);
    cr_expect_neq(access(t_path("out/junit.xml"), F_OK), 0);
}

Test(suite_file, leaves_the_reports_of_others_alone) {
    t_write("out/junit.xml", "theirs");
    t_expect_in(t_text(suite_report(ENGINE("plain"), 2), "error"), "not from a suite");
    cr_expect_str_eq(t_read(t_path("out/junit.xml")), "theirs");
}
