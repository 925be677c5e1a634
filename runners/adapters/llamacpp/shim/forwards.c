/* Hooks on contexts: which one is the target, what it was fed, and which row a sampler is about to read.
 *
 * The target is the oldest live context, since llama.cpp's programs load it before its drafter. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runners/adapters/llamacpp/shim/shim.h"
#include "support/arena.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct llama_context **contexts; /* oldest first */
static size_t context_count, context_capacity;
static _Atomic size_t target_vocab;      /* 0 until the target's first forward */
static _Atomic uint64_t target_forwards; /* a row holds until this changes */

static _Thread_local row_source source;
static _Thread_local uint64_t source_forward;

/* Notes the context if it is new. */
static bool is_target(const struct llama_context *context) {
    pthread_mutex_lock(&lock);
    size_t age = 0;
    while (age < context_count && contexts[age] != context)
        age++;
    if (age == context_count && DC_RESERVE(contexts, context_capacity, context_count + 1))
        contexts[context_count++] = context;
    pthread_mutex_unlock(&lock);
    return age == 0;
}

/* A program asks this as soon as it has a context, which may be long before it first decodes on it. */
HOOK uint32_t llama_n_ctx(const struct llama_context *context) {
    WATCH;
    if (watched)
        is_target(context);
    return REAL(llama_n_ctx)(context);
}

HOOK void llama_free(struct llama_context *context) {
    WATCH;
    pthread_mutex_lock(&lock);
    if (context_count && contexts[0] == context) {
        target_vocab = 0;
        target_forwards++;
    }
    size_t kept = 0;
    for (size_t i = 0; i < context_count; i++)
        if (contexts[i] != context)
            contexts[kept++] = contexts[i];
    context_count = kept;
    pthread_mutex_unlock(&lock);
    REAL(llama_free)(context);
}

/* The most tokens that one request can hold, which is what a penalty window of -1 stands for. */
static uint32_t context_size(const struct llama_context *context) {
    const uint32_t size =
        REAL_IF_ANY(llama_n_ctx_seq) ? REAL(llama_n_ctx_seq)(context) : REAL(llama_n_ctx)(context);
    const uint32_t trained = (uint32_t)REAL(llama_model_n_ctx_train)(REAL(llama_get_model)(context));
    return trained && trained < size ? trained : size;
}

/* Appends the token's text and a NUL. */
static bool add_piece(const struct llama_vocab *vocab, int32_t token, char **text, size_t *used,
                      size_t *capacity) {
    enum { LONGEST_PIECE = 1024 };
    if (!dc_reserve(text, capacity, *used + LONGEST_PIECE + 1, 1))
        return false;
    char *piece = *text + *used;
    const int32_t length = REAL(llama_token_to_piece)(vocab, token, piece, LONGEST_PIECE, 0, false);
    piece[length > 0 ? length : 0] = 0;
    *used += strlen(piece) + 1;
    return true;
}

static void record_model(const struct llama_context *context) {
    const struct llama_vocab *vocab = REAL(llama_model_get_vocab)(REAL(llama_get_model)(context));
    const dc_journal_model model = {(uint32_t)REAL(llama_vocab_n_tokens)(vocab), context_size(context)};
    char *ends = calloc(model.vocab + 1, 1), *pieces = NULL;
    size_t used = 0, capacity = 0;
    bool ok = ends != NULL;
    for (int32_t token = 0; ok && token < (int32_t)model.vocab; token++) {
        ends[token] = REAL(llama_vocab_is_eog)(vocab, token) ? 1 : 0;
        ok = add_piece(vocab, token, &pieces, &used, &capacity);
    }
    if (ok)
        journal_write(DC_RECORD_MODEL, NULL,
                      (part[]){{&model, sizeof model}, {ends, model.vocab}, {pieces, used}}, 3);
    else
        journal_fail(ENOMEM);
    free(ends);
    free(pieces);
    target_vocab = model.vocab;
}

void note_forward(struct llama_context *context, const dc_journal_token *tokens, size_t count) {
    if (!is_target(context))
        return;
    target_forwards++;
    if (count > 0 && !target_vocab)
        record_model(context);
    if (count > 0)
        journal_write(DC_RECORD_BATCH, NULL, &(part){tokens, count * sizeof *tokens}, 1);
}

/* Releases ask for a row's logits and for its backend pick in either order, so the two add up. */
static void note_row(struct llama_context *context, int32_t row) {
    const bool target = is_target(context);
    if (!target || current_row().kind != TARGET_ROW || source.row != row)
        source = (row_source){.kind = target ? TARGET_ROW : DRAFTER_ROW, .row = row, .vocab = target_vocab};
    source_forward = target_forwards;
    if (REAL_IF_ANY(llama_get_sampled_logits_ith) && REAL(llama_get_sampled_logits_ith)(context, row))
        source.backend = true;
}

static void note_pick(int32_t token) {
    source.picked = token >= 0;
    source.backend |= source.picked;
}

HOOK float *llama_get_logits_ith(struct llama_context *context, int32_t row) {
    WATCH;
    float *logits = REAL(llama_get_logits_ith)(context, row);
    if (watched) {
        note_row(context, row);
        source.logits = logits;
    }
    return logits;
}

HOOK int32_t llama_get_sampled_token_ith(struct llama_context *context, int32_t row) {
    WATCH;
    const int32_t token = REAL(llama_get_sampled_token_ith)(context, row);
    if (watched) {
        note_row(context, row);
        note_pick(token);
    }
    return token;
}

void fetch_row(struct llama_context *context, int32_t row) {
    note_row(context, row);
    if (REAL_IF_ANY(llama_get_sampled_token_ith))
        note_pick(REAL(llama_get_sampled_token_ith)(context, row));
    if (!source.backend)
        source.logits = REAL(llama_get_logits_ith)(context, row);
}

row_source current_row(void) {
    if (!target_forwards && source.kind == NO_MODEL)
        return (row_source){.kind = NO_MODEL};
    if (source.kind == NO_MODEL || source_forward != target_forwards)
        return (row_source){.kind = UNKNOWN_ROW, .vocab = target_vocab};
    return source;
}

void consume_backend_pick(void) {
    source.picked = false;
}
