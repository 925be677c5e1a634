/* One run of the built-in engine with the oracle listening, and with a trace if one is wanted. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_TRIAL_H
#define DC_RUNNERS_SUBJECTS_ENGINE_TRIAL_H

#include "runners/subjects/engine/faults/faults.h"

typedef struct dc_trial {
    const dc_workload *workload; /* fitted to `models` */
    const dc_models *models;
    const dc_fault *fault; /* or NULL */
    const char *trace;     /* a path, or NULL */
    bool differences;      /* as in dc_capture_options */
    bool unchecked;        /* only decode and record */
    bool stop_early;       /* at the first finding */
    uint64_t max_rounds;   /* stop once this many steps have had drafts; 0: no limit */
    void (*progress)(size_t finished, size_t requests, uint64_t steps);
} dc_trial;

typedef struct dc_trial_result {
    dc_transcript transcript;
    /* NULL if the trial was unchecked, or if capture was off and nothing was found. A failing run that wrote
     * a trace has the result of checking that, with lines and causes. */
    dc_result *check;
    bool diagnosed; /* `check` has causes */
} dc_trial_result;

/* False if the engine, the capture or the checker could not go on. The result is to be freed either way. */
bool dc_trial_run(const dc_trial *trial, dc_trial_result *result, dc_error *error);
/* Finds causes for a short, failing trial that wrote no trace, by repeating it into a scratch one.
 * If it is too long for that, or anything goes wrong, `result` stays as it is. */
void dc_trial_diagnose(const dc_trial *trial, dc_trial_result *result);
/* dc_trial_run on seeded weights, for a workload that is not fitted yet. It sets trial.workload and .models.
 */
bool dc_trial_run_seeded(dc_trial trial, dc_workload *workload, dc_trial_result *result, dc_error *error);
void dc_trial_result_free(dc_trial_result *result);

#endif
