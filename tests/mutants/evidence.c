/* A mutant that did not demonstrably run is never a pass. */
#include "tests/mutants/project.h"

static void add_arm(const char *preamble, const char *condition) {
    add_file("arms.c", t_format("int puts(const char *);\n%s\nint main(void) {\n"
                                "    puts(%s ? \"ok arm\" : \"FAIL arm\");\n}\n",
                                preamble, condition));
}

Test(mutate_evidence, code_that_no_test_reaches_fails_whether_or_not_it_is_in_the_binary) {
    add_file("subject.h", "#define UNUSED(a) ((a) == x)\n"
                          "static const int unread = 7;\n"
                          "static inline int uncalled(int a) { return a == a; }\n"
                          "static inline int same(int a, int b) {\n"
                          "    if (a)\n        return a == b;\n    else\n        return b != a;\n}\n");
    add_arm("#include \"subject.h\"", "same(1, 1)");
    const dc_process_result *run = mutate("subject.h", "--build", "cc -O1 arms.c -o arms", "--test", "./arms",
                                          "--operator", "equality", "--operator", "constant");
    t_expect_exit(run, 1);
    t_expect_in(run->out,
                "1 killed, 0 crashed, 0 timed out, 0 unbuildable, 0 same-binary, 0 survived, 4 no coverage");
    t_expect_in(strstr(run->out, "== No coverage"), "return b {!= => ==} a");
    t_expect_in(run->out, "FAIL: 4 mutants with no coverage\n");
}

Test(mutate_evidence, a_survivor_is_code_that_ran) {
    add_small_project();
    add_arm("int is_adult(int);", "is_adult(30)");
    t_expect_in(mutate("subject.c", BUILD_AND_TEST)->out, " 2 survived\n");
}

Test(mutate_evidence, a_constant_that_is_in_use_may_give_the_same_binary) {
    add_file("subject.h", "enum { FIRST = 1 << 0 };\n");
    add_arm("#include \"subject.h\"", "FIRST == 1");
    const dc_process_result *run = mutate("subject.h", "--build", "cc arms.c -o arms", "--test", "./arms");
    t_expect_in(run->out, "2 killed");
    cr_expect_null(strstr(run->out, "no coverage"));
}

static void add_script(void) {
    add_file("limit.py", "LIMIT = 5\nSPARE = 5\n");
    add_file("check.py", "from limit import LIMIT\nassert LIMIT == 5\n");
    in_project("mkdir faults; for n in 1 2; do for name in LIMIT SPARE; do sed \"s/$name = 5/$name = $n/\" "
               "limit.py |"
               " diff -u -L a/limit.py -L b/limit.py limit.py - >faults/$n$name.diff || :; done; done");
}

Test(mutate_evidence, a_script_needs_no_build_and_runs_no_stale_bytecode) {
    add_script();
    /* With -E, Python writes bytecode whatever the environment says. */
    const dc_process_result *run =
        mutate("--patch", "faults", "--test", "python3 -E check.py", "--jobs", "1");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "2 killed, 0 crashed, 0 timed out, 0 unbuildable, 0 same-binary, 2 survived");
    t_expect_in(run->out, "exit code is the only one");
    add_small_project();
    t_expect_in(mutate("subject.c", "--test", "true")->err, "subject.c must be compiled");
}

Test(mutate_evidence, a_program_that_is_not_made_from_the_file_hides_no_mutant) {
    add_script();
    add_arm("", "1");
    const dc_process_result *run = mutate("--patch", "faults/1SPARE.diff", "--build",
                                          "python3 limit.py && cc arms.c -o arms && echo >stamp", "--test",
                                          "./arms && python3 check.py");
    t_expect_in(run->out, "0 same-binary, 1 survived");
}

Test(mutate_evidence, tests_that_load_another_copy_are_a_broken_set_up) {
    add_small_project();
    in_project("cc subject.c arms.c -o arms");
    const dc_process_result *run =
        mutate("subject.c", "--build", "cc -shared -fPIC subject.c -o subject.so", "--test", "./arms");
    t_expect_exit(run, 2);
    t_expect_in(run->err, "the tests do not load the mutated copy of subject.c");

    const char *library = t_path("installed.so");
    in_project(t_format("cc -shared -fPIC subject.c -o '%s'", library));
    run = mutate("subject.c", "--build",
                 t_format("cc -shared -fPIC subject.c -o subject.so && cc arms.c '%s' -o arms", library),
                 "--test", "./arms");
    t_expect_exit(run, 2);
    t_expect_in(run->err, "the tests do not load the mutated copy of subject.c");

    add_script();
    in_project("mkdir installed; cp limit.py check.py installed");
    run = mutate("--patch", "faults", "--build", "python3 -m py_compile limit.py", "--test",
                 "python3 installed/check.py");
    t_expect_exit(run, 2);
    t_expect_in(run->err, "the tests do not load the mutated copy of limit.py");
}

Test(mutate_evidence, code_that_only_the_build_sees_is_a_broken_set_up) {
    add_small_project();
    add_file("subject.c",
             "int is_adult(int age) {\n#ifdef CAPPED\n    age %= 200;\n#endif\n    return age >= 18;\n}\n");
    const dc_process_result *run =
        mutate("subject.c", "--build", "cc -DCAPPED subject.c arms.c -o arms", "--test", "./arms");
    t_expect_exit(run, 2);
    t_expect_in(run->err, "subject.c:3: the build compiles this code");
    t_expect_exit(mutate("subject.c", BUILD_AND_TEST), 0);
}

Test(mutate_evidence, an_arm_that_dies_by_assert_kills) {
    add_small_project();
    add_file("arms.c", "#include <assert.h>\n#include <stdio.h>\nint is_adult(int);\n"
                       "int main(void) {\n    assert(is_adult(18));\n    puts(\"ok eighteen\");\n}\n");
    const dc_process_result *run = mutate("subject.c", BUILD_AND_TEST);
    t_expect_exit(run, 0);
    t_expect_in(run->out, "2 crashed");
}

Test(mutate_evidence, a_time_out_is_reported_with_the_limit) {
    add_file("check.sh", "echo ok a\n");
    add_file("hang.diff",
             "--- a/check.sh\n+++ b/check.sh\n@@ -1 +1 @@\n-echo ok a\n+trap '' TERM; sleep 600\n");
    t_expect_in(mutate("--patch", "hang.diff", "--test", "sh check.sh", "--timeout", "3")->out,
                "ran out of time after 3.0 s");
}

Test(mutate_evidence, a_survivor_that_stalls_once_is_not_caught) {
    add_file("check.sh", "echo ok a\n");
    add_file("stall.diff", "--- a/check.sh\n+++ b/check.sh\n@@ -1 +1,2 @@\n"
                           "+if mkdir stalled; then sleep 600; fi\n echo ok a\n");
    t_expect_in(mutate("--patch", "stall.diff", "--test", "sh check.sh")->out, "1 survived");
}

Test(mutate_evidence, a_runner_that_ran_nothing_is_no_arm) {
    add_script();
    static const char *const SUMMARIES[] = {"test result: ok. 0 passed; 0 failed",
                                            "=== 3 skipped in 0.01s ===", "No tests were found!!!",
                                            "[  PASSED  ] 0 tests."};
    for (size_t i = 0; i < DC_COUNT(SUMMARIES); i++)
        t_expect_in(mutate("--patch", "faults", "--test", t_format("echo '%s'", SUMMARIES[i]))->err,
                    "runs no arms");
}
