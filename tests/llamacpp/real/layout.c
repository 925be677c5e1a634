/* Prints the layouts in abi.h. Built once alone and once behind the real llama.h, it must print the same.
 * In the second build the compiler also holds each prototype of abi.h against the real one. */
#include <stdio.h>

#include "runners/adapters/llamacpp/abi.h"

#define SIZE(type) printf("%s %zu\n", #type, sizeof(struct type))
// NOLINTBEGIN(bugprone-sizeof-expression): some members are pointers
#define FIELD(type, name) \
    printf("%s.%s %zu %zu\n", #type, #name, offsetof(struct type, name), sizeof((struct type *)0)->name)

int main(void) {
    SIZE(llama_token_data);
    FIELD(llama_token_data, id);
    FIELD(llama_token_data, logit);
    SIZE(llama_token_data_array);
    FIELD(llama_token_data_array, data);
    FIELD(llama_token_data_array, size);
    FIELD(llama_token_data_array, selected);
    SIZE(llama_logit_bias);
    FIELD(llama_logit_bias, token);
    FIELD(llama_logit_bias, bias);
    SIZE(llama_batch);
    FIELD(llama_batch, n_tokens);
    FIELD(llama_batch, token);
    FIELD(llama_batch, pos);
    FIELD(llama_batch, seq_id);
    FIELD(llama_batch, logits);
    FIELD(llama_sampler, iface);
    FIELD(llama_sampler, ctx);
    FIELD(llama_sampler_i, name);
    FIELD(llama_sampler_i, accept);
    FIELD(llama_sampler_i, apply);
    FIELD(llama_sampler_i, reset);
    FIELD(llama_sampler_i, clone);
    FIELD(llama_sampler_i, free);
#if !defined(LLAMA_H) || defined(DC_LLAMA_HAS_PROCESS)
    _Static_assert(sizeof(struct llama_embd) == 3 * sizeof(size_t) && LLAMA_PROCESS_TYPE_DECODE == 1,
                   "abi.h");
#endif
    printf("the callbacks fit: %d\n", sizeof(struct llama_sampler_i) <= 22 * sizeof(void *));
    return 0;
}
// NOLINTEND(bugprone-sizeof-expression)
