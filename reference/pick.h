/* The greedy pick. */
#ifndef DC_REFERENCE_PICK_H
#define DC_REFERENCE_PICK_H

#include "reference/stages/penalty.h"

/* The lowest id that holds the best selectable logit of logits[0..vocab), or -1 if none is selectable.
 * Give a banned token -inf. */
int64_t dc_best_token(const float *logits, size_t vocab);

/* Whether `token`, which is selectable and in range, is a right pick under the dialect's tie rule. */
bool dc_is_right_pick(const dc_dialect *dialect, const float *logits, size_t vocab, size_t token);

/* The largest gap below the best logit that rounding log-probabilities to `dtype` could close.
 * 0 for a dialect that picks from the logits themselves. */
double dc_pick_blur(const dc_dialect *dialect, dc_dtype dtype, const float *logits, size_t vocab);

#endif
