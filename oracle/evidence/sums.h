/* Vector passes over a row of floats, from which a sampled row's law is built. NaNs are passed over. */
#ifndef DC_ORACLE_EVIDENCE_SUMS_H
#define DC_ORACLE_EVIDENCE_SUMS_H

#include <stddef.h>
#include <stdint.h>

/* The greatest value that does not exceed `ceiling`, or -inf. */
float dc_greatest(const float *values, size_t count, float ceiling);
/* The sum of amounts[i] over the i with keys[i] > bar, to about 1e-6. With `amounts` NULL, their exact
 * number. */
double dc_sum_above(const float *amounts, const float *keys, size_t count, float bar);
/* dc_running_sum_error for these weights, whose sum is `total`. */
__attribute__((nonnull)) double dc_sum_error_of(const float *weights, size_t count, double total);
/* weights[i] = exp((logits[i] - best) * scale) for the logits above `bar`, and 0 for the rest.
 * Relative error: 3e-7, plus 2e-7 times the exponent. A weight below 1e-37 may come out as 0. */
void dc_exponentiate(const float *logits, size_t count, float best, float scale, float bar, float *weights);
/* The sum of those weights over the logits that do not exceed `ceiling`, none of which it stores. It is for a
 * small share of a row's mass, and good to 1e-5 of itself, plus 1e-36 a logit. */
double dc_weigh_tail(const float *logits, size_t count, float best, float scale, float ceiling);

enum { DC_LIST_SLACK = 4096 };
/* Lists the indices of the values above `bar`, ascending, and returns their number. It gives up once that
 * exceeds `most`, which it does by no more than DC_LIST_SLACK. */
size_t dc_list_above(const float *values, size_t count, float bar, int32_t *ids, size_t most);

/* The kernels behind these, built for one width of vector. A block is short enough to be added up in f32. */
enum { DC_SUM_BLOCK = 256 };

typedef struct dc_summers {
    float (*greatest)(const float *, size_t, float);
    double (*sum_above)(const float *, const float *, size_t, float);
    void (*mark_above)(const float *, size_t, float, uint64_t *);
    void (*exponentiate)(const float *, size_t, float, float, float, float *);
    double (*weigh_tail)(const float *, size_t, float, float, float);
} dc_summers;

/* As dc_kernels_at. */
const dc_summers *dc_summers_at(size_t index);

#endif
