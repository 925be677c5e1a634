#include "runners/tools/audit/events.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/notes.h"

/* -1 without memory, or ids. */
static int32_t id_of(dc_audit *audit, const char *text) {
    for (int word = 0; word < DC_WORDS && audit->server.can_bias; word++)
        if (strcmp(text, audit->server.words[word].text) == 0)
            return audit->server.words[word].id;
    const dc_map_entry *entry = dc_map_insert(&audit->token_ids, text);
    const ptrdiff_t index = entry ? entry - audit->token_ids.entries : DC_AUDIT_VOCAB;
    return index < DC_AUDIT_VOCAB - DC_FIRST_MADE_ID ? DC_FIRST_MADE_ID + (int32_t)index : -1;
}

const char *dc_token_text(const dc_audit *audit, int64_t id) {
    for (int word = 0; word < DC_WORDS && audit->server.can_bias; word++)
        if (id == audit->server.words[word].id)
            return audit->server.words[word].text;
    const size_t index = (size_t)(id - DC_FIRST_MADE_ID);
    return index < audit->token_ids.count ? audit->token_ids.entries[index].key : NULL;
}

bool dc_has_raw_rows(const dc_profile *server, const dc_ask *ask) {
    const bool rewritten = dc_is_penalized(ask) || dc_is_biased(ask);
    return dc_endpoint_of(server, ask)->listed && ask->logprobs && !server->hidden_stage &&
           !dc_needs_capture(ask) && !ask->stop && !ask->schema && (!rewritten || server->raw_of_rewrites) &&
           (!dc_is_biased(ask) || server->can_bias) &&
           (ask->temperature == 0 || ask->temperature == 1 || server->raw_of_temperature) &&
           (ask->top_p == 1 || server->raw_of_top_p);
}

/* Whether all that the prompt adds to the counts is known: it is made of words, or only words can win and it
 * has none. A chat template hides where the words stand. */
static bool knows_prompt(const dc_ask *ask) {
    const int64_t extra = ask->reply.prompt_tokens - (int64_t)ask->word_count;
    if (!ask->word_count)
        return dc_is_biased(ask);
    return !ask->chat && (ask->reply.prompt_tokens < 0 || (extra >= 0 && extra <= 2));
}

static dc_params params_of(dc_top_events *events, const dc_ask *ask, dc_bias *bias) {
    const dc_what_if what_if = events->what_if;
    dc_params params = dc_default_params();
    params.logit_bias = bias;
    for (int word = 0; word < DC_WORDS && what_if != DC_IF_NO_BIAS; word++)
        if (ask->bias[word] != 0)
            bias[params.logit_bias_count++] =
                (dc_bias){events->audit->server.words[word].id, ask->bias[word]};
    if (what_if != DC_IF_NO_FREQUENCY && what_if != DC_IF_NO_PENALTY)
        params.frequency_penalty = what_if == DC_IF_SWAPPED ? ask->presence : ask->frequency;
    if (what_if != DC_IF_NO_PRESENCE && what_if != DC_IF_NO_PENALTY)
        params.presence_penalty = what_if == DC_IF_SWAPPED ? ask->frequency : ask->presence;
    params.penalty_window = events->habits.window ? events->habits.window : DC_UNLIMITED;
    params.temperature = what_if == DC_IF_GREEDY ? 0 : ask->temperature;
    if (what_if == DC_IF_TEMPERATURE_1 && ask->temperature != 0)
        params.temperature = 1;
    params.top_p = what_if == DC_IF_NO_TOP_P ? 1 : ask->top_p;
    params.has_seed = ask->seed && (dc_endpoint_of(&events->audit->server, ask)->takes & DC_TAKES_SEED);
    params.seed = ask->seed;
    return params;
}

/* Some tokenizers drop the space of the first token. If it has none, its count and that of its spaced form
 * are in doubt. So is that of a blank, which may stand ahead of the prompt. */
static bool is_in_doubt(const dc_top_events *events, const dc_ask *ask, const char *text) {
    const char *first = dc_first_choice(ask)->tokens[0].picked.text;
    if (!dc_is_penalized(ask))
        return false;
    return (isalnum((unsigned char)first[0]) && strcmp(text + (text[0] == ' '), first) == 0 &&
            events->audit->server.words_are_spaced) ||
           (events->habits.prompt_counts && strcmp(text, " ") == 0);
}

static bool is_usable(const dc_top_events *events, const dc_ask *ask, const dc_told_token *token,
                      size_t index) {
    const char *text = token->top[index].text;
    for (size_t i = 0; i < token->top_count; i++)
        if (i != index && strcmp(token->top[i].text, text) == 0)
            return false;
    return dc_is_plain_token(text) && !is_in_doubt(events, ask, text);
}

/* The list ends ahead of the first entry that is not usable, wherever the pick lies: a bet must not depend on
 * its outcome. Servers may add the picked token to the list, so its last entry does not bound the rest. */
static bool make_row(dc_top_events *events, const dc_ask *ask, const dc_told_token *token, dc_top_row *row) {
    const dc_profile *server = &events->audit->server;
    const size_t asked = (size_t)dc_endpoint_of(server, ask)->listed;
    const size_t given = token->top_count < asked ? token->top_count : asked;
    dc_bias *listed = dc_arena_alloc(&events->arena, given + 1, sizeof *listed);
    if (!listed)
        return false;
    *row = (dc_top_row){.listed = listed,
                        .error = server->grain > 0 ? fmax(0.04, server->grain / 2) : 0.006,
                        .rewrite_error = server->grain > 0 ? fmax(0.5, server->grain) : 0.04};
    bool has_pick = false;
    for (size_t i = 0; i < given; i++) {
        row->rest = token->top[i].logprob;
        if (i + 1 == given || row->rest < -60 || !is_usable(events, ask, token, i))
            break;
        listed[row->count++] = (dc_bias){id_of(events->audit, token->top[i].text), row->rest};
        has_pick |= strcmp(token->top[i].text, token->picked.text) == 0;
    }
    if (given > 1 && row->count + 1 == given)
        row->rest = token->top[given - 2].logprob;
    const bool trusts_pick = !events->audit->features[DC_FEATURE_LOGPROBS].failed;
    if (row->count && !has_pick && trusts_pick && token->picked.logprob <= row->rest &&
        token->picked.logprob > -60)
        listed[row->count++] = (dc_bias){id_of(events->audit, token->picked.text), token->picked.logprob};
    for (size_t i = 0; i < row->count; i++)
        if (listed[i].token < 0)
            return false;
    return true;
}

static bool add_event(dc_top_events *events, dc_event event) {
    if (!DC_RESERVE(events->events, events->capacity, events->count + 1))
        return false;
    events->events[events->count++] = event;
    return true;
}

/* A server that is one token behind has not yet penalized the last pick: give that amount back to its row. */
static void forget_last_pick(const dc_params *params, dc_top_row *row, const int32_t *ids, size_t position,
                             dc_ids prompt) {
    bool seen = false;
    for (size_t i = 0; i + 1 < position; i++)
        seen |= ids[i] == ids[position - 1];
    for (size_t i = 0; i < prompt.count; i++)
        seen |= prompt.ids[i] == ids[position - 1];
    const double amount = params->frequency_penalty + (seen ? 0 : params->presence_penalty);
    for (size_t i = 0; i < row->count; i++)
        if (row->listed[i].token == ids[position - 1])
            ((dc_bias *)row->listed)[i].value += amount;
    row->rest += fmax(amount, 0);
}

static bool add_steps(dc_top_events *events, const dc_ask *ask, const dc_request *request) {
    const dc_choice *choice = dc_first_choice(ask);
    const size_t count = dc_trusted_tokens(choice);
    int32_t *ids = dc_arena_alloc(&events->arena, count, sizeof *ids);
    for (size_t i = 0; ids && i < count; i++) {
        const dc_told_token *token = &choice->tokens[i];
        const bool lost_space = i == 0 && dc_is_biased(ask) && events->audit->server.words_are_spaced &&
                                token->picked.text[0] != ' ';
        if (lost_space || (i > 0 && is_in_doubt(events, ask, token->picked.text)))
            break;
        ids[i] = id_of(events->audit, token->picked.text);
        dc_step step = {.request = request->id, .tokens = {&ids[i], 1}, .uncaptured = true};
        if (ids[i] < 0 ||
            (!is_in_doubt(events, ask, token->picked.text) && !make_row(events, ask, token, &step.top)))
            return false;
        if (events->what_if == DC_IF_ONE_BEHIND && i > 0)
            forget_last_pick(request->params, &step.top, ids, i,
                             events->habits.prompt_counts ? request->prompt : (dc_ids){0});
        events->rows += step.top.count > 0;
        if (!add_event(events, (dc_event){.type = DC_EVENT_STEP, .step = step}))
            return false;
    }
    return ids != NULL;
}

static bool add_request(dc_top_events *events, const dc_ask *ask) {
    int32_t *prompt = dc_arena_alloc(&events->arena, ask->word_count, sizeof *prompt);
    dc_bias *bias = dc_arena_alloc(&events->arena, DC_WORDS, sizeof *bias);
    dc_params *params = dc_arena_alloc(&events->arena, 1, sizeof *params);
    const char *id = dc_arena_printf(&events->arena, "%zu", ask->number);
    if (!prompt || !bias || !params || !id)
        return false;
    for (size_t i = 0; i < ask->word_count; i++)
        prompt[i] = id_of(events->audit, events->audit->server.words[ask->words[i]].text);
    *params = params_of(events, ask, bias);
    const dc_request request = {.id = id, .prompt = {prompt, ask->word_count}, .params = params};
    return add_event(events, (dc_event){.type = DC_EVENT_REQUEST, .request = request}) &&
           add_steps(events, ask, &request) &&
           add_event(events, (dc_event){.type = DC_EVENT_FINISH, .finish = {.request = id, .cut = true}});
}

void dc_events_add(dc_top_events *events, const dc_experiment *experiment) {
    for (size_t i = 0; i < experiment->count; i++) {
        const dc_ask *ask = &experiment->asks[i];
        if (!ask->answered || !dc_has_raw_rows(&events->audit->server, ask) ||
            !dc_trusted_tokens(dc_first_choice(ask)) ||
            (events->habits.prompt_counts && dc_is_penalized(ask) && !knows_prompt(ask)))
            continue;
        if (!add_request(events, ask))
            dc_audit_break(events->audit, "out of memory");
    }
}

dc_dialect dc_events_dialect(const dc_top_events *events) {
    dc_dialect dialect = *dc_dialect_preset(events->habits.truncates_first ? "llama.cpp" : "vllm");
    dialect.counts_read = events->habits.prompt_counts ? DC_READS_ALL : DC_READS_OUTPUT;
    dialect.ties = DC_TIES_ANY;
    return dialect;
}

void dc_events_free(dc_top_events *events) {
    free(events->events);
    dc_arena_free(&events->arena);
}
