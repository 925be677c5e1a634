/* One correct request with a long history, which the speed benchmarks replay under new ids. */
#ifndef DC_BENCH_WORKLOAD_H
#define DC_BENCH_WORKLOAD_H

#include "decodecheck/check.h"
#include "support/arena.h"

/* Each step has three drafts, all accepted, and a bonus token. */
enum { WORKLOAD_ROWS_PER_STEP = 4 };

typedef struct workload_shape {
    size_t vocab, history, rows;
    dc_dtype raw, penalized;
    double temperature, top_p;
    size_t banned, allowed; /* ids in each row's mask; one of them at least is 0 */
    bool approximate;       /* the engine divides by a reciprocal that is one ulp off */
} workload_shape;

typedef struct workload {
    workload_shape shape;
    const char *dialect;
    dc_params params;
    int32_t *tokens;        /* half the history is prompt, half output; then a token for each row */
    dc_ids *masks;          /* one for each row */
    dc_rows raw, penalized; /* all rows, the second side right behind the first */
    char *bytes;
    size_t size; /* of both sides */
    dc_arena arena;
} workload;

bool workload_make(workload *load, workload_shape shape);
/* Event number `index` of the request. False past the last. */
bool workload_event(const workload *load, const char *id, size_t index, dc_event *event);

#endif
