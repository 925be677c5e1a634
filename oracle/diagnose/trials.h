/* Trying many dialects on one trace. */
#ifndef DC_ORACLE_DIAGNOSE_TRIALS_H
#define DC_ORACLE_DIAGNOSE_TRIALS_H

#include "decodecheck/check.h"

/* Sets of checks: bit (1u << dc_check). */
#define DC_PENALTY_CHECKS (1u << DC_CHECK_PENALTY)
/* The checks whose outcome a dialect can change. */
#define DC_DIALECT_CHECKS                                                                     \
    (DC_PENALTY_CHECKS | 1u << DC_CHECK_PICK | 1u << DC_CHECK_BONUS | 1u << DC_CHECK_ACCEPT | \
     1u << DC_CHECK_DRAW | 1u << DC_CHECK_DISTRIBUTION | 1u << DC_CHECK_LOGPROBS | 1u << DC_CHECK_KEPT)

typedef struct dc_trial {
    dc_dialect dialect;
    bool fits;         /* it settled something, and none of the chosen checks found anything */
    unsigned failed;   /* the checks that had found something when it ended */
    double worst_ulps; /* if it fits */
} dc_trial;

/* Reads the trace again, once for every few trials, and only as far as one of them still fits.
 * False if the trace is malformed before that. */
bool dc_run_trials(dc_trace *trace, unsigned checks, dc_trial *trials, size_t count, dc_error *error);

typedef struct dc_trial_plan {
    unsigned checks; /* a finding of one of these ends a trial */
    /* If not NULL: rows are judged only in the steps of its listed findings, and nothing need be settled. */
    const dc_result *only_steps_of;
    /* If not NULL: a trial fits only with no wider gaps than this result, and as many tokens tested and picks
     * settled. */
    const dc_result *as_strong_as;
} dc_trial_plan;

bool dc_run_planned_trials(dc_trace *trace, dc_trial_plan plan, dc_trial *trials, size_t count,
                           dc_error *error);

/* The set of checks that found something. */
unsigned dc_failed_checks(const dc_result *result);

#endif
