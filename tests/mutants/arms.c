#include "mutants/campaign/arms.h"

#include "tests/harness/harness.h"

/* "name=S|name=S", with S the status: Skipped, Passed, Unfinished, Timed out, Crashed or Failed. */
static const char *read_arms(const char *text) {
    dc_arms arms = {.status = NULL};
    cr_assert(dc_arms_parse(&arms, text, strlen(text)));
    const char *list = "";
    for (size_t i = 0; i < arms.names.count; i++)
        list = t_format("%s%s%s=%c", list, i ? "|" : "", dc_arm_name(&arms, i), "-SPUTCF"[arms.status[i]]);
    dc_arms_free(&arms);
    return list;
}

#define expect_arms(text, list) cr_expect_str_eq(read_arms(text), list)

Test(arms, plain_lines_with_colour_crlf_and_no_last_newline) {
    expect_arms("okay then\nok first arm\r\n\x1b[31mFAIL\x1b[0m second\nFAILED x\nok\n  ok 3 drafts (12 ms)",
                "first arm=P|second=F|3 drafts=P");
}

Test(arms, tap_numbers_directives_and_diagnostics) {
    expect_arms("ok 1 - a\nnot ok 2 b # took long\n  ok 9 - inner\nok 3 - c # SKIP no GPU\n"
                "not ok 4 - d # TODO later\nok 5\nok 6 - bug #12\n1..6\n",
                "a=P|b=F|c=S|d=S|5=P|bug #12=P");
}

Test(arms, criterion_tap_tells_crashes_and_time_outs_from_failures) {
    expect_arms("TAP version 13\n1..5\n# Criterion v2.4.1\nnot ok - s::f timed out (0.11s)\n"
                "ok - s::e  # SKIP why\nnot ok - s::c unexpected signal after t.c:3\n"
                "not ok - s::b  (0.00s)\n  ---\n      ok 5 - x\n  ...\nok - s::a some words (0.00s)\n",
                "s::f=T|s::e=S|s::c=C|s::b=F|s::a=P");
}

Test(arms, criterion_console) {
    expect_arms("[RUN ] s::a\n[PASS] s::a: (0.00s)\n[FAIL] s::c: CRASH!\n", "s::a=P|s::c=C");
}

Test(arms, a_repeated_name_fails_if_any_of_its_runs_does) {
    expect_arms("ok a\nFAIL a\nok a\n", "a=F");
}

static const char *read_plan(const char *text) {
    dc_arms arms = {.status = NULL};
    cr_assert(dc_arms_parse(&arms, text, strlen(text)));
    const char *counts = t_format("%zu of %zu", arms.reported, arms.planned);
    dc_arms_free(&arms);
    return counts;
}

Test(arms, plans_add_up_and_every_result_counts_towards_them) {
    cr_expect_str_eq(read_plan("1..3\nok\nnot ok 2\nok 3 # SKIP\n1..2 # more\nok a\nokay\n"), "4 of 5");
    cr_expect_str_eq(read_plan("    1..2\n    ok 1 inner\nok 1 outer\n1..1\n"), "1 of 1");
    cr_expect_str_eq(read_plan("1..10 are the sizes\n1..\n1..99999999999999999999\nok a\n"), "1 of 0");
}

Test(arms, googletest_without_its_summary_and_with_an_unfinished_arm) {
    expect_arms("[ RUN      ] S.A\nok chatter\nno newline[       OK ] S.A (0 ms)\n[ RUN      ] I/P.X/1\n"
                "[  FAILED  ] I/P.X/1, where GetParam() = 2 (0 ms)\n[  FAILED  ] 1 test, listed below:\n"
                "[  FAILED  ] I/P.X/1, where GetParam() = 2\n[ RUN      ] S.C\n",
                "S.A=P|I/P.X/1=F|S.C=U");
}

Test(arms, junit_amid_other_output) {
    expect_arms(
        "if a < b's\n<testsuites><testsuite name='s'><!-- <testcase name='no'/> -->\n"
        "<testcase classname='C' name = \"a &lt; b > c\"/><testcase name='b'>\n"
        "<failure message='x'><![CDATA[</testcase>\nok fake]]></failure></testcase>\n"
        "<testcase name='c'><error type='timeout'/></testcase><testcase name='d'><skipped/></testcase>"
        "<testcase name='e' classname='e' status='notrun'/><testcase name='cut off'>",
        "C.a < b > c=P|s::b=F|s::c=T|s::d=S|e=S");
}

Test(arms, junit_character_references_beyond_ascii) {
    expect_arms(
        "<testsuite><testcase classname='C' name='&#233;&#x2264;&#x1F600;&#39; &#xD800; &#x110000;'/>",
        "C.é≤😀' &#xD800; &#x110000;=P");
}

Test(arms, a_lone_pass_line_after_ok_lines_is_their_summary) {
    expect_arms("ok a\n  ok b\nPASS: all 2 arms\n", "a=P|b=P");
    expect_arms("ok a\nPASS b\nPASS c\n", "a=P|b=P|c=P");
    expect_arms("ok a\nPASS b\nok c\n", "a=P|b=P|c=P");
    expect_arms("PASS a\n", "a=P");
}

Test(arms, a_failure_message_leads_to_the_longest_name) {
    dc_arms arms = {.status = NULL};
    const char text[] = "ok sum\nok sum of two\n";
    cr_assert(dc_arms_parse(&arms, text, sizeof text - 1));
    cr_expect_eq(dc_arms_find(&arms, "sum: got 3"), 0);
    cr_expect_eq(dc_arms_find(&arms, "sum of two (got 3)"), 1);
    cr_expect_eq(dc_arms_find(&arms, "2 sum of two"), 1);
    cr_expect_eq(dc_arms_find(&arms, "summary"), 2);
    dc_arms_free(&arms);
}

Test(arms, pytest_in_each_of_its_forms_without_what_it_quotes) {
    expect_arms("t.py::a PASSED    [ 25%]\nt.py::C::b[1 - 2] FAILED [ 50%]\nt.py::c SKIPPED (no GPU) [ 75%]\n"
                "[gw1] [100%] PASSED t.py::d \n=== FAILURES ===\nok quoted\nt.py::x PASSED\n"
                "=== short test summary info ===\nFAILED t.py::C::b[1 - 2] - assert [1] == 2\n"
                "ERROR t.py::e - OSError\nERROR u.py\nPASSED t.py::a\n=== 1 failed in 0.1s ===\n",
                "t.py::a=P|t.py::C::b[1 - 2]=F|t.py::c=S|t.py::d=P|t.py::e=C");
    expect_arms("=== FAILURES ===\nok quoted\n=== short test summary info ===\nPASSED t.py::a\n",
                "t.py::a=P");
}

Test(arms, cargo_test_with_and_without_capture) {
    expect_arms(
        "running 4 tests\ntest m::a ... ok\ntest m::b ... FAILED\ntest c ... ignored, slow\n"
        "test d ... said this\nok\nfailures:\nFAIL quoted\ntest result: FAILED. 2 passed\ntest e ... ",
        "m::a=P|m::b=F|c=S|d=P|e=U");
}

Test(arms, ctest_without_what_it_quotes) {
    expect_arms(
        "Test project /b\n    Start 1: a b\n 1/12 Test  #1: a b ......   Passed    0.00 sec\n"
        " 2/12 Test  #2: f ...***Failed    0.00 sec\nFAIL quoted\n"
        " 3/12 Test  #3: c ...Subprocess aborted***Exception:   0.00 sec\n"
        " 4/12 Test  #4: t ...***Timeout   1.00 sec\n 5/12 Test  #5: s ...***Not Run (Disabled)   0.00 sec\n"
        "      Start  6: u\n",
        "a b=P|f=F|c=C|t=T|s=S|u=U");
}
