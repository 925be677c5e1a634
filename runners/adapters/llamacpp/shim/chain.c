/* Reading a chain as the oracle models it: bias, penalties and DRY, then sampler stages, then one pick.
 * The penalized row is the input of the first stage that does not belong to the first part. */
#include <stdio.h>

#include "runners/adapters/llamacpp/shim/shim.h"

typedef struct chain_reading {
    chain_view view;
    unsigned active_kinds;
    const char *last_name; /* of the last active stage */
    const char *picker_name;
    size_t min_keep; /* 0 until an active stage has one */
} chain_reading;

static void note_unmodelled(chain_reading *chain, const char *what, const char *after) {
    dc_chain_settings *settings = &chain->view.settings;
    if (!settings->unmodelled[0])
        snprintf(settings->unmodelled, sizeof settings->unmodelled, "%s%s%s", what, after ? " after " : "",
                 after ? after : "");
}

static bool is_active(const chain_reading *chain, int kind) {
    return chain->active_kinds >> kind & 1;
}

static void take_settings(chain_view *view, const stage *description, int32_t index) {
    const double *given = description->values;
    for (int i = 0; i < DC_LLAMA_SETTING_COUNT; i++)
        if ((int)DC_LLAMA_SETTING[i].stage == description->kind)
            view->settings.values[i] = *given++;
    view->settings.place[description->kind] = index;
    if (description->kind == DC_LLAMA_BIAS)
        view->bias = (part){description->list, description->list_size};
    if (description->kind == DC_LLAMA_DRY)
        view->breakers = (part){description->list, description->list_size};
}

/* A greedy pick is a temperature of 0 at its place, unless one token is left by then. */
static void take_greedy(chain_reading *chain, int32_t index) {
    dc_chain_settings *settings = &chain->view.settings;
    if (settings->top_k == 1 || (settings->temperature <= 0 && settings->dynatemp_range <= 0))
        return;
    const bool may_cut_the_best = is_active(chain, DC_LLAMA_TYPICAL) || is_active(chain, DC_LLAMA_XTC);
    if (is_active(chain, DC_LLAMA_TEMPERATURE) && may_cut_the_best)
        note_unmodelled(chain, "greedy", "temperature");
    take_settings(&chain->view, &(stage){.kind = DC_LLAMA_TEMPERATURE, .values = {0, 0, 1}}, index);
}

static void take_min_keep(chain_reading *chain, size_t min_keep) {
    if (chain->min_keep && chain->min_keep != min_keep)
        note_unmodelled(chain, "two values of min_keep", NULL);
    chain->min_keep = min_keep;
    chain->view.settings.min_keep = (double)min_keep;
}

static void take_active_stage(chain_reading *chain, struct llama_sampler *sampler, const stage *description,
                              int32_t index) {
    const int kind = description->kind;
    const bool rewrites = kind <= DC_LLAMA_DRY, again = is_active(chain, kind);
    const bool late = rewrites && chain->active_kinds >> kind != 0;
    if (kind == STAGE_OTHER)
        note_unmodelled(chain, description->name, NULL);
    else if (late || again || chain->picker_name)
        note_unmodelled(chain, description->name, chain->last_name);
    if ((late || !rewrites) && !chain->view.boundary)
        chain->view.boundary = sampler;

    if (late && !again)
        chain->view.settings.late |= 1u << kind;
    else if (kind < DC_LLAMA_STAGE_COUNT && !again)
        take_settings(&chain->view, description, index);
    if (kind == STAGE_GREEDY)
        take_greedy(chain, index);
    if (description->min_keep)
        take_min_keep(chain, description->min_keep);
    if (kind == STAGE_GREEDY || kind == STAGE_DRAW)
        chain->picker_name = description->name;
    /* Whatever rewrites logits behind a late stage is late too. */
    chain->active_kinds |= 1u << kind | (late ? 1u << STAGE_OTHER : 0);
    chain->last_name = description->name;
}

static stage describe_stage(const struct llama_sampler *sampler) {
    stage description;
    if (stage_find(sampler, &description))
        return description;
    const char *name = sampler->iface && sampler->iface->name ? REAL(llama_sampler_name)(sampler) : NULL;
    return (stage){.kind = STAGE_OTHER, .name = name && *name ? name : "a custom stage"};
}

chain_view chain_describe(struct llama_sampler *chain) {
    chain_reading found = {.view.settings = dc_llama_empty_chain()};
    for (int32_t i = 0; stage_at(chain, i); i++) {
        const stage description = describe_stage(stage_at(chain, i));
        if (!description.idle)
            take_active_stage(&found, stage_at(chain, i), &description, i);
        else if (description.kind < DC_LLAMA_STAGE_COUNT && !is_active(&found, description.kind))
            take_settings(&found.view, &description, i);
    }
    return found.view;
}
