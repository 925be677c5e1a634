/* xtc: with some probability, drops all but the least likely of the tokens whose p reaches a threshold,
 * unless fewer than min_keep would remain. */
#include <math.h>

#include "reference/stages/stage.h"

static bool is_on(const dc_params *params) {
    return params->xtc_probability > 0;
}

static double chance(const dc_params *params) {
    return params->xtc_probability;
}

/* The candidates up to the last that is at least `least_kept` and lies above `edge`. */
static size_t count_up_to(const dc_candidates *candidates, dc_kept least_kept, double edge) {
    size_t count = 0;
    for (size_t i = 0; i < candidates->count && candidates->items[i].logit > edge; i++)
        count = candidates->items[i].kept >= least_kept ? i + 1 : count;
    return count;
}

static size_t less(size_t count, size_t dropped) {
    return count > dropped ? count - dropped : 0;
}

static void apply(dc_candidates *candidates, const dc_params *params) {
    const dc_edge edge = dc_logit_with_p(candidates, params->xtc_threshold);
    const double width = dc_tie_width(candidates->scale, candidates->items[0].logit);
    const size_t fewest = count_up_to(candidates, DC_SURELY_KEPT, edge.highest + width);
    const size_t most = count_up_to(candidates, DC_POSSIBLY_KEPT, edge.lowest - width);
    if (most < 2)
        return;
    const size_t least_dropped = candidates->has_holes ? 0 : less(fewest, 1), needed = dc_min_keep(params);
    const dc_count_range listed = candidates->listed;
    const bool surely_acts = fewest > 0 && (needed == 1 || less(listed.least, most - 1) >= needed);
    if (less(listed.most, least_dropped) < needed)
        return;
    /* A token goes if a less likely one reaches the threshold too. */
    const double cut_above = surely_acts ? candidates->items[fewest - 1].logit + width : INFINITY;
    const double rival = candidates->items[most - 1].logit, second = candidates->items[most - 2].logit;
    for (size_t i = 0; i < most; i++)
        dc_keep(&candidates->items[i], i == most - 1 && second > rival + width,
                candidates->items[i].logit <= cut_above);
    candidates->listed =
        (dc_count_range){less(listed.least, most - 1), less(listed.most, surely_acts ? least_dropped : 0)};
}

const dc_stage_rule dc_xtc_stage = {.is_on = is_on,
                                    .apply = apply,
                                    .chance = chance,
                                    .makes_holes = true,
                                    .leaves_masked = true,
                                    .interleaves = true,
                                    .ahead_of = DC_TEMPERATURE};
