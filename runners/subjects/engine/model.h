/* The weights of a GPT-2 architecture, seeded or read from a folder. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_MODEL_H
#define DC_RUNNERS_SUBJECTS_ENGINE_MODEL_H

#include <stdint.h>

#include "runners/subjects/engine/blas.h"
#include "support/arena.h"

typedef struct dc_norm {
    const float *gain, *bias; /* [width] */
} dc_norm;

typedef struct dc_linear {
    dc_linear_map weights;
    const float *bias; /* [weights.out], or NULL */
} dc_linear;

typedef struct dc_block {
    dc_norm attention_norm, mlp_norm;
    dc_linear qkv, attention_out, mlp_in, mlp_out;
} dc_block;

/* Zeroed is empty. */
typedef struct dc_model {
    size_t vocab, context, width, inner, heads, layers;
    float epsilon;
    const float *token_embedding;    /* [vocab][width] */
    const float *position_embedding; /* [context][width] */
    const dc_block *blocks;          /* [layers] */
    dc_norm final_norm;
    dc_linear head;
    dc_arena arena;
} dc_model;

/* A tiny model whose later layers only adjust the earlier ones, so that its first half drafts well for it. */
bool dc_model_seed(dc_model *model, size_t vocab, uint64_t seed, dc_error *error);
/* Reads FOLDER/config.json and FOLDER/model.safetensors, as transformers saves them. */
bool dc_model_load(dc_model *model, const char *folder, dc_error *error);

/* A drafter that borrows the first half of the layers of `model`, which must outlive it. */
static inline dc_model dc_model_first_half(const dc_model *model) {
    dc_model half = *model;
    half.layers = (model->layers + 1) / 2;
    half.arena = (dc_arena){0};
    return half;
}

static inline void dc_model_free(dc_model *model) {
    dc_arena_free(&model->arena);
}

#endif
