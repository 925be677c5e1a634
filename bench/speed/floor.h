/* The least that any check of these rows must do. It shares no code with the oracle, and uses the widest
 * vectors that the processor has. */
#ifndef DC_BENCH_FLOOR_H
#define DC_BENCH_FLOOR_H

#include <stdbool.h>
#include <stddef.h>

/* memcmp that goes on past the first difference. `size` is a multiple of 256. */
bool floor_differ(const char *a, const char *b, size_t size);
/* A maximum, then the sum of one exponential for each logit. `count` is a multiple of 64. */
float floor_softmax_total(const float *logits, size_t count, float temperature);

#endif
