#include "runners/tools/audit/audit.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "fixtures/trace/inline_writer.h"
#include "runners/tools/audit/captured.h"
#include "runners/tools/audit/events.h"
#include "runners/tools/audit/explore.h"
#include "runners/tools/audit/notes.h"
#include "runners/tools/audit/reproduction.h"
#include "support/clock.h"

static void show_progress(void *user) {
    const dc_audit *audit = user;
    char line[200];
    size_t settled = 0;
    for (dc_feature feature = 0; feature < DC_FEATURE_COUNT; feature++)
        settled += dc_is_held(audit, feature);
    snprintf(line, sizeof line, "%zu requests, %zu held, %zu failed: %s", audit->http.requests, settled,
             audit->fault_count,
             dc_now() < audit->http.quiet_until ? "waiting, as the server asked" : audit->doing);
    audit->options.on_progress(line);
}

/* People paste a server's address with any part of the API's path. */
static const char *base_of(dc_audit *audit, const char *url) {
    static const char *const ENDINGS[] = {"/", "/completions", "/chat", "/models", "/v1"};
    const char *host = strstr(url, "://");
    if (host && strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0) {
        dc_audit_break(audit, "--url must start with http:// or https://");
        return NULL;
    }
    host = host ? host + 3 : url;
    if (memchr(host, '@', strcspn(host, "/")) || strpbrk(host, "?# \t\r\n") || !*host) {
        dc_audit_break(audit,
                       "--url takes a host and a path, with no password, query or space; a key goes in $%s",
                       audit->options.key_variable);
        return NULL;
    }
    size_t length = strlen(host);
    for (size_t i = 0; i < DC_COUNT(ENDINGS); i++) {
        const size_t size = strlen(ENDINGS[i]);
        length -= length > size && strncmp(host + length - size, ENDINGS[i], size) == 0 ? size : 0;
    }
    return dc_audit_text(audit, "%s%.*s", host == url ? "http://" : "", (int)(host - url) + (int)length, url);
}

static void name_subject(dc_audit *audit) {
    const char *const *argv = audit->options.argv;
    const char *subject = argv ? argv[0] : audit->options.url;
    for (size_t i = 1; argv && argv[i]; i++)
        subject = dc_audit_text(audit, "%s %s", subject, argv[i]);
    audit->subject = dc_audit_text(audit, "%s", subject);
    if (audit->subject[0])
        dc_hide_key(audit, (char *)audit->subject);
}

/* All rows from outside, for `check`. Its one dialect is the habits that were found. */
static void write_trace(dc_audit *audit) {
    dc_top_events events = {.audit = audit, .habits = audit->server.habits};
    for (const dc_experiment *experiment = audit->latest; experiment; experiment = experiment->earlier)
        dc_events_add(&events, experiment);
    const char *path = events.rows ? dc_audit_path(audit, "logprobs.jsonl") : NULL;
    FILE *out = path ? fopen(path, "w") : NULL;
    const dc_trace_header header = {.vocab = DC_AUDIT_VOCAB,
                                    .dialect = dc_events_dialect(&events),
                                    .meta = &(dc_label){"settings_source", "client"},
                                    .meta_count = 1};
    bool ok = out && dc_write_inline_trace(out, &header, events.events, events.count);
    if (out)
        ok &= fclose(out) == 0;
    if (path && !ok)
        dc_audit_break(audit, "cannot write %s: %s", path, strerror(errno));
    dc_events_free(&events);
}

static bool open_client(dc_audit *audit) {
    dc_audit_options *options = &audit->options;
    if (options->url)
        options->url = base_of(audit, options->url);
    audit->http = (dc_http){.base = options->url,
                            .key = options->key,
                            .concurrency = options->concurrency,
                            .most_requests = options->requests,
                            .most_tokens = options->tokens,
                            .deadline = dc_now() + options->seconds,
                            .patience = options->timeout,
                            .cancel = options->cancel,
                            .on_progress = options->on_progress ? show_progress : NULL,
                            .user = audit};
    dc_error error;
    return !audit->broken &&
           (dc_http_open(&audit->http, &error) || dc_audit_break(audit, "%s", error.message));
}

void dc_audit_run(dc_audit *audit) {
    const double start = dc_now();
    audit->rng.state = dc_mix(audit->options.seed);
    audit->subject = audit->doing = "";
    /* A folder that cannot be made should not cost a run. */
    if (open_client(audit) && (!audit->options.folder || dc_audit_path(audit, ""))) {
        name_subject(audit);
        if (audit->options.argv)
            dc_audit_program(audit);
        else
            dc_explore(audit);
        if (audit->options.folder || audit->fault_count)
            write_trace(audit);
        dc_write_reproductions(audit);
    }
    dc_http_close(&audit->http);
    if (audit->options.key && strlen(audit->options.key) > 3)
        dc_hide_key(audit, audit->why.message);
    audit->seconds = dc_now() - start;
}

void dc_audit_free(dc_audit *audit) {
    dc_map_free(&audit->token_ids, NULL);
    dc_arena_free(&audit->arena);
}
