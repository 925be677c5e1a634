#include "runners/adapters/llamacpp/settings.h"

#include <math.h>
#include <stdlib.h>

#include "reference/settings.h"
#include "runners/adapters/llamacpp/asked.h"

/* ---- The stages ---- */

/* The settings of a stage that does nothing stay at their defaults. Temperature's default is not "off". */
static void take_values(const dc_chain_settings *chain, dc_params *params) {
    for (int i = 0; i < DC_LLAMA_SETTING_COUNT; i++) {
        const dc_llama_setting *own = &DC_LLAMA_SETTING[i];
        if (!own->param || (!dc_chain_acts(chain, own->stage) && own->stage != DC_LLAMA_TEMPERATURE))
            continue;
        const dc_setting *setting = dc_setting_named(own->param);
        void *member = dc_setting_place(setting, params);
        if (setting->kind == DC_KIND_REAL)
            *(double *)member = chain->values[i];
        else
            *(int64_t *)member = (int64_t)fmax(INT32_MIN, fmin(chain->values[i], INT32_MAX));
    }
}

/* Leaves the order out where it is the preset's. A stage that the chain lacks follows its usual neighbour. */
static bool take_order(const dc_chain_settings *chain, dc_arena *arena, dc_params *params) {
    static const char *const NAMES[DC_LLAMA_STAGE_COUNT] = {[DC_LLAMA_TOP_N_SIGMA] = "top_n_sigma",
                                                            [DC_LLAMA_TOP_K] = "top_k",
                                                            [DC_LLAMA_TYPICAL] = "typical_p",
                                                            [DC_LLAMA_TOP_P] = "top_p",
                                                            [DC_LLAMA_MIN_P] = "min_p",
                                                            [DC_LLAMA_XTC] = "xtc",
                                                            [DC_LLAMA_TEMPERATURE] = "temperature"};
    const char **names = dc_arena_alloc(arena, DC_LLAMA_STAGE_COUNT, sizeof *names);
    int32_t places[DC_LLAMA_STAGE_COUNT], place = -1;
    size_t count = 0;
    bool usual = true;
    for (dc_llama_stage stage = DC_LLAMA_TOP_N_SIGMA; names && stage < DC_LLAMA_STAGE_COUNT; stage++) {
        place = chain->place[stage] < 0 ? place : chain->place[stage];
        if (!dc_chain_acts(chain, stage) && stage != DC_LLAMA_TEMPERATURE)
            continue;
        size_t at = count++;
        for (; at > 0 && places[at - 1] > place; at--) {
            places[at] = places[at - 1];
            names[at] = names[at - 1];
            usual = false;
        }
        places[at] = place;
        names[at] = NAMES[stage];
    }
    if (!usual)
        params->sampler_order = (dc_names){names, count};
    return names != NULL;
}

static bool take_breakers(const dc_journal_decision *seen, dc_arena *arena, dc_params *params) {
    const int32_t *list = dc_llama_decision_breakers(seen);
    dc_ids *words = dc_arena_alloc(arena, seen->breaker_size / 2, sizeof *words);
    size_t count = 0;
    for (size_t at = 0; words && at < seen->breaker_size; at += 1 + (size_t)list[at])
        words[count++] = (dc_ids){list + at + 1, (size_t)list[at]};
    params->dry_breakers = (dc_words){words, count};
    return words != NULL;
}

bool dc_settings_add_unmodelled(dc_params *params, const char *name, dc_arena *arena) {
    const char **names = dc_arena_copy(arena, &name, 1, sizeof name);
    params->unmodelled = (dc_names){names, 1};
    return names != NULL;
}

/* ---- Bias ---- */

typedef struct bias_list {
    dc_bias *items;
    size_t count, vocab;
} bias_list;

/* llama.cpp ignores a token outside the vocabulary. */
static void add_bias(bias_list *list, double token, double value) {
    if (token >= 0 && token < (double)list->vocab)
        list->items[list->count++] = (dc_bias){(int32_t)token, (float)value};
}

/* Takes [[id, value], ...] or {"id": value, ...}, where false bans. False if a token is given as text,
 * which only the server can tokenize. */
static bool add_client_bias(bias_list *list, const cJSON *given) {
    for (const cJSON *item = given->child; item; item = item->next) {
        const cJSON *value = item;
        double token;
        if (cJSON_IsObject(given)) {
            char *end;
            token = (double)strtol(item->string, &end, 10);
            if (*end)
                return false;
        } else if (cJSON_IsArray(item) && cJSON_GetArraySize(item) == 2) {
            token = cJSON_GetNumberValue(item->child);
            value = item->child->next;
            if (token != floor(token))
                return false;
        } else {
            continue;
        }
        if (cJSON_IsNumber(value) || cJSON_IsFalse(value))
            add_bias(list, token, cJSON_IsFalse(value) ? -INFINITY : value->valuedouble);
    }
    return true;
}

static bool is_among(dc_ids ids, int32_t token) {
    for (size_t i = 0; i < ids.count; i++)
        if (ids.ids[i] == token)
            return true;
    return false;
}

static int by_token_then_value(const void *a, const void *b) {
    const dc_bias *first = a, *second = b;
    if (first->token != second->token)
        return first->token < second->token ? -1 : 1;
    return (first->value > second->value) - (first->value < second->value);
}

/* Leaves one bias a token. False if two would have been added in turn, which rounds twice. */
static bool merge_biases(bias_list *list) {
    qsort(list->items, list->count, sizeof *list->items, by_token_then_value);
    size_t kept = 0;
    bool exact = true;
    for (size_t i = 0; i < list->count; i++) {
        if (kept == 0 || list->items[kept - 1].token != list->items[i].token)
            list->items[kept++] = list->items[i];
        else if (list->items[kept - 1].value != -INFINITY)
            exact = false;
    }
    list->count = kept;
    return exact;
}

static bool take_bias(const dc_generation *generation, const cJSON *request, dc_arena *arena,
                      dc_params *params, const char **unchecked) {
    const dc_journal_decision *seen = generation->decisions[0].seen;
    const dc_ids ends = generation->model ? generation->model->end_tokens : (dc_ids){0};
    const cJSON *given = dc_client_member(request, "logit_bias");
    const cJSON *ignore_eos = dc_client_member(request, "ignore_eos");
    const size_t most = seen->bias_count + ends.count + (size_t)cJSON_GetArraySize(given);
    bias_list list = {dc_arena_alloc(arena, most, sizeof *list.items), 0, seen->vocab};
    if (!list.items)
        return false;
    const bool from_client = (cJSON_IsArray(given) || cJSON_IsObject(given)) && add_client_bias(&list, given);
    if (!from_client)
        list.count = 0;
    for (size_t i = 0; i < seen->bias_count; i++) {
        const dc_token_value held = dc_llama_decision_bias(seen)[i];
        /* The server may add bans of its own, as for --ignore-eos, unless the client said otherwise. */
        const bool servers_ban =
            held.value == -INFINITY && !(cJSON_IsBool(ignore_eos) && is_among(ends, held.token));
        if (!from_client || servers_ban)
            add_bias(&list, held.token, held.value);
    }
    for (size_t i = 0; cJSON_IsTrue(ignore_eos) && i < ends.count; i++)
        add_bias(&list, ends.ids[i], -INFINITY);
    if (!merge_biases(&list))
        *unchecked = "two biases for one token";
    params->logit_bias = list.items;
    params->logit_bias_count = list.count;
    return true;
}

bool dc_settings_params(const dc_generation *generation, const dc_completion *answer, dc_arena *arena,
                        dc_params *params, const char **unchecked) {
    const dc_journal_decision *seen = generation->decisions[0].seen;
    const dc_chain_settings chain = dc_chain_asked(generation, answer).settings;
    *params = dc_default_params();
    *unchecked = NULL;
    take_values(&chain, params);
    params->has_seed = true;
    params->seed = generation->seed;
    if (answer) {
        params->max_tokens = dc_asked_max_tokens(answer->request);
        if (params->max_tokens == DC_UNLIMITED)
            params->max_tokens = dc_asked_max_tokens(answer->echo);
    }
    if (answer && generation->model)
        params->stop_tokens = generation->model->end_tokens;
    const bool biased_late = chain.late >> DC_LLAMA_BIAS & 1;
    return take_order(&chain, arena, params) &&
           (!dc_chain_acts(&chain, DC_LLAMA_DRY) || take_breakers(seen, arena, params)) &&
           (!chain.unmodelled[0] || dc_settings_add_unmodelled(params, seen->settings.unmodelled, arena)) &&
           (!answer || dc_asked_unapplied(generation, answer, arena, &params->unapplied)) &&
           (biased_late || take_bias(generation, answer ? answer->request : NULL, arena, params, unchecked));
}

bool dc_settings_agree(const dc_params *held, const dc_params *asked) {
    bool same = asked->unapplied.count == 0 && held->logit_bias_count == asked->logit_bias_count;
    for (int i = 0; same && i < DC_LLAMA_SETTING_COUNT; i++) {
        const char *name = DC_LLAMA_SETTING[i].param;
        const dc_setting *setting = name ? dc_setting_named(name) : NULL;
        same = !name || (float)dc_setting_number(setting, held) == (float)dc_setting_number(setting, asked);
    }
    for (size_t i = 0; same && i < held->logit_bias_count; i++)
        same = held->logit_bias[i].token == asked->logit_bias[i].token &&
               held->logit_bias[i].value == asked->logit_bias[i].value;
    return same;
}
