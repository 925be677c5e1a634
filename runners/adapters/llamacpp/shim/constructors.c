/* Hooks on the constructors of stages: the settings are what the program passed, not what a stage holds. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "runners/adapters/llamacpp/shim/shim.h"

/* Releases disagree on the integer arguments of these two. The 64-bit calling conventions pass integers and
 * floats in separate registers, so a hook that passes six integers on serves every version. */
struct llama_sampler *llama_sampler_init_penalties(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t,
                                                   float repetition, float frequency, float presence);
struct llama_sampler *llama_sampler_init_dry(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t,
                                             float multiplier, float base);

#define NOTED(sampler, ...) (watched ? stage_note(sampler, (stage){__VA_ARGS__}) : (sampler))

static pthread_once_t probed = PTHREAD_ONCE_INIT;
static bool vocab_comes_first;

/* Whether a penalty stage made from these two integers changes a token that it has just accepted. */
static bool penalizes(int32_t first, int32_t second) {
    struct llama_sampler *sampler = REAL(llama_sampler_init_penalties)(first, second, 0, 0, 0, 0, 2, 1, 1);
    struct llama_token_data candidate = {.id = 0, .logit = 8};
    struct llama_token_data_array row = {.data = &candidate, .size = 1, .selected = -1};
    REAL(llama_sampler_accept)(sampler, 0);
    REAL(llama_sampler_apply)(sampler, &row);
    REAL(llama_sampler_free)(sampler);
    return candidate.logit != 8;
}

/* (window, ...) or (vocab, window, ...)? In the later form, a second integer of 0 turns the stage off. */
static void probe_signature(void) {
    vocab_comes_first = penalizes(8, 8) && !penalizes(8, 0);
}

HOOK struct llama_sampler *llama_sampler_init_penalties(intptr_t a, intptr_t b, intptr_t c, intptr_t d,
                                                        intptr_t e, intptr_t f, float repetition,
                                                        float frequency, float presence) {
    WATCH;
    struct llama_sampler *sampler =
        REAL(llama_sampler_init_penalties)(a, b, c, d, e, f, repetition, frequency, presence);
    /* Releases from before llama_vocab had yet another form; their stage stays unknown. */
    if (!watched || !REAL_IF_ANY(llama_model_get_vocab))
        return sampler;
    pthread_once(&probed, probe_signature);
    const int32_t window = (int32_t)(vocab_comes_first ? b : a);
    return NOTED(sampler, .kind = STAGE_PENALTIES, .name = "penalties",
                 .idle = window == 0 || (repetition == 1 && frequency == 0 && presence == 0),
                 .number = window, .value = repetition, .frequency = frequency, .presence = presence);
}

HOOK struct llama_sampler *llama_sampler_init_logit_bias(int32_t vocab, int32_t count,
                                                         const struct llama_logit_bias *given) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_logit_bias)(vocab, count, given);
    if (!watched || count <= 0)
        return NOTED(sampler, .kind = STAGE_BIAS, .name = "logit bias", .idle = true);
    dc_token_value *bias = calloc((size_t)count, sizeof *bias);
    if (!bias) {
        journal_fail(ENOMEM);
        return sampler;
    }
    for (int32_t i = 0; i < count; i++)
        bias[i] = (dc_token_value){given[i].token, given[i].bias};
    const stage description = {
        .kind = STAGE_BIAS, .name = "logit bias", .bias = bias, .bias_count = (size_t)count};
    return stage_note(sampler, description);
}

HOOK struct llama_sampler *llama_sampler_init_top_k(int32_t k) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_top_k)(k);
    return NOTED(sampler, .kind = DC_TOP_K, .name = "top_k", .idle = k <= 0, .number = k);
}

HOOK struct llama_sampler *llama_sampler_init_top_p(float p, size_t min_keep) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_top_p)(p, min_keep);
    return NOTED(sampler, .kind = DC_TOP_P, .name = "top_p", .idle = p >= 1, .value = p,
                 .if_drawn = min_keep > 1 ? "min_keep" : NULL);
}

HOOK struct llama_sampler *llama_sampler_init_min_p(float p, size_t min_keep) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_min_p)(p, min_keep);
    return NOTED(sampler, .kind = DC_MIN_P, .name = "min_p", .idle = p <= 0, .value = p,
                 .if_drawn = min_keep > 1 ? "min_keep" : NULL);
}

HOOK struct llama_sampler *llama_sampler_init_temp(float temperature) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_temp)(temperature);
    return NOTED(sampler, .kind = DC_TEMPERATURE, .name = "temperature", .idle = temperature == 1,
                 .value = temperature);
}

HOOK struct llama_sampler *llama_sampler_init_temp_ext(float temperature, float range, float exponent) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_temp_ext)(temperature, range, exponent);
    return NOTED(sampler, .kind = DC_TEMPERATURE, .name = "temperature",
                 .idle = temperature == 1 && range <= 0, .value = temperature,
                 .if_active = range > 0 ? "dynamic temperature" : NULL);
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

/* The stock chain always holds the next four, and older releases always make a grammar. The oracle models
 * none of them, so all that matters is whether they are switched off. */

HOOK struct llama_sampler *llama_sampler_init_dry(intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e,
                                                  intptr_t f, float multiplier, float base) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_dry)(a, b, c, d, e, f, multiplier, base);
    return NOTED(sampler, .kind = STAGE_OTHER, .name = "DRY", .idle = multiplier == 0 || base < 1);
}

HOOK struct llama_sampler *llama_sampler_init_typical(float p, size_t min_keep) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_typical)(p, min_keep);
    return NOTED(sampler, .kind = STAGE_OTHER, .name = "typical_p", .idle = p >= 1);
}

HOOK struct llama_sampler *llama_sampler_init_xtc(float p, float threshold, size_t min_keep, uint32_t seed) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_xtc)(p, threshold, min_keep, seed);
    return NOTED(sampler, .kind = STAGE_OTHER, .name = "XTC", .idle = p <= 0 || threshold > 0.5f);
}

HOOK struct llama_sampler *llama_sampler_init_top_n_sigma(float n) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_top_n_sigma)(n);
    return NOTED(sampler, .kind = STAGE_OTHER, .name = "top_n_sigma", .idle = n <= 0);
}

HOOK struct llama_sampler *llama_sampler_init_grammar(const struct llama_vocab *vocab, const char *text,
                                                      const char *root) {
    WATCH;
    struct llama_sampler *sampler = REAL(llama_sampler_init_grammar)(vocab, text, root);
    return NOTED(sampler, .kind = STAGE_OTHER, .name = "grammar", .idle = !text || !*text);
}
