/* top_p: keeps the shortest run of likeliest tokens whose probabilities add up to it. */
#include "reference/stages/stage.h"

static bool is_on(const dc_params *params) {
    return params->top_p < 1;
}

static void apply(dc_candidates *candidates, const dc_params *params) {
    const dc_mass mass = dc_mass_of(candidates);
    dc_keep_until(candidates, true, (params->top_p - mass.tolerance) * mass.least_total,
                  (params->top_p + mass.tolerance) * mass.total);
}

const dc_stage_rule dc_top_p_stage = {.is_on = is_on, .apply = apply, .has_floor = true};
