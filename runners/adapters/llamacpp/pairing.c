#include "runners/adapters/llamacpp/pairing.h"

#include <string.h>

#include "runners/adapters/llamacpp/settings.h"
#include "support/json.h"
#include "support/utf8.h"

/* A score has a bit for each thing that does not speak against a pair. Each outweighs all below it. */
enum {
    POSSIBLE = 1 << 0,
    SAME_SLOT = 1 << 1,
    SAME_DRAFT_COUNTS = 1 << 2,
    SAME_SETTINGS = 1 << 3,
    SAME_LENGTH = 1 << 4,
    SAME_PROMPT = 1 << 5,
    SAME_OUTPUT = 1 << 6,
    BEST_SCORE = (1 << 7) - 1
};

/* What either side knows, in a form that compares. */
typedef struct facts {
    const char *prompt_text, *output_text;
    dc_ids prompt; /* empty if not known */
} facts;

/* Keeps the characters that survive the server's handling: it trims spaces and replaces broken UTF-8. */
static const char *squeeze(char *text) {
    char *end = text;
    for (const char *at = text; at && *at;) {
        uint32_t code;
        const size_t length = dc_utf8_decode(at, &code);
        if (length > 0 && code > ' ' && code != 0xfffd) {
            memmove(end, at, length);
            end += length;
        }
        at += length ? length : 1;
    }
    if (text)
        *end = 0;
    return text;
}

static const char *piece_of(const dc_llama_model *model, int32_t token) {
    return (uint32_t)token < model->vocab ? model->pieces[token] : "";
}

static const char *text_of(const dc_llama_model *model, dc_ids tokens, dc_arena *arena) {
    size_t size = 1;
    for (size_t i = 0; i < tokens.count; i++)
        size += strlen(piece_of(model, tokens.ids[i]));
    char *text = dc_arena_alloc(arena, size, 1), *end = text;
    for (size_t i = 0; text && i < tokens.count; i++)
        end = stpcpy(end, piece_of(model, tokens.ids[i]));
    return squeeze(text);
}

static bool generation_facts(const dc_generation *generation, dc_arena *arena, facts *known) {
    int32_t *picks = dc_arena_alloc(arena, generation->count, sizeof *picks);
    if (!picks)
        return false;
    for (size_t i = 0; i < generation->count; i++)
        picks[i] = generation->decisions[i].token;
    known->prompt = generation->model_prompt.count ? generation->model_prompt : generation->prompt;
    known->prompt_text = text_of(generation->model, known->prompt, arena);
    known->output_text = text_of(generation->model, (dc_ids){picks, generation->count}, arena);
    return known->prompt_text && known->output_text;
}

bool dc_completion_prompt(const dc_completion *answer, dc_arena *arena, dc_ids *prompt) {
    const cJSON *given = dc_client_member(answer->request, "prompt");
    *prompt = (dc_ids){0};
    if (!cJSON_IsArray(given) || dc_client_member(answer->request, "input_prefix"))
        return true;
    int32_t *ids = dc_arena_alloc(arena, (size_t)cJSON_GetArraySize(given), sizeof *ids);
    size_t count = 0;
    for (const cJSON *item = given->child; ids && item; item = item->next) {
        int64_t token;
        if (!dc_json_read_int(item, "a token", 0, INT32_MAX, &token, NULL))
            return true;
        ids[count++] = (int32_t)token;
    }
    *prompt = (dc_ids){ids, count};
    return ids != NULL;
}

/* The prompt, or the last message of a chat; "" if it is not plain text. */
static const char *asked_text(const cJSON *request) {
    const cJSON *messages = dc_client_member(request, "messages");
    const cJSON *last = cJSON_GetArrayItem(messages, cJSON_GetArraySize(messages) - 1);
    const cJSON *text = last ? dc_client_member(last, "content") : dc_client_member(request, "prompt");
    if (!text)
        text = dc_client_member(request, "input");
    return cJSON_IsString(text) ? text->valuestring : "";
}

static bool answer_facts(const dc_completion *answer, dc_arena *arena, facts *known) {
    known->prompt_text = squeeze(dc_arena_text(arena, asked_text(answer->request)));
    known->output_text = squeeze(dc_arena_text(arena, dc_completion_text(answer)));
    return known->prompt_text && known->output_text && dc_completion_prompt(answer, arena, &known->prompt);
}

/* How many of the answer's first tokens are the generation's. */
static size_t shared_tokens(const dc_generation *generation, const dc_completion *answer) {
    size_t count = 0;
    while (count < answer->token_count && count < generation->count &&
           answer->tokens[count] == generation->decisions[count].token)
        count++;
    return count;
}

/* A stop may fall anywhere in the last round. */
static bool length_fits(const dc_generation *generation, int64_t count) {
    return count < 0 || ((size_t)count > dc_last_step(generation) && (size_t)count <= generation->count);
}

static bool same_prompt(const facts *generated, const facts *received) {
    if (received->prompt.count == 0)
        return strstr(generated->prompt_text, received->prompt_text) != NULL;
    return generated->prompt.count == received->prompt.count &&
           memcmp(generated->prompt.ids, received->prompt.ids, received->prompt.count * sizeof(int32_t)) == 0;
}

static bool same_settings(const dc_generation *generation, const dc_completion *answer) {
    dc_arena arena = {0};
    dc_params held, asked;
    const char *unchecked;
    const bool same = dc_settings_params(generation, NULL, &arena, &held, &unchecked) &&
                      dc_settings_params(generation, answer, &arena, &asked, &unchecked) &&
                      dc_settings_agree(&held, &asked);
    dc_arena_free(&arena);
    return same;
}

static bool same_draft_counts(const dc_generation *generation, const dc_completion *answer) {
    const dc_draft_totals totals = dc_generation_totals(generation);
    return answer->proposed < 0 || (dc_server_drafts(generation, answer->proposed) == totals.proposed &&
                                    dc_server_acceptances(generation, answer->accepted) == totals.accepted);
}

static uint8_t score(const dc_generation *generation, const facts *generated, const dc_completion *answer,
                     const facts *received) {
    if (answer->prompt_count >= 0 && generation->prompt_positions >= 0 &&
        answer->prompt_count != generation->prompt_positions && !generation->model->fed_embeddings)
        return 0;
    const bool length = length_fits(generation, answer->output_count);
    const bool text = strstr(generated->output_text, received->output_text) != NULL;
    const size_t shared = answer->has_tokens ? shared_tokens(generation, answer) : 0;
    const bool output = answer->has_tokens ? shared == answer->token_count : text;
    const bool prompt = same_prompt(generated, received);
    const bool sure = (output || text) && (length || (prompt && answer->has_tokens));
    /* Outputs that differ are a fault of delivery only if all else agrees, and most of the tokens do.
     * Otherwise the response is more likely from another run. */
    if (!sure && !(prompt && length && 2 * shared > answer->token_count))
        return 0;
    const bool settings = same_settings(generation, answer);
    if (!sure && !settings)
        return 0;
    const bool slot =
        answer->slot < 0 || answer->slot == generation->decisions[generation->count - 1].sequence;
    return POSSIBLE | (slot ? SAME_SLOT : 0) |
           (same_draft_counts(generation, answer) ? SAME_DRAFT_COUNTS : 0) | (settings ? SAME_SETTINGS : 0) |
           (length ? SAME_LENGTH : 0) | (prompt ? SAME_PROMPT : 0) | (output ? SAME_OUTPUT : 0);
}

/* Bipartite matching by augmenting paths. */
typedef struct matching {
    const dc_client_log *log;
    size_t generations;
    const dc_completion **answers; /* by generation */
    uint8_t *scores;               /* [answer][generation] */
    uint8_t *least;                /* by answer: it is never moved to a pair that scores below this */
    bool *visited;                 /* by generation */
} matching;

static bool fill_scores(matching *pairs, const dc_recording *recording, dc_arena *arena) {
    facts *received = dc_arena_alloc(arena, pairs->log->count, sizeof *received);
    for (size_t a = 0; a < pairs->log->count; a++)
        if (!received || !answer_facts(&pairs->log->answers[a], arena, &received[a]))
            return false;
    for (size_t g = 0; g < recording->count; g++) {
        const dc_generation *generation = recording->generations[g];
        facts generated;
        if (generation->discarded || !generation->model)
            continue;
        if (!generation_facts(generation, arena, &generated))
            return false;
        for (size_t a = 0; a < pairs->log->count; a++)
            pairs->scores[a * pairs->generations + g] =
                score(generation, &generated, &pairs->log->answers[a], &received[a]);
    }
    return true;
}

/* Gives the answer a free generation, or one whose holder can move to another that suits it as well. */
static bool place(matching *pairs, size_t answer) {
    const uint8_t *scores = &pairs->scores[answer * pairs->generations];
    for (int displace = 0; displace < 2; displace++)
        for (size_t g = 0; g < pairs->generations; g++) {
            const dc_completion *holder = pairs->answers[g];
            if (scores[g] < pairs->least[answer] || pairs->visited[g] || (holder && !displace))
                continue;
            pairs->visited[g] = true;
            if (!holder || place(pairs, (size_t)(holder - pairs->log->answers))) {
                pairs->answers[g] = &pairs->log->answers[answer];
                return true;
            }
        }
    return false;
}

bool dc_pair(const dc_recording *recording, const dc_client_log *log, const dc_completion **answers) {
    dc_arena arena = {0};
    matching pairs = {.log = log,
                      .generations = recording->count,
                      .answers = answers,
                      .scores = dc_arena_alloc(&arena, log->count, recording->count),
                      .least = dc_arena_alloc(&arena, log->count, 1),
                      .visited = dc_arena_alloc(&arena, recording->count, sizeof(bool))};
    for (size_t g = 0; g < recording->count; g++)
        answers[g] = NULL;
    const bool ok = pairs.scores && pairs.least && pairs.visited && fill_scores(&pairs, recording, &arena);
    for (int level = BEST_SCORE; ok && level >= POSSIBLE; level -= 2)
        for (size_t a = 0; a < log->count; a++) {
            if (pairs.least[a] || !memchr(&pairs.scores[a * recording->count], level, recording->count))
                continue;
            memset(pairs.visited, 0, recording->count * sizeof(bool));
            pairs.least[a] = (uint8_t)level;
            if (!place(&pairs, a))
                pairs.least[a] = 0;
        }
    dc_arena_free(&arena);
    return ok;
}
