#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/harness/harness.h"

#define SHELL(script) T_ARGV("sh", "-c", script)
/* Holds 64 MiB. */
#define HOG "awk 'BEGIN { s = \"x\"; for (i = 0; i < 26; i++) s = s s; system(\"sleep 600\") }'"

/* For runs that do not end by themselves. Only `end`, `status` and the sizes remain. */
static dc_process_result outcome(dc_process_spec spec) {
    dc_process_result result;
    dc_error error = {""};
    cr_assert(dc_process_run(&spec, &result, &error), "%s", error.message);
    dc_process_result_free(&result);
    return result;
}

static bool is_running(const char *id) {
    const char *state = t_run((dc_process_spec){.argv = T_ARGV("ps", "-o", "stat=", "-p", id)})->out;
    return *state && !strchr(state, 'Z');
}

Test(process, keeps_streams_apart_or_merges_them) {
    const char *const *argv = SHELL("printf 'a\\0b'; printf c >&2; exit 7");
    const dc_process_result *run = t_run((dc_process_spec){.argv = argv});
    t_expect_exit(run, 7);
    cr_expect(run->out_size == 3 && memcmp(run->out, "a\0b", 4) == 0);
    cr_expect_str_eq(run->err, "c");
    run = t_run((dc_process_spec){.argv = argv, .merge_output = true});
    cr_expect(run->out_size == 4 && run->err_size == 0 && *run->err == 0);
}

Test(process, passes_arguments_untouched) {
    const dc_process_result *run =
        t_run((dc_process_spec){.argv = T_ARGV("printf", "[%s]", "a b", "$HOME;`id`", "", "*")});
    cr_expect_str_eq(run->out, "[a b][$HOME;`id`][][*]");
}

Test(process, changes_environment_folder_and_input) {
    setenv("DC_KEPT", "kept", 1);
    setenv("DC_GONE", "here", 1);
    setenv("DC_SET", "old", 1);
    t_write("a folder/file", "in the folder");
    const dc_process_result *run =
        t_run((dc_process_spec){.argv = SHELL("echo $DC_KEPT ${DC_GONE-unset} $DC_SET; cat file -"),
                                .env = T_ARGV("DC_GONE", "DC_SET=first", "DC_SET=a=b", "DC_KEPT_TOO=1"),
                                .cwd = t_path("a folder"),
                                .input = t_write("input", ", piped")});
    cr_expect_str_eq(run->out, "kept unset a=b\nin the folder, piped");
}

Test(process, says_why_it_could_not_start) {
    dc_process_result result;
    dc_error error;
    cr_expect_not(dc_process_run(&(dc_process_spec){.argv = T_ARGV("no-such-program")}, &result, &error));
    t_expect_in(error.message, "cannot run no-such-program: No such file");
    cr_expect_not(
        dc_process_run(&(dc_process_spec){.argv = T_ARGV("true"), .cwd = t_path("gone")}, &result, &error));
    t_expect_in(error.message, "gone");
    cr_expect_not(
        dc_process_run(&(dc_process_spec){.argv = T_ARGV("true"), .input = t_path("lost")}, &result, &error));
    t_expect_in(error.message, "lost");
}

Test(process, reports_a_signal) {
    const dc_process_result result = outcome((dc_process_spec){.argv = SHELL("kill -KILL $$")});
    cr_expect(result.end == DC_SIGNALLED && result.status == SIGKILL);
}

Test(process, ends_a_program_that_ignores_the_request_to_end) {
    const dc_process_result result =
        outcome((dc_process_spec){.argv = SHELL("trap '' TERM; exec >&- 2>&-; sleep 600"), .timeout = 0.2});
    cr_expect_eq(result.end, DC_TIMED_OUT);
}

Test(process, kills_a_grandchild_that_holds_the_pipe, .timeout = 120) {
    const char *id = t_run((dc_process_spec){.argv = SHELL("sleep 600 & printf $!")})->out;
    for (int tries = 0; tries < 500 && is_running(id); tries++)
        usleep(20000);
    cr_expect_not(is_running(id));
    cr_expect(is_running(t_format("%d", (int)getpid())));
}

/* The worker leaves group and session and ignores SIGTERM. The leader then does `ending`. */
static void expect_no_worker_left(const char *start_worker, const char *ending, dc_process_end end) {
    t_write("worker", "trap '' TERM; printf $$ >new; mv new id; exec sleep 600");
    const char *script =
        t_format("rm -f id; %s\nuntil [ -f id ]; do sleep 0.01; done; %s", start_worker, ending);
    cr_expect_eq(outcome((dc_process_spec){.argv = SHELL(script), .cwd = t_path(""), .max_output = 100}).end,
                 end);
    cr_expect_not(is_running(t_read(t_path("id"))), "%s", script);
}

Test(process, ends_workers_that_left_the_group) {
    t_needs_linux("workers are found through /proc");
    expect_no_worker_left("setsid sh worker &", "yes", DC_TOO_MUCH_OUTPUT);
    expect_no_worker_left("(setsid sh worker &)", "kill -KILL $$", DC_SIGNALLED);
    expect_no_worker_left("trap '' TERM; env -i setsid sh worker &", "yes", DC_TOO_MUCH_OUTPUT);
}

Test(process, weighs_workers_that_left_the_group) {
    t_needs_linux("workers are found through /proc");
    const char *script = "(setsid " HOG " &); sleep 600";
    cr_expect_eq(outcome((dc_process_spec){.argv = SHELL(script), .max_memory = 48 << 20, .timeout = 60}).end,
                 DC_OUT_OF_MEMORY);
}

Test(process, bounds_output) {
    dc_process_result result = outcome((dc_process_spec){.argv = T_ARGV("yes"), .max_output = 1000});
    cr_expect(result.end == DC_TOO_MUCH_OUTPUT && result.out_size == 1000);
    cr_expect_eq(outcome((dc_process_spec){.argv = T_ARGV("printf", "abcd"), .max_output = 4}).end,
                 DC_EXITED);
    cr_expect_eq(outcome((dc_process_spec){.argv = T_ARGV("printf", "abcd"), .max_output = 3}).end,
                 DC_TOO_MUCH_OUTPUT);
}

Test(process, bounds_the_resident_memory_of_the_whole_group) {
    cr_expect_eq(
        outcome((dc_process_spec){.argv = SHELL(HOG "; :"), .max_memory = 48 << 20, .timeout = 60}).end,
        DC_OUT_OF_MEMORY);
    cr_expect_eq(outcome((dc_process_spec){.argv = T_ARGV("sleep", "0.2"), .max_memory = 48 << 20}).end,
                 DC_EXITED);
}

Test(process, ends_on_cancel) {
    const volatile sig_atomic_t cancel = 1;
    cr_expect_eq(outcome((dc_process_spec){.argv = T_ARGV("sleep", "600"), .cancel = &cancel}).end,
                 DC_CANCELLED);
}

static void *echo_often(void *word) {
    bool right = true;
    for (int i = 0; i < 20 && right; i++) {
        dc_process_result result;
        right = dc_process_run(&(dc_process_spec){.argv = T_ARGV("printf", word)}, &result, NULL) &&
                strcmp(result.out, word) == 0;
        dc_process_result_free(&result);
    }
    return right ? word : NULL;
}

Test(process, threads_get_their_own_output) {
    char words[][8] = {"one", "two", "three", "four"};
    pthread_t threads[DC_COUNT(words)];
    for (size_t i = 0; i < DC_COUNT(words); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, echo_often, words[i]), 0);
    for (size_t i = 0; i < DC_COUNT(words); i++) {
        void *answer;
        pthread_join(threads[i], &answer);
        cr_expect_eq(answer, words[i]);
    }
}
