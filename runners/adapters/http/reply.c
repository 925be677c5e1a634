#include "runners/adapters/http/reply.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A choice, as the events of a stream add to it. */
typedef struct growing_choice {
    char *text;
    size_t size, capacity;
    dc_told_token *tokens;
    size_t token_count, token_capacity;
} growing_choice;

typedef struct reply_parser {
    dc_reply *reply;
    growing_choice choices[DC_MOST_CHOICES];
    dc_arena *arena;
    dc_error *error;
} reply_parser;

static const cJSON *member(const cJSON *object, const char *key) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

static const cJSON *first_of(const cJSON *list) {
    return cJSON_IsArray(list) ? list->child : NULL;
}

static bool keep(reply_parser *parser, const char *text, const char **kept) {
    *kept = dc_arena_text(parser->arena, text ? text : "");
    return *kept || dc_fail_memory(parser->error);
}

static bool append(reply_parser *parser, growing_choice *choice, const char *text) {
    const size_t size = text ? strlen(text) : 0;
    if (!DC_RESERVE(choice->text, choice->capacity, choice->size + size + 1))
        return dc_fail_memory(parser->error);
    memcpy(choice->text + choice->size, text ? text : "", size + 1);
    choice->size += size;
    return true;
}

/* `top` is a list of {token, logprob}, or an object from token to logprob. */
static bool read_top(reply_parser *parser, const cJSON *top, dc_told_token *token) {
    dc_listed listed[DC_MOST_LISTED];
    size_t count = 0;
    for (const cJSON *item = top ? top->child : NULL; item; item = item->next) {
        const char *text = cJSON_IsObject(top) ? item->string : cJSON_GetStringValue(member(item, "token"));
        const double logprob = cJSON_GetNumberValue(cJSON_IsObject(top) ? item : member(item, "logprob"));
        if (!isfinite(logprob))
            continue;
        if (count == DC_MOST_LISTED)
            return true; /* more than was asked for; a part of an unsorted list would mislead */
        size_t at = count++;
        for (; at > 0 && listed[at - 1].logprob < logprob; at--)
            listed[at] = listed[at - 1];
        listed[at].logprob = logprob;
        if (!keep(parser, text, &listed[at].text))
            return false;
    }
    token->top = dc_arena_copy(parser->arena, listed, count, sizeof *listed);
    token->top_count = count;
    return token->top || dc_fail_memory(parser->error);
}

static bool add_token(reply_parser *parser, growing_choice *choice, const cJSON *text, const cJSON *logprob,
                      const cJSON *top) {
    if (!DC_RESERVE(choice->tokens, choice->token_capacity, choice->token_count + 1))
        return dc_fail_memory(parser->error);
    dc_told_token *token = &choice->tokens[choice->token_count++];
    *token = (dc_told_token){.picked.logprob = cJSON_GetNumberValue(logprob)};
    return keep(parser, cJSON_GetStringValue(text), &token->picked.text) && read_top(parser, top, token);
}

/* The chat form is a list of tokens. The older one of completions is three lists side by side. */
static bool read_logprobs(reply_parser *parser, growing_choice *choice, const cJSON *json) {
    const cJSON *content = first_of(member(json, "content"));
    for (const cJSON *item = content; item; item = item->next)
        if (!add_token(parser, choice, member(item, "token"), member(item, "logprob"),
                       member(item, "top_logprobs")))
            return false;
    const cJSON *logprob = first_of(member(json, "token_logprobs")),
                *top = first_of(member(json, "top_logprobs"));
    for (const cJSON *text = content ? NULL : first_of(member(json, "tokens")); text; text = text->next) {
        if (!add_token(parser, choice, text, logprob, top))
            return false;
        logprob = logprob ? logprob->next : NULL;
        top = top ? top->next : NULL;
    }
    return true;
}

static bool has_text(const cJSON *item) {
    return cJSON_GetStringValue(item) && cJSON_GetStringValue(item)[0];
}

static bool read_choice(reply_parser *parser, const cJSON *json, size_t place) {
    const cJSON *given = member(json, "index");
    const double index = cJSON_IsNumber(given) ? given->valuedouble : (double)place;
    if (!cJSON_IsObject(json) || !(index >= 0 && index < DC_MOST_CHOICES))
        return dc_fail(parser->error, "a choice is no object, or has an index that was not asked for");
    const size_t at = (size_t)index;
    if (at >= parser->reply->choice_count)
        parser->reply->choice_count = at + 1;
    dc_choice *choice = &parser->reply->choices[at];
    const cJSON *message =
        cJSON_IsObject(member(json, "delta")) ? member(json, "delta") : member(json, "message");
    const cJSON *content = member(message, "content"), *finish = member(json, "finish_reason");
    choice->reasoned |=
        has_text(member(message, "reasoning_content")) || has_text(member(message, "reasoning"));
    return append(parser, &parser->choices[at],
                  cJSON_GetStringValue(content ? content : member(json, "text"))) &&
           read_logprobs(parser, &parser->choices[at], member(json, "logprobs")) &&
           (!has_text(finish) || keep(parser, cJSON_GetStringValue(finish), &choice->finish));
}

static void read_count(const cJSON *usage, const char *key, int64_t *count) {
    const double value = cJSON_GetNumberValue(member(usage, key));
    if (value >= 0 && value < 1e15)
        *count = (int64_t)value;
}

static const char *complaint_in(const cJSON *json) {
    const cJSON *error = member(json, "error"), *detail = member(json, "detail");
    const cJSON *places[] = {member(error, "message"), error, member(json, "message"), detail,
                             member(first_of(detail), "msg")};
    for (size_t i = 0; i < DC_COUNT(places); i++)
        if (has_text(places[i]))
            return cJSON_GetStringValue(places[i]);
    return NULL;
}

static bool read_object(reply_parser *parser, const cJSON *json) {
    dc_reply *reply = parser->reply;
    const cJSON *usage = member(json, "usage"), *fingerprint = member(json, "system_fingerprint");
    if (!first_of(member(json, "choices")) && complaint_in(json))
        return keep(parser, complaint_in(json), &reply->refusal);
    read_count(usage, "prompt_tokens", &reply->prompt_tokens);
    read_count(usage, "completion_tokens", &reply->completion_tokens);
    read_count(usage, "total_tokens", &reply->total_tokens);
    size_t place = 0;
    for (const cJSON *choice = first_of(member(json, "choices")); choice; choice = choice->next)
        if (!read_choice(parser, choice, place++))
            return false;
    return reply->fingerprint || !has_text(fingerprint) ||
           keep(parser, cJSON_GetStringValue(fingerprint), &reply->fingerprint);
}

static bool read_json(reply_parser *parser, const char *text, size_t size) {
    const char *end = text;
    cJSON *json = cJSON_ParseWithLengthOpts(text, size, &end, false);
    const bool whole = cJSON_IsObject(json) && end + strspn(end, " \t\r\n") >= text + size;
    const bool ok = whole ? read_object(parser, json)
                          : dc_fail(parser->error, "the reply is not a JSON object (at byte %zu of %zu)",
                                    (size_t)(end - text), size);
    cJSON_Delete(json);
    return ok;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Server-sent events, each with its data on one line. Not every server ends with [DONE]. */
static bool read_stream(reply_parser *parser, const char *body) {
    for (const char *line = body; *line; line += strspn(line, "\r\n")) {
        const char *end = line + strcspn(line, "\r\n");
        const char *data =
            starts_with(line, "data:") || starts_with(line, "error:") ? strchr(line, ':') + 1 : end;
        data += strspn(data, " ");
        if (starts_with(data, "[DONE]"))
            return true;
        if (data < end && !read_json(parser, data, (size_t)(end - data)))
            return dc_fail_within(parser->error, *end ? "in the stream" : "the stream was cut off");
        line = end;
    }
    bool finished = parser->reply->choice_count > 0;
    for (size_t i = 0; i < parser->reply->choice_count; i++)
        finished &= parser->reply->choices[i].finish[0] != '\0';
    return finished || parser->reply->refusal ||
           dc_fail(parser->error, "the stream was cut off: it has neither a finish_reason nor [DONE]");
}

static bool settle(reply_parser *parser) {
    dc_reply *reply = parser->reply;
    for (size_t i = 0; i < reply->choice_count; i++) {
        const growing_choice *grown = &parser->choices[i];
        dc_choice *choice = &reply->choices[i];
        if (!keep(parser, grown->text, &choice->text))
            return false;
        if (!grown->token_count)
            continue;
        choice->tokens =
            dc_arena_copy(parser->arena, grown->tokens, grown->token_count, sizeof *grown->tokens);
        if (!choice->tokens)
            return dc_fail_memory(parser->error);
        choice->token_count = grown->token_count;
    }
    return reply->choice_count || reply->refusal || dc_fail(parser->error, "the reply has no choices");
}

bool dc_reply_parse(const char *body, size_t size, dc_arena *arena, dc_reply *reply, dc_error *error) {
    *reply = (dc_reply){.prompt_tokens = -1, .completion_tokens = -1, .total_tokens = -1};
    for (size_t i = 0; i < DC_MOST_CHOICES; i++)
        reply->choices[i] = (dc_choice){.text = "", .finish = ""};
    reply_parser parser = {.reply = reply, .arena = arena, .error = error};
    const char *start = body + strspn(body, " \t\r\n");
    const bool streamed = *start == ':' || starts_with(start, "data:") || starts_with(start, "event:") ||
                          starts_with(start, "id:") || starts_with(start, "retry:");
    reply->streamed = streamed;
    const bool ok =
        (streamed ? read_stream(&parser, start) : read_json(&parser, body, size)) && settle(&parser);
    for (size_t i = 0; i < DC_MOST_CHOICES; i++) {
        free(parser.choices[i].text);
        free(parser.choices[i].tokens);
    }
    return ok;
}

const char *dc_reply_complaint(const char *body, dc_arena *arena) {
    cJSON *json = cJSON_Parse(body);
    const char *complaint = dc_arena_text(arena, complaint_in(json) ? complaint_in(json) : body);
    cJSON_Delete(json);
    return complaint;
}
