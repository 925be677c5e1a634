/* A stand-in for libllama, with a model whose logits are a hash of the token and its position.
 * MOCK_FAULT in the environment plants a fault. -DMOCK_NEWER gives the interface of releases after b9222:
 * other constructors for penalties and DRY, and llama_process. */
#ifndef DC_TESTS_LLAMACPP_MOCK_H
#define DC_TESTS_LLAMACPP_MOCK_H

#include "runners/adapters/llamacpp/abi.h"

enum { MOCK_VOCAB = 24, MOCK_END = MOCK_VOCAB - 1, MOCK_BATCH = 64, MOCK_CONTEXT = 256 };

#ifdef MOCK_NEWER
struct llama_sampler *llama_sampler_init_penalties(int32_t vocab, int32_t window, float, float, float);
#define mock_penalties(...) llama_sampler_init_penalties(MOCK_VOCAB, __VA_ARGS__)
struct llama_sampler *llama_sampler_init_dry(const struct llama_vocab *, float, float, int32_t length,
                                             int32_t window, const char **breakers, size_t count);
#define mock_dry(...) llama_sampler_init_dry(NULL, __VA_ARGS__)
#else
struct llama_sampler *llama_sampler_init_penalties(int32_t window, float, float, float);
#define mock_penalties(...) llama_sampler_init_penalties(__VA_ARGS__)
struct llama_sampler *llama_sampler_init_dry(const struct llama_vocab *, int32_t context, float, float,
                                             int32_t length, int32_t window, const char **breakers,
                                             size_t count);
#define mock_dry(...) llama_sampler_init_dry(NULL, MOCK_CONTEXT, __VA_ARGS__)
#endif

/* A chain of the stages up to the first NULL. */
struct llama_sampler *mock_chain(struct llama_sampler *const *stages);
#define MOCK_CHAIN(...) mock_chain((struct llama_sampler *[]){__VA_ARGS__, NULL})
/* With `backend`, the context picks token 1 for every row by itself. */
struct llama_context *mock_context(bool backend);
/* A forward through a call that the shim does not know. */
int32_t mock_forward(struct llama_context *, struct llama_batch);
/* A stage that does nothing, and that the shim does not know. */
struct llama_sampler *mock_custom(void);
bool mock_has_fault(const char *name);
/* Fills MOCK_VOCAB candidates from a row. */
struct llama_token_data_array mock_candidates(struct llama_context *, int32_t row, struct llama_token_data *);

#endif
