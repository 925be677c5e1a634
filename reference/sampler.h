/* A request's sampler: the stages that its settings switch on, in the order in which they run. */
#ifndef DC_REFERENCE_SAMPLER_H
#define DC_REFERENCE_SAMPLER_H

#include "reference/stages/stage.h"
#include "support/fail.h"

enum {
#define DC_STAGE(name, ...) DC_STAGE_NUMBER_##name,
#include "reference/settings.def"
    DC_KNOWN_STAGES
};

typedef struct dc_known_stage {
    const char *name;
    const char *reason; /* of a finding on a token that it cuts off */
    const dc_stage_rule *rule;
} dc_known_stage;

typedef struct dc_sampler {
    const dc_params *params; /* borrowed */
    const dc_known_stage *stages[DC_KNOWN_STAGES];
    size_t count;
    /* False for a plain greedy request, whose pick is simply the best of its row. At temperature 0 the last
     * stage keeps the best of what is left. */
    bool has_law;
    bool draws;    /* its picks are random */
    double chance; /* how often the stage that is left to chance acts; 1 without one */
    bool counts_masked;
} dc_sampler;

/* Whether the request's sampler_order, if it has one, names known stages, once each, and all that are on. */
bool dc_check_sampler_order(const dc_params *params, dc_error *error);
/* What some order of the request's stages could do. */
bool dc_may_draw(const dc_params *params);
bool dc_may_cut_best(const dc_params *params);

dc_sampler dc_sampler_of(const dc_dialect *dialect, const dc_params *params);
/* Runs the stage at `place`, and leaves in the list what it cuts. `acts` is the outcome of `chance`. */
void dc_sampler_apply(const dc_sampler *sampler, size_t place, bool acts, dc_candidates *candidates);
/* The definition of p. `candidates` starts as every selectable token; p is the softmax of what is left. With
 * a stage that is left to chance, p is the mixture of both outcomes. */
void dc_sampler_run(const dc_sampler *sampler, bool acts, dc_candidates *candidates);

#endif
