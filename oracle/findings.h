/* Collecting findings and warnings into a dc_result. */
#ifndef DC_ORACLE_FINDINGS_H
#define DC_ORACLE_FINDINGS_H

#include "decodecheck/check.h"
#include "support/arena.h"

/* A dc_result with what it owns. Every dc_result that the library hands out is the start of one. */
typedef struct dc_docket {
    dc_result result;
    dc_check_options options;
    dc_arena arena;
    dc_error error; /* what result.error points to */
    dc_finding *findings, *pending;
    dc_group *groups;
    const char **warnings;
    size_t finding_capacity, pending_count, pending_capacity, group_capacity, warning_capacity;
} dc_docket;

/* The groups of one request: for each check, its group's number + 1, or 0. NULL until it has a finding. */
typedef uint64_t *dc_request_groups;

dc_docket *dc_docket_new(const dc_check_options *options);
/* Records why the checking stopped, unless a reason stands already. Returns false. */
bool dc_docket_stop(dc_docket *docket, const char *message);
DC_PRINTF(2, 3) void dc_docket_warn(dc_docket *docket, const char *format, ...);
/* Holds a finding of the current event until dc_docket_flush. */
void dc_docket_hold(dc_docket *docket, const dc_finding *finding);
/* Enters the held findings, by check and then by row. */
void dc_docket_flush(dc_docket *docket, dc_request_groups *groups);

/* Appends to the finding's message. */
DC_PRINTF(2, 3) void dc_finding_say(dc_finding *finding, const char *format, ...);

#endif
