/* Tiny projects in a test's scratch folder, and running `mutate` in them. */
#ifndef DC_TESTS_MUTANTS_PROJECT_H
#define DC_TESTS_MUTANTS_PROJECT_H

#include "tests/harness/harness.h"

#define mutate_in(folder, ...) \
    t_run((dc_process_spec){.argv = T_ARGV(t_built("decodecheck"), "mutate", __VA_ARGS__), .cwd = (folder)})
#define mutate(...) mutate_in(t_path("project"), __VA_ARGS__)
#define BUILD_AND_TEST "--build", "cc subject.c arms.c -o arms", "--test", "./arms"

/* Runs a script in the project's folder, which it makes, and returns its output. It must succeed. */
static inline const char *in_project(const char *script) {
    const dc_process_result *run = t_run((dc_process_spec){
        .argv = T_ARGV("sh", "-ec", t_format("mkdir -p \"$0\"; cd \"$0\"; %s", script), t_path("project"))});
    t_expect_exit(run, 0);
    return run->out;
}

static inline void add_file(const char *name, const char *text) {
    in_project(":");
    t_write(t_format("project/%s", name), text);
}

/* Two mutants: >= to >, which "eighteen" kills, and 18 to 19, which it kills too. "child" kills nothing. */
static inline void add_small_project(void) {
    add_file("subject.c", "int is_adult(int age) {\n    return age >= 18;\n}\n");
    add_file("arms.c",
             "int printf(const char *, ...), is_adult(int);\nint main(void) {\n"
             "    printf(\"%s eighteen\\n\", is_adult(18) ? \"ok\" : \"FAIL\");\n"
             "#ifdef CHILD\n    printf(\"%s child\", is_adult(3) ? \"FAIL\" : \"ok\");\n#endif\n}\n");
}

#endif
