#include <math.h>

#include "runners/subjects/engine/model.h"
#include "support/rng.h"

enum { WIDTH = 32, INNER = 4 * WIDTH, HEADS = 4, LAYERS = 4, CONTEXT = 1024 };

/* How much a layer adds to a residual stream of size 1. The late one sets the drafter's acceptance rate. */
#define EARLY_GAIN 0.45
#define LATE_GAIN 0.16
#define HEAD_GAIN 1.8
#define ZIPF_EXPONENT 2.0
#define ZIPF_SHIFT 6

typedef struct seeder {
    dc_arena *arena;
    dc_rng rng;
    bool out_of_memory;
} seeder;

/* Uniform values with this mean and standard deviation. */
static const float *noise(seeder *from, size_t count, double mean, double deviation) {
    float *values = dc_arena_alloc(from->arena, count, sizeof *values);
    from->out_of_memory |= !values;
    for (size_t i = 0; values && i < count; i++)
        values[i] = (float)(mean + deviation * sqrt(12) * (dc_rng_double(&from->rng) - 0.5));
    return values;
}

static dc_norm seed_norm(seeder *from) {
    dc_norm norm;
    norm.gain = noise(from, WIDTH, 1, 0.1);
    norm.bias = noise(from, WIDTH, 0, 0.1);
    return norm;
}

/* Maps inputs of size 1 to outputs of size `gain`. */
static dc_linear seed_linear(seeder *from, size_t in, size_t out, double gain) {
    dc_linear linear = {.weights = {.in = in, .out = out, .stride = out}};
    linear.weights.values = noise(from, in * out, 0, gain / sqrt((double)in));
    linear.bias = noise(from, out, 0, 0.1 * gain);
    return linear;
}

/* Zipf's law over a shuffled vocabulary. A few tokens are common in any context, so text repeats, counts rise
 * above 1, and prompt lookup finds matches. */
static const float *popularity(seeder *from, size_t vocab) {
    float *bias = dc_arena_alloc(from->arena, vocab, sizeof *bias);
    from->out_of_memory |= !bias;
    for (size_t rank = 0; bias && rank < vocab; rank++) {
        const size_t place = dc_rng_below(&from->rng, (uint32_t)rank + 1);
        bias[rank] = bias[place];
        bias[place] = (float)(-ZIPF_EXPONENT * log1p((double)rank / ZIPF_SHIFT));
    }
    return bias;
}

static void seed_block(seeder *from, double gain, dc_block *block) {
    block->attention_norm = seed_norm(from);
    block->qkv = seed_linear(from, WIDTH, 3 * WIDTH, 1.2);
    block->attention_out = seed_linear(from, WIDTH, WIDTH, gain);
    block->mlp_norm = seed_norm(from);
    block->mlp_in = seed_linear(from, WIDTH, INNER, 1);
    block->mlp_out = seed_linear(from, INNER, WIDTH, gain);
}

bool dc_model_seed(dc_model *model, size_t vocab, uint64_t seed, dc_error *error) {
    *model = (dc_model){.vocab = vocab,
                        .context = CONTEXT,
                        .width = WIDTH,
                        .inner = INNER,
                        .heads = HEADS,
                        .layers = LAYERS,
                        .epsilon = 1e-5f};
    seeder from = {.arena = &model->arena, .rng = {dc_mix(seed)}};
    dc_block *blocks = dc_arena_alloc(&model->arena, LAYERS, sizeof *blocks);
    for (size_t i = 0; blocks && i < LAYERS; i++)
        seed_block(&from, i < LAYERS / 2 ? EARLY_GAIN : LATE_GAIN, &blocks[i]);
    model->blocks = blocks;
    model->token_embedding = noise(&from, vocab * WIDTH, 0, 1);
    model->position_embedding = noise(&from, CONTEXT * WIDTH, 0, 0.3);
    model->final_norm = seed_norm(&from);
    /* A head tied to random embeddings would only echo its input. */
    model->head = seed_linear(&from, WIDTH, vocab, HEAD_GAIN);
    model->head.bias = popularity(&from, vocab);
    if (blocks && !from.out_of_memory)
        return true;
    dc_model_free(model);
    return dc_fail_memory(error);
}
