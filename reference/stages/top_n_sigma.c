/* top_n_sigma: keeps the tokens within n standard deviations of the best. The deviation is that of the logits
 * left, as a population. A temperature scales it and the logits alike, and so changes nothing. */
#include <math.h>

#include "reference/stages/stage.h"

typedef struct moments {
    double count, mean_size;
    double squares; /* of the distances from the mean; more tokens can only raise it */
} moments;

static moments moments_of(const dc_candidates *candidates, dc_kept least_kept) {
    moments m = {0};
    double mean = 0;
    for (const dc_candidate *item = candidates->items; item < candidates->items + candidates->count; item++) {
        if (item->kept < least_kept)
            continue;
        const double distance = item->logit - mean;
        m.count++;
        mean += distance / m.count;
        m.squares += distance * (item->logit - mean);
        m.mean_size += (fabsf(item->logit) - m.mean_size) / m.count;
    }
    return m;
}

static bool is_on(const dc_params *params) {
    return params->top_n_sigma > 0;
}

static void apply(dc_candidates *candidates, const dc_params *params) {
    const moments sure = moments_of(candidates, DC_SURELY_KEPT),
                  all = moments_of(candidates, DC_POSSIBLY_KEPT);
    /* Engines take the mean and the squares by running sums in f32, each of whose additions rounds. */
    const double rounding = (all.count + 4) * 0x1p-24, mean_error = rounding * all.mean_size;
    const double least_variance = sure.squares / all.count * (1 - rounding);
    const double greatest_variance =
        (all.squares / fmax(sure.count, 1) + mean_error * mean_error) * (1 + rounding);
    const double blur = candidates->scale.blur + 0x1p-23 * all.mean_size, n = params->top_n_sigma;
    dc_keep_from(candidates, dc_least_best(candidates) - n * (sqrt(greatest_variance) + blur),
                 candidates->items[0].logit - n * fmax(sqrt(least_variance) - blur, 0));
}

const dc_stage_rule dc_top_n_sigma_stage = {
    .is_on = is_on, .apply = apply, .leaves_masked = true, .interleaves = true, .ahead_of = DC_TOP_K};
