/* top_k: keeps the k likeliest tokens. */
#include "reference/stages/stage.h"

static bool is_on(const dc_params *params) {
    return params->top_k > 0;
}

static void apply(dc_candidates *candidates, const dc_params *params) {
    dc_keep_until(candidates, false, (double)params->top_k, (double)params->top_k);
    const size_t k = (size_t)params->top_k;
    dc_count_range *listed = &candidates->listed;
    *listed = (dc_count_range){listed->least < k ? listed->least : k, listed->most < k ? listed->most : k};
}

const dc_stage_rule dc_top_k_stage = {.is_on = is_on, .apply = apply, .leaves_masked = true};
