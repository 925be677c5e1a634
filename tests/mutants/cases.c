/* The projects of mutants/cases/. */
#include "tests/mutants/project.h"

static const dc_process_result *run_case(const char *name, const char *file) {
    return mutate_in(t_format("mutants/cases/%s", name), file, "--build", "make", "--test", "./arms");
}

Test(mutate_cases, each_broken_set_up_exits_2_with_its_cause) {
    static const char *const CASES[][3] = {
        {"failing-baseline", "subject.c", "arm \"seventeen is adult\" does not pass"},
        {"no-arms", "subject.c", "runs no arms"},
        {"parse-error", "subject.cc", "subject.cc:3:22: error"},
        {"not-compiled", "subject.c", "subject.c is not compiled"}};
    for (size_t i = 0; i < DC_COUNT(CASES); i++) {
        const dc_process_result *run = run_case(CASES[i][0], CASES[i][1]);
        t_expect_exit(run, 2);
        t_expect_in(run->err, CASES[i][2]);
        cr_expect_str_empty(run->out);
    }
}

Test(mutate_cases, an_endless_loop_times_out) {
    const dc_process_result *run = mutate_in("mutants/cases/endless-loop", "subject.c", "--build", "make",
                                             "--test", "./arms", "--operator", "delete-statement");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "1 killed, 0 crashed, 1 timed out");
}

Test(mutate_cases, spaces_in_a_path) {
    const dc_process_result *run = run_case("spaces in a path", "my sources/the subject.cc");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "2 killed");
}

#define BREAK_TO_CONTINUE(suite)                                                                           \
    "accept.hpp", "--operator", "break-continue", "--build", t_format("make shim.so %s", suite), "--test", \
        t_format("./%s", suite)

Test(mutate_cases, the_printed_arm_kills_what_the_weak_suite_misses) {
    t_expect_exit(
        t_run((dc_process_spec){.argv = T_ARGV("cp", "-R", "mutants/cases/accept-loop", t_path("project"))}),
        0);
    const dc_process_result *weak =
        mutate(BREAK_TO_CONTINUE("weak"), "--shim", "shim.so", "--config", "mutants.json");
    t_expect_exit(weak, 1);
    t_expect_in(weak->out, "-            break;\n+            continue;\n");
    t_expect_in(weak->out, "7 arms");
    t_expect_in(weak->out, "FAIL: 1 unexplained survivor, 1 broken claim");

    const char *arm = strstr(weak->out, "\n{\n"), *end = arm ? strstr(arm, "\n}\n") : NULL;
    const char *suite = t_read(t_path("project/weak.cpp")), *last = strstr(suite, "    return failures");
    cr_assert(end && last);
    add_file("weak.cpp", t_format("%.*s%.*s%s", (int)(last - suite), suite, (int)(end + 3 - arm), arm, last));
    const dc_process_result *pasted = mutate(BREAK_TO_CONTINUE("weak"));
    t_expect_exit(pasted, 0);
    t_expect_in(pasted->out, "\n.......K  ");
}

Test(mutate_cases, the_mended_arm_keeps_its_claim) {
    const dc_process_result *run =
        mutate_in("mutants/cases/accept-loop", BREAK_TO_CONTINUE("mended"), "--config", "mutants.json");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "\n......K  ");
}
