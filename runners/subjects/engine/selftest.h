/* `decodecheck selftest`: every fault must be caught, and no honest run may raise anything. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_SELFTEST_H
#define DC_RUNNERS_SUBJECTS_ENGINE_SELFTEST_H

#include "runners/subjects/engine/checked_run.h"

typedef struct dc_fault_outcome {
    const dc_fault *fault;
    const char *caught_by; /* the check that made the first finding, "compare", or NULL */
    uint64_t rows;         /* checked by then */
    const char *named;     /* the cause that `check` gave, or the class that `compare` did; or NULL */
    const char *problem;   /* NULL if all is as it should be */
} dc_fault_outcome;

typedef struct dc_false_alarm {
    const char *fixture; /* the text of one that repeats the run */
    const char *what;
} dc_false_alarm;

/* The default number of clean runs. This many must reach every feature. */
enum { DC_CLEAN_RUNS = 200 };

/* Zeroed is empty. */
typedef struct dc_selftest {
    uint64_t seed;
    dc_fault_outcome *outcomes;
    size_t outcome_count, missed;
    size_t greedy_runs, sampled_runs; /* clean ones */
    uint64_t clean_rows;
    size_t runs_reaching[DC_FEATURE_COUNT]; /* the clean runs in which each made a difference */
    dc_false_alarm *alarms;
    size_t alarm_count, alarm_capacity;
    dc_arena arena;
} dc_selftest;

/* Called ahead of each run. False ends the selftest with an error. */
typedef bool dc_selftest_progress(const char *phase, size_t done, size_t total);

/* False only if a run could not be made. Free the selftest either way. */
bool dc_selftest_faults(dc_selftest *selftest, dc_selftest_progress *progress, dc_error *error);
bool dc_selftest_clean(dc_selftest *selftest, size_t runs, dc_selftest_progress *progress, dc_error *error);
void dc_selftest_free(dc_selftest *selftest);

/* One fault, beside a control run without it. `folder` is for traces. */
bool dc_selftest_fault(const dc_fault *fault, uint64_t seed, const char *folder, dc_fault_outcome *outcome,
                       dc_error *error);

static inline bool dc_selftest_left_a_feature_out(const dc_selftest *selftest) {
    for (size_t i = 0; i < DC_FEATURE_COUNT; i++)
        if (selftest->runs_reaching[i] == 0)
            return selftest->greedy_runs + selftest->sampled_runs >= DC_CLEAN_RUNS;
    return false;
}

static inline bool dc_selftest_passed(const dc_selftest *selftest) {
    return selftest->missed == 0 && selftest->alarm_count == 0 && !dc_selftest_left_a_feature_out(selftest);
}

#endif
