/* A recording: the shim's journals, read back as generations. A generation becomes one request of the trace.
 *
 * Its history is the tokens that were picked, never the ones that the sampler was told about afterwards. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_RECORDING_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_RECORDING_H

#include "decodecheck/capture.h"
#include "runners/adapters/llamacpp/journal.h"
#include "support/arena.h"

typedef struct dc_llama_model {
    size_t vocab, context_size;
    dc_ids end_tokens;
    const char **pieces; /* each token's text */
    bool fed_embeddings; /* as for an image: positions and tokens then differ in number */
} dc_llama_model;

/* One pick. A step is a decision that has `starts_step`, and those behind it that have not. */
typedef struct dc_llama_decision {
    const dc_journal_decision *seen;    /* in the mapped journal */
    const dc_journal_decision *refused; /* the first draw from this row, if a grammar had it drawn again */
    int32_t token;                      /* the one selected: the chain's pick, or that of the ratio rule */
    bool banned;                        /* a grammar refused it, and the program kept it */
    uint64_t order;                     /* its place among all decisions */
    uint64_t forward;                   /* counts batches; 0 without a model */
    int64_t index;                      /* of its row in that batch, or -1 */
    bool starts_step;
    bool replays;             /* its step follows a restore */
    int32_t anchor, sequence; /* -1 where unknown */
    dc_ids drafts;            /* those behind its row in the batch */
} dc_llama_decision;

typedef struct dc_generation {
    const dc_llama_model *model; /* NULL if the samplers ran without one */
    dc_ids prompt;
    int64_t prompt_positions;     /* how many the model had been fed at the first pick, or -1 */
    dc_ids model_prompt;          /* those tokens, if all are known; else empty */
    dc_llama_decision *decisions; /* never empty */
    size_t count, capacity;
    uint32_t seed;
    bool vetted;              /* a grammar could refuse its picks and have them drawn again */
    const char *irregular;    /* why its picks do not form steps with anchors and drafts, or NULL */
    bool discarded;           /* the program threw these picks away, by restoring a copy of the sampler */
    int64_t discarded_drafts; /* in first attempts that were thrown away from this generation */
} dc_generation;

/* Zeroed is empty. */
typedef struct dc_recording {
    dc_generation **generations;
    size_t count, capacity;
    size_t journals;
    const char *release; /* as in dc_journal_head */
    uint64_t decisions, drafter_decisions;
    struct dc_mapping {
        void *bytes;
        size_t size;
    } * mappings;
    size_t mapping_count, mapping_capacity;
    dc_arena arena;
} dc_recording;

/* Reads every journal in the folder. Free the recording after a failure too. */
bool dc_recording_read(dc_recording *recording, const char *folder, dc_error *error);
void dc_recording_free(dc_recording *recording);

/* The parts that follow a decision in the journal. */
static inline const dc_token_value *dc_llama_decision_bias(const dc_journal_decision *seen) {
    return (const dc_token_value *)(seen + 1);
}
static inline const dc_token_value *dc_llama_decision_changes(const dc_journal_decision *seen) {
    return dc_llama_decision_bias(seen) + seen->bias_count;
}
static inline const int32_t *dc_llama_decision_breakers(const dc_journal_decision *seen) {
    return (const int32_t *)(dc_llama_decision_changes(seen) + seen->change_count);
}
static inline const float *dc_llama_decision_raw(const dc_journal_decision *seen) {
    return (const float *)(dc_llama_decision_breakers(seen) + seen->breaker_size);
}

bool dc_is_end_token(const dc_generation *generation, int32_t token);
/* The index of the decision that starts the last step. */
size_t dc_last_step(const dc_generation *generation);
/* How many decisions the step that starts at `first` has. */
size_t dc_step_length(const dc_generation *generation, size_t first);

typedef struct dc_draft_totals {
    int64_t rounds, proposed, accepted;
    int64_t accepted_ends;            /* rounds that stop at an accepted end token, with drafts behind it */
    int64_t replays, replayed_drafts; /* the part of rounds and proposed that follows a restore */
} dc_draft_totals;

dc_draft_totals dc_generation_totals(const dc_generation *generation);

/* llama-server's counts, as a trace counts. After a restore, the server counts the drafts of the round that
 * it threw away, and not those of the replay. It never counts a round's last token as accepted, which may be
 * an end token that was drafted. b9222 counts a replay's correction as accepted, and later releases do not.
 */
int64_t dc_server_drafts(const dc_generation *generation, int64_t reported);
int64_t dc_server_acceptances(const dc_generation *generation, int64_t reported);

#endif
