/* What the engine's benchmarks share. They are programs of their own, so an error ends them. */
#ifndef DC_BENCH_ENGINE_RIG_H
#define DC_BENCH_ENGINE_RIG_H

#include "reports/table.h"
#include "runners/subjects/engine/checked_run.h"

/* Real weights and the fixture that holds their prompts. */
typedef struct rig {
    const char *fixture;
    dc_models models;
} rig;

/* Exits with status 2 and the error's message. NULL stands for a lack of memory. */
_Noreturn void rig_fail(const dc_error *error);

static inline void rig_require(bool ok, const dc_error *error) {
    if (!ok)
        rig_fail(error);
}

/* `paths` is FIXTURE, MODEL, DRAFTER. */
void rig_open(rig *self, char *const paths[3]);
/* The fixture under `layers` (JSON texts up to a NULL), fitted to the models. */
void rig_workload(const rig *self, const char *const *layers, dc_workload *workload);
/* Processor time, which other programs on the machine disturb less than they do the clock. */
double rig_cpu_seconds(void);
/* Sorts the values. */
double rig_median(double *values, size_t count);
/* A table with this header, which ends with NULL. */
dc_table rig_table(const char *const *header);
void rig_print(dc_table *table);

#define RIG_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
