/* Runs the tests that criterion/criterion.h registers, each in a fork, until one fails.
 *
 *     arms --time    runs all, and prints "MICROSECONDS NAME" for each
 *     arms           reads such lines, and runs those tests in that order
 *
 * Limits are on processor time, so that an endless loop ends early and a busy machine fails nothing. */
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mutants/own/quick/criterion/criterion.h"

enum { MAX_TESTS = 4096, SLOWDOWN = 20, SLACK_MICROSECONDS = 300000 };

typedef struct quick_test {
    const char *name;
    void (*run)(void);
} quick_test;

static quick_test tests[MAX_TESTS];
static size_t test_count;

void quick_register(const char *name, void (*test)(void)) {
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = (quick_test){name, test};
}

/* The test's exit code, or EXIT_FAILURE after a signal. A `limit` of 0 is none. */
static int run_test(const quick_test *test, long limit, long *microseconds) {
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        close(STDIN_FILENO); /* or the child's exit would move the parent's place in the list */
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {limit / 1000000, limit % 1000000}}, NULL);
        test->run();
        exit(EXIT_SUCCESS);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) != child)
        abort();
    *microseconds = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
                    usage.ru_stime.tv_usec;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

static int time_all(void) {
    for (size_t i = 0; i < test_count; i++) {
        long microseconds;
        run_test(&tests[i], 0, &microseconds);
        printf("%ld %s\n", microseconds, tests[i].name);
    }
    return EXIT_SUCCESS;
}

static int run_listed(void) {
    char line[512];
    while (fgets(line, sizeof line, stdin)) {
        char *name;
        long microseconds = strtol(line, &name, 10);
        name += strspn(name, " ");
        name[strcspn(name, "\n")] = 0;
        size_t i = 0;
        while (i < test_count && strcmp(tests[i].name, name) != 0)
            i++;
        if (i == test_count)
            abort();
        const int status = run_test(&tests[i], SLACK_MICROSECONDS + SLOWDOWN * microseconds, &microseconds);
        if (status != EXIT_SUCCESS && status != QUICK_SKIPPED) {
            printf("FAIL %s\n", name);
            return EXIT_FAILURE;
        }
        printf("%s %s\n", status == QUICK_SKIPPED ? "SKIP" : "ok", name);
    }
    return EXIT_SUCCESS;
}

int main(int count, char **words) {
    if (count == 2 && strcmp(words[1], "--time") == 0)
        return time_all();
    return run_listed();
}
