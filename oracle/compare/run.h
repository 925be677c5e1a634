/* One side of a comparison: every request of a trace, as tokens and counts. Rows stay on disk. */
#ifndef DC_ORACLE_COMPARE_RUN_H
#define DC_ORACLE_COMPARE_RUN_H

#include "decodecheck/trace.h"
#include "oracle/compare/settings.h"
#include "oracle/follow/follower.h"
#include "oracle/stats/tally.h"

/* How a reading reports back. Either may be NULL. */
typedef struct dc_run_listener {
    void (*warn)(void *user, const char *message);
    void (*progress)(void *user, const char *trace, size_t line);
    void *user;
} dc_run_listener;

typedef struct dc_run {
    char *name;
    size_t vocab;
    dc_dialect dialect;
    dc_follower follower; /* it keeps every request, and each owns its dc_settings */
    dc_tally tally;       /* without timings */
    dc_run_listener listener;
    dc_trace *trace;
    bool has_rows; /* `trace` is open, with its rows */
} dc_run;

/* Reads the whole trace, without its rows unless it is a pipe. Free the run even after an error. */
bool dc_run_read(dc_run *run, const char *path, dc_run_listener listener, dc_error *error);
/* Goes back to the first event. From now on steps come with their rows. */
bool dc_run_rewind(dc_run *run, dc_error *error);
/* dc_trace_next, with the listener told of the progress. */
dc_read dc_run_next(dc_run *run, dc_event *event, dc_error *error);
/* The request with this id, or NULL. */
const dc_followed *dc_run_find(const dc_run *run, const char *id);
void dc_run_free(dc_run *run);

static inline const dc_settings *dc_run_settings(const dc_followed *request) {
    return request->own;
}

#endif
