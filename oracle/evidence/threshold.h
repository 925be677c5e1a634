/* The fast path of the stages that keep the tokens above some logit. It sorts nothing, and may only agree
 * with reference/stages/.
 *
 * Rounding can move such a boundary, so there are two: tokens above `sure` are kept by any correct engine,
 * those below `possible` by none, and the rest are undecided. */
#ifndef DC_ORACLE_EVIDENCE_THRESHOLD_H
#define DC_ORACLE_EVIDENCE_THRESHOLD_H

#include "oracle/evidence/pool.h"
#include "reference/sampler.h"
#include "support/crew.h"

typedef struct dc_threshold {
    const float *logits; /* [vocab], borrowed; banned tokens hold -inf */
    size_t vocab;
    float best;
    dc_scale scale;
    double sure, possible;
    size_t fewest;                /* a correct engine keeps this many tokens, or all if the row has fewer */
    const dc_known_stage *cut_by; /* the stage that set `possible`; NULL if only underflow did */
    float *weights;               /* [vocab]: p times the mass's total */
    dc_mass mass;
    dc_crew *crew; /* may be NULL */
    dc_pool pool;  /* once the row is weighed, it holds every token that may be kept; `weights` is its own */
} dc_threshold;

/* Applies the stage. False, with nothing changed, if it has no fast path. */
bool dc_threshold_apply(dc_threshold *row, const dc_known_stage *stage, const dc_params *params);
/* Cuts the tokens whose p underflows. */
void dc_threshold_drop_underflow(dc_threshold *row);
/* Sets `weights` and `mass`, after the last stage. */
void dc_threshold_weigh(dc_threshold *row);

#endif
