/* Vector passes over a row of floats, from which a sampled row's law is built. NaNs are passed over. */
#ifndef DC_ORACLE_EVIDENCE_SUMS_H
#define DC_ORACLE_EVIDENCE_SUMS_H

#include <stddef.h>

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

#endif
