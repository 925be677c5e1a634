#include "runners/tools/audit/session.h"

#include <stdlib.h>
#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/notes.h"
#include "support/json.h"

/* A token with 20 logprobs takes about 2 KiB. */
enum { BYTES_A_REPLY = 256 << 10, BYTES_A_TOKEN = 8 << 10, BYTES_A_LIST = 4 << 20 };
/* A shorter key, such as "EMPTY", is no secret, and hiding it could change an honest reply. */
enum { SHORTEST_SECRET = 8 };

static void hide_secret(const dc_audit *audit, const char *text) {
    if (text && text[0] && audit->options.key && strlen(audit->options.key) >= SHORTEST_SECRET)
        dc_hide_key(audit, (char *)text); /* the audit's own memory */
}

static bool transfer_all(dc_audit *audit, dc_http_call *calls, size_t count) {
    dc_error error;
    const dc_http_end end = dc_http_send(&audit->http, calls, count, &error);
    for (size_t i = 0; i < count; i++)
        if (calls[i].size)
            hide_secret(audit, calls[i].reply);
    if (end == DC_HTTP_FAILED)
        return dc_audit_break(audit, "%s", error.message);
    if (end == DC_HTTP_SPENT) {
        audit->stopped = true;
        audit->why = error;
    }
    return end == DC_HTTP_DONE;
}

static const char *body_of(const dc_http_call *call) {
    return call->size ? call->reply : "";
}

static void log_exchange(dc_audit *audit, const dc_http_call *call) {
    cJSON *json = cJSON_CreateObject();
    dc_json_add(json, "request", cJSON_Parse(call->body));
    dc_json_text(json, "response", body_of(call));
    if (!dc_json_print(audit->client_log, json))
        dc_audit_break(audit, "out of memory");
}

static bool take_refusal(dc_audit *audit, dc_ask *ask, const char *complaint) {
    char *words = complaint ? dc_arena_text(&audit->arena, complaint) : NULL;
    if (!words)
        return dc_audit_break(audit, "out of memory");
    dc_hide_key(audit, words);
    ask->reply.refusal = dc_audit_text(audit, "HTTP %ld: %.200s", ask->status, words);
    if (ask->status == 401)
        return dc_audit_break(audit, "the server %s $%s (%s)",
                              audit->options.key ? "does not accept the key in" : "wants a key; put it in",
                              audit->options.key_variable, ask->reply.refusal);
    return true;
}

static bool take_answer(dc_audit *audit, dc_ask *ask, const dc_http_call *call) {
    dc_error error;
    ask->status = call->status;
    if (call->status != 200)
        return take_refusal(audit, ask, dc_reply_complaint(body_of(call), &audit->arena));
    if (ask->abort)
        return true;
    if (!dc_reply_parse(body_of(call), call->size, &audit->arena, &ask->reply, &error))
        return dc_audit_break(audit, "request %zu, to %s: %s", ask->number, call->path, error.message);
    if (ask->reply.refusal)
        return take_refusal(audit, ask, ask->reply.refusal);
    /* Escapes, or the events of a stream, may have spelled it in parts. */
    hide_secret(audit, ask->reply.fingerprint);
    for (size_t i = 0; i < ask->reply.choice_count; i++)
        hide_secret(audit, ask->reply.choices[i].text);
    if (!audit->server.fingerprint)
        audit->server.fingerprint = ask->reply.fingerprint;
    if (audit->client_log)
        log_exchange(audit, call);
    ask->answered = true;
    return true;
}

static dc_http_call call_for(dc_audit *audit, dc_ask *ask, size_t number) {
    char *body = dc_ask_body(&audit->server, ask);
    if (!body)
        dc_audit_break(audit, "out of memory");
    ask->body = dc_audit_text(audit, "%s", body ? body : "");
    free(body);
    ask->number = number;
    ask->answered = false;
    ask->status = 0;
    ask->reply = (dc_reply){0};
    const size_t tokens = (size_t)ask->max_tokens * (size_t)ask->children;
    return (dc_http_call){.path = dc_ask_path(ask),
                          .body = ask->body,
                          .tokens = tokens,
                          .hang_up = ask->abort,
                          .most_bytes = BYTES_A_REPLY + BYTES_A_TOKEN * tokens};
}

bool dc_send(dc_audit *audit, dc_ask *asks, size_t count) {
    dc_http_call *calls = dc_audit_alloc(audit, count, sizeof *calls);
    if (!calls)
        return false;
    for (size_t i = 0; i < count; i++)
        calls[i] = call_for(audit, &asks[i], audit->http.requests + i + 1);
    bool ok = !audit->stopped && transfer_all(audit, calls, count);
    for (size_t i = 0; i < count; i++) {
        if (calls[i].status)
            ok &= take_answer(audit, &asks[i], &calls[i]);
        free(calls[i].reply);
    }
    return ok;
}

bool dc_send_experiment(dc_audit *audit, dc_experiment *experiment) {
    experiment->widest = 0;
    for (size_t begin = 0, end; begin < experiment->count; begin = end) {
        for (end = begin + 1;
             end < experiment->count && experiment->asks[end].wave == experiment->asks[begin].wave;)
            end++;
        if (!dc_send(audit, &experiment->asks[begin], end - begin))
            return false;
        if (audit->http.widest > experiment->widest)
            experiment->widest = audit->http.widest;
    }
    return true;
}

cJSON *dc_fetch(dc_audit *audit, const char *path, const char *body) {
    dc_http_call call = {.path = path, .body = body, .most_bytes = BYTES_A_LIST, .optional = true};
    const bool found = !audit->stopped && transfer_all(audit, &call, 1) && call.status == 200;
    cJSON *json = found ? cJSON_Parse(body_of(&call)) : NULL;
    free(call.reply);
    return json;
}
