/* The part of llama.cpp's binary interface that the shim and the tap rely on, so that they build without it.
 * `make test-llamacpp` holds these layouts and prototypes against the real llama.h. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_ABI_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef LLAMA_H
struct llama_context;
struct llama_model;
struct llama_sampler;
struct llama_vocab;

struct llama_token_data {
    int32_t id;
    float logit, p;
};

struct llama_token_data_array {
    struct llama_token_data *data;
    size_t size;
    int64_t selected; /* an index into `data`, not a token id; -1 before the pick */
    bool sorted;
};

struct llama_logit_bias {
    int32_t token;
    float bias;
};

/* Any of the arrays may be NULL. */
struct llama_batch {
    int32_t n_tokens;
    int32_t *token;
    float *embd;
    int32_t *pos, *n_seq_id, **seq_id;
    int8_t *logits;
};

struct llama_sampler_i {
    const char *(*name)(const struct llama_sampler *);
    void (*accept)(struct llama_sampler *, int32_t);
    void (*apply)(struct llama_sampler *, struct llama_token_data_array *);
    void (*reset)(struct llama_sampler *);
    struct llama_sampler *(*clone)(const struct llama_sampler *);
    void (*free)(struct llama_sampler *);
    void *optional[16]; /* room for the callbacks that releases keep adding; ours stay NULL */
};

struct llama_sampler {
    struct llama_sampler_i *iface;
    void *ctx;
};
#endif

int32_t llama_decode(struct llama_context *, struct llama_batch);
void llama_free(struct llama_context *);
float *llama_get_logits_ith(struct llama_context *, int32_t row);
float *llama_get_sampled_logits_ith(struct llama_context *, int32_t row);
int32_t llama_get_sampled_token_ith(struct llama_context *, int32_t row);
uint32_t llama_n_ctx(const struct llama_context *);
uint32_t llama_n_ctx_seq(const struct llama_context *);
const struct llama_model *llama_get_model(const struct llama_context *);
int32_t llama_model_n_ctx_train(const struct llama_model *);
const struct llama_vocab *llama_model_get_vocab(const struct llama_model *);
int32_t llama_vocab_n_tokens(const struct llama_vocab *);
bool llama_vocab_is_eog(const struct llama_vocab *, int32_t token);
int32_t llama_token_to_piece(const struct llama_vocab *, int32_t token, char *text, int32_t size,
                             int32_t strip, bool special);
int32_t llama_tokenize(const struct llama_vocab *, const char *text, int32_t size, int32_t *tokens,
                       int32_t room, bool add_special, bool parse_special);
int32_t llama_detokenize(const struct llama_vocab *, const int32_t *tokens, int32_t count, char *text,
                         int32_t room, bool remove_special, bool show_special);

struct llama_sampler *llama_sampler_init(struct llama_sampler_i *, void *state);
const char *llama_sampler_name(const struct llama_sampler *);
void llama_sampler_accept(struct llama_sampler *, int32_t token);
void llama_sampler_apply(struct llama_sampler *, struct llama_token_data_array *);
void llama_sampler_reset(struct llama_sampler *);
struct llama_sampler *llama_sampler_clone(const struct llama_sampler *);
void llama_sampler_copy(const struct llama_sampler *from, struct llama_sampler *to); /* after b9222 */
void llama_sampler_free(struct llama_sampler *);
int32_t llama_sampler_sample(struct llama_sampler *, struct llama_context *, int32_t row);
uint32_t llama_sampler_get_seed(const struct llama_sampler *);
struct llama_sampler *llama_sampler_chain_get(struct llama_sampler *, int32_t index);
int llama_sampler_chain_n(const struct llama_sampler *);

/* The constructors of the penalty and DRY stages differ between releases; see shim/constructors.c. */
struct llama_sampler *llama_sampler_init_logit_bias(int32_t vocab, int32_t count,
                                                    const struct llama_logit_bias *);
struct llama_sampler *llama_sampler_init_top_k(int32_t k);
struct llama_sampler *llama_sampler_init_top_p(float p, size_t min_keep);
struct llama_sampler *llama_sampler_init_min_p(float p, size_t min_keep);
struct llama_sampler *llama_sampler_init_temp(float temperature);
struct llama_sampler *llama_sampler_init_temp_ext(float temperature, float range, float exponent);
struct llama_sampler *llama_sampler_init_typical(float p, size_t min_keep);
struct llama_sampler *llama_sampler_init_xtc(float p, float threshold, size_t min_keep, uint32_t seed);
struct llama_sampler *llama_sampler_init_top_n_sigma(float n);
struct llama_sampler *llama_sampler_init_grammar(const struct llama_vocab *, const char *text,
                                                 const char *root);
struct llama_sampler *llama_sampler_init_greedy(void);
struct llama_sampler *llama_sampler_init_dist(uint32_t seed);

/* The opaque batch of releases after b9222. Define DC_LLAMA_HAS_PROCESS behind a llama.h that declares it. */
#ifndef LLAMA_H
struct llama_batch_ext;
enum llama_process_type { LLAMA_PROCESS_TYPE_ENCODE, LLAMA_PROCESS_TYPE_DECODE };
struct llama_embd {
    const float *data;
    size_t n_rows, n_embd;
};
#endif
#if !defined(LLAMA_H) || defined(DC_LLAMA_HAS_PROCESS)
int32_t llama_process(struct llama_context *, enum llama_process_type, struct llama_batch_ext *);
struct llama_batch_ext *llama_batch_ext_init(struct llama_context *);
void llama_batch_ext_free(struct llama_batch_ext *);
void llama_batch_ext_clear(struct llama_batch_ext *);
int32_t llama_batch_ext_add(struct llama_batch_ext *, int32_t sequence);
int32_t llama_batch_ext_add_token(struct llama_batch_ext *, int32_t sequence, int32_t token);
int32_t llama_batch_ext_add_embd(struct llama_batch_ext *, int32_t sequence, struct llama_embd);
int32_t llama_batch_ext_add_embd_row(struct llama_batch_ext *, int32_t sequence, int32_t row);
bool llama_batch_ext_set_pos(struct llama_batch_ext *, int32_t index, const int32_t *position);
bool llama_batch_ext_set_output_logits(struct llama_batch_ext *, int32_t index, bool wanted);
bool llama_batch_ext_set_output_embd(struct llama_batch_ext *, int32_t index, bool wanted);
#endif

#endif
