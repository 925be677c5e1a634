#include "reference/stages/entropy.h"

#include <math.h>

#include "reference/stages/penalty.h"

/* How far token `index` lies below the best, in nats. */
static double depth(const dc_candidates *candidates, size_t index) {
    return ((double)candidates->items[0].logit - candidates->items[index].logit) /
           candidates->scale.temperature;
}

dc_entropy dc_entropy_of(const dc_candidates *candidates) {
    const dc_mass mass = dc_mass_of(candidates);
    double mean = 0;
    for (size_t i = 0; i < candidates->count; i++)
        mean += dc_weight(candidates, i) / mass.total * depth(candidates, i);
    const double entropy = log(mass.total) + mean;

    /* Cutting an undecided token moves the mean away from it. Each addition to a running sum is off by at
     * most half an ulp of the sum, and by no more than its own term. */
    double deeper = 0, shallower = 0, spread = 0, total_error = 0, entropy_error = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const double weight = dc_weight(candidates, i), p = weight / mass.total,
                     offset = depth(candidates, i) - mean;
        if (candidates->items[i].kept != DC_SURELY_KEPT) {
            deeper += weight * fmax(-offset, 0);
            shallower += weight * fmax(offset, 0);
        }
        spread += p * fabs(offset);
        total_error += fmin(p, 0x1p-24);
        entropy_error += fmin(p * (entropy + offset), 0x1p-24 * entropy);
    }
    const dc_scale scale = candidates->scale;
    const float best = candidates->items[0].logit;
    const bool in_f32 = scale.rounding == 0 && scale.shift_rounding == 0;
    const double logit_error = 2 * (scale.blur + 2 * dc_ulp(DC_F32, best)) / scale.temperature;
    const double p_error = in_f32 ? expm1(fmin(logit_error, 50)) + total_error + 0x1p-20 : mass.tolerance;
    const double rounding = p_error * (1 + entropy + spread) + entropy_error;
    const double least_total = fmax(dc_least_total(candidates, mass), 1e-200);
    const double least_mean = mean - shallower / least_total - rounding;
    const double greatest_mean = mean + deeper / least_total + rounding;
    return (dc_entropy){.least = fmax(log(least_total) + least_mean, 0),
                        .greatest = log(mass.total) + greatest_mean,
                        .least_typical = best - greatest_mean * scale.temperature,
                        .greatest_typical = best - least_mean * scale.temperature};
}
