/* temperature: divides the logits. With dynatemp_range r it is lo + (T + r - lo) * (H / ln K)^exponent, where
 * lo = max(0, T - r) and K counts the tokens left. */
#include <math.h>

#include "reference/stages/entropy.h"

/* A token this many nats below the best has a p that no f32 holds. */
#define NEGLIGIBLE 104

static bool is_on(const dc_params *params) {
    return params->temperature > 0 || params->dynatemp_range > 0;
}

static double dynamic(const dc_params *params, double entropy, size_t count) {
    const double low = fmax(0, params->temperature - params->dynatemp_range);
    const double high = params->temperature + params->dynatemp_range;
    const double evenness = fmin(entropy / log(fmax((double)count, 2)), 1 + DC_TOLERANCE);
    return fmax(low + (high - low) * pow(evenness, params->dynatemp_exponent), 1e-30);
}

static void apply(dc_candidates *candidates, const dc_params *params) {
    dc_scale *scale = &candidates->scale;
    if (params->dynatemp_range == 0) {
        scale->temperature = params->temperature;
        return;
    }
    const dc_entropy entropy = dc_entropy_of(candidates);
    const double coldest = dynamic(params, entropy.least, candidates->listed.most);
    const double hottest = dynamic(params, entropy.greatest, candidates->listed.least);
    /* To an engine that is colder than we take it to be, each logit lies further below the best. */
    const double span = (double)candidates->items[0].logit - candidates->items[candidates->count - 1].logit;
    scale->blur += fmin(fmin(span, NEGLIGIBLE * coldest) * (hottest / coldest - 1) / 2, 1e30);
    scale->temperature = hottest;
}

const dc_stage_rule dc_temperature_stage = {.is_on = is_on, .apply = apply, .leaves_masked = true};
