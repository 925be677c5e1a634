/* From a row of logits to the distribution that a request draws from. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_SAMPLER_H
#define DC_RUNNERS_SUBJECTS_ENGINE_SAMPLER_H

#include "decodecheck/dialect.h"
#include "runners/subjects/engine/shortlist.h"

typedef struct dc_engine_sampler {
    size_t vocab;
    const dc_dialect *dialect;
    dc_engine_candidate *candidates; /* [vocab], scratch */
} dc_engine_sampler;

/* How a request comes by its tokens. */
typedef enum dc_choosing {
    DC_TAKES_BEST,
    DC_TAKES_BEST_LEFT, /* at temperature 0, behind a stage that can cut the best token */
    DC_DRAWS
} dc_choosing;

dc_choosing dc_sampler_choosing(const dc_engine_sampler *sampler, const dc_params *params);

/* p[vocab] = what the request's stages make of the selectable, unbanned logits[vocab]. Adds the features
 * that made a difference to `reached`, unless that is NULL. False if no token is left. */
bool dc_sampler_weigh(const dc_engine_sampler *sampler, const dc_params *params, const float *logits,
                      dc_ids banned, float *p, dc_features *reached);

#endif
