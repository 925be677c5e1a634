#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/rng.h"
#include "tests/llamacpp/mock/mock.h"

/* One state serves every kind of stage. */
typedef struct state {
    const char *name;
    void (*apply)(struct state *, struct llama_token_data_array *);
    int32_t number;
    float value, frequency, presence, bias[MOCK_VOCAB];
    const char *breakers[2];
    uint32_t seed;
    dc_rng rng;
    int32_t history[MOCK_CONTEXT], history_count;
    struct llama_sampler *stages[10];
} state;

static const char *stage_name(const struct llama_sampler *sampler) {
    return ((const state *)sampler->ctx)->name;
}

static void stage_accept(struct llama_sampler *sampler, int32_t token) {
    state *self = sampler->ctx;
    self->history[self->history_count++] = token;
    for (int i = 0; self->stages[i]; i++)
        llama_sampler_accept(self->stages[i], token);
}

static void stage_apply(struct llama_sampler *sampler, struct llama_token_data_array *row) {
    state *self = sampler->ctx;
    if (self->apply)
        self->apply(self, row);
    for (int i = 0; self->stages[i]; i++) /* directly, as a build that inlines does */
        self->stages[i]->iface->apply(self->stages[i], row);
}

static void stage_reset(struct llama_sampler *sampler) {
    state *self = sampler->ctx;
    self->history_count = 0;
    for (int i = 0; self->stages[i]; i++)
        llama_sampler_reset(self->stages[i]);
}

static void stage_free(struct llama_sampler *sampler) {
    state *self = sampler->ctx;
    for (int i = 0; self->stages[i]; i++)
        llama_sampler_free(self->stages[i]);
    free(self);
}

static struct llama_sampler *make(state start);

static struct llama_sampler *stage_clone(const struct llama_sampler *sampler) {
    state copy = *(const state *)sampler->ctx;
    if (mock_has_fault("clone-forgets"))
        copy.history_count = 0;
    for (int i = 0; copy.stages[i]; i++)
        copy.stages[i] = llama_sampler_clone(copy.stages[i]);
    return make(copy);
}

static struct llama_sampler *make(state start) {
    static struct llama_sampler_i callbacks = {stage_name,  stage_accept, stage_apply, stage_reset,
                                               stage_clone, stage_free,   {0}};
    state *self = malloc(sizeof *self);
    if (!self)
        abort();
    *self = start;
    return llama_sampler_init(&callbacks, self);
}

struct llama_sampler *llama_sampler_init(struct llama_sampler_i *callbacks, void *self) {
    struct llama_sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        abort();
    *sampler = (struct llama_sampler){callbacks, self};
    return sampler;
}

const char *llama_sampler_name(const struct llama_sampler *sampler) {
    return sampler->iface->name(sampler);
}

void llama_sampler_accept(struct llama_sampler *sampler, int32_t token) {
    sampler->iface->accept(sampler, token);
}

void llama_sampler_apply(struct llama_sampler *sampler, struct llama_token_data_array *row) {
    if (sampler)
        sampler->iface->apply(sampler, row);
}

void llama_sampler_reset(struct llama_sampler *sampler) {
    sampler->iface->reset(sampler);
}

struct llama_sampler *llama_sampler_clone(const struct llama_sampler *sampler) {
    return sampler->iface->clone(sampler);
}

void llama_sampler_copy(const struct llama_sampler *from, struct llama_sampler *to) {
    struct llama_sampler *copy = llama_sampler_clone(from);
    to->iface->free(to);
    *to = *copy;
    free(copy);
}

void llama_sampler_free(struct llama_sampler *sampler) {
    if (sampler)
        sampler->iface->free(sampler);
    free(sampler);
}

int32_t llama_sampler_sample(struct llama_sampler *sampler, struct llama_context *context, int32_t index) {
    struct llama_token_data room[MOCK_VOCAB];
    struct llama_token_data_array row = mock_candidates(context, index, room);
    llama_sampler_apply(sampler, &row);
    llama_sampler_accept(sampler, row.data[row.selected].id);
    return row.data[row.selected].id;
}

struct llama_sampler *mock_chain(struct llama_sampler *const *stages) {
    state chain = {.name = "chain"};
    for (int i = 0; stages[i]; i++) {
        chain.stages[i] = stages[i];
        chain.seed = llama_sampler_get_seed(stages[i]);
    }
    return make(chain);
}

uint32_t llama_sampler_get_seed(const struct llama_sampler *sampler) {
    return ((const state *)sampler->ctx)->seed;
}

struct llama_sampler *llama_sampler_chain_get(struct llama_sampler *chain, int32_t index) {
    return ((state *)chain->ctx)->stages[index];
}

int llama_sampler_chain_n(const struct llama_sampler *chain) {
    int count = 0;
    while (((const state *)chain->ctx)->stages[count])
        count++;
    return count;
}

static void penalize(state *self, struct llama_token_data_array *row) {
    const bool whole = self->number < 0 || self->number > self->history_count;
    for (struct llama_token_data *at = row->data; at < row->data + row->size; at++) {
        int count = 0;
        for (int i = whole ? 0 : self->history_count - self->number; i < self->history_count; i++)
            count += self->history[i] == at->id;
        if (count == 0)
            continue;
        const bool divide = at->logit > 0 || mock_has_fault("negative-divided");
        at->logit = divide ? at->logit / self->value : at->logit * self->value;
        at->logit -= (float)count * self->frequency + self->presence;
    }
}

#ifdef MOCK_NEWER
struct llama_sampler *llama_sampler_init_penalties(int32_t vocab, int32_t window, float repetition,
                                                   float frequency, float presence) {
    (void)vocab;
    window = window < 0 ? 0 : window;
#else
struct llama_sampler *llama_sampler_init_penalties(int32_t window, float repetition, float frequency,
                                                   float presence) {
#endif
    return make((state){.name = "penalties",
                        .apply = penalize,
                        .number = window,
                        .value = repetition,
                        .frequency = frequency,
                        .presence = presence});
}

/* How many tokens lie behind the last breaker. Each letter of a breaker is a token. */
static int behind_breaker(const state *self, const char *text) {
    for (int start = self->history_count; start-- > 0;)
        for (int i = 0; i < 2; i++)
            if (self->breakers[i] && strncmp(text + start, self->breakers[i], strlen(self->breakers[i])) == 0)
                return self->history_count - start - (int)strlen(self->breakers[i]);
    return self->history_count;
}

/* With an allowed length of 1. `frequency` is the base. */
static void discourage_repeats(state *self, struct llama_token_data_array *row) {
    char text[MOCK_CONTEXT + 1] = "";
    const int end = self->history_count, first = self->number < end ? end - self->number : 0;
    for (int i = 0; i < end; i++)
        text[i] = (char)('a' + self->history[i]);
    const int most = mock_has_fault("dry-ignores-breakers") ? end : behind_breaker(self, text);
    for (struct llama_token_data *at = row->data; at < row->data + row->size; at++) {
        int longest = 0;
        for (int i = first; i < end; i++)
            while (self->history[i] == at->id && longest < most && i - longest > first &&
                   memcmp(text + i - longest - 1, text + end - longest - 1, (size_t)longest + 1) == 0)
                longest++;
        const bool breaks = self->breakers[0] && self->breakers[0][0] == 'a' + at->id;
        if (longest > 0 && !breaks)
            at->logit -= self->value * powf(self->frequency, (float)longest - 1);
    }
}

/* The first breaker is one letter. */
#ifdef MOCK_NEWER
struct llama_sampler *llama_sampler_init_dry(const struct llama_vocab *vocab, float multiplier, float base,
                                             int32_t length, int32_t window, const char **breakers,
                                             size_t count) {
#else
struct llama_sampler *llama_sampler_init_dry(const struct llama_vocab *vocab, int32_t context,
                                             float multiplier, float base, int32_t length, int32_t window,
                                             const char **breakers, size_t count) {
    (void)context;
#endif
    (void)vocab, (void)length;
    state start = {
        .name = "dry", .apply = discourage_repeats, .number = window, .value = multiplier, .frequency = base};
    for (size_t i = 0; i < count; i++)
        start.breakers[i] = breakers[i];
    return make(start);
}

static void add_bias(state *self, struct llama_token_data_array *row) {
    for (size_t i = 0; i < row->size; i++)
        row->data[i].logit += self->bias[row->data[i].id];
}

struct llama_sampler *llama_sampler_init_logit_bias(int32_t vocab, int32_t count,
                                                    const struct llama_logit_bias *bias) {
    state start = {.name = "logit-bias", .apply = add_bias};
    for (int32_t i = 0; i < count; i++)
        if (bias[i].token < vocab)
            start.bias[bias[i].token] += bias[i].bias;
    return make(start);
}

static int best_first(const void *a, const void *b) {
    const struct llama_token_data *left = a, *right = b;
    return (left->logit < right->logit) - (left->logit > right->logit);
}

static void keep_best(state *self, struct llama_token_data_array *row) {
    qsort(row->data, row->size, sizeof *row->data, best_first);
    row->size = (size_t)self->number + mock_has_fault("top-k-keeps-more");
}

struct llama_sampler *llama_sampler_init_top_k(int32_t k) {
    return make((state){.name = "top-k", .apply = keep_best, .number = k});
}

static void keep_likely(state *self, struct llama_token_data_array *row) {
    qsort(row->data, row->size, sizeof *row->data, best_first);
    while (row->data[row->size - 1].logit < row->data[0].logit + logf(self->value))
        row->size--;
}

struct llama_sampler *llama_sampler_init_min_p(float p, size_t min_keep) {
    (void)min_keep;
    return make((state){.name = "min-p", .apply = keep_likely, .value = p});
}

static void divide(state *self, struct llama_token_data_array *row) {
    for (size_t i = 0; i < row->size; i++)
        row->data[i].logit /= self->value;
}

struct llama_sampler *llama_sampler_init_temp(float temperature) {
    return make((state){.name = "temp", .apply = divide, .value = temperature});
}

/* With `value` 1, adds Gumbel noise, which makes the best candidate a draw from the softmax. */
static void pick(state *self, struct llama_token_data_array *row) {
    double best = -INFINITY;
    for (size_t i = 0; i < row->size; i++) {
        const double score = row->data[i].logit - self->value * log(-log(dc_rng_double(&self->rng)));
        if (score > best) {
            best = score;
            row->selected = (int64_t)i;
        }
    }
}

struct llama_sampler *llama_sampler_init_greedy(void) {
    return make((state){.name = "greedy", .apply = pick});
}

struct llama_sampler *llama_sampler_init_dist(uint32_t seed) {
    return make((state){.name = "dist", .apply = pick, .value = 1, .seed = seed, .rng = {seed}});
}

/* `frequency` is the threshold. */
static void drop_top_choices(state *self, struct llama_token_data_array *row) {
    if (dc_rng_double(&self->rng) >= self->value || mock_has_fault("xtc-ignored"))
        return;
    qsort(row->data, row->size, sizeof *row->data, best_first);
    double total = 0;
    for (size_t i = 0; i < row->size; i++)
        total += expf(row->data[i].logit);
    while (row->size > 1 && expf(row->data[1].logit) >= self->frequency * total) {
        row->data++;
        row->size--;
    }
}

struct llama_sampler *llama_sampler_init_xtc(float p, float threshold, size_t min_keep, uint32_t seed) {
    (void)min_keep;
    return make(
        (state){.name = "xtc", .apply = drop_top_choices, .value = p, .frequency = threshold, .rng = {seed}});
}

struct llama_sampler *mock_custom(void) {
    return make((state){.name = "homemade"});
}

static void ban_odd_tokens(state *self, struct llama_token_data_array *row) {
    (void)self;
    for (size_t i = 0; i < row->size; i++)
        if (row->data[i].id % 2)
            row->data[i].logit = -INFINITY;
}

struct llama_sampler *llama_sampler_init_grammar(const struct llama_vocab *vocab, const char *text,
                                                 const char *root) {
    (void)vocab, (void)text, (void)root;
    return make((state){.name = "grammar", .apply = ban_odd_tokens});
}
