/* One run of the built-in engine with the oracle listening, and with a trace if one is wanted. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_CHECKED_RUN_H
#define DC_RUNNERS_SUBJECTS_ENGINE_CHECKED_RUN_H

#include "runners/subjects/engine/faults/faults.h"

typedef struct dc_checked_run {
    const dc_workload *workload; /* fitted to `models` */
    const dc_models *models;
    const dc_fault *fault; /* or NULL */
    const char *trace;     /* a path, or NULL */
    bool differences;      /* as in dc_capture_options */
    bool unchecked;        /* only decode and record */
    bool stop_early;       /* at the first finding */
    uint64_t max_rounds;   /* stop once this many steps have had drafts; 0: no limit */
    void (*progress)(size_t finished, size_t requests, uint64_t steps);
} dc_checked_run;

typedef struct dc_checked_run_result {
    dc_transcript transcript;
    /* NULL if the run was unchecked, or if capture was off and nothing was found. A failing run that wrote
     * a trace has the result of checking that, with lines and causes. */
    dc_result *check;
    bool diagnosed; /* `check` has causes */
} dc_checked_run_result;

/* False if the engine, the capture or the checker could not go on. The result is to be freed either way. */
bool dc_run_checked(const dc_checked_run *run, dc_checked_run_result *result, dc_error *error);
/* Finds causes for a short, failing run that wrote no trace, by repeating it into a scratch one.
 * If it is too long for that, or anything goes wrong, `result` stays as it is. */
void dc_checked_run_diagnose(const dc_checked_run *run, dc_checked_run_result *result);
/* dc_run_checked on seeded weights, for a workload that is not fitted yet. It sets run.workload and .models.
 */
bool dc_run_checked_seeded(dc_checked_run run, dc_workload *workload, dc_checked_run_result *result,
                           dc_error *error);
void dc_checked_run_result_free(dc_checked_run_result *result);

#endif
