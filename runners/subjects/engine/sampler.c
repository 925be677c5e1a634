#include "runners/subjects/engine/sampler.h"

#include <math.h>
#include <string.h>

/* The stages that a request runs. A greedy one ends where its temperature would stand. */
typedef struct plan {
    dc_engine_feature stages[DC_ENGINE_STAGES];
    size_t count;
    dc_features held;
    bool greedy, ended;
} plan;

static void add(plan *to, dc_engine_feature stage, const dc_params *params) {
    to->ended |= to->greedy && stage == DC_FEATURE_temperature;
    if (to->ended || to->held >> stage & 1 || !dc_engine_stages[stage].is_on(params))
        return;
    to->held |= 1u << stage;
    to->stages[to->count++] = stage;
}

static void add_as_requested(plan *to, const dc_params *params) {
    for (size_t i = 0; i < params->sampler_order.count; i++)
        for (dc_engine_feature stage = 0; stage <= DC_FEATURE_xtc; stage++)
            if (strcmp(params->sampler_order.names[i], dc_feature_name(stage)) == 0)
                add(to, stage, params);
}

static void add_as_in_dialect(plan *to, const dc_dialect *dialect, const dc_params *params) {
    static const struct {
        dc_engine_feature own, interleaved; /* the second runs ahead of the first */
    } places[] = {[DC_TEMPERATURE] = {DC_FEATURE_temperature, DC_FEATURE_xtc},
                  [DC_TOP_K] = {DC_FEATURE_top_k, DC_FEATURE_top_n_sigma},
                  [DC_TOP_P] = {DC_FEATURE_top_p, DC_FEATURE_typical_p},
                  [DC_MIN_P] = {DC_FEATURE_min_p, DC_FEATURE_min_p}};
    for (size_t i = 0; i < DC_STAGE_COUNT; i++) {
        if (dialect->added_stages == DC_STAGES_INTERLEAVED)
            add(to, places[dialect->sampler_order[i]].interleaved, params);
        add(to, places[dialect->sampler_order[i]].own, params);
    }
    for (dc_engine_feature stage = 0; stage <= DC_FEATURE_xtc; stage++)
        add(to, stage, params);
}

static plan plan_for(const dc_engine_sampler *sampler, const dc_params *params) {
    plan made = {.greedy = !dc_engine_stages[DC_FEATURE_temperature].is_on(params)};
    if (params->sampler_order.count)
        add_as_requested(&made, params);
    else
        add_as_in_dialect(&made, sampler->dialect, params);
    return made;
}

dc_choosing dc_sampler_choosing(const dc_engine_sampler *sampler, const dc_params *params) {
    const plan stages = plan_for(sampler, params);
    if (!stages.greedy || (stages.held & DC_FEATURE(xtc) && params->xtc_probability < 1))
        return DC_DRAWS;
    return stages.held & (DC_FEATURE(xtc) | DC_FEATURE(typical_p)) ? DC_TAKES_BEST_LEFT : DC_TAKES_BEST;
}

static dc_shortlist list_tokens(const dc_engine_sampler *sampler, const dc_params *params,
                                const float *logits, dc_ids banned) {
    dc_shortlist list = {.params = params,
                         .candidates = sampler->candidates,
                         .keeps_masked = sampler->dialect->masked_tokens_counted,
                         .temperature = 1};
    for (size_t id = 0; id < sampler->vocab; id++)
        list.candidates[id] = (dc_engine_candidate){.token = (int32_t)id, .logit = logits[id]};
    for (size_t i = 0; i < banned.count; i++)
        list.candidates[banned.ids[i]].logit = -INFINITY;
    for (size_t id = 0; id < sampler->vocab; id++)
        if (list.candidates[id].logit > -INFINITY)
            list.candidates[list.count++] = list.candidates[id];
    list.masked = list.keeps_masked ? sampler->vocab - list.count : 0;
    return list;
}

static void run_stages(const plan *stages, bool with_xtc, dc_shortlist *list) {
    for (const dc_engine_feature *stage = stages->stages; stage < stages->stages + stages->count; stage++) {
        const size_t before = list->count;
        if (with_xtc || *stage != DC_FEATURE_xtc)
            dc_engine_stages[*stage].apply(list);
        list->reached |= list->count < before ? 1u << *stage : 0;
    }
    if (stages->greedy)
        dc_shortlist_keep_best(list);
    if (list->params->sampler_order.count && stages->count > 1)
        list->reached |= DC_FEATURE(sampler_order);
}

/* Verification needs the whole law, so XTC's two outcomes are mixed, and no coin is tossed. */
bool dc_sampler_weigh(const dc_engine_sampler *sampler, const dc_params *params, const float *logits,
                      dc_ids banned, float *p, dc_features *reached) {
    const plan stages = plan_for(sampler, params);
    const double xtc_share = stages.held & DC_FEATURE(xtc) ? params->xtc_probability : 0;
    memset(p, 0, sampler->vocab * sizeof *p);
    for (int with_xtc = 0; with_xtc < 2; with_xtc++) {
        const double share = with_xtc ? xtc_share : 1 - xtc_share;
        if (share == 0)
            continue;
        dc_shortlist list = list_tokens(sampler, params, logits, banned);
        if (list.count == 0)
            return false;
        run_stages(&stages, with_xtc, &list);
        const double scale = share / dc_shortlist_weigh(&list);
        for (size_t i = 0; i < list.count; i++)
            p[list.candidates[i].token] += (float)(list.candidates[i].weight * scale);
        if (reached)
            *reached |= list.reached;
    }
    return true;
}
