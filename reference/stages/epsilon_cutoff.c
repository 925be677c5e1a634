/* epsilon_cutoff: keeps the tokens whose p is at least that. */
#include "reference/stages/stage.h"

static bool is_on(const dc_params *params) {
    return params->epsilon_cutoff > 0;
}

static void apply(dc_candidates *candidates, const dc_params *params) {
    const dc_edge edge = dc_logit_with_p(candidates, params->epsilon_cutoff);
    dc_keep_from(candidates, edge.lowest, edge.highest);
}

const dc_stage_rule dc_epsilon_cutoff_stage = {.is_on = is_on, .apply = apply, .has_floor = true};
