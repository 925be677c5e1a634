/* Collecting findings, gaps and warnings into a dc_result. */
#ifndef DC_ORACLE_FINDINGS_H
#define DC_ORACLE_FINDINGS_H

#include "decodecheck/check.h"
#include "support/arena.h"

/* Every reason of a gap, then NULL. */
enum { DC_GAP_REASON_COUNT = 8 };
extern const char *const DC_GAP_REASONS[DC_GAP_REASON_COUNT + 1];

/* A dc_result with what it owns. Every dc_result that the library hands out is the start of one. */
typedef struct dc_findings {
    dc_result result;
    dc_check_options options;
    dc_arena arena;
    dc_error error; /* what result.error points to */
    dc_finding *listed, *pending;
    dc_group *groups;
    const char **warnings;
    dc_gap gaps[DC_GAP_REASON_COUNT];
    char gap_messages[DC_GAP_REASON_COUNT][sizeof((dc_finding *)0)->message];
    size_t finding_capacity, pending_count, pending_capacity, group_capacity, warning_capacity;
    bool will_fail;         /* a check over the whole trace has failed, and gives its finding at the end */
    dc_finding foreseen;    /* that finding as it stood then, without a request */
    uint64_t dropped_steps; /* by a live run that fell behind */
} dc_findings;

/* The groups of one request: for each check, its group's number + 1, or 0. NULL until it has a finding. */
typedef uint64_t *dc_request_groups;

dc_findings *dc_findings_new(const dc_check_options *options);
/* Records why the checking stopped, unless a reason stands already. Returns false. */
bool dc_findings_stop(dc_findings *findings, const char *message);
DC_PRINTF(2, 3) void dc_findings_warn(dc_findings *findings, const char *format, ...);
/* States a gap, unless `count` is 0. Call it once for each reason, from a check's `conclude`. `reason` is a
 * literal that DC_GAP_REASONS and docs/rules.md list. The message says what was not shown, and then what to
 * change. */
DC_PRINTF(4, 5)
void dc_findings_gap(dc_findings *findings, const char *reason, uint64_t count, const char *format, ...);
/* Holds a finding of the current event until dc_findings_flush. */
void dc_findings_hold(dc_findings *findings, const dc_finding *finding);
/* Enters the held findings, by check and then by row. */
void dc_findings_flush(dc_findings *findings, dc_request_groups *groups);

/* Appends to the finding's message. */
DC_PRINTF(2, 3) void dc_finding_say(dc_finding *finding, const char *format, ...);

#endif
