/* One correct request with a long history, which the speed benchmarks replay under new ids. */
#ifndef DC_BENCH_WORKLOAD_H
#define DC_BENCH_WORKLOAD_H

#include "decodecheck/check.h"
#include "support/arena.h"

#define WORKLOAD_DIALECT "vllm"
/* Each step has three drafts, all accepted, and a bonus token. */
enum { WORKLOAD_ROWS_PER_STEP = 4 };

typedef struct workload_shape {
    size_t vocab, history, rows;
    dc_dtype dtype;
    double temperature, top_p;
} workload_shape;

typedef struct workload {
    workload_shape shape;
    dc_params params;
    int32_t *tokens; /* half the history is prompt, half output; then a token for each row */
    char *raw, *penalized;
    size_t row_bytes;
    dc_arena arena;
} workload;

bool workload_make(workload *load, workload_shape shape);
/* Event number `index` of the request. False past the last. */
bool workload_event(const workload *load, const char *id, size_t index, dc_event *event);

#endif
