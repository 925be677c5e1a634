/* Reading a chain as the oracle models it: bias, penalties, truncation and temperature, then one pick. */
#include <stdio.h>

#include "runners/adapters/llamacpp/shim/shim.h"

typedef struct chain_reading {
    chain_view view;
    unsigned active_kinds;
    const char *boundary_name; /* the first active stage that is neither bias nor penalties */
    const char *picker_name;
    const char *if_drawn;
} chain_reading;

static void refuse(chain_reading *chain, const char *what, const char *after) {
    dc_chain_settings *settings = &chain->view.settings;
    if (!settings->unmodelled[0])
        snprintf(settings->unmodelled, sizeof settings->unmodelled, "%s%s%s", what, after ? " after " : "",
                 after ? after : "");
}

static void take_settings(chain_view *view, const stage *description, int32_t index) {
    dc_chain_settings *settings = &view->settings;
    if (description->kind < DC_STAGE_COUNT)
        settings->place[description->kind] = index;
    switch (description->kind) {
    case DC_TEMPERATURE:
        settings->temperature = description->value;
        break;
    case DC_TOP_K:
        settings->top_k = description->number;
        break;
    case DC_TOP_P:
        settings->top_p = description->value;
        break;
    case DC_MIN_P:
        settings->min_p = description->value;
        break;
    case STAGE_BIAS:
        view->bias = description->bias;
        view->bias_count = description->bias_count;
        break;
    case STAGE_PENALTIES:
        settings->has_penalties = true;
        settings->window = description->number;
        settings->repetition = description->value;
        settings->frequency = description->frequency;
        settings->presence = description->presence;
        break;
    case STAGE_GREEDY:
        settings->temperature = 0;
        break;
    default:
        break;
    }
}

static void take_active_stage(chain_reading *chain, struct llama_sampler *sampler, const stage *description) {
    const bool rewrites = description->kind == STAGE_BIAS || description->kind == STAGE_PENALTIES;
    if (description->kind == STAGE_OTHER)
        refuse(chain, description->name, NULL);
    if (description->if_active)
        refuse(chain, description->if_active, NULL);
    if (chain->picker_name)
        refuse(chain, description->name, chain->picker_name);
    if (chain->active_kinds & 1u << description->kind)
        refuse(chain, description->name, description->name);
    if (rewrites && chain->boundary_name)
        refuse(chain, description->name, chain->boundary_name);
    if (description->kind == STAGE_BIAS && chain->active_kinds & 1u << STAGE_PENALTIES)
        refuse(chain, description->name, "penalties");

    chain->active_kinds |= 1u << description->kind;
    if (description->if_drawn)
        chain->if_drawn = description->if_drawn;
    if (!rewrites && !chain->boundary_name) {
        chain->boundary_name = description->name;
        chain->view.boundary = sampler;
    }
    if (description->kind == STAGE_GREEDY || description->kind == STAGE_DRAW)
        chain->picker_name = description->name;
}

static stage describe_stage(const struct llama_sampler *sampler) {
    stage description;
    if (stage_find(sampler, &description))
        return description;
    const bool named = sampler->iface && sampler->iface->name;
    return (stage){.kind = STAGE_OTHER, .name = named ? REAL(llama_sampler_name)(sampler) : "a custom stage"};
}

chain_view chain_describe(struct llama_sampler *chain) {
    chain_reading found = {.view.settings = {.repetition = 1, .temperature = 1, .top_p = 1}};
    for (int kind = 0; kind < DC_STAGE_COUNT; kind++)
        found.view.settings.place[kind] = -1;
    for (int32_t i = 0; stage_at(chain, i); i++) {
        const stage description = describe_stage(stage_at(chain, i));
        if (!description.idle || !(found.active_kinds & 1u << description.kind))
            take_settings(&found.view, &description, i);
        if (!description.idle)
            take_active_stage(&found, stage_at(chain, i), &description);
    }
    if (found.if_drawn && found.view.settings.temperature > 0)
        refuse(&found, found.if_drawn, NULL);
    if (!found.picker_name)
        refuse(&found, "a chain that picks no token", NULL);
    return found.view;
}
