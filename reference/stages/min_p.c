/* min_p: keeps the tokens at least that fraction as likely as the likeliest. */
#include <math.h>

#include "reference/stages/stage.h"

static bool is_on(const dc_params *params) {
    return params->min_p > 0;
}

static void apply(dc_candidates *candidates, const dc_params *params) {
    const double below_best = candidates->scale.temperature * log(params->min_p);
    dc_keep_from(candidates, dc_least_best(candidates) + below_best, candidates->items[0].logit + below_best);
}

const dc_stage_rule dc_min_p_stage = {.is_on = is_on, .apply = apply, .has_floor = true};
