#define _GNU_SOURCE /* pipe2, posix_spawn_file_actions_addchdir_np */
#include "support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/arena.h"
#include "support/clock.h"
#include "support/family.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#define SPAWN_FLAGS (POSIX_SPAWN_CLOEXEC_DEFAULT)
#else
#define SPAWN_FLAGS 0
#endif

enum { CHUNK = 1 << 16, DEFAULT_MAX_OUTPUT = 64 << 20, POLL_MILLISECONDS = 20, KILL_ROUNDS = 50 };
static const double MEMORY_INTERVAL = 0.1;
/* From SIGTERM to SIGKILL: time for the program to clean up. */
static const double GRACE = 2;

typedef struct stream {
    int file; /* our end of the pipe; -1 once closed */
    char *bytes;
    size_t size, capacity;
} stream;

typedef struct child {
    dc_family family;
    stream streams[2];
    size_t max_output;
    bool overflowed, no_memory;
    long pause; /* nanoseconds between looks once both pipes have closed */
} child;

static bool same_variable(const char *a, const char *b) {
    const size_t length = strcspn(a, "=");
    return length == strcspn(b, "=") && strncmp(a, b, length) == 0;
}

static bool is_changed(const char *variable, const char *const *changes) {
    for (; *changes; changes++)
        if (same_variable(variable, *changes))
            return true;
    return false;
}

/* Our environment with the mark and the changes, of which the last for a name holds. Only the array is
 * allocated. */
static const char **make_environment(const char *const *changes, const char *mark) {
    static const char *const none[] = {NULL};
    changes = changes ? changes : none;
    size_t room = 2, count = 0;
    for (char **at = environ; at && *at; at++)
        room++;
    for (const char *const *at = changes; *at; at++)
        room++;
    const char **merged = calloc(room, sizeof *merged);
    if (!merged)
        return NULL;
    merged[count++] = mark;
    for (char **at = environ; at && *at; at++)
        if (!is_changed(*at, changes))
            merged[count++] = *at;
    for (const char *const *at = changes; *at; at++)
        if (strchr(*at, '=') && !is_changed(*at, at + 1))
            merged[count++] = *at;
    return merged;
}

/* Both ends close on exec, so that a child of another thread does not hold them. */
static bool open_pipe(stream *from, int *write_end) {
    int ends[2];
#ifdef __APPLE__
    if (pipe(ends) != 0)
        return false;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
#else
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
#endif
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    from->file = ends[0];
    *write_end = ends[1];
    return true;
}

/* `files` become standard input, output and error. Returns 0 or an errno. */
static int spawn(const dc_process_spec *spec, const int files[3], dc_family *family) {
    dc_family_mark(family);
    const char **environment = make_environment(spec->env, family->mark);
    if (!environment)
        return ENOMEM;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETSIGMASK | SPAWN_FLAGS);
    posix_spawnattr_setpgroup(&attributes, 0);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    int failure = 0;
    for (int i = 0; i < 3 && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, files[i], i);
    if (!failure && spec->cwd)
        failure = posix_spawn_file_actions_addchdir_np(&actions, spec->cwd);
    if (!failure)
        failure = posix_spawnp(&family->leader, spec->argv[0], &actions, &attributes,
                               (char *const *)spec->argv, (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    return failure;
}

static void close_file(int *file) {
    if (*file >= 0)
        close(*file);
    *file = -1;
}

static bool start(const dc_process_spec *spec, child *process, dc_error *error) {
    if (!spec->argv || !spec->argv[0])
        return dc_fail(error, "no program to run");
    if (spec->cwd && access(spec->cwd, X_OK) != 0)
        return dc_fail(error, "cannot run %s in %s: %s", spec->argv[0], spec->cwd, strerror(errno));
    const char *input_path = spec->input ? spec->input : "/dev/null";
    int input = open(input_path, O_RDONLY | O_CLOEXEC), out = -1, err = -1;
    if (input < 0)
        return dc_fail(error, "%s: %s", input_path, strerror(errno));
    const bool piped = open_pipe(&process->streams[0], &out) &&
                       (spec->merge_output || open_pipe(&process->streams[1], &err));
    const int files[3] = {input, out, spec->merge_output ? out : err};
    const int failure = piped ? spawn(spec, files, &process->family) : errno;
    close_file(&input);
    close_file(&out);
    close_file(&err);
    return (piped && !failure) || dc_fail(error, "cannot run %s: %s", spec->argv[0], strerror(failure));
}

/* Reads once. False if nothing came. Bytes past the limit are dropped. */
static bool read_some(child *process, stream *from) {
    if (from->file < 0)
        return false;
    if (!DC_RESERVE(from->bytes, from->capacity, from->size + CHUNK + 1)) {
        process->no_memory = true;
        close_file(&from->file);
        return false;
    }
    const ssize_t got = read(from->file, from->bytes + from->size, CHUNK);
    if (got <= 0) {
        if (got == 0 || (errno != EAGAIN && errno != EINTR))
            close_file(&from->file);
        return false;
    }
    const size_t room = process->max_output - process->streams[0].size - process->streams[1].size;
    process->overflowed |= (size_t)got > room;
    from->size += (size_t)got > room ? room : (size_t)got;
    return true;
}

/* Waits a moment for output. Closed pipes mostly mean that the exit is microseconds away. */
static void pump(child *process) {
    stream *streams = process->streams;
    if (streams[0].file < 0 && streams[1].file < 0) {
        nanosleep(&(struct timespec){.tv_nsec = process->pause}, NULL);
        if (process->pause < POLL_MILLISECONDS * 1000000L / 2)
            process->pause += process->pause / 2;
        return;
    }
    struct pollfd watched[2] = {{streams[0].file, POLLIN, 0}, {streams[1].file, POLLIN, 0}};
    if (poll(watched, 2, POLL_MILLISECONDS) > 0)
        for (int i = 0; i < 2; i++)
            if (watched[i].revents)
                read_some(process, &streams[i]);
}

/* Does not reap it: until then its number, which is also the group's, cannot pass to another process. */
static bool has_ended(const child *process) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)process->family.leader, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        return errno != EINTR;
    return info.si_pid != 0;
}

/* DC_EXITED if the program ended by itself, or else the reason to end it. */
static dc_process_end watch(const dc_process_spec *spec, child *process, double started) {
    const double deadline = spec->timeout > 0 ? started + spec->timeout : INFINITY;
    double next_weighing = started + MEMORY_INTERVAL;
    while (!has_ended(process)) {
        const double now = dc_now();
        if (spec->cancel && *spec->cancel)
            return DC_CANCELLED;
        if (process->overflowed || process->no_memory)
            return DC_TOO_MUCH_OUTPUT;
        if (now >= deadline)
            return DC_TIMED_OUT;
        if (spec->max_memory && now >= next_weighing) {
            if (dc_family_resident_bytes(&process->family) > spec->max_memory)
                return DC_OUT_OF_MEMORY;
            next_weighing = dc_now() + MEMORY_INTERVAL;
        }
        pump(process);
    }
    return DC_EXITED;
}

static void ask_to_end(child *process, double grace) {
    dc_family_signal(&process->family, SIGTERM);
    kill(-process->family.leader, SIGCONT);
    for (const double deadline = dc_now() + grace; !has_ended(process) && dc_now() < deadline;)
        pump(process);
}

/* Again and again, since a member may start another between the look and the kill. */
static void kill_family(const child *process) {
    for (int round = 0; round < KILL_ROUNDS && dc_family_signal(&process->family, SIGKILL) > 0; round++)
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

static bool was_killed(const child *process) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process->family.leader, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_code != CLD_EXITED;
}

/* Kills the group, takes what is in the pipes without waiting for their end, and reaps the program. */
static bool finish(child *process, int *status, dc_error *error) {
    kill(-process->family.leader, SIGKILL);
    kill(process->family.leader, SIGKILL); /* it may have left its group */
    for (int i = 0; i < 2; i++)
        while (!process->overflowed && read_some(process, &process->streams[i]))
            continue;
    while (waitpid(process->family.leader, status, 0) < 0)
        if (errno != EINTR)
            return dc_fail(error, "cannot wait for a program: %s", strerror(errno));
    return true;
}

/* Hands over the stream's bytes, shrunk to fit. */
static char *take_text(stream *from) {
    char *text = realloc(from->bytes, from->size + 1);
    if (text) {
        text[from->size] = 0;
        from->bytes = NULL;
    }
    return text;
}

static bool supervise(const dc_process_spec *spec, child *process, dc_process_result *result,
                      dc_error *error) {
    const double started = dc_now();
    dc_process_end end = watch(spec, process, started);
    if (end != DC_EXITED)
        ask_to_end(process, end == DC_OUT_OF_MEMORY ? MEMORY_INTERVAL : GRACE);
    /* After an orderly exit, what left the group did so on purpose, as a compiler cache's server does. */
    if (end != DC_EXITED || was_killed(process))
        kill_family(process);
    int status;
    if (!finish(process, &status, error))
        return false;
    if (end == DC_EXITED && process->overflowed)
        end = DC_TOO_MUCH_OUTPUT;
    if (end == DC_EXITED && WIFSIGNALED(status))
        end = DC_SIGNALLED;
    *result = (dc_process_result){.end = end,
                                  .status = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status),
                                  .out = take_text(&process->streams[0]),
                                  .err = take_text(&process->streams[1]),
                                  .out_size = process->streams[0].size,
                                  .err_size = process->streams[1].size,
                                  .seconds = dc_now() - started};
    if (result->out && result->err && !process->no_memory)
        return true;
    dc_process_result_free(result);
    return dc_fail_memory(error);
}

bool dc_process_run(const dc_process_spec *spec, dc_process_result *result, dc_error *error) {
    *result = (dc_process_result){0};
    child process = {.streams = {{.file = -1}, {.file = -1}},
                     .max_output = spec->max_output ? spec->max_output : DEFAULT_MAX_OUTPUT,
                     .pause = 50000};
    const bool ok = start(spec, &process, error) && supervise(spec, &process, result, error);
    for (int i = 0; i < 2; i++) {
        close_file(&process.streams[i].file);
        free(process.streams[i].bytes);
    }
    return ok;
}

void dc_process_result_free(dc_process_result *result) {
    free(result->out);
    free(result->err);
    result->out = result->err = NULL;
}

void dc_process_describe(const dc_process_result *result, dc_error *text) {
    switch (result->end) {
    case DC_EXITED:
        dc_error_set(text, "exited with %d", result->status);
        break;
    case DC_SIGNALLED:
        dc_error_set(text, "was killed by signal %d (%s)", result->status, strsignal(result->status));
        break;
    case DC_TIMED_OUT:
        dc_error_set(text, "ran out of time after %.*f s", result->seconds < 1 ? 2 : 1, result->seconds);
        break;
    case DC_OUT_OF_MEMORY:
        dc_error_set(text, "passed its memory limit");
        break;
    case DC_TOO_MUCH_OUTPUT:
        dc_error_set(text, "passed its output limit");
        break;
    case DC_CANCELLED:
        dc_error_set(text, "was interrupted");
        break;
    }
}
