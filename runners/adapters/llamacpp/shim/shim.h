/* The preloaded library. It stands in front of libllama's C interface, calls the real function each time,
 * and writes what it saw to a journal. It changes no value. Being a preload, it has to keep global state. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_SHIM_SHIM_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_SHIM_SHIM_H

#include "runners/adapters/llamacpp/abi.h"
#include "runners/adapters/llamacpp/journal.h"

#define HOOK __attribute__((visibility("default")))

/* ---- real.c: libllama's own functions ---- */

/* The address of libllama's `name`, kept in *cache. If there is none: NULL, or with `needed` an abort. */
void *real_function(void *_Atomic *cache, const char *name, bool needed);
#define FIND_REAL(name, needed)                                    \
    __extension__({                                                \
        static void *_Atomic cache;                                \
        (__typeof__(&(name)))real_function(&cache, #name, needed); \
    })
#define REAL(name) FIND_REAL(name, true)
#define REAL_IF_ANY(name) FIND_REAL(name, false)
/* Fills in the release of llama.cpp, and what it lacks. */
void describe_library(dc_journal_head *head);

/* ---- journal.c ---- */

/* libllama calls its own interface, as a chain does for its stages. Only the outermost call is recorded:
 * WATCH declares `watched`, which says so. Its end also runs when a C++ exception passes. */
bool watch_begin(void);
void watch_end(const bool *watched);
#define WATCH __attribute__((cleanup(watch_end), unused)) const bool watched = watch_begin()

typedef struct part {
    const void *bytes;
    size_t size;
} part;

/* Writes one record, whose body is the parts end to end. Any thread may call it. */
void journal_write(dc_record_kind kind, const void *sampler, const part *parts, size_t count);
/* Stops recording for good, and marks the journal as incomplete. */
void journal_fail(int number);

/* ---- stages.c: what each sampler was constructed as ---- */

/* The kinds of stage that follow those of dc_llama_stage. */
enum { STAGE_GREEDY = DC_LLAMA_STAGE_COUNT, STAGE_DRAW, STAGE_OTHER };

typedef struct stage {
    int kind;
    const char *name;
    bool idle;        /* its settings make it do nothing */
    double values[5]; /* its settings, in the order of dc_llama_setting */
    size_t min_keep;  /* 0 for a stage that has none */
    void *list;       /* malloc'd: the biases or the breakers, as the journal holds them */
    size_t list_size; /* in bytes */
} stage;

/* Remembers a new sampler, and takes over the stage's list. Returns the sampler. */
struct llama_sampler *stage_note(struct llama_sampler *sampler, stage description);
/* False for a sampler that no hook made. The list holds until that sampler is freed. */
bool stage_find(const struct llama_sampler *sampler, stage *description);
/* These two also take a chain. */
void stages_copy(const struct llama_sampler *from, struct llama_sampler *to);
void stages_forget(struct llama_sampler *sampler);

bool is_chain(const struct llama_sampler *sampler);
/* Whether this sampler makes decisions: it is a chain, or a lone stage that picks. */
bool is_decider(const struct llama_sampler *sampler);
/* Stage `index` of a chain, or the sampler itself as stage 0. NULL past the last. */
struct llama_sampler *stage_at(const struct llama_sampler *sampler, int32_t index);

/* ---- breakers.c ---- */

/* Sets a DRY stage's list to the runs of tokens that spell one of these texts. False without memory. */
bool find_breakers(stage *dry, const struct llama_vocab *vocab, const char *const *texts, size_t count);

/* ---- chain.c ---- */

typedef struct chain_view {
    dc_chain_settings settings;
    part bias, breakers;
    struct llama_sampler *boundary; /* the stage whose input is the penalized row, or NULL */
} chain_view;

chain_view chain_describe(struct llama_sampler *chain);

/* ---- forwards.c ---- */

/* Notes a forward that has just run. `count` is 0 if it failed. */
void note_forward(struct llama_context *context, const dc_journal_token *tokens, size_t count);

/* The row that this thread asked a context for last. */
typedef struct row_source {
    enum { NO_MODEL, UNKNOWN_ROW, TARGET_ROW, DRAFTER_ROW } kind;
    int32_t row;
    size_t vocab;
    const float *logits; /* NULL if not fetched */
    bool backend;        /* samplers have already run on it, inside the model's graph */
    bool picked;         /* they have also picked the token */
} row_source;

row_source current_row(void);
/* Makes this the current row, for llama_sampler_sample, which fetches it by itself. */
void fetch_row(struct llama_context *context, int32_t row);
/* The pick that the backend made for the current row is now recorded. */
void consume_backend_pick(void);

#endif
