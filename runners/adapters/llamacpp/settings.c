#include "runners/adapters/llamacpp/settings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* llama-server takes a member of the wrong type for an absent one. */
static void take_number(const cJSON *body, const char *name, double *value) {
    const cJSON *item = dc_client_member(body, name);
    if (cJSON_IsNumber(item))
        *value = item->valuedouble;
}

static void take_integer(const cJSON *body, const char *name, int64_t *value) {
    double number = NAN;
    take_number(body, name, &number);
    if (number >= INT32_MIN && number <= INT32_MAX)
        *value = (int64_t)number;
}

/* A setting counts only if its stage is meant to run: the chain has it, or `samplers` names it. */
static bool runs(const cJSON *body, const char *stage, bool in_chain) {
    const cJSON *samplers = dc_client_member(body, "samplers");
    for (const cJSON *name = cJSON_IsArray(samplers) ? samplers->child : NULL; name; name = name->next)
        if (cJSON_IsString(name) && strcmp(name->valuestring, stage) == 0)
            return true;
    return in_chain;
}

static void take_body(const cJSON *body, const dc_chain_settings *chain, dc_params *params) {
    if (runs(body, "penalties", chain->has_penalties)) {
        take_number(body, "repeat_penalty", &params->repetition_penalty);
        take_number(body, "frequency_penalty", &params->frequency_penalty);
        take_number(body, "presence_penalty", &params->presence_penalty);
        take_integer(body, "repeat_last_n", &params->penalty_window);
    }
    if (runs(body, "temperature", chain->place[DC_TEMPERATURE] >= 0))
        take_number(body, "temperature", &params->temperature);
    if (runs(body, "top_k", chain->place[DC_TOP_K] >= 0))
        take_integer(body, "top_k", &params->top_k);
    if (runs(body, "top_p", chain->place[DC_TOP_P] >= 0))
        take_number(body, "top_p", &params->top_p);
    if (runs(body, "min_p", chain->place[DC_MIN_P] >= 0))
        take_number(body, "min_p", &params->min_p);
    take_integer(body, "max_tokens", &params->max_tokens);
    take_integer(body, "max_completion_tokens", &params->max_tokens);
    take_integer(body, "n_predict", &params->max_tokens);
}

/* Turns llama.cpp's ways of saying "off" and "all" into the trace's. */
static void translate(const dc_llama_model *model, dc_params *params) {
    if (params->penalty_window == -1 && model)
        params->penalty_window = (int64_t)model->context_size;
    if (params->penalty_window < -1)
        params->penalty_window = 0;
    if (params->max_tokens <= 0)
        params->max_tokens = DC_UNLIMITED;
    if (params->top_p <= 0 || params->min_p > 1) { /* either keeps the best token alone */
        params->top_k = 1;
        params->top_p = 1;
        params->min_p = 0;
    }
    if (params->temperature <= 0) {
        params->temperature = params->min_p = 0;
        params->top_k = 0;
        params->top_p = 1;
    }
    params->top_k = params->top_k < 0 ? 0 : params->top_k;
    params->top_p = params->top_p > 1 ? 1 : params->top_p;
    params->min_p = params->min_p < 0 ? 0 : params->min_p;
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
                      dc_params *params, const char **unmodelled) {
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
        *unmodelled = "two biases for one token";
    params->logit_bias = list.items;
    params->logit_bias_count = list.count;
    return true;
}

bool dc_settings_params(const dc_generation *generation, const dc_completion *answer, dc_arena *arena,
                        dc_params *params, const char **unmodelled) {
    const dc_chain_settings *chain = &generation->decisions[0].seen->settings;
    *params = dc_default_params();
    params->repetition_penalty = chain->repetition;
    params->frequency_penalty = chain->frequency;
    params->presence_penalty = chain->presence;
    params->penalty_window = chain->window;
    params->temperature = chain->temperature;
    params->top_k = chain->top_k;
    params->top_p = chain->top_p;
    params->min_p = chain->min_p;
    params->has_seed = true;
    params->seed = generation->seed;
    if (answer) {
        take_body(answer->echo, chain, params);
        take_body(answer->request, chain, params);
    }
    if (answer && generation->model)
        params->stop_tokens = generation->model->end_tokens;
    translate(generation->model, params);
    *unmodelled = chain->unmodelled[0] ? chain->unmodelled : NULL;
    return take_bias(generation, answer ? answer->request : NULL, arena, params, unmodelled);
}

static bool same_float(double a, double b) {
    return (float)a == (float)b;
}

bool dc_settings_agree(const dc_params *a, const dc_params *b) {
    bool same = same_float(a->repetition_penalty, b->repetition_penalty) &&
                same_float(a->frequency_penalty, b->frequency_penalty) &&
                same_float(a->presence_penalty, b->presence_penalty) &&
                a->penalty_window == b->penalty_window && same_float(a->temperature, b->temperature) &&
                a->top_k == b->top_k && same_float(a->top_p, b->top_p) && same_float(a->min_p, b->min_p) &&
                a->logit_bias_count == b->logit_bias_count;
    for (size_t i = 0; same && i < a->logit_bias_count; i++)
        same = a->logit_bias[i].token == b->logit_bias[i].token &&
               a->logit_bias[i].value == b->logit_bias[i].value;
    return same;
}

bool dc_settings_fit_order(const dc_generation *generation, const dc_params *params,
                           const dc_stage order[DC_STAGE_COUNT]) {
    if (params->temperature == 0 || params->top_k == 1)
        return true;
    bool is_on[DC_STAGE_COUNT];
    is_on[DC_TEMPERATURE] = params->temperature != 1;
    is_on[DC_TOP_K] = params->top_k > 0;
    is_on[DC_TOP_P] = params->top_p < 1;
    is_on[DC_MIN_P] = params->min_p > 0;
    int32_t reached = -1;
    for (size_t i = 0; i < DC_STAGE_COUNT; i++) {
        const int32_t place = generation->decisions[0].seen->settings.place[order[i]];
        if (!is_on[order[i]] || place < 0)
            continue;
        if (place < reached)
            return false;
        reached = place;
    }
    return true;
}
