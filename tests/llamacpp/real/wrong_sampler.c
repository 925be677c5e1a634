/* Preloaded behind the shim, this makes stages wrong. It passes six integers on, as the shim does, and so
 * serves every release. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "runners/adapters/llamacpp/abi.h"

#define INTEGERS intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f
#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* Frequency and presence change places. */
struct llama_sampler *llama_sampler_init_penalties(INTEGERS, float repetition, float frequency,
                                                   float presence) {
    return REAL(llama_sampler_init_penalties)(a, b, c, d, e, f, repetition, presence, frequency);
}

struct llama_sampler *llama_sampler_init_dry(INTEGERS, float multiplier, float base) {
    return REAL(llama_sampler_init_dry)(a, b, c, d, e, f, multiplier, base + 1);
}

struct llama_sampler *llama_sampler_init_xtc(float p, float threshold, size_t min_keep, uint32_t seed) {
    return REAL(llama_sampler_init_xtc)(p / 8, threshold, min_keep, seed);
}

struct llama_sampler *llama_sampler_init_typical(float p, size_t min_keep) {
    return REAL(llama_sampler_init_typical)((p + 1) / 2, min_keep);
}

struct llama_sampler *llama_sampler_init_top_n_sigma(float n) {
    return REAL(llama_sampler_init_top_n_sigma)(2 * n);
}
