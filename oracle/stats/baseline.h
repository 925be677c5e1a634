/* Named figures from elsewhere (a paper, the last release), to show beside a run. */
#ifndef DC_ORACLE_STATS_BASELINE_H
#define DC_ORACLE_STATS_BASELINE_H

#include "support/arena.h"

/* A figure that the file does not give is NaN. */
typedef struct dc_baseline {
    const char *name;
    const char *group;  /* the label's value that it belongs to; NULL: the whole run */
    const char *source; /* where the figures come from, or NULL */
    double acceptance_rate, emitted_per_verify, speedup;
} dc_baseline;

/* Zeroed is empty. */
typedef struct dc_baselines {
    dc_baseline *items;
    size_t count, capacity;
    dc_arena arena;
} dc_baselines;

/* Adds those of a baseline file, or of a saved `stats --format json`, which are then named after the file. */
bool dc_baselines_read(dc_baselines *baselines, const char *path, dc_error *error);
void dc_baselines_free(dc_baselines *baselines);

#endif
