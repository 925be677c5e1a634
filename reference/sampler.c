#include "reference/sampler.h"

static const dc_known_stage STAGES[DC_KNOWN_STAGES] = {
#define DC_STAGE(name, ...) {#name, "cut-by-" #name, &dc_##name##_stage},
#include "reference/settings.def"
};

/* The four that a dialect's sampler_order names. */
static const size_t NUMBERS[DC_STAGE_COUNT] = {[DC_TEMPERATURE] = DC_STAGE_NUMBER_temperature,
                                               [DC_TOP_K] = DC_STAGE_NUMBER_top_k,
                                               [DC_TOP_P] = DC_STAGE_NUMBER_top_p,
                                               [DC_MIN_P] = DC_STAGE_NUMBER_min_p};

/* Appends a stage, unless it is off or has its place already. */
static void add(dc_sampler *sampler, size_t number) {
    for (size_t i = 0; i < sampler->count; i++)
        if (sampler->stages[i] == &STAGES[number])
            return;
    if (STAGES[number].rule->is_on(sampler->params))
        sampler->stages[sampler->count++] = &STAGES[number];
}

static void add_those_ahead_of(dc_sampler *sampler, dc_stage stage) {
    for (size_t number = 0; number < DC_KNOWN_STAGES; number++)
        if (STAGES[number].rule->interleaves && STAGES[number].rule->ahead_of == stage)
            add(sampler, number);
}

dc_sampler dc_sampler_of(const dc_dialect *dialect, const dc_params *params) {
    dc_sampler sampler = {.params = params};
    for (size_t i = 0; i < DC_STAGE_COUNT; i++) {
        if (dialect->added_stages == DC_STAGES_INTERLEAVED)
            add_those_ahead_of(&sampler, dialect->sampler_order[i]);
        add(&sampler, NUMBERS[dialect->sampler_order[i]]);
    }
    for (size_t number = 0; number < DC_KNOWN_STAGES; number++)
        add(&sampler, number);
    return sampler;
}

void dc_sampler_run(const dc_sampler *sampler, dc_candidates *candidates) {
    for (size_t i = 0; i < sampler->count; i++) {
        sampler->stages[i]->rule->apply(candidates, sampler->params);
        dc_remove_cut(candidates);
    }
}
