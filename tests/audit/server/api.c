/* From a request's JSON to the decoder, and from its tokens to a plain or a streamed reply. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "server.h"

typedef struct delivery {
    bool chat, stream;
    int listed;
    const char *stop;
    const job *request;
} delivery;

static const cJSON *get(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static double number(const cJSON *object, const char *key, double fallback) {
    return cJSON_IsNumber(get(object, key)) ? get(object, key)->valuedouble : fallback;
}

static void put_text(FILE *out, const char *text, int length) {
    fputc('"', out);
    for (int i = 0; text[i] && i != length; i++)
        if (text[i] == '"' || text[i] == '\n')
            fputs(text[i] == '"' ? "\\\"" : "\\n", out);
        else
            fputc(text[i], out);
    fputc('"', out);
}

static int refuse(FILE *out, int status, const char *message) {
    fprintf(out, "{\"error\":{\"message\":\"%s\"}}", message);
    return status;
}

static const char *objection(const cJSON *body) {
    static const char *const EXTRAS[] = {"top_k", "min_p", "repetition_penalty", "repeat_penalty"};
    for (size_t i = 0; i < sizeof EXTRAS / sizeof *EXTRAS; i++)
        if (trait("strict") && get(body, EXTRAS[i]))
            return "unknown member";
    if (trait("strict") && (number(body, "logprobs", 0) > 5 || number(body, "n", 1) > 2))
        return "too many";
    if ((trait("strict") || trait("hostile-text")) && !get(body, "model"))
        return "model is missing";
    if (trait("refuses-bias") && get(body, "logit_bias"))
        return "logit_bias is not supported";
    for (const cJSON *bias = get(body, "logit_bias") ? get(body, "logit_bias")->child : NULL; bias;
         bias = bias->next)
        if (fabs(bias->valuedouble) > 100 || (trait("strict") && atoi(bias->string) >= VOCAB))
            return "logit_bias is out of range";
    const bool in_range = fabs(number(body, "frequency_penalty", 0)) <= 2 &&
                          fabs(number(body, "presence_penalty", 0)) <= 2 &&
                          number(body, "temperature", 1) <= 2 && number(body, "max_tokens", 16) < 200 &&
                          number(body, "n", 1) <= 8;
    return in_range ? NULL : "a setting is out of range";
}

/* What the slot held last, for the faults that leak it. */
static job previous;
static int previous_counts[VOCAB];

static job job_of(const cJSON *body, bool chat, int row, int batch) {
    job request = {.max_tokens = (int)number(body, "max_tokens", 16),
                   .temperature = number(body, "temperature", 1),
                   .top_p = number(body, "top_p", 1),
                   .row = row,
                   .batch = batch};
    const bool inherits = suffers(&request, "settings-leak");
    request.frequency = number(body, "frequency_penalty", inherits ? previous.frequency : 0);
    request.presence = number(body, "presence_penalty", inherits ? previous.presence : 0);
    if (suffers(&request, "counts-leak"))
        memcpy(request.stale, previous_counts, sizeof previous_counts);
    for (const cJSON *bias = get(body, "logit_bias") ? get(body, "logit_bias")->child : NULL; bias;
         bias = bias->next)
        if (atoi(bias->string) < VOCAB && (chat || !trait("bias-only-in-chat")))
            request.bias[atoi(bias->string)] = bias->valuedouble;
        else if (trait("tiny-vocabulary"))
            exit(3);
    const char *text = cJSON_GetStringValue(
        chat ? get(cJSON_GetArrayItem(get(body, "messages"), 0), "content") : get(body, "prompt"));
    request.prompt_count =
        tokenize(text ? text : "", request.prompt, tokenize(chat ? "<s> user:" : "<s>", request.prompt, 0));
    request.prompt_count = tokenize(chat ? "\n assistant:" : "", request.prompt, request.prompt_count);
    return request;
}

static void put_top(FILE *out, const delivery *how, const double *logprobs) {
    bool taken[VOCAB] = {false};
    fputc(how->chat ? '[' : '{', out);
    for (int rank = 0; rank < how->listed; rank++) {
        int best = -1;
        for (int token = 0; token < VOCAB; token++)
            best = !taken[token] && (best < 0 || logprobs[token] > logprobs[best]) ? token : best;
        taken[best] = true;
        fprintf(out, "%s%s", rank ? "," : "", how->chat ? "{\"token\":" : "");
        put_text(out, piece(best), -1);
        fprintf(out, how->chat ? ",\"logprob\":%.6f}" : ":%.6f", fmax(logprobs[best], -9999));
    }
    fputc(how->chat ? ']' : '}', out);
}

/* One of a token's three parts: its text, its logprob or its top list. */
static void put_part(FILE *out, const delivery *how, const output *made, int at, int part) {
    if (part == 0)
        put_text(out, piece(made->tokens[at]), -1);
    else if (part == 1)
        fprintf(out, "%.6f",
                made->logprobs[at - (at > 0 && suffers(how->request, "wrong-logprobs"))][made->tokens[at]]);
    else if (trait("sparse-logprobs") && at % 3)
        fputs("null", out);
    else
        put_top(out, how, made->logprobs[at]);
}

static void put_logprobs(FILE *out, const delivery *how, const output *made, int begin, int end) {
    static const char *const OF_TOKEN[] = {"{\"token\":", ",\"logprob\":", ",\"top_logprobs\":"};
    static const char *const LISTS[] = {"\"tokens\":[", "],\"token_logprobs\":[", "],\"top_logprobs\":["};
    fputs(how->chat ? ",\"logprobs\":{\"content\":[" : ",\"logprobs\":{", out);
    for (int at = begin; how->chat && at < end; at++) {
        for (int part = 0; part < 3; part++) {
            fputs(OF_TOKEN[part], out);
            put_part(out, how, made, at, part);
        }
        fputs(at + 1 < end ? "}," : "}", out);
    }
    for (int part = 0; !how->chat && part < 3; part++) {
        fputs(LISTS[part], out);
        for (int at = begin; at < end; at++) {
            put_part(out, how, made, at, part);
            fputs(at + 1 < end ? "," : "", out);
        }
    }
    fputs("]}", out);
}

static void put_choice(FILE *out, const delivery *how, int index, const char *text, int length,
                       const char *finish) {
    fprintf(out, "{\"index\":%d,\"finish_reason\":%s,%s", index, finish,
            !how->chat    ? "\"text\":"
            : how->stream ? "\"delta\":{\"content\":"
                          : "\"message\":{\"content\":");
    put_text(out, text, length);
    fputs(how->chat ? "}" : "", out);
}

/* Ends the output at the stop string. Returns the finish reason, as JSON. */
static const char *spell(const delivery *how, output *made, char *text) {
    size_t length = 0;
    for (int at = 0; at < made->count; at++) {
        length += (size_t)sprintf(text + length, "%s", piece(made->tokens[at]));
        /* The fault looks for it within each token, and so misses one that spans two. */
        char *stop = how->stop ? strstr(suffers(how->request, "past-stop")
                                            ? text + length - strlen(piece(made->tokens[at]))
                                            : text,
                                        how->stop)
                               : NULL;
        if (stop) {
            stop[trait("keeps-stop") ? strlen(how->stop) : 0] = '\0';
            made->count = at + 1;
            return "\"stop\"";
        }
    }
    return "\"length\"";
}

static void deliver(FILE *out, const delivery *how, int index, output *made) {
    char whole[LONGEST * 24] = "";
    const char *finish = spell(how, made, whole);
    const int skipped = trait("drops-space") && whole[0] == ' ';
    const char *text = whole + skipped;
    if (!how->stream) {
        fputs(index ? "," : "", out);
        put_choice(out, how, index, text, -1, finish);
        if (how->listed)
            put_logprobs(out, how, made, 0, made->count);
        fputc('}', out);
        return;
    }
    for (int at = 0; at < made->count; at++) {
        const bool last = at + 1 == made->count;
        const int length = (int)strnlen(text, strlen(piece(made->tokens[at])) - (size_t)(at ? 0 : skipped));
        const bool held_back = last && how->stop && suffers(how->request, "stream-keeps-tail");
        fputs("data: {\"choices\":[", out);
        put_choice(out, how, index, text, held_back ? 0 : length, last ? finish : "null");
        if (how->listed)
            put_logprobs(out, how, made, at, at + 1);
        fputs("}]}\n\n", out);
        text += length;
    }
}

static int complete(const cJSON *body, bool chat, int row, int batch, FILE *out) {
    static output made;
    static uint64_t requests;
    job request = job_of(body, chat, row, batch);
    const delivery how = {
        .chat = chat,
        .stream = cJSON_IsTrue(get(body, "stream")),
        .request = &request,
        .listed = trait("no-logprobs") ? 0 : (int)number(body, chat ? "top_logprobs" : "logprobs", 0),
        .stop = cJSON_GetStringValue(cJSON_GetArrayItem(get(body, "stop"), 0))};
    if (get(body, "response_format") && !trait("no-schemas")) {
        fputs("{\"choices\":[{\"message\":{\"content\":\"{\\\"ok\\\": true}\"},\"finish_reason\":\"stop\"}]}",
              out);
        return 200;
    }
    requests++;
    const bool seeded = get(body, "seed") && !suffers(&request, "seed-ignored");
    const uint64_t seed = seeded ? (uint64_t)number(body, "seed", 0) : scramble(requests);
    int produced = suffers(&request, "wrong-usage");
    fputs(how.stream ? "" : "{\"choices\":[", out);
    for (int child = 0; child < (int)number(body, "n", 1); child++) {
        request.random = scramble(seed + (uint64_t)(suffers(&request, "identical-children") ? 0 : child));
        decode(&request, &made);
        deliver(out, &how, child, &made);
        produced += made.count;
    }
    fprintf(out, "%s],\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":%d,\"total_tokens\":%d}}%s",
            how.stream ? "data: {\"choices\":[" : "", request.prompt_count, produced,
            request.prompt_count + produced, how.stream ? "\n\ndata: [DONE]\n\n" : "");
    previous = request;
    memset(previous_counts, 0, sizeof previous_counts);
    for (int at = 0; at < made.count; at++)
        previous_counts[made.tokens[at]]++;
    return 200;
}

static int list_tokens(const cJSON *body, FILE *out) {
    int tokens[LONGEST];
    const char *text = cJSON_GetStringValue(get(body, "prompt"));
    const int count = tokenize(text ? text : "", tokens, 0);
    fputs("{\"tokens\":[", out);
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%d", i ? "," : "", tokens[i]);
    fputs("]}", out);
    return 200;
}

int answer(const char *path, const cJSON *body, int row, int batch, FILE *out) {
    const bool chat = strcmp(path, "/v1/chat/completions") == 0 && !trait("no-chat");
    if (chat || (strcmp(path, "/v1/completions") == 0 && !trait("chat-only")))
        return objection(body) ? refuse(out, 400, objection(body)) : complete(body, chat, row, batch, out);
    if (strcmp(path, "/tokenize") == 0 && !trait("strict") && !trait("hostile-text") &&
        !trait("tiny-vocabulary"))
        return list_tokens(body, out);
    if (strcmp(path, "/v1/models") != 0)
        return refuse(out, 404, "no such path");
    fprintf(out, "{\"data\":[{\"id\":\"%s\"}]}",
            trait("hostile-text") ? "'; echo injected-$((6*7)) # <script>\\n\\u001b[31m" : "hash");
    return 200;
}
