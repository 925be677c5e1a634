#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/judge.h"
#include "runners/tools/audit/notes.h"
#include "support/json.h"

typedef struct reply_case {
    dc_audit *audit;
    dc_reading *reading;
    const dc_ask *ask;
    const dc_choice *choice;
    int64_t counted; /* the tokens of the text; -1 unless a bias made it of the words alone */
} reply_case;

static void report(const reply_case *c, dc_feature feature, const char *check, const char *reason,
                   const char *message) {
    dc_note_sign(c->reading, (dc_sign){.check = check,
                                       .reason = reason,
                                       .message = message,
                                       .feature = feature,
                                       .ask = (int)(c->ask - c->reading->experiment->asks),
                                       .position = -1});
}

static void check_forced(const reply_case *c) {
    const int word = dc_forced_word(c->ask);
    if (word < 0 || c->ask->stop || c->choice->reasoned || !c->choice->text[0])
        return;
    const dc_spelling spelling = dc_spell(&c->audit->server, c->choice->text);
    bool forced = spelling.whole;
    for (size_t i = 0; i < spelling.count; i++)
        forced &= spelling.words[i] == word;
    const dc_word *wanted = &c->audit->server.words[word];
    /* A chat server may put text of its template around the output. */
    forced |= c->ask->chat && strstr(c->choice->text, wanted->text + (wanted->text[0] == ' '));
    /* Until a bias has been seen to work, the token's text is not known. */
    if (!c->audit->server.can_bias)
        report(c, DC_FEATURE_BIAS, "pick", "bias-ignored",
               dc_audit_text(c->audit,
                             "token %d has a bias of 100, but the text is \"%.60s\"; no other id that was "
                             "tried had an effect either",
                             wanted->id, c->choice->text));
    else if (forced)
        c->reading->evidence[DC_FEATURE_BIAS]++;
    else
        report(c, DC_FEATURE_BIAS, "pick", "bias-ignored",
               dc_audit_text(c->audit, "token %d (\"%s\") has a bias of 100, but the text is \"%.60s\"",
                             wanted->id, wanted->text, c->choice->text));
}

static void check_length(const reply_case *c) {
    const int64_t listed = (int64_t)dc_trusted_tokens(c->choice),
                  known = c->counted > listed ? c->counted : listed;
    if (known > c->ask->max_tokens)
        report(c, DC_FEATURE_MAX_TOKENS, "delivery", "past-max-tokens",
               dc_audit_text(c->audit, "the reply has %" PRId64 " tokens, but max_tokens is %d", known,
                             c->ask->max_tokens));
    else if (known == c->ask->max_tokens && (c->counted >= 0 || (size_t)known == c->choice->token_count))
        c->reading->evidence[DC_FEATURE_MAX_TOKENS]++;
}

static void check_stop(const reply_case *c) {
    const char *stop = c->ask->stop, *at = stop ? strstr(c->choice->text, stop) : NULL;
    if (at && at[strlen(stop)]) {
        report(c, DC_FEATURE_STOP, "delivery", "past-stop-string",
               dc_audit_text(c->audit, "the text \"%.80s\" goes on past the stop string \"%s\"",
                             c->choice->text, stop));
    } else if (stop && dc_ended_by(c->choice, "stop")) {
        c->reading->evidence[DC_FEATURE_STOP]++;
        dc_note_convention(c->audit, "stop string", at ? "is part of the text" : "is left out of the text");
    }
}

static void check_usage(const reply_case *c) {
    const dc_reply *reply = &c->ask->reply;
    const int64_t told = reply->completion_tokens, listed = (int64_t)dc_trusted_tokens(c->choice);
    const bool exact = c->counted >= 0 && dc_ended_by(c->choice, "length");
    if (told < 0 || reply->choice_count > 1 || c->ask->stop)
        return;
    if (reply->prompt_tokens >= 0 && reply->total_tokens >= 0 &&
        reply->total_tokens != reply->prompt_tokens + told)
        report(c, DC_FEATURE_USAGE, "counters", "wrong-total_tokens",
               dc_audit_text(c->audit, "usage says %" PRId64 " + %" PRId64 " = %" PRId64,
                             reply->prompt_tokens, told, reply->total_tokens));
    else if (exact ? told != c->counted : told < listed)
        report(c, DC_FEATURE_USAGE, "counters", "wrong-completion_tokens",
               dc_audit_text(c->audit, "usage says %" PRId64 " completion tokens, but the text has %" PRId64,
                             told, exact ? c->counted : listed));
    else if (exact || (told == listed && told == c->ask->max_tokens))
        c->reading->evidence[DC_FEATURE_USAGE]++;
    else if (told > c->ask->max_tokens + 1 && !c->choice->reasoned)
        report(c, DC_FEATURE_MAX_TOKENS, "delivery", "past-max-tokens",
               dc_audit_text(c->audit, "usage says %" PRId64 " completion tokens, but max_tokens is %d", told,
                             c->ask->max_tokens));
}

/* A prompt of words has a token for each, and may have one ahead for the start and one for a space. */
static void check_prompt_usage(const reply_case *c) {
    const int64_t told = c->ask->reply.prompt_tokens, words = (int64_t)c->ask->word_count;
    if (told >= 0 && 2 * told < words && c->audit->server.can_bias)
        report(c, DC_FEATURE_USAGE, "counters", "wrong-prompt_tokens",
               dc_audit_text(c->audit,
                             "usage says %" PRId64 " prompt tokens, but the prompt has %" PRId64 " words",
                             told, words));
}

/* Why the token's logprobs cannot be right, or NULL. */
static const char *logprobs_flaw(const reply_case *c, const dc_told_token *token) {
    const double error = 0.05 + c->audit->server.grain, own = token->picked.logprob;
    double mass = 0;
    bool listed = false, agrees = false;
    for (size_t i = 0; i < token->top_count; i++) {
        const bool same = strcmp(token->top[i].text, token->picked.text) == 0;
        mass += dc_find_listed(token, token->top[i].text) == &token->top[i] ? exp(token->top[i].logprob) : 0;
        listed |= same;
        agrees |= same && !(fabs(token->top[i].logprob - own) > error);
    }
    if (log(mass) > error)
        return dc_audit_text(c->audit, "the probabilities of its top list add up to %.3g", mass);
    /* A lower value could be that of another token with the same text, but only from beyond the list. */
    if (listed && !agrees && own > token->top[token->top_count - 1].logprob)
        return dc_audit_text(c->audit, "its logprob is %.4f, but its top list says %.4f", own,
                             dc_find_listed(token, token->picked.text)->logprob);
    if (!listed && token->top_count > 1 && own > token->top[token->top_count - 2].logprob + error)
        return dc_audit_text(
            c->audit, "its logprob is %.4f, but its top list has less likely tokens and not this one", own);
    return NULL;
}

static void check_logprobs(const reply_case *c) {
    const size_t count = c->ask->stop ? 0 : dc_trusted_tokens(c->choice);
    for (size_t i = 0; i < count; i++) {
        const dc_told_token *token = &c->choice->tokens[i];
        const char *flaw = token->top_count ? logprobs_flaw(c, token) : NULL;
        if (flaw) {
            report(c, DC_FEATURE_LOGPROBS, "logprobs", "wrong-logprob",
                   dc_audit_text(c->audit, "output token %zu (\"%.40s\"): %s", i, token->picked.text, flaw));
            return;
        }
        c->reading->evidence[DC_FEATURE_LOGPROBS] +=
            dc_find_listed(token, token->picked.text) && isfinite(token->picked.logprob);
    }
}

static bool keeps_schema(const dc_choice *choice) {
    cJSON *json = cJSON_ParseWithOpts(choice->text, NULL, true);
    const bool kept = cJSON_IsObject(json) && cJSON_GetArraySize(json) == 1 &&
                      cJSON_IsBool(cJSON_GetObjectItemCaseSensitive(json, "ok"));
    cJSON_Delete(json);
    return kept;
}

/* A model may fill its limit with spaces, so a reply that was cut need only begin well. */
static void check_schema(const reply_case *c) {
    const char first = c->choice->text[strspn(c->choice->text, " \t\r\n")];
    if (!c->ask->schema || c->choice->reasoned || !first)
        return;
    if (keeps_schema(c->choice)) {
        c->audit->server.keeps_schemas = true;
        c->reading->evidence[DC_FEATURE_SCHEMA]++;
    } else if (!c->audit->server.keeps_schemas) {
        c->audit->features[DC_FEATURE_SCHEMA].obstacle =
            "no reply was a whole JSON object; the server may take no notice of the setting";
    } else if (dc_ended_by(c->choice, "stop") && first == '{') {
        report(c, DC_FEATURE_SCHEMA, "delivery", "schema-broken",
               dc_audit_text(c->audit, "the text \"%.80s\" does not fit the schema", c->choice->text));
    }
}

void dc_judge_replies(dc_audit *audit, dc_reading *reading) {
    for (size_t i = 0; i < reading->experiment->count; i++) {
        const dc_ask *ask = &reading->experiment->asks[i];
        if (!ask->answered)
            continue;
        reply_case c = {audit, reading, ask, dc_first_choice(ask), -1};
        const dc_spelling spelling = dc_spell(&audit->server, c.choice->text);
        if (audit->server.can_bias && dc_is_biased(ask) && spelling.whole && spelling.count &&
            !c.choice->reasoned)
            c.counted = (int64_t)spelling.count;
        check_forced(&c);
        check_length(&c);
        check_stop(&c);
        check_usage(&c);
        check_prompt_usage(&c);
        check_logprobs(&c);
        check_schema(&c);
    }
}
