/* Hooks on the constructors of stages: the settings are what the program passed, not what a stage holds. */
#include <errno.h>
#include <stdlib.h>

#include "runners/adapters/llamacpp/shim/shim.h"

/* Releases disagree on the integer arguments of these two. The 64-bit calling conventions pass integers and
 * floats in separate registers, so a hook that passes six integers on serves every version. */
struct llama_sampler *llama_sampler_init_penalties(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t,
                                                   float repetition, float frequency, float presence);
struct llama_sampler *llama_sampler_init_dry(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t,
                                             float multiplier, float base);

#define NOTED(sampler, ...) (watched ? stage_note(sampler, (stage){__VA_ARGS__}) : (sampler))
#define AT_LEAST_1(min_keep) ((min_keep) ? (min_keep) : 1)

/* Whether a new stage changes a token that it has accepted again and again. Frees the stage. */
static bool penalizes(struct llama_sampler *sampler) {
    struct llama_token_data candidate = {.id = 0, .logit = 8};
    struct llama_token_data_array row = {.data = &candidate, .size = 1, .selected = -1};
    for (int i = 0; i < 4; i++)
        REAL(llama_sampler_accept)(sampler, 0);
    REAL(llama_sampler_apply)(sampler, &row);
    REAL(llama_sampler_free)(sampler);
    return candidate.logit != 8;
}

/* (window, ...) or (vocab, window, ...)? In the later form, a second integer of 0 turns the stage off. */
static bool vocab_comes_first(void) {
    return !penalizes(REAL(llama_sampler_init_penalties)(8, 0, 0, 0, 0, 0, 2, 1, 1));
}

/* (vocab, context, length, window, ...) or (vocab, length, window, ...)? In the earlier form, a fourth
 * integer of 0 turns the stage off. */
static bool dry_takes_context(intptr_t vocab) {
    return !penalizes(REAL(llama_sampler_init_dry)(vocab, 1, 8, 0, 0, 0, 1, 2));
}

HOOK struct llama_sampler *llama_sampler_init_penalties(intptr_t a, intptr_t b, intptr_t c, intptr_t d,
                                                        intptr_t e, intptr_t f, float repetition,
                                                        float frequency, float presence) {
    WATCH;
    struct llama_sampler *sampler =
        REAL(llama_sampler_init_penalties)(a, b, c, d, e, f, repetition, frequency, presence);
    if (!watched)
        return sampler;
    int32_t window = (int32_t)a;
    if (vocab_comes_first()) /* these releases no longer promise that -1 is the whole context */
        window = (int32_t)b < 0 ? 0 : (int32_t)b;
    return NOTED(sampler, .kind = DC_LLAMA_PENALTIES, .name = "penalties",
                 .idle = window == 0 || (repetition == 1 && frequency == 0 && presence == 0),
                 .values = {repetition, frequency, presence, window});
}

// NOLINTBEGIN(performance-no-int-to-ptr): two of the integers are pointers
HOOK struct llama_sampler *llama_sampler_init_dry(intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e,
                                                  intptr_t f, float multiplier, float base) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_dry)(a, b, c, d, e, f, multiplier, base);
    if (!watched)
        return sampler;
    const bool earlier = dry_takes_context(a);
    const intptr_t all[] = {b, c, d, e, f}, *given = all + earlier;
    int32_t window = (int32_t)given[1];
    if (earlier && (window == -1 || window > (int32_t)b))
        window = (int32_t)b;
    const char *const *texts = (const char *const *)given[2];
    const size_t count = texts ? (size_t)given[3] : 0;
    stage dry = {.kind = DC_LLAMA_DRY,
                 .name = "dry",
                 .idle = multiplier == 0 || base < 1 || window <= 0,
                 .values = {multiplier, base, (int32_t)given[0], window < 0 ? 0 : window,
                            dc_llama_breakers_digest(texts, count)}};
    if (!dry.idle && !find_breakers(&dry, (const struct llama_vocab *)a, texts, count))
        journal_fail(ENOMEM);
    return stage_note(sampler, dry);
}
// NOLINTEND(performance-no-int-to-ptr)

HOOK struct llama_sampler *llama_sampler_init_logit_bias(int32_t vocab, int32_t count,
                                                         const struct llama_logit_bias *given) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_logit_bias)(vocab, count, given);
    if (!watched || count <= 0)
        return NOTED(sampler, .kind = DC_LLAMA_BIAS, .name = "logit bias", .idle = true);
    dc_token_value *bias = calloc((size_t)count, sizeof *bias);
    if (!bias) {
        journal_fail(ENOMEM);
        return sampler;
    }
    for (int32_t i = 0; i < count; i++)
        bias[i] = (dc_token_value){given[i].token, given[i].bias};
    const stage description = {
        .kind = DC_LLAMA_BIAS, .name = "logit bias", .list = bias, .list_size = (size_t)count * sizeof *bias};
    return stage_note(sampler, description);
}

HOOK struct llama_sampler *llama_sampler_init_top_n_sigma(float n) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_top_n_sigma)(n);
    return NOTED(sampler, .kind = DC_LLAMA_TOP_N_SIGMA, .name = "top_n_sigma", .idle = n <= 0, .values = {n});
}

HOOK struct llama_sampler *llama_sampler_init_top_k(int32_t k) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_top_k)(k);
    return NOTED(sampler, .kind = DC_LLAMA_TOP_K, .name = "top_k", .idle = k <= 0, .values = {k});
}

HOOK struct llama_sampler *llama_sampler_init_typical(float p, size_t min_keep) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_typical)(p, min_keep);
    return NOTED(sampler, .kind = DC_LLAMA_TYPICAL, .name = "typical_p", .idle = p >= 1, .values = {p},
                 .min_keep = AT_LEAST_1(min_keep));
}

HOOK struct llama_sampler *llama_sampler_init_top_p(float p, size_t min_keep) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_top_p)(p, min_keep);
    return NOTED(sampler, .kind = DC_LLAMA_TOP_P, .name = "top_p", .idle = p >= 1, .values = {p},
                 .min_keep = AT_LEAST_1(min_keep));
}

HOOK struct llama_sampler *llama_sampler_init_min_p(float p, size_t min_keep) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_min_p)(p, min_keep);
    return NOTED(sampler, .kind = DC_LLAMA_MIN_P, .name = "min_p", .idle = p <= 0, .values = {p},
                 .min_keep = AT_LEAST_1(min_keep));
}

HOOK struct llama_sampler *llama_sampler_init_xtc(float p, float threshold, size_t min_keep, uint32_t seed) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_xtc)(p, threshold, min_keep, seed);
    return NOTED(sampler, .kind = DC_LLAMA_XTC, .name = "xtc", .idle = p <= 0 || threshold > 0.5f,
                 .values = {p, threshold}, .min_keep = AT_LEAST_1(min_keep));
}

HOOK struct llama_sampler *llama_sampler_init_temp(float temperature) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_temp)(temperature);
    return NOTED(sampler, .kind = DC_LLAMA_TEMPERATURE, .name = "temperature", .idle = temperature == 1,
                 .values = {temperature, 0, 1});
}

HOOK struct llama_sampler *llama_sampler_init_temp_ext(float temperature, float range, float exponent) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_temp_ext)(temperature, range, exponent);
    return NOTED(sampler, .kind = DC_LLAMA_TEMPERATURE, .name = "temperature",
                 .idle = temperature == 1 && range <= 0, .values = {temperature, range, exponent});
}

HOOK struct llama_sampler *llama_sampler_init_greedy(void) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_greedy)();
    return NOTED(sampler, .kind = STAGE_GREEDY, .name = "greedy");
}

HOOK struct llama_sampler *llama_sampler_init_dist(uint32_t seed) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_dist)(seed);
    return NOTED(sampler, .kind = STAGE_DRAW, .name = "dist");
}

/* Older releases always make a grammar, so it matters whether it is empty. */
HOOK struct llama_sampler *llama_sampler_init_grammar(const struct llama_vocab *vocab, const char *text,
                                                      const char *root) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_grammar)(vocab, text, root);
    return NOTED(sampler, .kind = STAGE_OTHER, .name = "grammar", .idle = !text || !*text);
}
