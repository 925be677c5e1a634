/* From a row of logits to the distribution that a sampled request draws from. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_SAMPLER_H
#define DC_RUNNERS_SUBJECTS_ENGINE_SAMPLER_H

#include "decodecheck/capture.h"
#include "decodecheck/dialect.h"

typedef struct dc_engine_candidate {
    int32_t token;
    float logit;
    double weight;
} dc_engine_candidate;

typedef struct dc_engine_sampler {
    size_t vocab;
    const dc_stage *order;           /* [DC_STAGE_COUNT] */
    dc_engine_candidate *candidates; /* [vocab], scratch */
} dc_engine_sampler;

/* p[vocab] = the softmax of the selectable, unbanned logits[vocab] after temperature, top-k, top-p and min-p,
 * in the sampler's order. The temperature is above 0. False if no token is left. */
bool dc_sampler_weigh(const dc_engine_sampler *sampler, const dc_params *params, const float *logits,
                      dc_ids banned, float *p);

#endif
