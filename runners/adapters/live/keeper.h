/* Keeps each failing request of a live run as a trace of its own, within limits.
 *
 * Rows are not held for a request that may never fail. Its trace has the earlier steps without rows, which is
 * all that the history needs, and then every step in full from its first finding on. */
#ifndef DC_RUNNERS_ADAPTERS_LIVE_KEEPER_H
#define DC_RUNNERS_ADAPTERS_LIVE_KEEPER_H

#include <stdio.h>

#include "oracle/follow/follower.h"
#include "runners/adapters/launch.h"

/* Zeroed may be ended. */
typedef struct dc_keeper {
    const dc_record_options *options;
    size_t vocab;
    char *dialect;
    dc_follower follower;
    uint64_t kept, bytes;
    uint64_t last_number; /* in a trace's name */
} dc_keeper;

/* What became of an event with a finding. */
typedef struct dc_keeping {
    bool is_first; /* no earlier event of its request had one */
    bool is_kept;
    dc_error remark; /* where it is kept, or why it is not */
} dc_keeping;

/* False only without memory. */
bool dc_keeper_begin(dc_keeper *keeper, const dc_record_options *options, const dc_trace_header *header);
/* Takes an event that the checker has taken. Fills `keeping` if it `failed`. A trace that cannot be written
 * is no error. */
bool dc_keeper_event(dc_keeper *keeper, const dc_event *event, bool failed, dc_keeping *keeping,
                     dc_error *error);
/* The request will have no finish. */
void dc_keeper_abandon(dc_keeper *keeper, const char *request);
/* Seals the traces of unfinished requests. `kept` stays. */
void dc_keeper_end(dc_keeper *keeper);

#endif
