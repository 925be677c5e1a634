#include "reference/stages/stage.h"

#include <math.h>
#include <stdlib.h>

#include "reference/stages/penalty.h"

static int best_first(const void *left, const void *right) {
    const dc_candidate *a = left, *b = right;
    return a->logit != b->logit ? (a->logit < b->logit) - (a->logit > b->logit) : a->id - b->id;
}

void dc_sort_candidates(dc_candidates *candidates) {
    qsort(candidates->items, candidates->count, sizeof *candidates->items, best_first);
}

void dc_list_candidates(dc_candidates *candidates, const float *logits, size_t vocab, double lowest,
                        double sure) {
    candidates->count = 0;
    candidates->listed = (dc_count_range){vocab, vocab};
    for (size_t id = 0; id < vocab; id++)
        if (dc_is_selectable(logits[id]) && logits[id] >= lowest)
            candidates->items[candidates->count++] =
                (dc_candidate){.id = (int32_t)id,
                               .logit = logits[id],
                               .kept = logits[id] > sure ? DC_SURELY_KEPT : DC_POSSIBLY_KEPT};
    candidates->fewest = isinf(sure) && sure < 0 ? candidates->count : 0;
    dc_sort_candidates(candidates);
}

void dc_remove_cut(dc_candidates *candidates) {
    size_t left = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i].kept != DC_NOT_KEPT)
            candidates->items[left++] = candidates->items[i];
    candidates->count = left;
}

double dc_weight(const dc_candidates *candidates, size_t index) {
    const double below_best = (double)candidates->items[index].logit - candidates->items[0].logit;
    return exp(below_best / candidates->scale.temperature);
}

static double quotient_rounding(dc_scale scale) {
    return scale.temperature == 1 ? 0 : scale.rounding;
}

/* Two logits each carry the blur and their own rounding. In a half type, the reciprocal of the temperature
 * rounds too, which stretches the distance from the best; and so do two probabilities and their bar. */
double dc_tie_width(dc_scale scale, float logit) {
    const double in_f32 =
        fmax(DC_TOLERANCE * scale.temperature, 2 * (scale.blur + 2 * dc_ulp(DC_F32, logit)));
    if (isinf(logit))
        return in_f32;
    const double depth = fabs((double)scale.best - logit);
    return in_f32 + 2 * (scale.shift_rounding * depth + quotient_rounding(scale) * (fabsf(logit) + depth)) +
           3 * scale.rounding * scale.temperature;
}

/* The softmax's sum and the sum of its results may err in opposite ways. The second stays below 1, where the
 * grain is half as large. Roundings need not cancel: equal weights all round alike. */
double dc_running_sum_error(double light, double heavy) {
    return 2 * light + 1.5 * heavy * DC_SUM_GRAIN;
}

double dc_depth_error(dc_scale scale, float logit) {
    const double depth = fabs((double)scale.best - logit) / scale.temperature;
    const double exponent = (scale.shift_rounding + 2 * quotient_rounding(scale)) * depth;
    return exponent < 1 ? exponent * (1 + exponent) : expm1(fmin(exponent, 50)); /* a cheap upper bound */
}

void dc_set_tolerance(dc_mass *mass, dc_scale scale, float best, double sum_error, double depth_error) {
    mass->spread = expm1(fmin(dc_tie_width(scale, best) * (1 / scale.temperature), 50));
    mass->drift = sum_error + (1 + mass->spread) * depth_error;
    mass->tolerance = mass->spread + mass->drift;
}

double dc_underflow_edge(dc_scale scale, float best) {
    return best - 746 * scale.temperature - dc_tie_width(scale, best);
}

void dc_set_least_total(dc_mass *mass, double owed, double lightest) {
    mass->least_total = fmin(mass->sure_total + fmax(owed, 0) * lightest, mass->total);
}

size_t dc_fewest_kept(const dc_candidates *candidates) {
    size_t required = 0;
    for (size_t i = 0; !candidates->has_holes && i < candidates->count; i++)
        required += !candidates->items[i].optional;
    return required < candidates->fewest ? required : candidates->fewest;
}

dc_mass dc_mass_of(const dc_candidates *candidates) {
    dc_mass mass = {0};
    double depth_error = 0, owed = (double)dc_fewest_kept(candidates);
    for (size_t i = 0; i < candidates->count; i++) {
        const double weight = dc_weight(candidates, i);
        const bool sure = candidates->items[i].kept == DC_SURELY_KEPT;
        mass.total += weight;
        mass.sure_total += sure ? weight : 0;
        owed -= sure;
        depth_error += weight * dc_depth_error(candidates->scale, candidates->items[i].logit);
    }
    dc_set_least_total(&mass, owed, dc_weight(candidates, candidates->count - 1));
    double light = 0;
    size_t heavy = candidates->count;
    for (; heavy > 0 && dc_weight(candidates, heavy - 1) <= mass.total * DC_SUM_GRAIN; heavy--)
        light += dc_weight(candidates, heavy - 1);
    dc_set_tolerance(&mass, candidates->scale, candidates->items[0].logit,
                     dc_running_sum_error(light / mass.total, (double)heavy), depth_error / mass.total);
    return mass;
}

static void lower(dc_candidate *candidate, bool surely, bool possibly) {
    const dc_kept kept = !possibly ? DC_NOT_KEPT : surely ? DC_SURELY_KEPT : DC_POSSIBLY_KEPT;
    if (kept < candidate->kept)
        candidate->kept = kept;
}

void dc_keep(dc_candidate *candidate, bool surely, bool possibly) {
    lower(candidate, surely, possibly);
    candidate->optional |= !surely;
}

/* The candidate with which the running sum reaches `goal`, or `count`. */
static size_t reaching(const dc_candidates *candidates, bool by_weight, dc_kept least_kept, double goal) {
    double sum = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        if (candidates->items[i].kept < least_kept)
            continue;
        sum += by_weight ? dc_weight(candidates, i) : 1;
        if (sum >= goal)
            return i;
    }
    return candidates->count;
}

static float logit_at(const dc_candidates *candidates, size_t index) {
    return index < candidates->count ? candidates->items[index].logit : -INFINITY;
}

/* A running sum gets furthest if the engine has cut every token that it may have cut. */
static dc_kept surely_counted(const dc_candidates *candidates) {
    return candidates->has_holes ? DC_SURELY_KEPT : DC_POSSIBLY_KEPT;
}

static void keep_between(dc_candidates *candidates, double lowest, double highest,
                         void (*keep)(dc_candidate *, bool, bool)) {
    if (candidates->min_keep) {
        const size_t last =
            reaching(candidates, false, surely_counted(candidates), (double)candidates->min_keep);
        lowest = fmin(lowest, logit_at(candidates, last));
        highest = fmin(highest, logit_at(candidates, candidates->min_keep));
    }
    const double possible = lowest - dc_tie_width(candidates->scale, (float)lowest);
    const double sure = highest + dc_tie_width(candidates->scale, (float)highest);
    for (dc_candidate *item = candidates->items; item < candidates->items + candidates->count; item++)
        keep(item, item->logit > sure, item->logit >= possible);
}

void dc_keep_from(dc_candidates *candidates, double lowest, double highest) {
    keep_between(candidates, lowest, highest, dc_keep);
}

void dc_keep_until(dc_candidates *candidates, bool by_weight, double least_goal, double greatest_goal) {
    const size_t earliest = reaching(candidates, by_weight, DC_POSSIBLY_KEPT, least_goal);
    const size_t latest = reaching(candidates, by_weight, surely_counted(candidates), greatest_goal);
    keep_between(candidates, logit_at(candidates, latest), logit_at(candidates, earliest + 1), lower);
    if (earliest + 1 < candidates->fewest)
        candidates->fewest = earliest + 1;
}

float dc_least_best(const dc_candidates *candidates) {
    size_t index = 0;
    while (candidates->has_holes && index + 1 < candidates->count &&
           candidates->items[index].kept != DC_SURELY_KEPT)
        index++;
    return candidates->items[index].logit;
}

double dc_least_total(const dc_candidates *candidates, dc_mass mass) {
    return fmax(mass.least_total, !candidates->has_holes);
}

dc_edge dc_logit_with_p(const dc_candidates *candidates, double p) {
    const dc_mass mass = dc_mass_of(candidates);
    const double best = candidates->items[0].logit, temperature = candidates->scale.temperature;
    return (dc_edge){best + temperature * log(p * dc_least_total(candidates, mass) / (1 + mass.tolerance)),
                     best + temperature * log(p * mass.total * (1 + mass.tolerance))};
}

size_t dc_min_keep(const dc_params *params) {
    return params->min_keep > 1 ? (size_t)params->min_keep : 1;
}
