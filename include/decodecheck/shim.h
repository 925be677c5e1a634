/* The one function that `decodecheck seam` and `decodecheck mutate --shim` call in your shared library.
 * You define it, as a thin wrapper of your own accept code. See docs/seam.md. */
#ifndef DECODECHECK_SHIM_H
#define DECODECHECK_SHIM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Decides one round of 1 <= k <= vocab drafts.
 *   drafts    [k]
 *   q         [k][vocab] probabilities
 *   p         [k + 1][vocab] probabilities
 *   u_accept  [k], one uniform for each accept test
 *   u_sample  the uniform of the last draw, by inverse CDF in token order
 *   tokens    [k + 1], out: the accepted drafts, then the correction or the bonus
 * Returns how many tokens it wrote, or a negative number if it refuses the round. */
__attribute__((visibility("default"))) int dc_shim_decide(int vocab, int k, const int32_t *drafts,
                                                          const float *q, const float *p,
                                                          const float *u_accept, float u_sample,
                                                          int32_t *tokens);

#ifdef __cplusplus
}
#endif

#endif
