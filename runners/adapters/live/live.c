#include "runners/adapters/live/live.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runners/adapters/live/judge.h"
#include "runners/adapters/record.h"
#include "runners/adapters/serving.h"
#include "support/arena.h"
#include "support/files.h"

extern char **environ;

enum { NAP_MS = 50 };

/* ---- In the judge's process. `running` is a pipe that ends with the engine. ---- */

/* NULL if the engine ends before any of its processes has loaded the plugin. */
static char *await_interpreter(const char *spools, int running) {
    for (bool ended = false;;
         ended = poll(&(struct pollfd){.fd = running, .events = POLLIN}, 1, NAP_MS) > 0) {
        char *python = dc_serving_interpreter(spools);
        if (python || ended)
            return python;
    }
}

static bool spawn_merger(const char *python, const char *spools, uint64_t backlog, int running, int socket,
                         pid_t *merger, dc_error *error) {
    char descriptor[16], bytes[24];
    snprintf(descriptor, sizeof descriptor, "%d", socket);
    snprintf(bytes, sizeof bytes, "%" PRIu64, backlog);
    const char *const argv[] = {python, "-m", DC_MERGER, "--live", spools, descriptor, bytes, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, running, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    const int failure = posix_spawn(merger, python, &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure == 0 || dc_fail(error, "cannot run %s: %s", python, strerror(failure));
}

static bool follow_merger(dc_judge *judge, const char *python, int running, dc_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return dc_fail(error, "cannot reach the merger: %s", strerror(errno));
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    pid_t merger;
    const bool spawned =
        spawn_merger(python, judge->spools, judge->options->backlog, running, ends[1], &merger, error);
    close(ends[1]);
    const bool ok = spawned && dc_judge_listen(judge, ends[0], error);
    if (spawned) {
        kill(merger, SIGKILL); /* it has no more to say, or is no longer heard */
        waitpid(merger, NULL, 0);
    }
    close(ends[0]);
    return ok;
}

static dc_verdict be_judge(const dc_record_options *options, const char *spools, int running, FILE *report) {
    /* With a buffer, a finding does not mingle with the engine's own output. */
    FILE *buffered = fdopen(dup(fileno(report)), "w");
    if (buffered)
        setvbuf(buffered, NULL, _IOFBF, BUFSIZ);
    dc_judge judge = {.options = options, .spools = spools, .report = buffered ? buffered : report};
    dc_error error;
    char *python = await_interpreter(spools, running);
    if (!python)
        dc_judge_object(&judge, DC_NO_PLUGIN);
    else if (!follow_merger(&judge, python, running, &error))
        dc_judge_object(&judge, error.message);
    free(python);
    dc_folder_remove(spools, NULL); /* which switches the hooks off */
    const dc_verdict verdict = dc_judge_conclude(&judge);
    if (poll(&(struct pollfd){.fd = running, .events = POLLIN}, 1, 0) == 0)
        dc_live_say(judge.report, "the engine runs on unchecked");
    if (buffered)
        fclose(buffered);
    return verdict;
}

/* ---- In the process that was started ---- */

/* The judge and the merger outlast the signals that stop the engine. */
static bool start_judge(const dc_record_options *options, const char *spools, FILE *report, pid_t *judge,
                        int *running, dc_error *error) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    int ends[2];
    if (pipe(ends) != 0)
        return dc_fail(error, "cannot start the checker: %s", strerror(errno));
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (size_t i = 0; i < DC_COUNT(signals); i++)
        sigaddset(&blocked, signals[i]);
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    *judge = fork();
    if (*judge == 0) {
        close(ends[1]);
        _exit((int)be_judge(options, spools, ends[0], report));
    }
    const int failure = errno;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    *running = ends[1];
    fcntl(*running, F_SETFD, FD_CLOEXEC);
    if (*judge < 0)
        close(*running);
    return *judge > 0 || dc_fail(error, "cannot start the checker: %s", strerror(failure));
}

static bool run(const dc_record_options *options, const char *spools, FILE *report, dc_verdict *verdict,
                dc_error *error) {
    pid_t judge;
    int running, status;
    if (!start_judge(options, spools, report, &judge, &running, error))
        return false;
    dc_launch_end end;
    const bool launched = dc_serving_launch(options, spools, &end, error);
    if (!launched)
        kill(judge, SIGKILL);
    else if (!dc_launch_ended_well(options->argv[0], end, error))
        dc_live_say(report, "%s", error->message);
    close(running);
    if (waitpid(judge, &status, 0) != judge)
        return dc_fail(error, "cannot wait for the checker: %s", strerror(errno));
    if (launched && WIFSIGNALED(status))
        return dc_fail(error, "no verdict, since the checker was ended by signal %d (%s)", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
    if (launched && WEXITSTATUS(status) <= DC_ERROR)
        *verdict = (dc_verdict)WEXITSTATUS(status);
    return launched;
}

static bool run_in_folder(const dc_record_options *options, FILE *report, dc_verdict *verdict,
                          dc_error *error) {
    /* An earlier verdict must not outlast a run that gives none. */
    if (options->json && !dc_file_write(options->json, "", 0, error))
        return false;
    const bool is_new = mkdir(options->output, 0777) == 0;
    struct stat status;
    if (!is_new && errno != EEXIST)
        return dc_fail(error, "cannot make the folder %s: %s", options->output, strerror(errno));
    if (stat(options->output, &status) != 0 || !S_ISDIR(status.st_mode))
        return dc_fail(error, "%s is not a folder; with --live, -o names one for the failing requests",
                       options->output);
    char *trace = dc_path_join(options->output, "failure-1.jsonl");
    char *spools = trace ? dc_launch_make_folder(trace, error) : NULL;
    const bool ok =
        (trace || dc_fail_memory(error)) && spools && run(options, spools, report, verdict, error);
    if (spools)
        dc_folder_remove(spools, NULL);
    if (is_new)
        rmdir(options->output); /* only if it is empty */
    free(spools);
    free(trace);
    return ok;
}

dc_verdict dc_record_live(const dc_record_options *options, FILE *report) {
    dc_error error;
    dc_verdict verdict = DC_ERROR;
    if (!dc_record_needs_serving(options, "--live", &error) ||
        !run_in_folder(options, report, &verdict, &error))
        dc_live_say(report, "%s", error.message);
    return verdict;
}
