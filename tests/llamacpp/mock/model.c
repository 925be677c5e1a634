#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/rng.h"
#include "tests/llamacpp/mock/mock.h"

struct llama_context {
    bool backend;
    int32_t rows, next_position;
    float logits[MOCK_BATCH][MOCK_VOCAB];
};

bool mock_has_fault(const char *name) {
    const char *fault = getenv("MOCK_FAULT");
    return fault && strcmp(fault, name) == 0;
}

struct llama_context *mock_context(bool backend) {
    struct llama_context *context = calloc(1, sizeof *context);
    if (!context)
        abort();
    context->backend = backend;
    return context;
}

void llama_free(struct llama_context *context) {
    free(context);
}

int32_t mock_forward(struct llama_context *context, struct llama_batch batch) {
    for (int32_t i = 0; i < batch.n_tokens; i++) {
        const int32_t position = batch.pos ? batch.pos[i] : context->next_position++;
        dc_rng rng = {(uint64_t)position * MOCK_VOCAB + (uint64_t)batch.token[i]};
        for (int token = 0; token < MOCK_VOCAB; token++)
            context->logits[i][token] = 6 * dc_rng_float(&rng) - 2;
        context->logits[i][MOCK_END] = -50;
    }
    context->rows = batch.n_tokens;
    return 0;
}

int32_t llama_decode(struct llama_context *context, struct llama_batch batch) {
    return mock_forward(context, batch);
}

#ifdef MOCK_NEWER
int LLAMA_BUILD_NUMBER = 99999;
const char *LLAMA_COMMIT = "0123abc";

struct llama_batch_ext {
    int32_t count, tokens[MOCK_BATCH], positions[MOCK_BATCH];
};

struct llama_batch_ext *llama_batch_ext_init(struct llama_context *context) {
    (void)context;
    return calloc(1, sizeof(struct llama_batch_ext));
}

void llama_batch_ext_free(struct llama_batch_ext *batch) {
    free(batch);
}

void llama_batch_ext_clear(struct llama_batch_ext *batch) {
    batch->count = 0;
}

int32_t llama_batch_ext_add_token(struct llama_batch_ext *batch, int32_t sequence, int32_t token) {
    (void)sequence;
    batch->tokens[batch->count] = token;
    return batch->count++;
}

bool llama_batch_ext_set_pos(struct llama_batch_ext *batch, int32_t index, const int32_t *position) {
    batch->positions[index] = *position;
    return true;
}

bool llama_batch_ext_set_output_logits(struct llama_batch_ext *batch, int32_t index, bool wanted) {
    (void)wanted;
    return index < batch->count;
}

int32_t llama_process(struct llama_context *context, enum llama_process_type type,
                      struct llama_batch_ext *batch) {
    (void)type;
    return mock_forward(
        context,
        (struct llama_batch){.n_tokens = batch->count, .token = batch->tokens, .pos = batch->positions});
}
#else
int LLAMA_BUILD_NUMBER = 9222;
const char *LLAMA_COMMIT = "0123abc";
#endif

float *llama_get_logits_ith(struct llama_context *context, int32_t row) {
    return context->logits[row < 0 ? context->rows + row : row];
}

struct llama_token_data_array mock_candidates(struct llama_context *context, int32_t row,
                                              struct llama_token_data *room) {
    const float *logits = llama_get_logits_ith(context, row);
    for (int32_t token = 0; token < MOCK_VOCAB; token++)
        room[token] = (struct llama_token_data){token, logits[token], 0};
    return (struct llama_token_data_array){room, MOCK_VOCAB, -1, false};
}

int32_t llama_get_sampled_token_ith(struct llama_context *context, int32_t row) {
    (void)row;
    return context->backend ? 1 : -1;
}

uint32_t llama_n_ctx(const struct llama_context *context) {
    (void)context;
    return MOCK_CONTEXT;
}

const struct llama_model *llama_get_model(const struct llama_context *context) {
    return (const struct llama_model *)context;
}

int32_t llama_model_n_ctx_train(const struct llama_model *model) {
    (void)model;
    return MOCK_CONTEXT;
}

const struct llama_vocab *llama_model_get_vocab(const struct llama_model *model) {
    return (const struct llama_vocab *)model;
}

int32_t llama_vocab_n_tokens(const struct llama_vocab *vocab) {
    (void)vocab;
    return MOCK_VOCAB;
}

bool llama_vocab_is_eog(const struct llama_vocab *vocab, int32_t token) {
    (void)vocab;
    return token == MOCK_END;
}

int32_t llama_token_to_piece(const struct llama_vocab *vocab, int32_t token, char *text, int32_t size,
                             int32_t strip, bool special) {
    (void)vocab, (void)strip, (void)special;
    return snprintf(text, (size_t)size, "%c", 'a' + token);
}

int32_t llama_detokenize(const struct llama_vocab *vocab, const int32_t *tokens, int32_t count, char *text,
                         int32_t room, bool remove_special, bool show_special) {
    (void)count, (void)remove_special;
    return llama_token_to_piece(vocab, tokens[0], text, room, 0, show_special);
}

#ifndef MOCK_INCOMPLETE
int32_t llama_tokenize(const struct llama_vocab *vocab, const char *text, int32_t size, int32_t *tokens,
                       int32_t room, bool add_special, bool parse_special) {
    (void)vocab, (void)room, (void)add_special, (void)parse_special;
    for (int32_t i = 0; i < size; i++)
        tokens[i] = text[i] - 'a';
    return size;
}
#endif
