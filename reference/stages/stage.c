#include "reference/stages/stage.h"

#include <math.h>
#include <stdlib.h>

#include "reference/stages/penalty.h"

static int best_first(const void *left, const void *right) {
    const dc_candidate *a = left, *b = right;
    return a->logit != b->logit ? (a->logit < b->logit) - (a->logit > b->logit) : a->id - b->id;
}

void dc_list_candidates(dc_candidates *candidates, const float *logits, size_t vocab, double lowest,
                        double sure) {
    candidates->count = 0;
    for (size_t id = 0; id < vocab; id++)
        if (dc_is_selectable(logits[id]) && logits[id] >= lowest)
            candidates->items[candidates->count++] = (dc_candidate){
                (int32_t)id, logits[id], logits[id] > sure ? DC_SURELY_KEPT : DC_POSSIBLY_KEPT};
    qsort(candidates->items, candidates->count, sizeof *candidates->items, best_first);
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

double dc_tie_width(dc_scale scale, float logit) {
    return fmax(DC_TOLERANCE * scale.temperature, 2 * (scale.blur + 2 * dc_ulp(DC_F32, logit)));
}

double dc_p_tolerance(dc_scale scale, float best, double lost) {
    return expm1(fmin(dc_tie_width(scale, best) * (1 / scale.temperature), 50)) + lost;
}

dc_mass dc_mass_of(const dc_candidates *candidates) {
    dc_mass mass = {0};
    for (size_t i = 0; i < candidates->count; i++) {
        const double weight = dc_weight(candidates, i);
        mass.total += weight;
        mass.sure_total += candidates->items[i].kept == DC_SURELY_KEPT ? weight : 0;
    }
    /* An engine that adds the weights up in f32 loses those below half an ulp of the sum. */
    double lost = 0;
    for (size_t i = candidates->count; i-- > 0 && dc_weight(candidates, i) <= mass.total * 0x1p-24;)
        lost += dc_weight(candidates, i);
    mass.tolerance = dc_p_tolerance(candidates->scale, candidates->items[0].logit, lost / mass.total);
    return mass;
}

void dc_keep(dc_candidate *candidate, bool surely, bool possibly) {
    const dc_kept kept = !possibly ? DC_NOT_KEPT : surely ? DC_SURELY_KEPT : DC_POSSIBLY_KEPT;
    if (kept < candidate->kept)
        candidate->kept = kept;
}

void dc_keep_from(dc_candidates *candidates, double lowest, double highest) {
    const double possible = lowest - dc_tie_width(candidates->scale, (float)lowest);
    const double sure = highest + dc_tie_width(candidates->scale, (float)highest);
    for (dc_candidate *item = candidates->items; item < candidates->items + candidates->count; item++)
        dc_keep(item, item->logit > sure, item->logit >= possible);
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

void dc_keep_until(dc_candidates *candidates, bool by_weight, double least_goal, double greatest_goal) {
    /* The sum gets furthest if the engine has cut every token that it may have cut. */
    const dc_kept counted = candidates->has_holes ? DC_SURELY_KEPT : DC_POSSIBLY_KEPT;
    const size_t earliest = reaching(candidates, by_weight, DC_POSSIBLY_KEPT, least_goal);
    const size_t latest = reaching(candidates, by_weight, counted, greatest_goal);
    dc_keep_from(candidates, logit_at(candidates, latest), logit_at(candidates, earliest + 1));
}

float dc_least_best(const dc_candidates *candidates) {
    size_t index = 0;
    while (candidates->has_holes && index + 1 < candidates->count &&
           candidates->items[index].kept != DC_SURELY_KEPT)
        index++;
    return candidates->items[index].logit;
}
