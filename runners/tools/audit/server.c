#include "runners/tools/audit/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "runners/tools/audit/notes.h"
#include "support/clock.h"
#include "support/files.h"

/* Seconds for a server to end; and for `record` to write its trace after that. */
enum { GRACE = 5, WRITING_GRACE = 600 };

static int free_port(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int probe = socket(AF_INET, SOCK_STREAM, 0);
    if (probe < 0)
        return 0;
    const bool ok = bind(probe, (struct sockaddr *)&address, size) == 0 &&
                    getsockname(probe, (struct sockaddr *)&address, &size) == 0;
    close(probe);
    return ok ? ntohs(address.sin_port) : 0;
}

static const char *with_port(dc_audit *audit, const char *text, int port) {
    for (const char *at; (at = strstr(text, "{port}"));)
        text = dc_audit_text(audit, "%.*s%d%s", (int)(at - text), text, port, at + strlen("{port}"));
    return text;
}

static const char **command_of(dc_audit *audit, const dc_started_server *server, int port) {
    const char *const *given = audit->options.argv;
    size_t count = 0, at = 0;
    while (given[count])
        count++;
    const char **argv = dc_audit_alloc(audit, count + 9, sizeof *argv);
    if (argv && server->trace) {
        dc_error error;
        char *self = dc_path_of_program(&error);
        if (!self) {
            dc_audit_break(audit, "%s", error.message);
            return NULL;
        }
        const char *ahead[] = {dc_audit_text(audit, "%s", self),
                               "record",
                               "--differences",
                               "-o",
                               server->trace,
                               "--client-log",
                               server->client_log};
        free(self);
        for (; at < DC_COUNT(ahead) - (server->client_log ? 0 : 2); at++)
            argv[at] = ahead[at];
        argv[at++] = "--";
    }
    for (size_t i = 0; argv && i < count; i++)
        argv[at++] = with_port(audit, given[i], port);
    return argv;
}

/* No thread is running, since libcurl has no call open, so the child may use all of libc. */
static void become_server(const dc_started_server *server, const char **argv) {
    setpgid(0, 0);
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* in case the audit is killed */
#endif
    const int input = open("/dev/null", O_RDONLY),
              log = open(server->log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (input >= 0 && log >= 0 && dup2(input, 0) == 0 && dup2(log, 1) == 1 && dup2(log, 2) == 2 &&
        putenv((char *)server->family.mark) == 0)
        execvp(argv[0], (char *const *)argv);
    dprintf(2, "cannot run %s: %s\n", argv[0], strerror(errno));
    _exit(127);
}

/* It is left unreaped, so that its process group cannot become another's. */
static bool has_ended(const dc_started_server *server, siginfo_t *end) {
    *end = (siginfo_t){0};
    return waitid(P_PID, (id_t)server->family.leader, end, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           end->si_pid != 0;
}

bool dc_server_has_ended(const dc_started_server *server) {
    siginfo_t end;
    return has_ended(server, &end);
}

const char *dc_server_last_words(dc_audit *audit, const dc_started_server *server) {
    char tail[2048] = "";
    FILE *log = fopen(server->log, "rb");
    if (log && fseek(log, 1 - (long)sizeof tail, SEEK_END) != 0)
        rewind(log);
    size_t size = log ? fread(tail, 1, sizeof tail - 1, log) : 0;
    if (log)
        fclose(log);
    while (size && tail[size - 1] == '\n')
        tail[--size] = '\0';
    dc_hide_key(audit, tail);
    /* Under `record` the last line is its own, and the server's stands ahead of it. */
    size_t begin = size;
    for (int lines = server->trace ? 2 : 1; begin > 0 && (tail[begin - 1] != '\n' || --lines > 0);)
        begin--;
    return dc_audit_text(audit, "%.600s", size ? dc_audit_line(audit, tail + begin) : "it printed nothing");
}

const char *dc_server_keep_log(dc_audit *audit, const dc_started_server *server) {
    FILE *in = fopen(server->log, "rb");
    const char *path = in ? dc_audit_path(audit, "server.log") : NULL;
    FILE *out = path ? fopen(path, "wb") : NULL;
    char *line = NULL;
    size_t room = 0;
    while (out && getline(&line, &room, in) > 0) {
        dc_hide_key(audit, line);
        fputs(line, out);
    }
    free(line);
    if (in)
        fclose(in);
    return out && fclose(out) == 0 ? path : NULL;
}

/* A server that is still loading refuses the connection, or answers 503. */
static bool answers(dc_audit *audit, const dc_started_server *server) {
    dc_http http = {.base = server->url,
                    .concurrency = 1,
                    .most_requests = 1,
                    .deadline = dc_now() + 5,
                    .patience = 5,
                    .cancel = audit->options.cancel};
    dc_http_call call = {.path = "/v1/models", .most_bytes = 4 << 20, .optional = true};
    dc_error error;
    if (!dc_http_open(&http, &error))
        dc_audit_break(audit, "%s", error.message);
    else
        dc_http_send(&http, &call, 1, &error);
    dc_http_close(&http);
    free(call.reply);
    return call.status != 0;
}

static bool is_cancelled(const dc_audit *audit) {
    return audit->options.cancel && *audit->options.cancel;
}

static bool wait_until_it_answers(dc_audit *audit, const dc_started_server *server) {
    const double start = dc_now();
    while (!answers(audit, server) && !audit->broken) {
        if (is_cancelled(audit))
            return dc_audit_break(audit, "interrupted");
        if (dc_server_has_ended(server))
            return dc_audit_break(audit, "%s ended before it answered: %s", audit->options.argv[0],
                                  dc_server_last_words(audit, server));
        if (dc_now() - start > audit->options.start_timeout)
            return dc_audit_break(audit, "%s did not answer at %s within %g s (--start-timeout): %s",
                                  audit->options.argv[0], server->url, audit->options.start_timeout,
                                  dc_server_last_words(audit, server));
        if (audit->options.on_progress)
            audit->options.on_progress("waiting for the server to start");
        usleep(dc_now() - start < 1 ? 10000 : 200000);
    }
    return !audit->broken;
}

bool dc_server_start(dc_audit *audit, dc_started_server *server) {
    const int port = free_port();
    if (!port)
        return dc_audit_break(audit, "no loopback port is free: %s", strerror(errno));
    server->url = with_port(audit, audit->options.url ? audit->options.url : "http://127.0.0.1:{port}", port);
    const char **argv = command_of(audit, server, port);
    if (!argv)
        return false;
    dc_family_mark(&server->family);
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0)
        become_server(server, argv);
    if (child < 0)
        return dc_audit_break(audit, "cannot start %s: %s", argv[0], strerror(errno));
    setpgid(child, child);
    server->family.leader = child;
    return wait_until_it_answers(audit, server);
}

bool dc_server_stop(dc_audit *audit, dc_started_server *server) {
    if (!server->family.leader)
        return false;
    /* `record` passes the signal on, and llama-server takes a second one for "abort". */
    kill(server->trace ? server->family.leader : -server->family.leader, SIGTERM);
    const double start = dc_now();
    siginfo_t end;
    while (!has_ended(server, &end) &&
           dc_now() - start <
               (server->trace && !is_cancelled(audit) && !audit->broken ? WRITING_GRACE : GRACE)) {
        if (audit->options.on_progress)
            audit->options.on_progress(server->trace ? "writing the trace" : "stopping the server");
        usleep(5000);
    }
    dc_family_signal(&server->family, SIGKILL);
    waitpid(server->family.leader, NULL, 0);
    server->family.leader = 0;
    return end.si_pid != 0 && end.si_code == CLD_EXITED && end.si_status == 0;
}
