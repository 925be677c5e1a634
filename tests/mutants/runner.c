/* Outcomes, claims, patches and reports. */
#include "tests/mutants/project.h"

/* A project with no compiler: the tests are the script check.sh, and each mutant is a patch of its one line.
 */
static void add_script_patch(const char *name, const char *line) {
    in_project("mkdir -p faults");
    add_file("check.sh", "# moved since the patches were made\necho ok a; echo ok b\n");
    add_file(t_format("faults/%s.patch", name),
             t_format("--- a/check.sh\r\n+++ b/check.sh\r\n@@ -1 +1 @@\r\n-echo ok a; echo ok b\r\n+%s\r\n",
                      line));
}

#define PATCHES "--patch", "faults", "--build", "sh -n check.sh && cp check.sh built", "--test", "sh built"

static const cJSON *mutants_of(const dc_process_result *run) {
    return t_at(t_at(t_parse(run->out), "files")->child, "mutants");
}

Test(mutate, outcomes_are_kept_apart) {
    static const char *const FAULTS[][3] = {
        {"echo ok a; echo FAIL b: got 3", "Killed", "killed"},
        {"echo ok a; kill -SEGV $$", "RuntimeError", "signal 11"},
        {"echo ok a", "RuntimeError", "no result for \"b\""},
        {"echo ok a; echo ok b; exit 3", "RuntimeError", "exited with 3"},
        {"yes", "RuntimeError", "output limit"},
        {"awk 'BEGIN { s = 1; for (i = 0; i < 27; i++) s = s s; system(\"sleep 600\") }'", "RuntimeError",
         "memory limit"},
        {"fi", "CompileError", "unbuildable"},
        {"echo ok b; echo ok a", "Survived", "survived"},
        {"echo ok a; exit 134", "RuntimeError", "signal 6"}};
    for (size_t i = 0; i < DC_COUNT(FAULTS); i++)
        add_script_patch(t_format("%zu", i), FAULTS[i][0]);
    const dc_process_result *run =
        mutate(PATCHES, "--format", "stryker", "--max-output", "1", "--max-memory", "64", "--timeout", "60");
    t_expect_exit(run, 1);
    cr_assert_eq(cJSON_GetArraySize(mutants_of(run)), DC_COUNT(FAULTS));
    for (const cJSON *mutant = mutants_of(run)->child; mutant; mutant = mutant->next) {
        const int i = t_text(mutant, "description")[strlen("check.sh: patch ")] - '0';
        cr_expect_str_eq(t_text(mutant, "status"), FAULTS[i][1]);
        t_expect_in(t_text(mutant, "statusReason"), FAULTS[i][2]);
        cr_expect_eq(cJSON_GetArraySize(t_at(mutant, "killedBy")), i < 2 || i == 8);
    }
    cr_expect_str_eq(t_text(t_parse(run->out), "testFiles.arms.tests.1.name"), "b");
    cr_expect_str_eq(t_text(t_parse(run->out), "decodecheck.idle_arms.0"), "a");
}

static const dc_process_result *with_config(const char *json) {
    add_script_patch("fails-a", "echo FAIL a; echo ok b");
    add_script_patch("fails-b", "echo ok a; echo FAIL b");
    add_script_patch("harmless", "echo ok b; echo ok a");
    return mutate(PATCHES, "--config", t_write_json("config.json", json));
}

Test(mutate, claims_and_equivalents_decide_the_verdict) {
    t_expect_exit(with_config("{'claims': {'a': ['fails-a']}, 'equivalent': {'harmless': 'order is free'}}"),
                  0);
    const dc_process_result *run =
        with_config("{'claims': {'a': 'fails-b'}, 'equivalent': {'harmless': 'why'}}");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "FAIL: 1 broken claim\n");
    run = with_config("{'equivalent': {'harmless': 'why', 'fails-a': 'a mistake'}}");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "FAIL: 1 false equivalent\n");
}

Test(mutate, a_bad_config_is_refused_by_name) {
    static const char *const CONFIGS[][2] = {
        {"{'claim': {}}", "claims"},
        {"{'version': 2}", "version"},
        {"{'equivalent': {'harmless': ' '}}", "needs a reason"},
        {"{'equivalent': {'gone': 'why'}}", "no mutant is named \"gone\""},
        {"{'claims': {'a': ['fails']}}", "fits 2 mutants"},
        {"{'claims': {'renamed': ['fails-a']}}", "did not run"}};
    for (size_t i = 0; i < DC_COUNT(CONFIGS); i++) {
        const dc_process_result *run = with_config(CONFIGS[i][0]);
        t_expect_exit(run, 2);
        t_expect_in(run->err, CONFIGS[i][1]);
    }
}

Test(mutate, a_patch_that_does_not_fit_names_its_line) {
    add_script_patch("stale", "true");
    add_file("check.sh", "echo ok c\n");
    const dc_process_result *run = mutate(PATCHES);
    t_expect_exit(run, 2);
    t_expect_in(run->err, "faults/stale.patch:3: this hunk does not fit check.sh");
}

Test(mutate, markdown_keeps_the_users_text_as_text) {
    add_script_patch("a|b", "echo ok b; echo ok a # ``` <script>");
    const char *report = mutate(PATCHES, "--format", "markdown")->out;
    t_expect_in(report, "patch a\\|b.patch");
    t_expect_in(report, "\n````diff\n");
}

Test(mutate, tests_that_pass_only_once_are_a_broken_set_up) {
    add_script_patch("fault", "false");
    const dc_process_result *run =
        mutate("--patch", "faults", "--build", "sh -n check.sh", "--test", "mkdir once && sh check.sh");
    t_expect_exit(run, 2);
    t_expect_in(run->err, "on another run");
}

Test(mutate, a_baseline_short_of_its_plan_is_a_broken_set_up) {
    add_script_patch("fault", "echo FAIL a; echo FAIL b");
    t_expect_exit(
        mutate("--patch", "faults", "--build", "sh -n check.sh", "--test", "echo 1..3; sh check.sh"), 2);
    t_expect_exit(
        mutate("--patch", "faults", "--build", "sh -n check.sh", "--test", "echo 1..2; sh check.sh"), 0);
}

Test(mutate, a_repeated_name_is_noted_and_hides_no_missing_result) {
    add_script_patch("fault", "echo ok b");
    const dc_process_result *run = mutate("--patch", "faults", "--build", "sh -n check.sh", "--test",
                                          "echo 1..3; echo ok a; sh check.sh");
    t_expect_in(run->out, "ended after 2 of 3 planned results");
    t_expect_in(run->out, "may kill nothing unseen: a\n");
}

Test(mutate, an_unknown_arm_is_named_only_if_no_known_one_fails) {
    add_script_patch("summed-up", "echo FAIL a; echo ok b; echo FAIL: 1 of 2 arms");
    add_script_patch("stranger", "echo ok a; echo ok b; echo FAIL c");
    const char *report = mutate(PATCHES)->out;
    t_expect_in(report, "\"c\" failed, which is no arm");
    cr_expect_null(strstr(report, "1 of 2 arms"));
    cr_expect_null(strstr(report, "share a name"));
}

Test(mutate, results_come_from_a_fresh_junit_file) {
    add_script_patch("fault", "exit 0");
    const char *test =
        "sh check.sh | grep -q b || exit 0; echo '<testsuite name=\"s\"><testcase name=\"t\"/>' >r.xml";
    const dc_process_result *run =
        mutate("--patch", "faults", "--build", "sh -n check.sh", "--test", test, "--results", "*.xml");
    t_expect_in(run->out, "no result for \"s::t\"");
}

Test(mutate, an_arm_that_kills_nothing_fails_the_run) {
    add_small_project();
    const dc_process_result *run =
        mutate("subject.c", "--build", "cc -DCHILD subject.c arms.c -o arms", "--test", "./arms");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "== Arms that kill nothing\nchild\n");
}

Test(mutate, same_binary_is_seen_through_debugging_data_and_werror_hides_no_mutant) {
    add_small_project();
    add_file("subject.c", "int is_adult(int age) {\n    return age >= 18 && age >= 10;\n}\n"
                          "int both(int a, int b) { return a && b; }\n");
    const dc_process_result *run =
        mutate("subject.c", "--build", "cc -O2 -g -Wextra -Wall -Werror subject.c arms.c -o arms", "--test",
               "./arms", "--only", "=> age >= 18}", "--only", "{a && b => a}");
    t_expect_in(run->out, "0 unbuildable");
#ifdef __linux__ /* elsewhere a debugging map with dates is part of the program */
    t_expect_in(run->out, "1 same-binary, 0 survived, 1 no coverage");
#endif
}

Test(mutate, a_survivors_diff_applies_as_a_patch) {
    add_small_project();
    add_file("subject.c",
             "int is_adult(int age) {\n    if (age > 200)\n        return 0;\n    return age >= 18;\n}");
    const char *report = mutate("subject.c", BUILD_AND_TEST, "--operator", "delete-guard")->out;
    add_file("again.diff", strstr(report, "--- a/"));
    const cJSON *mutants = mutants_of(mutate("--patch", "again.diff", "--list", "--format", "stryker"));
    cr_expect_eq(t_number(mutants, "0.location.start.line"), 2);
    cr_expect_eq(t_number(mutants, "0.location.end.line"), 4);
}
