/* Block verification. With p_i and q_i the laws that draft d_i of k is judged by:
 *
 *     w_0 = 1,  w_i = min(1, w_(i-1) * p_i(d_i) / q_i(d_i))
 *     R_i = the sum of max(w_i * p_(i+1) - q_(i+1), 0)
 *     h_i = R_i / (R_i + 1 - w_i), or 1 if w_i = 1;  h_k = w_k
 *
 * Test i passes if u_i <= h_i. The drafts up to the last test that passes are accepted, whatever the tests
 * before it gave. After t of them, the last token follows max(w_t * p_(t+1) - q_(t+1), 0), or p if t = k.
 *
 * This is the rule as the oracle holds an engine to it, with each value known only between two others. */
#ifndef DC_REFERENCE_ACCEPT_BLOCK_H
#define DC_REFERENCE_ACCEPT_BLOCK_H

#include "decodecheck/capture.h"

/* Our value, between what a correct engine could make of it. */
typedef struct dc_bounded {
    double least, value, greatest;
} dc_bounded;

#define DC_WHOLE_WEIGHT ((dc_bounded){1, 1, 1})

/* w_i, from w_(i-1) and the draft's p and q. */
dc_bounded dc_block_weight(dc_bounded before, dc_bounded p, double q);
/* Adds one token's share to R_i. */
void dc_block_add_residual(dc_bounded *sum, dc_bounded weight, dc_bounded p, double q);
/* h_i for i < k. */
dc_bounded dc_block_threshold(dc_bounded weight, dc_bounded residual);

/* A uniform that is not drawn could have been anything in [0, 1). */
bool dc_block_must_pass(dc_bounded threshold, dc_uniform u);
bool dc_block_may_pass(dc_bounded threshold, dc_uniform u);

#endif
