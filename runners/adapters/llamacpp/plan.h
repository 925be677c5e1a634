/* What the trace will say of each generation: its settings, their source, and whether it can be checked. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_PLAN_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_PLAN_H

#include "runners/adapters/llamacpp/client_log.h"
#include "runners/adapters/llamacpp/recording.h"
#include "runners/adapters/llamacpp/summary.h"

/* The unmodelled stage of a request whose draws are checked in a request of their own. */
#define DC_GRAMMAR_REDRAW "grammar-redraw"

typedef struct dc_planned {
    const dc_generation *generation;
    const dc_completion *answer; /* or NULL */
    const char *id;
    dc_ids prompt;
    dc_params params;
    const char *unchecked; /* why its steps get no rows, or NULL */
    const char *parent;    /* the call of which it is one of n samples, or NULL */
    const char *draws_id;  /* of the request that holds its draws, or NULL; see plan_draws */
    dc_params draws_params;
    bool refused; /* a trace cannot hold its prompt or settings, so it has neither */
} dc_planned;

typedef struct dc_trace_plan {
    size_t vocab;
    dc_planned *requests;
    size_t count;
    dc_arena arena; /* free it when done */
} dc_trace_plan;

/* `log` may be empty. `plan` starts zeroed. False without memory. */
bool dc_trace_plan_make(dc_trace_plan *plan, const dc_recording *recording, const dc_client_log *log);
bool dc_trace_plan_summarize(const dc_trace_plan *plan, dc_record_summary *summary);

/* Writes the trace and seals it. */
bool dc_trace_plan_write(const dc_trace_plan *plan, const dc_capture_options *options, dc_error *error);

#endif
