/* temperature: divides the logits. */
#include "reference/stages/stage.h"

static bool is_on(const dc_params *params) {
    return params->temperature > 0;
}

static void apply(dc_candidates *candidates, const dc_params *params) {
    candidates->scale.temperature = params->temperature;
}

const dc_stage_rule dc_temperature_stage = {.is_on = is_on, .apply = apply};
