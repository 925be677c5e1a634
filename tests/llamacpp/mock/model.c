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

int32_t llama_decode(struct llama_context *context, struct llama_batch batch) {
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
