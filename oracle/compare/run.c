#include "oracle/compare/run.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/fail.h"

/* False without memory. */
static bool take_event(dc_run *run, const dc_event *event) {
    dc_followed *request = dc_follow(&run->follower, event, NULL);
    if (!request || event->type != DC_EVENT_REQUEST)
        return request != NULL;
    const dc_settings settings = dc_settings_of(&event->request);
    request->keep = true;
    request->own = dc_arena_copy(&request->arena, &settings, 1, sizeof settings);
    return request->own != NULL;
}

static bool is_pipe(const char *path) {
    struct stat status;
    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

bool dc_run_read(dc_run *run, const char *path, dc_run_listener listener, dc_error *error) {
    /* A pipe cannot be opened again for its rows, so the reader keeps a copy of it. */
    *run = (dc_run){.listener = listener, .has_rows = is_pipe(path)};
    const dc_trace_options options = {.skip_rows = !run->has_rows,
                                      .rewindable = run->has_rows,
                                      .optional_rows = true,
                                      .warn = listener.warn,
                                      .user = listener.user};
    run->trace = dc_trace_open(path, &options, error);
    if (!run->trace)
        return false;
    const dc_trace_header *header = dc_trace_header_of(run->trace);
    run->name = strdup(header->name);
    run->vocab = header->vocab;
    run->dialect = header->dialect;
    if (!run->name)
        return dc_fail_memory(error);
    dc_event event;
    dc_read read;
    while ((read = dc_run_next(run, &event, error)) == DC_READ_EVENT)
        if (!take_event(run, &event))
            return dc_fail_memory(error);
    if (read == DC_READ_ERROR)
        return false;
    if (!run->has_rows) {
        dc_trace_close(run->trace);
        run->trace = NULL;
    }
    for (size_t i = 0; i < run->follower.requests.count; i++) {
        const dc_followed *request = run->follower.requests.entries[i].value;
        if (!dc_tally_request(&run->tally, &request->outline, run->dialect.bonus))
            return dc_fail_memory(error);
    }
    if (run->tally.steps == 0 && run->tally.delivered == 0)
        return dc_fail(error, "%s: the trace has no token to compare", run->name);
    return true;
}

bool dc_run_rewind(dc_run *run, dc_error *error) {
    if (run->has_rows)
        return dc_trace_rewind(run->trace, error);
    run->trace = dc_trace_open(run->name, &(dc_trace_options){.optional_rows = true}, error);
    run->has_rows = run->trace != NULL;
    if (run->trace && dc_trace_header_of(run->trace)->vocab != run->vocab)
        return dc_fail(error, "%s: the trace changed while it was being compared", run->name);
    return run->has_rows;
}

dc_read dc_run_next(dc_run *run, dc_event *event, dc_error *error) {
    const dc_read read = dc_trace_next(run->trace, event, error);
    if (read == DC_READ_EVENT && run->listener.progress)
        run->listener.progress(run->listener.user, run->name, event->line);
    return read;
}

const dc_followed *dc_run_find(const dc_run *run, const char *id) {
    const dc_map_entry *entry = dc_map_find(&run->follower.requests, id);
    return entry ? entry->value : NULL;
}

void dc_run_free(dc_run *run) {
    if (run->trace)
        dc_trace_close(run->trace);
    free(run->name);
    dc_follower_free(&run->follower);
    dc_tally_free(&run->tally);
    *run = (dc_run){0};
}
