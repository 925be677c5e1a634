#include "runners/adapters/llamacpp/client_log.h"

#include <stdlib.h>
#include <string.h>

#include "support/files.h"
#include "support/json.h"

enum { MAX_LOG_BYTES = 1 << 30 };
static const char SPACE[] = " \t\r\n";

/* The entry being read. Its answers are those of the log from `first_answer` on. */
typedef struct exchange {
    dc_client_log *log;
    size_t line, first_answer;
    const cJSON *request;
} exchange;

const cJSON *dc_client_member(const cJSON *object, const char *name) {
    const cJSON *found = NULL;
    for (const cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        if (strcmp(item->string, name) == 0)
            found = item;
    return found;
}

/* Leaves `count` alone unless the member is one. */
static void take_count(const cJSON *object, const char *name, int64_t *count) {
    dc_json_read_int(dc_client_member(object, name), name, 0, INT32_MAX, count, NULL);
}

/* The answer with this part's index, which is added if it is new. */
static dc_completion *answer_for(const exchange *entry, const cJSON *part) {
    dc_client_log *log = entry->log;
    int64_t index = 0;
    take_count(part, "index", &index);
    for (size_t i = entry->first_answer; i < log->count; i++)
        if (log->answers[i].index == index)
            return &log->answers[i];
    if (!DC_RESERVE(log->answers, log->capacity, log->count + 1))
        return NULL;
    dc_completion *answer = &log->answers[log->count++];
    *answer = (dc_completion){.line = entry->line, .index = index, .request = entry->request};
    answer->first_answer = entry->first_answer;
    take_count(entry->request, "n", &answer->samples);
    take_count(entry->request, "n_cmpl", &answer->samples);
    answer->samples += answer->samples == 0;
    answer->prompt_count = answer->output_count = answer->slot = answer->proposed = answer->accepted = -1;
    /* Without this, a stream's token ids are a by-product that the client has not asked to rely on. */
    answer->has_tokens = cJSON_IsTrue(dc_client_member(entry->request, "return_tokens"));
    return answer;
}

static bool add_text(dc_completion *answer, const cJSON *item) {
    if (!cJSON_IsString(item))
        return true;
    const size_t size = strlen(item->valuestring);
    if (!DC_RESERVE(answer->text, answer->text_capacity, answer->text_size + size + 1))
        return false;
    memcpy(answer->text + answer->text_size, item->valuestring, size + 1);
    answer->text_size += size;
    return true;
}

/* What is left of `text` behind a message's content, which is a text or a list of parts. */
static const char *skip_content(const char *text, const cJSON *content) {
    for (const cJSON *part = cJSON_IsArray(content) ? content->child : NULL; part; part = part->next)
        text = skip_content(text, dc_client_member(part, "text"));
    if (!cJSON_IsString(content))
        return text;
    /* A template may trim the prefill. */
    const char *given = content->valuestring + strspn(content->valuestring, SPACE),
               *rest = text + strspn(text, SPACE);
    size_t length = strlen(given);
    while (length > 0 && strchr(SPACE, given[length - 1]))
        length--;
    if (strncmp(rest, given, length) != 0)
        return text;
    while (given[length] && given[length] == rest[length])
        length++;
    return rest + length;
}

const char *dc_completion_text(const dc_completion *answer) {
    const cJSON *messages = dc_client_member(answer->request, "messages");
    if (!messages)
        messages = dc_client_member(answer->request, "input");
    const cJSON *last = cJSON_GetArrayItem(messages, cJSON_GetArraySize(messages) - 1);
    const char *role = cJSON_GetStringValue(dc_client_member(last, "role"));
    const char *text = answer->text ? answer->text : "";
    return role && strcmp(role, "assistant") == 0 ? skip_content(text, dc_client_member(last, "content"))
                                                  : text;
}

static bool add_tokens(dc_completion *answer, const cJSON *tokens, dc_error *error) {
    answer->has_tokens &= cJSON_IsArray(tokens);
    for (const cJSON *item = answer->has_tokens ? tokens->child : NULL; item; item = item->next) {
        int64_t token;
        if (!dc_json_read_int(item, "each of the response's \"tokens\"", 0, INT32_MAX, &token, error))
            return false;
        if (!DC_RESERVE(answer->tokens, answer->token_capacity, answer->token_count + 1))
            return dc_fail_memory(error);
        answer->tokens[answer->token_count++] = (int32_t)token;
    }
    return true;
}

/* The server leaves out both draft counts when it drafted nothing. */
static void take_timings(dc_completion *answer, const cJSON *timings) {
    if (!dc_client_member(timings, "predicted_n"))
        return;
    answer->proposed = answer->accepted = 0;
    take_count(timings, "predicted_n", &answer->output_count);
    take_count(timings, "draft_n", &answer->proposed);
    take_count(timings, "draft_n_accepted", &answer->accepted);
}

/* A response or an event of /completion or /infill. */
static bool read_native(const exchange *entry, const cJSON *body, dc_error *error) {
    dc_completion *answer = answer_for(entry, body);
    if (!answer || !add_text(answer, dc_client_member(body, "content")))
        return dc_fail_memory(error);
    take_count(body, "tokens_evaluated", &answer->prompt_count);
    if (dc_client_member(body, "prompt_progress")) /* its "tokens" are no output */
        return true;
    if (!cJSON_IsFalse(dc_client_member(body, "stop"))) {
        answer->echo = dc_client_member(body, "generation_settings");
        answer->stop_type = cJSON_GetStringValue(dc_client_member(body, "stop_type"));
        take_count(body, "id_slot", &answer->slot);
        take_timings(answer, dc_client_member(body, "timings"));
    }
    return add_tokens(answer, dc_client_member(body, "tokens"), error);
}

/* A response or an event of /v1/completions or /v1/chat/completions. */
static bool read_choices(const exchange *entry, const cJSON *body, const cJSON *choices, dc_error *error) {
    const bool first_alone = !choices->child && entry->log->count == entry->first_answer + 1;
    if (first_alone) /* the closing event of a stream with "include_usage" */
        take_timings(&entry->log->answers[entry->first_answer], dc_client_member(body, "timings"));
    for (const cJSON *choice = choices->child; choice; choice = choice->next) {
        dc_completion *answer = answer_for(entry, choice);
        if (!answer || !add_text(answer, dc_client_member(choice, "text")) ||
            !add_text(answer, dc_client_member(dc_client_member(choice, "message"), "content")) ||
            !add_text(answer, dc_client_member(dc_client_member(choice, "delta"), "content")))
            return dc_fail_memory(error);
        answer->has_tokens = false;
        /* With several choices, the counts are those of the first. */
        if (choice == choices->child && cJSON_IsString(dc_client_member(choice, "finish_reason"))) {
            take_count(dc_client_member(body, "usage"), "prompt_tokens", &answer->prompt_count);
            take_timings(answer, dc_client_member(body, "timings"));
        }
    }
    return true;
}

static bool has_text(const cJSON *object, const char *name, const char *text) {
    const char *found = cJSON_GetStringValue(dc_client_member(object, name));
    return found && strcmp(found, text) == 0;
}

/* A response of /v1/responses, or the one in a stream's last event. `timings` may be NULL. */
static bool read_output(const exchange *entry, const cJSON *response, const cJSON *timings, dc_error *error) {
    dc_completion *answer = answer_for(entry, response);
    if (!answer)
        return dc_fail_memory(error);
    answer->has_tokens = false;
    const cJSON *item, *part;
    cJSON_ArrayForEach(item, dc_client_member(response, "output")) {
        cJSON_ArrayForEach(part, dc_client_member(item, "content")) {
            if (has_text(part, "type", "output_text") && !add_text(answer, dc_client_member(part, "text")))
                return dc_fail_memory(error);
        }
    }
    take_timings(answer, timings);
    take_count(dc_client_member(response, "usage"), "input_tokens", &answer->prompt_count);
    take_count(dc_client_member(response, "usage"), "output_tokens", &answer->output_count);
    return true;
}

static bool read_body(const exchange *entry, const cJSON *body, dc_error *error) {
    const cJSON *choices = dc_client_member(body, "choices");
    const char *type = cJSON_GetStringValue(dc_client_member(body, "type"));
    const cJSON *failure = dc_client_member(body, "error");
    if (failure && !cJSON_IsNull(failure))
        return true;
    if (has_text(body, "object", "response"))
        return read_output(entry, body, dc_client_member(body, "timings"), error);
    if (has_text(body, "type", "response.completed") || has_text(body, "type", "response.incomplete"))
        return read_output(entry, dc_client_member(body, "response"), dc_client_member(body, "timings"),
                           error);
    if (type && strncmp(type, "response.", strlen("response.")) == 0)
        return true;
    if (cJSON_IsArray(choices))
        return read_choices(entry, body, choices, error);
    if (cJSON_IsString(dc_client_member(body, "content")))
        return read_native(entry, body, error);
    return dc_fail(error,
                   "the response is not one of /completion, /infill, /v1/completions, /v1/chat/completions "
                   "or /v1/responses: it has no \"content\" text, \"choices\" or \"output\"");
}

/* A model can write a NUL, at which cJSON would cut the text. Pairing ignores it as it does a space. */
static void blank_escaped_nuls(char *text) {
    for (char *at = strchr(text, '\\'); at && at[1]; at = strchr(at + 2, '\\'))
        if (strncmp(at, "\\u0000", 6) == 0)
            at[4] = '2';
}

/* Parses one value and moves *at behind it. The log keeps it. */
static const cJSON *parse_next(dc_client_log *log, const char **at) {
    cJSON *value = cJSON_ParseWithOpts(*at, at, false);
    return value && cJSON_AddItemToArray(log->documents, value) ? value : NULL;
}

static bool read_response(const exchange *entry, const cJSON *response, dc_error *error);

/* The body as it came over the wire: JSON, or server-sent events. */
static bool read_response_text(const exchange *entry, char *text, dc_error *error) {
    blank_escaped_nuls(text);
    const char *at = text + strspn(text, SPACE);
    if (*at == '{' || *at == '[') {
        const cJSON *response = parse_next(entry->log, &at);
        return response ? read_response(entry, response, error)
                        : dc_fail(error, "the response's text is not valid JSON");
    }
    bool has_event = false;
    for (; *at; at += strcspn(at, "\n"), at += strspn(at, SPACE)) {
        if (strncmp(at, "data:", 5) != 0)
            continue;
        has_event = true;
        at += 5 + strspn(at + 5, " ");
        if (strncmp(at, "[DONE]", 6) == 0)
            break;
        const cJSON *event = parse_next(entry->log, &at);
        if (!event) /* a client that hangs up may have half of the last event */
            return !strchr(at, '\n') || dc_fail(error, "an event of the response is not valid JSON");
        if (!read_body(entry, event, error))
            return false;
    }
    return has_event || dc_fail(error, "the response's text is neither JSON nor \"data:\" events");
}

static bool read_response(const exchange *entry, const cJSON *response, dc_error *error) {
    if (cJSON_IsString(response))
        return read_response_text(entry, response->valuestring, error);
    if (!cJSON_IsArray(response))
        return read_body(entry, response, error);
    for (const cJSON *body = response->child; body; body = body->next)
        if (!read_body(entry, body, error))
            return false;
    return true;
}

static bool read_entry(dc_client_log *log, const cJSON *entry, size_t line, dc_error *error) {
    static const char *const keys[] = {"version", "request", "response", "meta", NULL};
    if (!dc_json_known_keys(entry, keys, error))
        return false;
    for (const cJSON *member = entry->child; member; member = member->next)
        if (dc_client_member(entry, member->string) != member)
            return dc_fail(error, "the key \"%s\" is given twice", member->string);
    const cJSON *version = dc_client_member(entry, "version");
    const cJSON *request = dc_client_member(entry, "request");
    const cJSON *response = dc_client_member(entry, "response");
    if (version && cJSON_GetNumberValue(version) != 1)
        return dc_fail(error, "\"version\" must be 1");
    if (!cJSON_IsObject(request))
        return dc_fail(error, "\"request\" must be the JSON object that was sent");
    if (!response)
        return dc_fail(error, "\"response\" is missing");
    return read_response(&(exchange){log, line, log->count, request}, response, error);
}

static size_t count_lines(const char *from, const char *to) {
    size_t lines = 0;
    for (; from < to; from++)
        lines += *from == '\n';
    return lines;
}

static bool read_entries(dc_client_log *log, const char *path, const char *text, const char *end,
                         dc_error *error) {
    const char *at = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
    size_t line = 1;
    for (const char *counted = at; (at += strspn(at, SPACE)) < end;) {
        line += count_lines(counted, at);
        counted = at;
        const cJSON *entry = parse_next(log, &at);
        if (!entry)
            return dc_fail(error, "%s:%zu: not valid JSON", path, line);
        const bool is_list = cJSON_IsArray(entry);
        for (entry = is_list ? entry->child : entry; entry; entry = is_list ? entry->next : NULL)
            if (!read_entry(log, entry, line, error))
                return dc_fail_within(error, "%s:%zu", path, line);
    }
    return log->count > 0 || dc_fail(error, "%s: it holds no completion", path);
}

bool dc_client_log_read(dc_client_log *log, const char *path, dc_error *error) {
    log->documents = cJSON_CreateArray();
    if (!log->documents)
        return dc_fail_memory(error);
    size_t size;
    char *text = dc_file_read(path, MAX_LOG_BYTES, &size, error);
    if (!text)
        return false;
    blank_escaped_nuls(text);
    const bool ok = read_entries(log, path, text, text + size, error);
    free(text);
    return ok;
}

void dc_client_log_free(dc_client_log *log) {
    for (size_t i = 0; i < log->count; i++) {
        free(log->answers[i].text);
        free(log->answers[i].tokens);
    }
    free(log->answers);
    cJSON_Delete(log->documents);
    *log = (dc_client_log){0};
}
