#include "runners/subjects/engine/shortlist.h"

#include <math.h>
#include <stdlib.h>

/* ---- Measures ---- */

static int by_rising_rank(const void *left, const void *right) {
    const dc_engine_candidate *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return a->token < b->token ? -1 : 1;
}

static void sort_best_first(dc_shortlist *list) {
    if (list->sorted)
        return;
    for (size_t i = 0; i < list->count; i++)
        list->candidates[i].rank = -list->candidates[i].logit;
    qsort(list->candidates, list->count, sizeof *list->candidates, by_rising_rank);
    list->sorted = true;
}

static float best_logit(const dc_shortlist *list) {
    float best = -INFINITY;
    for (size_t i = 0; i < list->count; i++)
        best = list->candidates[i].logit > best ? list->candidates[i].logit : best;
    return best;
}

double dc_shortlist_weigh(const dc_shortlist *list) {
    const float best = best_logit(list);
    double total = 0;
    for (size_t i = 0; i < list->count; i++) {
        dc_engine_candidate *candidate = &list->candidates[i];
        const double behind = candidate->logit == best ? 0 : (double)candidate->logit - best;
        candidate->weight = exp(behind / list->temperature);
        total += candidate->weight;
    }
    return total;
}

/* Of a list whose weights have this total. */
static double entropy(const dc_shortlist *list, double total) {
    double sum = 0;
    for (size_t i = 0; i < list->count; i++) {
        const double p = list->candidates[i].weight / total;
        sum -= p > 0 ? p * log(p) : 0;
    }
    return sum;
}

/* ---- Ways to cut ---- */

/* Masked tokens stand last, so they stay only where the others are too few. */
static void keep_first(dc_shortlist *list, size_t count) {
    const size_t spare = count > list->count ? count - list->count : 0;
    list->masked = list->masked < spare ? list->masked : spare;
    list->count = count - spare;
}

static size_t min_keep(const dc_shortlist *list) {
    return list->params->min_keep > 1 ? (size_t)list->params->min_keep : 1;
}

static void keep_first_or_floor(dc_shortlist *list, size_t count) {
    if (count < list->count && count < min_keep(list) && min_keep(list) > 1)
        list->reached |= DC_FEATURE(min_keep);
    keep_first(list, count > min_keep(list) ? count : min_keep(list));
}

static void keep_mass(dc_shortlist *list, double needed) {
    size_t kept = 1;
    for (double mass = list->candidates[0].weight; mass < needed && kept < list->count; kept++)
        mass += list->candidates[kept].weight;
    keep_first_or_floor(list, kept);
}

/* Moves the candidates whose weight reaches `bar` to the front, in their order, and counts them. */
static size_t gather(dc_shortlist *list, double bar) {
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const dc_engine_candidate candidate = list->candidates[i];
        if (candidate.weight >= bar) {
            list->candidates[i] = list->candidates[count];
            list->candidates[count++] = candidate;
        }
    }
    return count;
}

static void keep_weights_from(dc_shortlist *list, double bar) {
    const size_t count = gather(list, bar);
    if (count < min_keep(list))
        sort_best_first(list);
    keep_first_or_floor(list, count);
}

void dc_shortlist_keep_best(dc_shortlist *list) {
    sort_best_first(list);
    keep_first(list, 1);
}

/* ---- The stages ---- */

static void temperature(dc_shortlist *list) {
    const dc_params *params = list->params;
    const size_t listed = list->count + list->masked;
    double chosen = params->temperature;
    if (params->dynatemp_range > 0) {
        const double low = fmax(0, chosen - params->dynatemp_range), high = chosen + params->dynatemp_range;
        const double evenness =
            listed > 1 ? entropy(list, dc_shortlist_weigh(list)) / log((double)listed) : 1;
        chosen = fmax(low + (high - low) * pow(evenness, params->dynatemp_exponent), 1e-30);
        list->reached |= list->count > 1 ? DC_FEATURE(dynatemp) : 0;
    }
    list->reached |= list->count > 1 && chosen != 1 ? DC_FEATURE(temperature) : 0;
    list->temperature = chosen;
}

static void top_k(dc_shortlist *list) {
    if ((uint64_t)list->params->top_k < list->count)
        sort_best_first(list);
    keep_first(list, (size_t)list->params->top_k);
}

static void top_p(dc_shortlist *list) {
    sort_best_first(list);
    keep_mass(list, list->params->top_p * dc_shortlist_weigh(list));
}

static void min_p(dc_shortlist *list) {
    dc_shortlist_weigh(list);
    keep_weights_from(list, list->params->min_p);
}

static void typical_p(dc_shortlist *list) {
    const double total = dc_shortlist_weigh(list), expected = entropy(list, total);
    for (size_t i = 0; i < list->count; i++)
        list->candidates[i].rank = fabs(-log(list->candidates[i].weight / total) - expected);
    qsort(list->candidates, list->count, sizeof *list->candidates, by_rising_rank);
    list->sorted = false;
    keep_mass(list, list->params->typical_p * total);
}

static void epsilon_cutoff(dc_shortlist *list) {
    keep_weights_from(list, list->params->epsilon_cutoff * dc_shortlist_weigh(list));
}

static void eta_cutoff(dc_shortlist *list) {
    const double total = dc_shortlist_weigh(list), epsilon = list->params->eta_cutoff;
    keep_weights_from(list, total * fmin(epsilon, sqrt(epsilon) * exp(-entropy(list, total))));
}

/* This one masks what it cuts, and removes nothing. */
static void top_n_sigma(dc_shortlist *list) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < list->count; i++)
        sum += list->candidates[i].logit;
    for (size_t i = 0; i < list->count; i++)
        squares += pow(list->candidates[i].logit - sum / (double)list->count, 2);
    const float best = best_logit(list);
    const double bar = best - list->params->top_n_sigma * sqrt(squares / (double)list->count);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->candidates[i].logit >= bar || list->candidates[i].logit == best)
            list->candidates[kept++] = list->candidates[i];
    list->masked += list->keeps_masked ? list->count - kept : 0;
    list->count = kept;
}

static void xtc(dc_shortlist *list) {
    sort_best_first(list);
    const size_t likely = gather(list, list->params->xtc_threshold * dc_shortlist_weigh(list));
    if (likely < 2 || list->count + list->masked - (likely - 1) < min_keep(list))
        return;
    list->candidates += likely - 1;
    list->count -= likely - 1;
}

#define SWITCH(stage, condition)                         \
    static bool stage##_is_on(const dc_params *params) { \
        return condition;                                \
    }
SWITCH(temperature, params->temperature > 0 || params->dynatemp_range > 0)
SWITCH(top_k, params->top_k > 0)
SWITCH(top_p, params->top_p < 1)
SWITCH(min_p, params->min_p > 0)
SWITCH(typical_p, params->typical_p < 1)
SWITCH(epsilon_cutoff, params->epsilon_cutoff > 0)
SWITCH(eta_cutoff, params->eta_cutoff > 0)
SWITCH(top_n_sigma, params->top_n_sigma > 0)
SWITCH(xtc, params->xtc_probability > 0)

#define STAGE(stage) [DC_FEATURE_##stage] = {stage##_is_on, stage}
const dc_engine_stage dc_engine_stages[DC_ENGINE_STAGES] = {
    STAGE(temperature),    STAGE(top_k),      STAGE(top_p),       STAGE(min_p), STAGE(typical_p),
    STAGE(epsilon_cutoff), STAGE(eta_cutoff), STAGE(top_n_sigma), STAGE(xtc)};
