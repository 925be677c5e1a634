#include "runners/adapters/llamacpp/launch.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runners/adapters/llamacpp/journal.h"
#include "support/arena.h"
#include "support/files.h"

#ifdef __linux__

extern char **environ;

char *dc_launch_find_shim(dc_error *error) {
    static const char *const places[] = {DC_SHIM_NAME, "../lib/decodecheck/" DC_SHIM_NAME};
    char *program = dc_path_of_program(error);
    char *folder = program ? dc_path_folder(program) : NULL, *shim = NULL;
    for (size_t i = 0; folder && !shim && i < DC_COUNT(places); i++) {
        char *path = dc_path_join(folder, places[i]);
        shim = path ? realpath(path, NULL) : NULL;
        free(path);
    }
    if (program && !shim)
        dc_error_set(error, "%s is neither beside %s nor in ../lib/decodecheck; `make` builds it",
                     DC_SHIM_NAME, program);
    free(folder);
    free(program);
    return shim;
}

static bool sets(const char *assignment, const char *name) {
    return strncmp(assignment, name, strlen(name)) == 0 && assignment[strlen(name)] == '=';
}

/* Ours, with the shim ahead of any other preload. NULL without memory. */
static char **child_environment(const char *shim, const char *journals, dc_arena *arena) {
    size_t count = 0, kept = 2;
    while (environ[count])
        count++;
    char **variables = dc_arena_alloc(arena, count + 3, sizeof *variables);
    if (!variables)
        return NULL;
    const char *others = getenv("LD_PRELOAD");
    variables[0] = dc_arena_printf(arena, "LD_PRELOAD=%s%s%s", shim, others ? ":" : "", others ? others : "");
    variables[1] = dc_arena_printf(arena, DC_JOURNAL_VARIABLE "=%s", journals);
    for (size_t i = 0; i < count; i++)
        if (!sets(environ[i], "LD_PRELOAD") && !sets(environ[i], DC_JOURNAL_VARIABLE))
            variables[kept++] = environ[i];
    return variables[0] && variables[1] ? variables : NULL;
}

/* LD_PRELOAD splits at spaces and colons and has no quoting, so such a path goes through a link in
 * *link_folder, which the caller removes. */
static const char *preloadable(const char *shim, char **link_folder, dc_arena *arena, dc_error *error) {
    static const char special[] = " :$";
    if (!strpbrk(shim, special))
        return shim;
    if (!(*link_folder = dc_folder_temporary(error)))
        return NULL;
    const char *link = dc_arena_printf(arena, "%s/" DC_SHIM_NAME, *link_folder);
    if (link && !strpbrk(link, special) && symlink(shim, link) == 0)
        return link;
    dc_error_set(error, "%s cannot be preloaded from a path with a space, a colon or a dollar sign", shim);
    return NULL;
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

static bool wait_for(pid_t child, const sigset_t *awaited, dc_launch_end *end, dc_error *error) {
    int status;
    for (pid_t ended; (ended = waitpid(child, &status, WNOHANG)) != child;) {
        if (ended < 0)
            return dc_fail(error, "cannot wait for the program: %s", strerror(errno));
        siginfo_t signal;
        if (sigwaitinfo(awaited, &signal) < 0 || signal.si_signo == SIGCHLD)
            continue;
        end->stopped = true;
        /* The terminal has signalled the child too, and llama-server takes a second one for "abort". */
        if (signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP)
            kill(child, signal.si_signo);
    }
    sigset_t pending;
    sigpending(&pending);
    end->stopped |= sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
    end->signalled = WIFSIGNALED(status);
    end->status = end->signalled ? WTERMSIG(status) : WEXITSTATUS(status);
    return true;
}

bool dc_launch(const char *const *argv, const char *shim, const char *journals, dc_launch_end *end,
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
    dc_arena arena = {0};
    char *link_folder = NULL;
    const char *preload = preloadable(shim, &link_folder, &arena, error);
    char **variables = preload ? child_environment(preload, journals, &arena) : NULL;
    pid_t child;
    const bool ok = preload && (variables || dc_fail_memory(error)) &&
                    spawn(argv, variables, &before, &child, error) && wait_for(child, &awaited, end, error);
    if (link_folder)
        dc_folder_remove(link_folder, NULL);
    free(link_folder);
    dc_arena_free(&arena);
    return ok;
}

#else

static const char NO_PRELOAD[] =
    "`record` runs on Linux only; link the tap sampler instead (docs/llama-cpp.md)";

char *dc_launch_find_shim(dc_error *error) {
    dc_error_set(error, NO_PRELOAD);
    return NULL;
}

bool dc_launch(const char *const *argv, const char *shim, const char *journals, dc_launch_end *end,
               dc_error *error) {
    (void)argv, (void)shim, (void)journals, (void)end;
    return dc_fail(error, NO_PRELOAD);
}

#endif
