#include "runners/adapters/launch.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/files.h"

extern char **environ;

bool dc_launch_may_replace(const char *path, dc_error *error) {
    static const char start[] = "{\"type\":\"trace\"";
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT || dc_fail(error, "%s: %s", path, strerror(errno));
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "r+b") : NULL;
    if (!file)
        return dc_fail(error, "%s: %s", path, S_ISREG(status.st_mode) ? strerror(errno) : "not a plain file");
    char found[sizeof start] = "";
    const size_t size = fread(found, 1, sizeof found - 1, file);
    fclose(file);
    return size == 0 || strcmp(found, start) == 0 ||
           dc_fail(error, "%s exists and is not a recorded trace; remove it or choose another name", path);
}

char *dc_launch_make_folder(const char *output, dc_error *error) {
    char *parent = dc_path_folder(output);
    char *pattern = parent ? dc_path_join(parent, "decodecheck-recording-XXXXXX") : NULL;
    char *folder = pattern && mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (!folder)
        dc_error_set(error, "cannot write beside %s: %s", output, strerror(errno));
    free(pattern);
    free(parent);
    return folder;
}

bool dc_launch_ended_well(const char *program, dc_launch_end end, dc_error *error) {
    const int signal =
        end.signalled ? end.status : end.status - 128; /* as a shell or llama-cli reports one */
    const bool interrupted = signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
    if (interrupted || (!end.signalled && (end.status == 0 || end.stopped)))
        return true;
    if (end.signalled)
        return dc_fail(error, "%s was ended by signal %d (%s)", program, end.status, strsignal(end.status));
    return dc_fail(error, "%s exited with %d", program, end.status);
}

static bool is_replaced(const char *variable, const char *const *settings) {
    for (; *settings; settings++)
        if (strncmp(variable, *settings, strcspn(*settings, "=") + 1) == 0)
            return true;
    return false;
}

/* The array is malloc'd, and its strings are not. */
static char **child_environment(const char *const *settings) {
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    while (settings[kept])
        kept++;
    char **variables = (char **)calloc(kept + count + 1, sizeof *variables);
    if (!variables)
        return NULL;
    memcpy((void *)variables, (const void *)settings, kept * sizeof *variables);
    for (size_t i = 0; i < count; i++)
        if (!is_replaced(environ[i], settings))
            variables[kept++] = environ[i];
    return variables;
}

static bool spawn(const char *const *argv, char **variables, const sigset_t *mask, pid_t *child,
                  dc_error *error) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int failure = posix_spawnp(child, argv[0], NULL, &attributes, (char *const *)argv, variables);
    posix_spawnattr_destroy(&attributes);
    return failure == 0 || dc_fail(error, "cannot run %s: %s", argv[0], strerror(failure));
}

/* -1 if the wait was interrupted. Only Linux tells whether a signal was typed at the terminal. */
static int next_signal(const sigset_t *awaited, bool *typed) {
#ifdef __linux__
    siginfo_t about = {0};
    const int signal = sigwaitinfo(awaited, &about);
    *typed = about.si_code == SI_KERNEL;
    return signal;
#else
    int signal;
    *typed = false;
    return sigwait(awaited, &signal) == 0 ? signal : -1;
#endif
}

static bool wait_for(pid_t child, const sigset_t *awaited, dc_launch_end *end, dc_error *error) {
    int status;
    for (pid_t ended; (ended = waitpid(child, &status, WNOHANG)) != child;) {
        if (ended < 0)
            return dc_fail(error, "cannot wait for the program: %s", strerror(errno));
        bool typed;
        const int signal = next_signal(awaited, &typed);
        if (signal < 0 || signal == SIGCHLD)
            continue;
        end->stopped = true;
        /* The terminal has signalled the child too, and llama-server takes a second one for "abort". */
        if (!typed || signal == SIGHUP)
            kill(child, signal);
    }
    sigset_t pending;
    sigpending(&pending);
    end->stopped |= sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
    end->signalled = WIFSIGNALED(status);
    end->status = end->signalled ? WTERMSIG(status) : WEXITSTATUS(status);
    return true;
}

bool dc_launch_program(const char *const *argv, const char *const *settings, dc_launch_end *end,
                       dc_error *error) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < DC_COUNT(signals); i++) {
        struct sigaction action;
        sigaction(signals[i], NULL, &action);
        if (signals[i] != SIGHUP || action.sa_handler != SIG_IGN) /* under nohup it stays ignored */
            sigaddset(&awaited, signals[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &before);

    *end = (dc_launch_end){0};
    char **variables = child_environment(settings);
    if (!variables)
        return dc_fail_memory(error);
    pid_t child;
    const bool ok = spawn(argv, variables, &before, &child, error) && wait_for(child, &awaited, end, error);
    free((void *)variables);
    return ok;
}
