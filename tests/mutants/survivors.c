/* The file of known survivors, and the sample that goes with it. */
#include <string.h>

#include "tests/mutants/project.h"

#define WITH_FILE "subject.c", BUILD_AND_TEST, "--survivors", "known.json"

/* No arm calls is_old, so the tests miss both of its mutants. */
static void add_untested_function(const char *limit) {
    add_small_project();
    in_project(t_format("echo 'int is_old(int age) { return age > %s; }' >>subject.c", limit));
}

static int stored_count(void) {
    return cJSON_GetArraySize(t_at(t_parse(in_project("cat known.json")), "survivors"));
}

Test(mutate_survivors, only_a_new_one_fails) {
    add_untested_function("90");
    t_expect_exit(mutate(WITH_FILE, "--update-survivors", "--operator", "boundary"), 0);
    cr_assert_eq(stored_count(), 1);
    const dc_process_result *run = mutate(WITH_FILE);
    t_expect_exit(run, 1);
    t_expect_in(run->out, "(1 known)\nFAIL: 1 mutant with no coverage\n");
    t_expect_in(strstr(run->out, "== No coverage"), "{90 => 91}");
    cr_expect_eq(stored_count(), 1);

    t_expect_exit(mutate(WITH_FILE, "--update-survivors", "--operator", "constant"), 0);
    cr_expect_eq(stored_count(), 2, "a partial run keeps what it did not try");
    in_project("(echo; cat subject.c) >moved; mv moved subject.c");
    run = mutate(WITH_FILE, "--format", "stryker");
    t_expect_exit(run, 0);
    cr_expect_eq(cJSON_GetArraySize(t_at(t_parse(run->out), "decodecheck.known_survivors")), 2);
}

Test(mutate_survivors, an_update_drops_what_is_caught_or_gone) {
    add_untested_function("90");
    add_file("other.c", "");
    add_file("known.json",
             "{\"survivors\": {\"00000001\": \"other.c:f: {1 => 0}\","
             " \"00000002\": \"deleted.c:f: {1 => 0}\", \"00000003\": \"subject.c:f: {1 => 0}\","
             " \"00000004\": \"subject.c: patch not-given.diff\"}}");
    t_expect_exit(mutate(WITH_FILE, "--update-survivors"), 0);
    cr_expect_eq(stored_count(), 4);
    cr_expect_str_eq(in_project("grep -o '0000000[0-9]' known.json"), "00000001\n00000004\n");

    add_file(
        "arms.c",
        "int puts(const char *), is_adult(int), is_old(int);\nint main(void) {\n"
        "    puts(is_adult(18) && !is_old(90) ? \"ok ages\" : \"FAIL ages\");\n    puts(\"ok idle\");\n}\n");
    const dc_process_result *run = mutate(WITH_FILE, "--update-survivors");
    t_expect_exit(run, 0);
    t_expect_in(strstr(run->out, "Listed as survivors, but caught now"), "{> => >=}");
    cr_expect_eq(stored_count(), 3);
}

Test(mutate_survivors, a_bad_file_or_a_broken_run_changes_nothing) {
    add_small_project();
    t_expect_exit(mutate(WITH_FILE), 2);
    t_expect_in(mutate("subject.c", BUILD_AND_TEST, "--update-survivors")->err, "needs --survivors FILE");
    static const char *const FILES[][2] = {{"{\"claims\": {}}", "has the form"},
                                           {"{\"survivors\": {\"a name\": \"\"}}", "must be a mutant's id"},
                                           {"{\"version\": 2, \"survivors\": {}}", "version"},
                                           {"{\"survivors\": {}}", "build"}};
    for (size_t i = 0; i < DC_COUNT(FILES); i++) {
        add_file("known.json", FILES[i][0]);
        const dc_process_result *run = mutate("subject.c", "--build", "false", "--test", "true",
                                              "--survivors", "known.json", "--update-survivors");
        t_expect_exit(run, 2);
        t_expect_in(run->err, FILES[i][1]);
        cr_expect_str_eq(in_project("cat known.json"), FILES[i][0]);
    }
}

/* The ids that --one-in takes from f1, when the file has this many functions. */
static const char *sample_of(int functions, const char *seed) {
    in_project(t_format("for f in $(seq %d); do echo \"void f$f(int *a) {\"; for i in $(seq 2 21); do "
                        "echo \"a[$i] = a[$i] + 2;\"; done; echo '}'; done >subject.c",
                        functions));
    const dc_process_result *run = mutate("subject.c", "--list", "--one-in", "4", "--seed", seed);
    t_expect_exit(run, 0);
    add_file("list", run->out);
    return in_project("grep :f1: list | grep -oE '[0-9a-f]{8}'");
}

Test(mutate_survivors, one_in_takes_a_mutant_whatever_others_there_are) {
    const char *alone = sample_of(1, "1");
    const size_t count = strlen(alone) / 9;
    cr_expect(count > 10 && count < 40, "%zu of 100", count);
    cr_expect_str_eq(sample_of(3, "1"), alone);
    cr_expect(strcmp(sample_of(1, "2"), alone) != 0);
}
