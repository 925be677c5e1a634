/* A request's sampler: the stages that its settings switch on, in the order in which they run. */
#ifndef DC_REFERENCE_SAMPLER_H
#define DC_REFERENCE_SAMPLER_H

#include "reference/stages/stage.h"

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
} dc_sampler;

dc_sampler dc_sampler_of(const dc_dialect *dialect, const dc_params *params);
/* The definition of p. `candidates` starts as every selectable token; p is the softmax of what is left. */
void dc_sampler_run(const dc_sampler *sampler, dc_candidates *candidates);

#endif
