/* Build folders, compile commands, and choosing the lines to mutate. */
#include "tests/mutants/project.h"

#define GIT "git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false "

/* The launcher notes each file that is compiled. The tests find their library and their data by absolute
 * paths. */
static void expect_warm_build(const char *generator, const char *folder) {
    add_small_project();
    add_file(
        "subject.c",
        "#include \"adult.h\"\n#ifdef FROM_CMAKE\nint is_adult(int age) { return ADULT(age); }\n#endif\n");
    add_file("bystander.c", "#include <assert.h>\nvoid check(int holds) { assert(holds); }\n");
    add_file("data.c", "const char *data(void) { return DATA; }\n");
    add_file("arms.c", "int is_adult(int);\nint main(void) { return !is_adult(18); }\n");
    add_file("CMakeLists.txt",
             "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nenable_testing()\n"
             "add_library(subject SHARED subject.c bystander.c data.c)\n"
             "target_include_directories(subject PRIVATE odd)\n"
             "target_compile_definitions(subject PRIVATE FROM_CMAKE DATA=\"${CMAKE_SOURCE_DIR}/data\")\n"
             "add_executable(arms arms.c)\ntarget_link_libraries(arms subject)\nadd_test(NAME eighteen "
             "COMMAND arms)\n");
    const char *log = t_path("compiled");
    const char *launcher = t_write("launcher", t_format("echo \"$*\" >>'%s'; exec \"$@\"\n", log));
    in_project(
        t_format("mkdir odd; echo '#define ADULT(age) (age >= 18)' >odd/adult.h; unset MAKEFLAGS;"
                 "cmake -G '%s' -S . -B %s -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_C_COMPILER_WORKS=ON "
                 "'-DCMAKE_C_COMPILER_LAUNCHER=sh;%s'; cmake --build %s; : >'%s'",
                 generator, folder, launcher, folder, log));
    const char *snapshot = t_format("find . %s -type f -exec cksum {} +", folder),
               *before = in_project(snapshot);
    const dc_process_result *run =
        mutate("odd/adult.h", "subject.c", "--build", t_format("cmake --build %s", folder), "--test",
               t_format("ctest --test-dir %s", folder), "--jobs", "1", "--timeout", "60");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "2 killed");
    t_expect_in(run->out, "eighteen");
    t_expect_in(t_read(log), "data.c");
    cr_expect_null(strstr(t_read(log), "bystander.c"), "%s", t_read(log));
    cr_expect_str_eq(in_project(snapshot), before);
}

Test(mutate_projects, a_ninja_folder_beside_the_project_is_not_built_again) {
    expect_warm_build("Ninja", "../out");
}

Test(mutate_projects, a_make_folder_within_the_project_is_not_built_again) {
    expect_warm_build("Unix Makefiles", "out");
}

Test(mutate_projects, compile_commands_give_the_flags_in_either_form) {
    add_file("subject.c",
             "#include \"limit.h\"\n#if SIZE == 2\nint f(int a) { return a < LIMIT; }\n#endif\n");
    in_project("mkdir 'my headers' build; echo '#define LIMIT 3' >'my headers/limit.h'");
    static const char *const FORMS[] = {
        "\"command\": \"cc -I\\\"../my headers\\\" -D 'SIZE=1 + 1' -fno-such-flag -o x.o -c ../subject.c\"",
        "\"arguments\": [\"cc\", \"-isystem\", \"../my headers\", \"-DSIZE=2\", \"../subject.c\"]"};
    for (size_t i = 0; i < DC_COUNT(FORMS); i++) {
        add_file("build/compile_commands.json",
                 t_format("[{\"directory\": \"%s\", \"file\": \"../subject.c\", %s}]",
                          t_path("project/build"), FORMS[i]));
        t_expect_in(mutate("subject.c", "--list")->out, "a {< => <=} LIMIT");
    }
    add_file("other.json", "[\n{\"file\": \"subject.c\"}]");
    t_expect_in(mutate("subject.c", "--list", "--compile-commands", "other.json")->err,
                "other.json:2: an entry needs");
}

Test(mutate_projects, a_diff_takes_the_changed_lines_and_none_is_a_no_op) {
    add_small_project();
    in_project("git init -q; git add .; " GIT "commit -qm first; git branch base");
    const dc_process_result *run =
        mutate("subject.c", "--diff", "base", "--build", "false", "--test", "false");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "Nothing to do");
    run = mutate("subject.c", "--diff", "base", BUILD_AND_TEST, "--format", "stryker");
    cr_expect_str_eq(t_text(t_parse(run->out), "decodecheck.verdict"), "pass");

    in_project("printf '#ifdef OLD\\nint is_old(int age) { return age > 90; }\\n#endif\\n' >>subject.c;"
               "echo 'int one(void) { return 1; }' >new.c");
    run = mutate("subject.c", "new.c", "--diff", "base", "--list", "--", "-DOLD");
    t_expect_in(run->out, "{90 => 91}");
    t_expect_in(run->out, "{1 => 0}");
    cr_expect_null(strstr(run->out, "18"));
    t_expect_exit(mutate("subject.c", "--diff", "base", BUILD_AND_TEST), 0);
    t_expect_exit(mutate("subject.c", "--diff", "base", "--build", "cc -DOLD subject.c arms.c -o arms",
                         "--test", "./arms"),
                  2);
    t_expect_exit(mutate("subject.c", "--diff", "no-such-branch", "--list"), 2);
}

Test(mutate_projects, a_diff_without_files_takes_the_changed_ones_but_no_tests) {
    in_project(":");
    t_expect_in(mutate("--diff", "base", "--list")->err, "git repository");
    in_project(
        "git init -q; mkdir -p 'sub/a b' sub/tests sub/vendor; echo ignored.c >.gitignore;"
        "for f in above sub/same sub/gone sub/edited; do echo 'int f(void) { return 10; }' >$f.c; done;"
        "git add .; " GIT "commit -qm first; git branch base");
    const char *sub = t_path("project/sub");
    t_expect_in(mutate_in(sub, "--diff", "base", "--test", "false")->out, "Nothing to do");
    in_project("cd sub; rm gone.c; ln -s same.c link.c; echo 'int g(void) { return 20; }' >>edited.c;"
               "echo 'int g(void) { return 30; }' >'a b/new.c';"
               "for f in ../above.c ignored.c tests/arms.c test_new.c vendor/other.c notes.txt; do"
               " echo 'int g(void) { return 40; }' >>$f; done");
    const dc_process_result *run = mutate_in(sub, "--diff", "base", "--exclude", "vendor", "--list");
    t_expect_exit(run, 0);
    cr_expect_str_eq(run->err, "changed: a b/new.c\nchanged: edited.c\n");
    for (int number = 10; number <= 40; number += 10)
        cr_expect_eq(strstr(run->out, t_format("{%d =>", number)) != NULL, number == 20 || number == 30);
    t_expect_exit(mutate_in(sub, "--diff", "no-such-branch", "--list"), 2);
    t_expect_in(mutate_in(sub, "--diff=--output=x", "--list")->err, "one branch or commit");
}

Test(mutate_projects, assertions_and_marked_lines_are_skipped) {
    add_file(
        "subject.c",
        "#include <assert.h>\nint f(int a) {\n    assert(a != 10 &&\n           \")\" && a != 20); a += 30;\n"
        "    a += 40; /* decodecheck: skip */\n    // decodecheck: skip-begin\n    a += 50;\n"
        "    // decodecheck: skip-end\n    return a + 60;\n}\n");
    const char *list = mutate("subject.c", "--list", "--skip-assertions")->out;
    for (int number = 10; number <= 60; number += 10)
        cr_expect_eq(strstr(list, t_format("{%d =>", number)) != NULL, number % 30 == 0, "%d in %s", number,
                     list);
    t_expect_in(mutate("subject.c", "--list")->out, "{20 =>");
    add_file("subject.c", "// decodecheck: skip-begin\nint one(void) { return 1; }\n");
    t_expect_in(mutate("subject.c", "--list")->err, "subject.c:1: this `decodecheck: skip-begin` has no");
}
