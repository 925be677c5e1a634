#include "runners/tools/audit/ask.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/json.h"

/* It admits so few values that a reply can be checked without a validator. */
static const char SCHEMA[] =
    "{\"type\":\"json_schema\",\"json_schema\":{\"name\":\"answer\",\"strict\":true,\"schema\":{\"type\":"
    "\"object\","
    "\"properties\":{\"ok\":{\"type\":\"boolean\"}},\"required\":[\"ok\"],\"additionalProperties\":false}}}";

dc_ask dc_plain_ask(const dc_profile *server, const char *prompt, int max_tokens) {
    return (dc_ask){.prompt = prompt,
                    .max_tokens = max_tokens,
                    .top_p = 1,
                    .children = 1,
                    .twin = DC_NO_TWIN,
                    .chat = !server->completions.works,
                    .logprobs = true};
}

const dc_endpoint *dc_endpoint_of(const dc_profile *server, const dc_ask *ask) {
    return ask->chat ? &server->chat : &server->completions;
}

const char *dc_ask_path(const dc_ask *ask) {
    return ask->chat ? "/v1/chat/completions" : "/v1/completions";
}

bool dc_is_biased(const dc_ask *ask) {
    bool biased = false;
    for (int word = 0; word < DC_WORDS; word++)
        biased |= ask->bias[word] != 0;
    return biased;
}

int dc_forced_word(const dc_ask *ask) {
    int forced = -1, others = 0;
    for (int word = 0; word < DC_WORDS; word++) {
        if (ask->bias[word] == 100 && forced < 0)
            forced = word;
        else
            others += ask->bias[word] > 0;
    }
    return others || dc_is_penalized(ask) || dc_needs_capture(ask) ? -1 : forced;
}

bool dc_needs_capture(const dc_ask *ask) {
    return ask->repetition != 0 || ask->min_p != 0 || ask->top_k != 0;
}

bool dc_ended_by(const dc_choice *choice, const char *finish) {
    return strcmp(choice->finish, finish) == 0;
}

/* A setting that is off is sent as well, since a server's own default for it may be on. */
static void add_settings(cJSON *json, const dc_ask *ask, unsigned takes) {
    const double repetition = ask->repetition != 0 ? ask->repetition : 1;
    const struct {
        const char *key;
        double value;
        unsigned field;
        bool omitted;
    } settings[] = {
        {"top_p", ask->top_p, DC_TAKES_TOP_P, false},
        {"frequency_penalty", ask->frequency, DC_TAKES_FREQUENCY, ask->terse && ask->frequency == 0},
        {"presence_penalty", ask->presence, DC_TAKES_PRESENCE, ask->terse && ask->presence == 0},
        {"top_k", ask->top_k ? ask->top_k : -1, DC_TAKES_TOP_K, false},
        {"top_k", ask->top_k, DC_TAKES_TOP_K_ZERO, false},
        {"min_p", ask->min_p, DC_TAKES_MIN_P, false},
        {"repetition_penalty", repetition, DC_TAKES_REPETITION, false},
        {"repeat_penalty", repetition, DC_TAKES_REPEAT, false},
        {"seed", ask->seed, DC_TAKES_SEED, !ask->seed}};
    dc_json_double(json, "temperature", ask->temperature);
    for (size_t i = 0; i < DC_COUNT(settings); i++) {
        const bool is_whole = settings[i].field & (DC_TAKES_TOP_K | DC_TAKES_TOP_K_ZERO | DC_TAKES_SEED);
        if (!(takes & settings[i].field) || settings[i].omitted)
            continue;
        if (is_whole)
            dc_json_int(json, settings[i].key, (int64_t)settings[i].value);
        else
            dc_json_double(json, settings[i].key, settings[i].value);
    }
}

static void add_bias(cJSON *json, const dc_profile *server, const dc_ask *ask) {
    cJSON *bias = dc_is_biased(ask) ? dc_json_object(json, "logit_bias") : NULL;
    for (int word = 0; word < DC_WORDS; word++) {
        char id[16], pointed[32];
        snprintf(id, sizeof id, "%d", server->words[word].id);
        snprintf(pointed, sizeof pointed, "%.3f", ask->bias[word]);
        if (ask->bias[word] != 0 && server->bias_needs_point)
            dc_json_add(bias, id, cJSON_CreateRaw(pointed));
        else if (ask->bias[word] != 0)
            dc_json_double(bias, id, ask->bias[word]);
    }
}

static void add_prompt(cJSON *json, const dc_ask *ask) {
    if (!ask->chat) {
        dc_json_text(json, "prompt", ask->prompt);
        return;
    }
    cJSON *message = dc_json_object(dc_json_array(json, "messages"), NULL);
    dc_json_text(message, "role", "user");
    dc_json_text(message, "content", ask->prompt);
}

static void add_delivery(cJSON *json, const dc_endpoint *endpoint, const dc_ask *ask) {
    if (ask->logprobs && endpoint->listed && ask->chat)
        dc_json_bool(json, "logprobs", true);
    if (ask->logprobs && endpoint->listed)
        dc_json_int(json, ask->chat ? "top_logprobs" : "logprobs", endpoint->listed);
    if (ask->children > 1)
        dc_json_int(json, "n", ask->children);
    if (ask->stop)
        dc_json_text(dc_json_array(json, "stop"), NULL, ask->stop);
    if (ask->schema)
        dc_json_add(json, "response_format", cJSON_Parse(SCHEMA));
    if (ask->stream)
        dc_json_bool(json, "stream", true);
    if (ask->stream && (endpoint->takes & DC_TAKES_STREAM_USAGE))
        dc_json_bool(dc_json_object(json, "stream_options"), "include_usage", true);
}

char *dc_ask_body(const dc_profile *server, const dc_ask *ask) {
    const dc_endpoint *endpoint = dc_endpoint_of(server, ask);
    char *body = NULL;
    size_t size;
    FILE *out = open_memstream(&body, &size);
    if (!out)
        return NULL;
    cJSON *json = cJSON_CreateObject();
    if (server->names_model)
        dc_json_text(json, "model", server->model);
    add_prompt(json, ask);
    dc_json_int(json, endpoint->new_limit_name ? "max_completion_tokens" : "max_tokens", ask->max_tokens);
    add_settings(json, ask, endpoint->takes);
    add_bias(json, server, ask);
    add_delivery(json, endpoint, ask);
    const bool printed = dc_json_print(out, json);
    if (fclose(out) == 0 && printed && body) {
        body[size - 1] = '\0'; /* the end of the line */
        return body;
    }
    free(body);
    return NULL;
}

/* The length of `part` at the start of `text`, or 0. A tokenizer may drop the space ahead of the first token.
 */
static size_t match(const char *text, const char *part, bool is_first) {
    part += is_first && part[0] == ' ' && text[0] != ' ';
    return strncmp(text, part, strlen(part)) == 0 ? strlen(part) : 0;
}

dc_spelling dc_spell(const dc_profile *server, const char *text) {
    dc_spelling spelling = {0};
    for (uint8_t word = 0; word < DC_WORDS && spelling.count < DC_COUNT(spelling.words);) {
        const size_t length = match(text, server->words[word].text, spelling.count == 0);
        if (length)
            spelling.words[spelling.count++] = word;
        text += length;
        word = length ? 0 : word + 1;
    }
    spelling.whole = !*text;
    return spelling;
}

bool dc_is_plain_token(const char *text) {
    const size_t length = strlen(text);
    for (size_t i = 0; i < length; i++)
        if ((text[i] < ' ' || text[i] > '~') && text[i] != '\n' && text[i] != '\t')
            return false;
    const bool is_tag = length > 2 && strchr("<[", text[0]) && strchr(">]", text[length - 1]);
    return length > 0 && !is_tag && !strstr(text, "\\x");
}

size_t dc_trusted_tokens(const dc_choice *choice) {
    const char *text = choice->text;
    size_t count = 0;
    for (; count < choice->token_count && !choice->reasoned; count++) {
        const char *token = choice->tokens[count].picked.text;
        const size_t length = dc_is_plain_token(token) ? match(text, token, count == 0) : 0;
        if (!length)
            break;
        text += length;
    }
    return count;
}

const dc_listed *dc_find_listed(const dc_told_token *token, const char *text) {
    for (size_t i = 0; i < token->top_count; i++)
        if (strcmp(token->top[i].text, text) == 0)
            return &token->top[i];
    return NULL;
}

static double one_way_distance(const dc_told_token *from, const dc_told_token *to) {
    double distance = 0;
    /* Far down a list, servers clamp. Its last entry may be the picked token, from further down still. */
    for (size_t i = 0; i < 4 && i + 1 < from->top_count && from->top[i].logprob > -60; i++) {
        const dc_listed *own = &from->top[i], *other = dc_find_listed(to, own->text);
        if (!dc_is_plain_token(own->text) || dc_find_listed(from, own->text) != own)
            continue;
        if (other)
            distance = fmax(distance, fabs(own->logprob - other->logprob));
        else if (to->top_count > 1)
            distance = fmax(distance, own->logprob - to->top[to->top_count - 2].logprob);
    }
    return distance;
}

double dc_top_distance(const dc_told_token *a, const dc_told_token *b) {
    return fmax(one_way_distance(a, b), one_way_distance(b, a));
}
