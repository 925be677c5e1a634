#include "runners/subjects/engine/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The tokens that the stages have kept so far. */
typedef struct shortlist {
    dc_engine_candidate *candidates;
    size_t count;
    float best; /* the largest logit, which every stage keeps */
    double temperature;
    bool sorted;
} shortlist;

static int by_falling_logit(const void *left, const void *right) {
    const dc_engine_candidate *a = left, *b = right;
    if (a->logit != b->logit)
        return a->logit > b->logit ? -1 : 1;
    return a->token < b->token ? -1 : 1;
}

static void sort(shortlist *list) {
    if (!list->sorted)
        qsort(list->candidates, list->count, sizeof *list->candidates, by_falling_logit);
    list->sorted = true;
}

/* Gives the best token weight 1, and returns the total. */
static double weigh(const shortlist *list) {
    double total = 0;
    for (size_t i = 0; i < list->count; i++) {
        dc_engine_candidate *candidate = &list->candidates[i];
        const double behind = candidate->logit == list->best ? 0 : (double)candidate->logit - list->best;
        candidate->weight = exp(behind / list->temperature);
        total += candidate->weight;
    }
    return total;
}

static void keep_top_k(shortlist *list, size_t k) {
    sort(list);
    list->count = k;
}

static void keep_top_p(shortlist *list, double top_p) {
    sort(list);
    const double needed = top_p * weigh(list);
    size_t kept = 1;
    for (double mass = list->candidates[0].weight; mass < needed && kept < list->count; kept++)
        mass += list->candidates[kept].weight;
    list->count = kept;
}

static void keep_min_p(shortlist *list, double min_p) {
    size_t kept = 0;
    weigh(list);
    for (size_t i = 0; i < list->count; i++)
        if (list->candidates[i].weight >= min_p)
            list->candidates[kept++] = list->candidates[i];
    list->count = kept;
}

static void run_stage(shortlist *list, dc_stage stage, const dc_params *params) {
    if (stage == DC_TEMPERATURE)
        list->temperature = params->temperature;
    else if (stage == DC_TOP_K && params->top_k > 0 && (uint64_t)params->top_k < list->count)
        keep_top_k(list, (size_t)params->top_k);
    else if (stage == DC_TOP_P && params->top_p < 1)
        keep_top_p(list, params->top_p);
    else if (stage == DC_MIN_P && params->min_p > 0)
        keep_min_p(list, params->min_p);
}

bool dc_sampler_weigh(const dc_engine_sampler *sampler, const dc_params *params, const float *logits,
                      dc_ids banned, float *p) {
    memcpy(p, logits, sampler->vocab * sizeof *p);
    for (size_t i = 0; i < banned.count; i++)
        p[banned.ids[i]] = -INFINITY;
    shortlist list = {.candidates = sampler->candidates, .best = -INFINITY, .temperature = 1};
    for (size_t id = 0; id < sampler->vocab; id++) {
        if (p[id] > -INFINITY)
            list.candidates[list.count++] = (dc_engine_candidate){.token = (int32_t)id, .logit = p[id]};
        list.best = p[id] > list.best ? p[id] : list.best;
        p[id] = 0;
    }
    if (list.count == 0)
        return false;

    for (size_t i = 0; i < DC_STAGE_COUNT; i++)
        run_stage(&list, sampler->order[i], params);
    const double scale = 1 / weigh(&list);
    for (size_t i = 0; i < list.count; i++)
        p[list.candidates[i].token] = (float)(list.candidates[i].weight * scale);
    return true;
}
