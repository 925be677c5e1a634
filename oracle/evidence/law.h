/* p: the distribution that a sampled row's token must follow, and how well it can be known.
 *
 * Every stage keeps the tokens above some logit. Rounding can move that boundary, so the law has two: tokens
 * above `sure` are kept by any correct engine, those below `possible` by none, and the rest are undecided. */
#ifndef DC_ORACLE_EVIDENCE_LAW_H
#define DC_ORACLE_EVIDENCE_LAW_H

#include "oracle/checks/betting.h"
#include "reference/stages/penalty.h"

/* Zeroed is empty. One law serves rows of one vocabulary size. */
typedef struct dc_law {
    const float *logits; /* [vocab], borrowed; banned tokens hold -inf */
    size_t vocab;
    float best;
    double sure, possible;
    dc_stage cut_by; /* the stage that set `possible`; temperature if only underflow did */
    float *weights;  /* [vocab]: p times `total`, counting each undecided token as kept */
    double total;
    double sure_total; /* of the tokens that are surely kept */
    double tolerance;  /* the relative error that a correct engine's p may have */
} dc_law;

/* The row's best logit, `best`, is finite. `blur` is how far the engine's own logits may lie from `logits`.
 * False only without memory. */
bool dc_law_build(dc_law *law, const dc_dialect *dialect, const dc_params *params, const float *logits,
                  size_t vocab, float best, double blur);
void dc_law_free(dc_law *law);

static inline bool dc_law_keeps_surely(const dc_law *law, size_t id) {
    return law->logits[id] > law->sure;
}

static inline bool dc_law_may_keep(const dc_law *law, size_t id) {
    return law->logits[id] >= law->possible;
}

static inline double dc_law_p(const dc_law *law, size_t id) {
    return law->weights[id] / law->total;
}

/* The least and the greatest p that a correct engine could give the token. */
double dc_law_least(const dc_law *law, size_t id);
double dc_law_greatest(const dc_law *law, size_t id);
/* The share of p that is undecided. */
double dc_law_doubt(const dc_law *law);

/* Where token `id` lies when `weights` are laid end to end, heaviest first and in the order of ids.
 * Returns their sum. The errors are left at 0. */
double dc_place_token(const float *weights, size_t vocab, size_t id, dc_outcome *by_rank, dc_outcome *by_id);

#endif
