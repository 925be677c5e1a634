/* The streaming trace reader. docs/trace-format.md is the contract. */
#ifndef DECODECHECK_TRACE_H
#define DECODECHECK_TRACE_H

#include "capture.h"
#include "dialect.h"
#include "error.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dc_trace dc_trace;

typedef struct dc_trace_options {
    const dc_dialect *dialect; /* replaces the header's, which then need not be known */
    bool skip_rows;            /* open no row file: rows come with data NULL, and may come with count 0 */
    bool rewindable;           /* keep a copy of a pipe, so that dc_trace_rewind works on it too */
    /* Called once for each distinct warning, such as an unknown key. Never again after a rewind. */
    void (*warn)(void *user, const char *message);
    void *user;
    bool optional_rows; /* a step with no rows is no error: it comes as uncaptured. skip_rows implies this */
} dc_trace_options;

typedef struct dc_trace_header {
    const char *name; /* the path as given, or "<stdin>" */
    size_t vocab;
    dc_dialect dialect;
    const char *dialect_name; /* the preset that equals `dialect`, or "custom" */
    bool sealed;
    const dc_label *meta;
    size_t meta_count;
} dc_trace_header;

typedef enum dc_event_type {
    DC_EVENT_REQUEST,
    DC_EVENT_STEP,
    DC_EVENT_PREEMPT,
    DC_EVENT_RESUME,
    DC_EVENT_FINISH
} dc_event_type;

/* Only the member that `type` names is filled. Its pointers hold until the next call on the trace. */
typedef struct dc_event {
    dc_event_type type;
    size_t line; /* where the event starts, from 1; 0 if it comes from no file */
    dc_request request;
    dc_step step;
    struct {
        const char *request;
        const char *mode; /* may be NULL */
    } pause;              /* preempt and resume */
    dc_finish finish;
} dc_event;

/* The id of the request that an event belongs to. */
static inline const char *dc_event_request(const dc_event *event) {
    switch (event->type) {
    case DC_EVENT_REQUEST:
        return event->request.id;
    case DC_EVENT_STEP:
        return event->step.request;
    case DC_EVENT_FINISH:
        return event->finish.request;
    default:
        return event->pause.request;
    }
}

typedef enum dc_read { DC_READ_EVENT, DC_READ_END, DC_READ_ERROR } dc_read;

/* Opens `path` ("-": standard input) and reads its header. `options` may be NULL.
 * Every error of this reader has the form "FILE:LINE: cause". */
dc_trace *dc_trace_open(const char *path, const dc_trace_options *options, dc_error *error);
const dc_trace_header *dc_trace_header_of(const dc_trace *trace);
/* An event that comes back is well formed, and its request is open. A cut-off trace ends in an error. */
dc_read dc_trace_next(dc_trace *trace, dc_event *event, dc_error *error);
/* Goes back to the first event, also after an error. */
bool dc_trace_rewind(dc_trace *trace, dc_error *error);
void dc_trace_close(dc_trace *trace);

#ifdef __cplusplus
}
#endif

#endif
