/* A chain of llama.cpp's samplers, as the shim reads it and as a client asks for it. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_CHAIN_SETTINGS_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_CHAIN_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The stages that the oracle models, in llama.cpp's usual order. The first three make the penalized row. */
typedef enum dc_llama_stage {
    DC_LLAMA_BIAS,
    DC_LLAMA_PENALTIES,
    DC_LLAMA_DRY,
    DC_LLAMA_TOP_N_SIGMA,
    DC_LLAMA_TOP_K,
    DC_LLAMA_TYPICAL,
    DC_LLAMA_TOP_P,
    DC_LLAMA_MIN_P,
    DC_LLAMA_XTC,
    DC_LLAMA_TEMPERATURE,
    DC_LLAMA_STAGE_COUNT,
    DC_LLAMA_NO_STAGE = DC_LLAMA_STAGE_COUNT
} dc_llama_stage;

/* ROW(name, stage, value without that stage, key in a request, key in a trace's params).
 * A stage's rows are in the order of its constructor's arguments. */
#define DC_LLAMA_SETTINGS(ROW)                                                       \
    ROW(repetition, PENALTIES, 1, "repeat_penalty", "repetition_penalty")            \
    ROW(frequency, PENALTIES, 0, "frequency_penalty", "frequency_penalty")           \
    ROW(presence, PENALTIES, 0, "presence_penalty", "presence_penalty")              \
    ROW(window, PENALTIES, 0, "repeat_last_n", "penalty_window")                     \
    ROW(dry_multiplier, DRY, 0, "dry_multiplier", "dry_multiplier")                  \
    ROW(dry_base, DRY, 1.75, "dry_base", "dry_base")                                 \
    ROW(dry_length, DRY, 2, "dry_allowed_length", "dry_allowed_length")              \
    ROW(dry_window, DRY, -1, "dry_penalty_last_n", "dry_window")                     \
    ROW(dry_digest, DRY, 0, "dry_sequence_breakers", NULL)                           \
    ROW(top_n_sigma, TOP_N_SIGMA, 0, "top_n_sigma", "top_n_sigma")                   \
    ROW(top_k, TOP_K, 0, "top_k", "top_k")                                           \
    ROW(typical_p, TYPICAL, 1, "typical_p", "typical_p")                             \
    ROW(top_p, TOP_P, 1, "top_p", "top_p")                                           \
    ROW(min_p, MIN_P, 0, "min_p", "min_p")                                           \
    ROW(xtc_probability, XTC, 0, "xtc_probability", "xtc_probability")               \
    ROW(xtc_threshold, XTC, 0.1, "xtc_threshold", "xtc_threshold")                   \
    ROW(temperature, TEMPERATURE, 1, "temperature", "temperature")                   \
    ROW(dynatemp_range, TEMPERATURE, 0, "dynatemp_range", "dynatemp_range")          \
    ROW(dynatemp_exponent, TEMPERATURE, 1, "dynatemp_exponent", "dynatemp_exponent") \
    ROW(min_keep, NO_STAGE, 1, "min_keep", "min_keep")

typedef struct dc_llama_setting {
    dc_llama_stage stage;
    double off;
    const char *key, *param;
} dc_llama_setting;

#define DC_LLAMA_ROW(name, stage, off, key, param) {DC_LLAMA_##stage, off, key, param},
static const dc_llama_setting DC_LLAMA_SETTING[] = {DC_LLAMA_SETTINGS(DC_LLAMA_ROW)};
#undef DC_LLAMA_ROW
enum { DC_LLAMA_SETTING_COUNT = sizeof DC_LLAMA_SETTING / sizeof *DC_LLAMA_SETTING };

/* It has no padding, so memcmp compares. */
typedef struct dc_chain_settings {
    union {
        double values[DC_LLAMA_SETTING_COUNT];
        struct {
#define DC_LLAMA_MEMBER(name, ...) double name;
            DC_LLAMA_SETTINGS(DC_LLAMA_MEMBER)
#undef DC_LLAMA_MEMBER
        };
    };
    int32_t place[DC_LLAMA_STAGE_COUNT]; /* each stage's index in the chain, or -1 */
    uint32_t late;       /* a bit for each stage that rewrites logits behind the penalized row, unchecked */
    char unmodelled[68]; /* the first thing behind that row that the oracle cannot model, or "" */
} dc_chain_settings;

static inline dc_chain_settings dc_llama_empty_chain(void) {
    dc_chain_settings chain = {0};
    for (int i = 0; i < DC_LLAMA_SETTING_COUNT; i++)
        chain.values[i] = DC_LLAMA_SETTING[i].off;
    for (int i = 0; i < DC_LLAMA_STAGE_COUNT; i++)
        chain.place[i] = -1;
    return chain;
}

/* Stands for a set of DRY's breakers, in whatever order and however often each is given. */
static inline uint32_t dc_llama_breakers_digest(const char *const *texts, size_t count) {
    uint32_t digest = 0;
    for (size_t i = 0; i < count; i++) {
        bool counts = texts[i] && texts[i][0];
        for (size_t earlier = 0; counts && earlier < i; earlier++)
            counts = !texts[earlier] || strcmp(texts[earlier], texts[i]) != 0;
        uint32_t hash = 2166136261u;
        for (const char *at = counts ? texts[i] : ""; *at; at++)
            hash = (hash ^ (unsigned char)*at) * 16777619u;
        digest += counts ? hash : 0;
    }
    return digest;
}

#endif
