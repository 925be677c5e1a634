#include "reference/sampler.h"

#include <string.h>

#include "support/nearest.h"

static const dc_known_stage STAGES[DC_KNOWN_STAGES] = {
#define DC_STAGE(name, ...) {#name, "cut-by-" #name, &dc_##name##_stage},
#include "reference/settings.def"
};

/* The four that a dialect's sampler_order names. */
static const size_t NUMBERS[DC_STAGE_COUNT] = {[DC_TEMPERATURE] = DC_STAGE_NUMBER_temperature,
                                               [DC_TOP_K] = DC_STAGE_NUMBER_top_k,
                                               [DC_TOP_P] = DC_STAGE_NUMBER_top_p,
                                               [DC_MIN_P] = DC_STAGE_NUMBER_min_p};

static void keep_best(dc_candidates *candidates, const dc_params *params) {
    (void)params;
    dc_keep_until(candidates, false, 1, 1);
}

static const dc_stage_rule GREEDY_RULE = {.apply = keep_best};
static const dc_known_stage GREEDY = {"temperature 0", "not-the-best-left", &GREEDY_RULE};

/* ---- The order ---- */

/* Stage numbers, each at most once. */
typedef struct stage_order {
    size_t numbers[DC_KNOWN_STAGES];
    size_t count;
} stage_order;

static bool holds(const stage_order *order, size_t number) {
    for (size_t i = 0; i < order->count; i++)
        if (order->numbers[i] == number)
            return true;
    return false;
}

static void add(stage_order *order, size_t number) {
    if (number < DC_KNOWN_STAGES && !holds(order, number))
        order->numbers[order->count++] = number;
}

/* DC_KNOWN_STAGES for an unknown name. */
static size_t number_of(const char *name) {
    size_t number = 0;
    while (number < DC_KNOWN_STAGES && strcmp(name, STAGES[number].name) != 0)
        number++;
    return number;
}

static bool refuse_unknown(const char *name, dc_error *error) {
    const char *names[DC_KNOWN_STAGES + 1] = {NULL};
    for (size_t number = 0; number < DC_KNOWN_STAGES; number++)
        names[number] = STAGES[number].name;
    dc_error_unknown(error, "stage", name, names);
    return dc_fail_within(error, "sampler_order");
}

bool dc_check_sampler_order(const dc_params *params, dc_error *error) {
    stage_order order = {0};
    for (size_t i = 0; i < params->sampler_order.count; i++) {
        const char *name = params->sampler_order.names[i];
        if (number_of(name) == DC_KNOWN_STAGES)
            return refuse_unknown(name, error);
        if (holds(&order, number_of(name)))
            return dc_fail(error, "sampler_order lists %s twice", name);
        add(&order, number_of(name));
    }
    if (order.count && params->temperature == 1 && params->dynatemp_range == 0)
        add(&order, DC_STAGE_NUMBER_temperature); /* it changes nothing, wherever it stands */
    for (size_t number = 0; order.count && number < DC_KNOWN_STAGES; number++)
        if (STAGES[number].rule->is_on(params) && !holds(&order, number))
            return dc_fail(error, "the settings switch %s on, but sampler_order does not list it",
                           STAGES[number].name);
    return true;
}

static void add_those_ahead_of(stage_order *order, dc_stage stage) {
    for (size_t number = 0; number < DC_KNOWN_STAGES; number++)
        if (STAGES[number].rule->interleaves && STAGES[number].rule->ahead_of == stage)
            add(order, number);
}

static stage_order order_of(const dc_dialect *dialect, const dc_params *params) {
    stage_order order = {0};
    for (size_t i = 0; i < params->sampler_order.count; i++)
        add(&order, number_of(params->sampler_order.names[i]));
    for (size_t i = 0; !params->sampler_order.count && i < DC_STAGE_COUNT; i++) {
        if (dialect->added_stages == DC_STAGES_INTERLEAVED)
            add_those_ahead_of(&order, dialect->sampler_order[i]);
        add(&order, NUMBERS[dialect->sampler_order[i]]);
    }
    for (size_t number = 0; number < DC_KNOWN_STAGES; number++)
        if (number != DC_STAGE_NUMBER_temperature)
            add(&order, number);
    add(&order, DC_STAGE_NUMBER_temperature);
    return order;
}

/* ---- The sampler ---- */

bool dc_may_draw(const dc_params *params) {
    bool draws = dc_temperature_stage.is_on(params);
    for (const dc_known_stage *stage = STAGES; stage < STAGES + DC_KNOWN_STAGES; stage++)
        draws |= stage->rule->chance && stage->rule->is_on(params) && stage->rule->chance(params) < 1;
    return draws;
}

bool dc_may_cut_best(const dc_params *params) {
    for (const dc_known_stage *stage = STAGES; stage < STAGES + DC_KNOWN_STAGES; stage++)
        if (stage->rule->makes_holes && stage->rule->is_on(params))
            return true;
    return false;
}

dc_sampler dc_sampler_of(const dc_dialect *dialect, const dc_params *params) {
    const stage_order order = order_of(dialect, params);
    const bool greedy = !dc_temperature_stage.is_on(params);
    dc_sampler sampler = {
        .params = params, .has_law = !greedy, .chance = 1, .counts_masked = dialect->masked_tokens_counted};
    for (size_t i = 0; i < order.count && !(greedy && order.numbers[i] == DC_STAGE_NUMBER_temperature); i++) {
        const dc_known_stage *stage = &STAGES[order.numbers[i]];
        if (!stage->rule->is_on(params))
            continue;
        sampler.stages[sampler.count++] = stage;
        sampler.has_law |= stage->rule->makes_holes;
        if (stage->rule->chance)
            sampler.chance = stage->rule->chance(params);
    }
    sampler.draws = !greedy || sampler.chance < 1;
    if (!sampler.has_law)
        sampler.count = 0;
    if (greedy)
        sampler.stages[sampler.count++] = &GREEDY;
    return sampler;
}

static dc_count_range count_kept(const dc_candidates *candidates) {
    dc_count_range kept = {0};
    for (size_t i = 0; i < candidates->count; i++) {
        kept.least += candidates->items[i].kept == DC_SURELY_KEPT;
        kept.most += candidates->items[i].kept != DC_NOT_KEPT;
    }
    return kept;
}

void dc_sampler_apply(const dc_sampler *sampler, size_t place, bool acts, dc_candidates *candidates) {
    const dc_stage_rule *rule = sampler->stages[place]->rule;
    if (rule->chance && !acts)
        return;
    if (!sampler->counts_masked)
        candidates->listed = count_kept(candidates);
    candidates->min_keep = rule->has_floor ? dc_min_keep(sampler->params) : 0;
    rule->apply(candidates, sampler->params);
    candidates->has_holes |= rule->makes_holes;
    if (!rule->leaves_masked)
        candidates->listed = count_kept(candidates);
}

void dc_sampler_run(const dc_sampler *sampler, bool acts, dc_candidates *candidates) {
    for (size_t place = 0; place < sampler->count; place++) {
        dc_sampler_apply(sampler, place, acts, candidates);
        dc_remove_cut(candidates);
    }
}
