/* Preloaded behind the shim, this makes b9222's penalty stage wrong: frequency and presence change places. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "runners/adapters/llamacpp/abi.h"

struct llama_sampler *llama_sampler_init_penalties(int32_t window, float repetition, float frequency,
                                                   float presence) {
    struct llama_sampler *(*real)(int32_t, float, float, float) = dlsym(RTLD_NEXT, __func__);
    return real(window, repetition, presence, frequency);
}
