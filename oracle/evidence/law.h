/* p: the distribution that a sampled row's token must follow, and how well it can be known.
 *
 * reference/sampler.h defines it. The leading stages that only move a threshold are run on the whole row with
 * vectors (threshold.h); from the first other stage on, the reference runs on the tokens that are left. */
#ifndef DC_ORACLE_EVIDENCE_LAW_H
#define DC_ORACLE_EVIDENCE_LAW_H

#include "oracle/evidence/threshold.h"

/* Zeroed is empty. One law serves rows of one vocabulary size. */
typedef struct dc_law {
    dc_threshold row; /* the logits, their weights and the sums of those */
    bool has_holes;   /* see dc_candidates */
    /* If the reference ran, it has the last word on the tokens that the threshold left. The weights are
     * then p itself, and may be the mixture of two outcomes. */
    bool listed;
    dc_candidate *candidates; /* [vocab] */
    struct dc_fate {
        double least, greatest; /* of its p */
        bool kept_by_chance;    /* it is kept only if the stage that is left to chance does not act */
        uint8_t kept, cut_by;   /* a dc_kept, and a place in `sampler`, or its count for an underflow */
    } * fates;                  /* [vocab] */
    double p_by_chance;         /* the p of all such tokens */
    dc_sampler sampler;
} dc_law;

/* The law borrows `logits`. `scale` has their best, which is finite, and a temperature of 1. False only
 * without memory. */
bool dc_law_build_on(dc_law *law, const dc_sampler *sampler, const float *logits, size_t vocab,
                     dc_scale scale);

/* The same for an engine that samples in f32. */
static inline bool dc_law_build(dc_law *law, const dc_sampler *sampler, const float *logits, size_t vocab,
                                float best, double blur) {
    return dc_law_build_on(law, sampler, logits, vocab,
                           (dc_scale){.temperature = 1, .blur = blur, .best = best});
}

void dc_law_free(dc_law *law);

static inline bool dc_law_may_keep(const dc_law *law, size_t id) {
    return law->row.logits[id] >= law->row.possible && (!law->listed || law->fates[id].kept != DC_NOT_KEPT);
}

static inline bool dc_law_keeps_surely(const dc_law *law, size_t id) {
    return law->listed ? law->fates[id].kept == DC_SURELY_KEPT : law->row.logits[id] > law->row.sure;
}

/* With every undecided token counted as kept. */
static inline double dc_law_p(const dc_law *law, size_t id) {
    return law->row.weights[id] / law->row.mass.total;
}

/* The least and the greatest p that a correct engine could give the token. */
double dc_law_least(const dc_law *law, size_t id);
double dc_law_greatest(const dc_law *law, size_t id);
/* The share of p that is undecided. */
double dc_law_doubt(const dc_law *law);
/* The stage that cut a token off; NULL if its p merely underflows. */
const dc_known_stage *dc_law_cut_by(const dc_law *law, size_t id);

#endif
