/* The vector code for the logits that a history touches. It can only prove them right: whatever it leaves
 * unproven goes to the plain reference, which alone makes findings. */
#ifndef DC_ORACLE_EVIDENCE_PROOF_H
#define DC_ORACLE_EVIDENCE_PROOF_H

#include "decodecheck/check.h"
#include "oracle/follow/history.h"

/* The values of both rows at the entries of a history's table. The arrays have room for its capacity. */
typedef struct dc_proof_job {
    const dc_rule *rule;
    const dc_history *history;
    const float *raw, *penalized;
    int32_t *proven; /* is set to 0 or not */
    size_t width;    /* of the vectors, as dc_kernels_at numbers them: 0 is the widest */
} dc_proof_job;

typedef struct dc_proof {
    size_t differing; /* entries whose bits differ between the rows */
    size_t proven;
    size_t counted;  /* of the proven ones */
    size_t repeated; /* of the proven ones: seen but not counted */
    /* Their distances from the reference: the greatest, and how many counted ones lie beyond each bin. */
    double worst_ulps;
    size_t beyond[DC_ULP_BINS - 1];
} dc_proof;

/* Proves the entries that have exactly the bits of one form. */
dc_proof dc_prove(const dc_proof_job *job, dc_form form);
/* After that, in an f32 row: adds those that lie within the bound of some form, as the results of a fused
 * kernel or an approximate division do. */
void dc_prove_near(const dc_proof_job *job, dc_proof *proof);

#endif
