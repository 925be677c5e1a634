/* The user's tree is never touched, and nothing is left behind. */
#include <stdlib.h>

#include "mutants/campaign/relocate.h"
#include "tests/mutants/project.h"

static const char *snapshot(void) {
    return in_project("ls -lRAi; find . -type f -exec cksum {} +");
}

Test(mutate_scratch, absolute_paths_and_links_lead_to_the_copy) {
    add_small_project();
    in_project(
        "mkdir out; ln -s \"$PWD/out\" absolute; ln -s ../project/out relative; ln -s subject.c alias.c;"
        "echo \"cc '$PWD/subject.c' arms.c -o '$PWD/out/arms'\" >build.sh; chmod a-w subject.c");
    const char *before = snapshot();
    const char *build = t_format("sh build.sh && touch absolute/a relative/b '%s/c'", t_path("project"));
    const dc_process_result *run = mutate("alias.c", "--build", build, "--test", "out/arms", "--jobs", "2");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "2 jobs");
    cr_expect_str_eq(snapshot(), before);
}

Test(mutate_scratch, a_source_is_never_written_through_a_link) {
    add_small_project();
    in_project("mkdir src; mv subject.c src");
    const char *before = snapshot();
    const dc_process_result *run =
        mutate("src/subject.c", "--link", "src", "--build", "true", "--test", "echo ok a");
    t_expect_exit(run, 2);
    t_expect_in(run->err, "not in the scratch copy");
    cr_expect_str_eq(snapshot(), before);
}

Test(mutate_scratch, a_program_outside_the_copy_gets_one_job_and_ends_as_the_original) {
    add_small_project();
    const char *program = t_path("outside");
    const dc_process_result *run =
        mutate("subject.c", "--build", t_format("cc subject.c arms.c -o '%s'", program), "--test",
               t_format("'%s'", program), "--jobs", "2");
    t_expect_in(run->out, ", 1 job, ");
    t_expect_in(run->out, "2 killed");
    cr_expect_str_eq(t_run((dc_process_spec){.argv = T_ARGV(program)})->out, "ok eighteen\n");
}

Test(mutate_scratch, a_build_that_sees_only_whole_seconds_misses_no_mutant) {
    add_small_project();
    const char *build = "age() { stat -c %Y $1 2>/dev/null || stat -f %m $1; };"
                        "[ -f arms ] && [ $(age arms) -ge $(age subject.c) ] || cc subject.c arms.c -o arms";
    t_expect_in(mutate("subject.c", "--build", build, "--test", "./arms", "--jobs", "1")->out, "2 killed");
}

Test(mutate_scratch, an_interruption_leaves_nothing) {
    add_small_project();
    const char *before = snapshot();
    /* The first mutant's test run interrupts decodecheck, which is its parent. */
    const char *script =
        "mkdir \"$1\"; TMPDIR=\"$1\" \"$0\" mutate subject.c --jobs 1 --timeout 600 --build 'cc subject.c "
        "arms.c -o arms' "
        "--test './arms | grep ok || { kill -TERM $PPID; sleep 600; }'; echo $?; ls -A \"$1\"";
    const dc_process_result *run = t_run(
        (dc_process_spec){.argv = T_ARGV("sh", "-c", script, t_built("decodecheck"), t_path("temporary")),
                          .cwd = t_path("project")});
    cr_expect_str_eq(run->out, "143\n");
    cr_expect_str_eq(snapshot(), before);
}

Test(mutate_scratch, only_whole_paths_are_relocated) {
    dc_arena arena = {NULL};
    dc_relocation move;
    cr_assert(dc_relocation_init(&move, &arena, "/src", "/copy"));
    cr_expect_str_eq(dc_relocate(&move, &arena, "/src/a -I/src X=\"/src\":/src"),
                     "/copy/a -I/copy X=\"/copy\":/copy");
    const char *others = "lib/src ../src /usr/src /src2 /src.old $(TOP)/src \"$top\"/src";
    cr_expect_str_eq(dc_relocate(&move, &arena, others), others);
    cr_assert(dc_relocation_init(&move, &arena, "/my work", "/copy"));
    cr_expect_str_eq(dc_relocate(&move, &arena, "/my\\ work/a /my$ work/b"), "/copy/a /copy/b");
    dc_arena_free(&arena);
}
