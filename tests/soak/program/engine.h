/* Honest samplers, written as real engines write them. They share no code with the oracle, and use only its
 * public types.
 *
 * To add a stage, write its function in stages.c and give it a row in the table there. */
#ifndef DC_TESTS_SOAK_ENGINE_H
#define DC_TESTS_SOAK_ENGINE_H

#include <stdint.h>
#include <string.h>

#include "decodecheck/check.h"

/* A 64-bit congruential generator with a scrambled output. */
typedef struct soak_rng {
    uint64_t state;
} soak_rng;

static inline uint32_t soak_bits(soak_rng *rng) {
    rng->state = rng->state * 6364136223846793005u + 1442695040888963407u;
    const uint64_t mixed = (rng->state ^ rng->state >> 29) * 0xd6e8feb86659fd93u;
    return (uint32_t)(mixed >> 32);
}

/* In [0, 1). */
static inline float soak_uniform(soak_rng *rng) {
    return (float)(soak_bits(rng) >> 8) * 0x1p-24f;
}

static inline uint32_t soak_below(soak_rng *rng, uint32_t bound) {
    return (uint32_t)((uint64_t)soak_bits(rng) * bound >> 32);
}

/* The nearest bf16, ties to even. */
static inline float soak_bf16(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

typedef enum soak_draw { SOAK_RUNNING_SUM, SOAK_GUMBEL, SOAK_RACE, SOAK_DRAWS } soak_draw;
/* What becomes of the tokens that tie at a boundary. */
typedef enum soak_ties { SOAK_LOWEST_IDS, SOAK_HIGHEST_IDS, SOAK_ALL_KEPT, SOAK_TIE_RULES } soak_ties;

typedef struct soak_token {
    float logit;
    int32_t id;
} soak_token;

typedef struct soak_sampler {
    size_t vocab;
    dc_dialect dialect; /* with half_steps it computes in bf16, and otherwise in f32 */
    dc_params params;
    soak_draw draw;
    soak_ties ties;
    bool reciprocal;    /* it multiplies by 1 / temperature */
    soak_token *sorted; /* [vocab], scratch */
    float *scratch;     /* [vocab] */
} soak_sampler;

/* Switches some stages on. */
void soak_choose_settings(dc_params *params, soak_rng *rng);
/* Turns a row of logits into p, in place. A stage that draws numbers takes them from `rng`. */
void soak_to_probabilities(const soak_sampler *sampler, float *row, soak_rng *rng);
/* Draws by weights that need not add up to 1. A running sum gives its uniform in `u`. */
int32_t soak_draw_token(const soak_sampler *sampler, const float *weights, soak_rng *rng, dc_uniform *u);

/* One trace, all of which follows from `seed`. With `faulty`, the engine samples at 0.6 times the
 * temperature. NULL without memory. */
dc_result *soak_run_trace(uint64_t seed, size_t vocab, uint64_t rows, bool faulty);

#endif
