/* The tokens that a sampler has left, and the stages that act on them. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_SHORTLIST_H
#define DC_RUNNERS_SUBJECTS_ENGINE_SHORTLIST_H

#include "decodecheck/capture.h"
#include "runners/subjects/engine/reach.h"

typedef struct dc_engine_candidate {
    int32_t token;
    float logit;
    double weight;
    double rank; /* scratch for a sort: the lowest comes first */
} dc_engine_candidate;

typedef struct dc_shortlist {
    const dc_params *params;
    dc_engine_candidate *candidates;
    size_t count; /* at least 1 */
    /* In some dialects a token at -inf stays listed until a truncation removes it. This many are. */
    size_t masked;
    bool keeps_masked;
    double temperature;
    bool sorted;
    dc_features reached; /* what has made a difference */
} dc_shortlist;

typedef struct dc_engine_stage {
    bool (*is_on)(const dc_params *params);
    void (*apply)(dc_shortlist *list);
} dc_engine_stage;

/* By dc_engine_feature. XTC's always acts; leaving that to chance is the caller's job. */
extern const dc_engine_stage dc_engine_stages[DC_ENGINE_STAGES];

/* Gives the best token weight 1, and returns the total. */
double dc_shortlist_weigh(const dc_shortlist *list);
/* Keeps the lowest id among the best. */
void dc_shortlist_keep_best(dc_shortlist *list);

#endif
