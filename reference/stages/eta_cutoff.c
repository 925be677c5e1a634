/* eta_cutoff e: keeps the tokens with p >= min(e, sqrt(e) * exp(-H)). */
#include <math.h>

#include "reference/stages/entropy.h"

static bool is_on(const dc_params *params) {
    return params->eta_cutoff > 0;
}

static void apply(dc_candidates *candidates, const dc_params *params) {
    const dc_edge fixed = dc_logit_with_p(candidates, params->eta_cutoff);
    const dc_entropy entropy = dc_entropy_of(candidates);
    /* The typical logit has p = exp(-H). */
    const double below_typical = candidates->scale.temperature * log(params->eta_cutoff) / 2;
    dc_keep_from(candidates, fmin(fixed.lowest, entropy.least_typical + below_typical),
                 fmin(fixed.highest, entropy.greatest_typical + below_typical));
}

const dc_stage_rule dc_eta_cutoff_stage = {.is_on = is_on, .apply = apply, .has_floor = true};
