#include "runners/tools/audit/discover.h"

#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/notes.h"
#include "runners/tools/audit/session.h"

static const char SAMPLE_PROMPT[] = "The old lighthouse keeper climbed the stairs and saw that the";

static const char *text_member(dc_audit *audit, const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text ? dc_audit_text(audit, "%.300s", text) : NULL;
}

/* Of several models none is chosen: naming one could load it, or cost more. */
static int read_models(dc_audit *audit) {
    cJSON *json = dc_fetch(audit, "/v1/models", NULL);
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(json, "data");
    const int count = cJSON_IsArray(list) ? cJSON_GetArraySize(list) : 0;
    audit->server.model = audit->options.model;
    if (count == 1 && !audit->options.model)
        audit->server.model = text_member(audit, list->child, "id");
    audit->server.names_model = audit->options.model != NULL;
    if (count == 1)
        audit->server.owner = text_member(audit, list->child, "owned_by");
    cJSON_Delete(json);
    return count;
}

/* One request with the endpoint as it stands. */
static dc_ask attempt(dc_audit *audit, bool chat, int max_tokens, bool stream) {
    dc_ask ask = dc_plain_ask(&audit->server, SAMPLE_PROMPT, max_tokens);
    ask.chat = chat;
    ask.stream = stream;
    ask.seed = 1;
    dc_send(audit, &ask, 1);
    return ask;
}

static void find_settings(dc_audit *audit, dc_endpoint *endpoint, bool chat) {
    const unsigned usual = 2 * DC_TAKES_TOP_K - 1;
    endpoint->takes = usual;
    if (!attempt(audit, chat, 1, false).answered) {
        unsigned taken = 0;
        for (unsigned field = 1;
             field <= DC_TAKES_TOP_K_ZERO && !(field == DC_TAKES_TOP_K_ZERO && taken & DC_TAKES_TOP_K);
             field *= 2) {
            endpoint->takes = field;
            taken |= attempt(audit, chat, 1, false).answered ? field : 0;
        }
        endpoint->takes = taken;
    }
    endpoint->takes |= DC_TAKES_STREAM_USAGE;
    if (!attempt(audit, chat, 1, true).answered)
        endpoint->takes &= ~(unsigned)DC_TAKES_STREAM_USAGE;
}

/* Logprobs serve only if their tokens spell the text, spaces included. */
static bool can_be_read(const dc_choice *choice) {
    const size_t trusted = dc_trusted_tokens(choice);
    return trusted > 0 && choice->tokens[0].top_count > 1 &&
           (trusted == choice->token_count || !dc_is_plain_token(choice->tokens[trusted].picked.text));
}

static void find_logprobs(dc_audit *audit, dc_endpoint *endpoint, bool chat) {
    static const int COUNTS[] = {20, 10, 5, 0};
    dc_ask ask = {0};
    for (size_t i = 0; i < DC_COUNT(COUNTS) && !ask.answered; i++) {
        endpoint->listed = COUNTS[i];
        ask = attempt(audit, chat, 10, false);
    }
    if (!ask.answered || !can_be_read(dc_first_choice(&ask)))
        endpoint->listed = 0;
    if (!audit->server.sample_text)
        audit->server.sample_text = ask.answered ? dc_first_choice(&ask)->text : "";
}

static dc_ask try_endpoint(dc_audit *audit, dc_endpoint *endpoint, bool chat) {
    endpoint->new_limit_name = false;
    const dc_ask first = attempt(audit, chat, 1, false);
    endpoint->works = first.answered;
    if (!endpoint->works && chat && first.status == 400) {
        endpoint->new_limit_name = true;
        endpoint->works = attempt(audit, chat, 1, false).answered;
    }
    return first;
}

/* Returns the reason if the endpoint cannot be used. */
static const char *find_endpoint(dc_audit *audit, bool chat) {
    dc_profile *server = &audit->server;
    dc_endpoint *endpoint = chat ? &server->chat : &server->completions;
    dc_ask first = try_endpoint(audit, endpoint, chat);
    /* The listed model is named only if it must be: some servers list what is on disk, not what is loaded. */
    if (!endpoint->works && server->model && !server->names_model && !server->completions.works) {
        server->names_model = true;
        first = try_endpoint(audit, endpoint, chat);
        server->names_model = endpoint->works;
    }
    if (!endpoint->works)
        return dc_audit_text(audit, "the server refuses it (%s)",
                             first.reply.refusal ? first.reply.refusal : "no answer");
    find_settings(audit, endpoint, chat);
    find_logprobs(audit, endpoint, chat);
    return NULL;
}

bool dc_discover_endpoints(dc_audit *audit) {
    audit->server.sample_prompt = SAMPLE_PROMPT;
    audit->server.children = 4;
    const int models = read_models(audit);
    const char *no_completions =
        audit->options.chat_only ? "--chat-only leaves it out" : find_endpoint(audit, false);
    const char *no_chat = find_endpoint(audit, true);
    if (audit->stopped)
        return false;
    if (no_completions && no_chat)
        return dc_audit_break(
            audit, "no endpoint can be used. /v1/completions: %s; /v1/chat/completions: %s%s", no_completions,
            no_chat, models != 1 && !audit->options.model ? "; does it need --model?" : "");
    audit->features[DC_FEATURE_COMPLETIONS].obstacle = no_completions;
    audit->features[DC_FEATURE_CHAT].obstacle = no_chat;
    return true;
}
