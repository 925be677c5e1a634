/* Finding the audit's words. A bias of 100 on an id makes the server repeat that token, which shows its text
 * with no tokenizer. /tokenize only suggests good ids. */
#include <ctype.h>
#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/discover.h"
#include "runners/tools/audit/notes.h"
#include "runners/tools/audit/scenes.h"
#include "runners/tools/audit/session.h"

enum { REPEATS = 4, MOST_TRIED = 40, MOST_MISSES = 3, SMALL_IDS = 40 };

typedef struct word_search {
    dc_audit *audit;
    dc_word found[MOST_TRIED];
    size_t count, spaced, tried;
    size_t unmoved; /* small ids whose bias left the text free */
    dc_ask witness; /* the latest of those */
    int32_t witness_id;
    const char *refusal;
} word_search;

/* The text's period, if it is one token about REPEATS times: a wrong max_tokens must not hide it. */
static size_t period_of(const char *text) {
    const size_t length = strlen(text);
    for (size_t period = 1; period * (REPEATS - 1) <= length; period++)
        if (length % period == 0 && strncmp(text, text + period, length - period) == 0)
            return length / period <= REPEATS + 2 ? period : 0;
    return 0;
}

static const char *piece_of(dc_audit *audit, const char *text) {
    if (!period_of(text))
        text = dc_audit_text(audit, " %s", text);
    const char *piece = dc_audit_text(audit, "%.*s", (int)period_of(text), text);
    return piece[0] ? piece : NULL;
}

static bool is_spaced_word(const char *piece) {
    size_t length = 1;
    while (piece[0] == ' ' && isalnum((unsigned char)piece[length]))
        length++;
    return length > 2 && !piece[length];
}

/* No word may begin another, or a text could be spelled in two ways. */
static bool can_join(const word_search *search, const char *piece) {
    bool can = dc_is_plain_token(piece) && !isspace((unsigned char)piece[strlen(piece) - 1]);
    for (size_t i = 0; can && i < search->count; i++) {
        const char *a = piece + (piece[0] == ' '),
                   *b = search->found[i].text + (search->found[i].text[0] == ' ');
        can = strncmp(a, b, strlen(a) < strlen(b) ? strlen(a) : strlen(b)) != 0;
    }
    return can;
}

/* False if the bias had no visible effect. */
static bool try_id(word_search *search, int32_t id) {
    dc_audit *audit = search->audit;
    dc_ask ask = dc_plain_ask(&audit->server, audit->server.sample_prompt, REPEATS);
    ask.logprobs = false;
    ask.bias[0] = 100;
    audit->server.words[0].id = id;
    search->tried++;
    if (!dc_send(audit, &ask, 1) || !ask.answered) {
        search->refusal = ask.reply.refusal;
        return false;
    }
    const char *text = dc_first_choice(&ask)->text, *piece = piece_of(audit, text);
    /* A model may repeat a token of its own accord. */
    if (text[0] && strncmp(text, audit->server.sample_text, strlen(text)) == 0) {
        search->unmoved += id <= SMALL_IDS;
        search->witness = ask;
        search->witness_id = id;
        return false;
    }
    if (piece && can_join(search, piece)) {
        search->found[search->count++] = (dc_word){piece, id};
        search->spaced += is_spaced_word(piece);
    }
    return piece != NULL;
}

static bool wants_more(const word_search *search, size_t most_tried) {
    return search->spaced < DC_WORDS && search->tried < most_tried && !search->audit->stopped;
}

/* llama.cpp reads "content", and vLLM and SGLang "prompt". */
static void try_suggested_ids(word_search *search) {
    dc_audit *audit = search->audit;
    cJSON *body = cJSON_Parse("{\"content\":\" apple river tiger garden window silver\",\"prompt\":\" apple "
                              "river tiger garden window silver\"}");
    if (audit->server.names_model)
        cJSON_AddStringToObject(body, "model", audit->server.model);
    char *text = cJSON_PrintUnformatted(body);
    cJSON *json = text ? dc_fetch(audit, "/tokenize", text) : NULL;
    const cJSON *tokens = cJSON_GetObjectItemCaseSensitive(json, "tokens");
    double last = -1;
    for (const cJSON *id = cJSON_IsArray(tokens) ? tokens->child : NULL; id && wants_more(search, 7);
         id = id->next)
        if (cJSON_IsNumber(id) && id->valuedouble >= 0 && id->valuedouble < 1 << 20 &&
            id->valuedouble != last) {
            last = id->valuedouble;
            try_id(search, id->valueint);
        }
    cJSON_Delete(json);
    cJSON_free(text);
    cJSON_Delete(body);
}

/* A tiny vocabulary spells text in pieces of a letter or two. The prompt is sent once and twice over, so that
 * a chat template's tokens cancel. */
static bool has_tiny_vocabulary(dc_audit *audit) {
    const char *prompt = audit->server.sample_prompt;
    dc_ask once = dc_plain_ask(&audit->server, prompt, 1);
    dc_ask twice = dc_plain_ask(&audit->server, dc_audit_text(audit, "%s %s", prompt, prompt), 1);
    return dc_send(audit, &once, 1) && dc_send(audit, &twice, 1) && once.answered && twice.answered &&
           3 * (twice.reply.prompt_tokens - once.reply.prompt_tokens) > (int64_t)strlen(prompt);
}

/* Ids of some thousands are mostly whole words, and seldom those of a chat template. A tiny vocabulary has
 * only small ones, and an id beyond it can crash a server. */
static void try_drawn_ids(word_search *search) {
    dc_rng *rng = &search->audit->rng;
    const bool tries_large = wants_more(search, 28) && !has_tiny_vocabulary(search->audit);
    for (int misses = 0; tries_large && misses < MOST_MISSES && wants_more(search, 28);)
        misses = try_id(search, 3000 + (int32_t)dc_rng_below(rng, 5000)) ? 0 : misses + 1;
    int misses = 0;
    for (int32_t id = SMALL_IDS;
         search->count < DC_WORDS && misses < 2 * MOST_MISSES && id > 3 && wants_more(search, MOST_TRIED);
         id -= 2)
        misses = try_id(search, id) ? 0 : misses + 1;
}

static void choose_words(const word_search *search, dc_profile *server) {
    static const char *const UNFORCED[DC_WORDS] = {" cat", " dog", " sun", " red"};
    server->can_bias = search->count >= DC_WORDS;
    server->words_are_spaced = !server->can_bias || search->spaced >= DC_WORDS;
    size_t next = 0;
    for (int word = 0; word < DC_WORDS; word++) {
        while (server->can_bias && server->words_are_spaced && !is_spaced_word(search->found[next].text))
            next++;
        server->words[word] =
            server->can_bias ? search->found[next++] : (dc_word){UNFORCED[word], search->witness_id};
    }
}

static word_search search_for_words(dc_audit *audit) {
    word_search search = {.audit = audit};
    try_suggested_ids(&search);
    try_drawn_ids(&search);
    return search;
}

bool dc_discover_words(dc_audit *audit, dc_experiment **ignored) {
    word_search search = search_for_words(audit);
    audit->server.bias_needs_point = !search.count && search.refusal;
    if (audit->server.bias_needs_point)
        search = search_for_words(audit);
    if (audit->server.bias_needs_point && search.count)
        dc_note_convention(audit, "logit_bias", "is refused unless it has a decimal point");
    choose_words(&search, &audit->server);
    *ignored = !search.count && search.unmoved >= 2 * MOST_MISSES
                   ? dc_experiment_new(audit, DC_FEATURE_BIAS, 1)
                   : NULL;
    if (*ignored)
        (*ignored)->asks[(*ignored)->count++] = search.witness;
    else if (!search.count && search.refusal)
        audit->features[DC_FEATURE_BIAS].obstacle =
            dc_audit_text(audit, "the server refuses it (%s)", search.refusal);
    return !audit->stopped;
}
