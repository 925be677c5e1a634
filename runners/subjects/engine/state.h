/* What a running engine holds. For runners/subjects/engine/ alone. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_STATE_H
#define DC_RUNNERS_SUBJECTS_ENGINE_STATE_H

#include "decodecheck/seam.h"
#include "runners/subjects/engine/engine.h"
#include "runners/subjects/engine/forward.h"
#include "runners/subjects/engine/ledger.h"
#include "runners/subjects/engine/sampler.h"
#include "support/rng.h"

enum { DC_ENGINE_MAX_ROWS = DC_ENGINE_MAX_K + 1 };

/* One request, from its first step to its last. */
typedef struct dc_sequence {
    const dc_workload_entry *entry;
    size_t index; /* among the workload's entries */
    size_t slot;  /* the one that it started in */
    /* The prompt, then the selected tokens. The last is the pending anchor: selected, but in no cache yet. */
    int32_t *tokens;
    size_t length;
    size_t limit; /* the most output that max_tokens and the context allow */
    dc_ledger ledger;
    bool samples;
    dc_rng rng;
    int64_t rounds, proposed, accepted;
    dc_kv swapped_target, swapped_drafter; /* its caches while it is swapped out */
    struct dc_sequence *next_paused;
    bool finished;
} dc_sequence;

/* A place in the batch. Its caches and its count table pass from one request to the next. */
typedef struct dc_slot {
    size_t index;
    dc_sequence *sequence; /* NULL while it is free */
    size_t steps;          /* since that sequence came in */
    dc_kv target, drafter;
    float *q; /* [k][vocab] */
} dc_slot;

/* One step of one slot. Its members are in the order in which they are filled. */
typedef struct dc_engine_round {
    dc_slot *slot;
    dc_sequence *sequence;
    dc_path path;
    int32_t proposal[DC_ENGINE_MAX_K]; /* the model drafter's tokens */
    size_t proposal_count;
    dc_draft draft;
    bool is_tree, is_block;
    int32_t parents[DC_ENGINE_MAX_K]; /* in a tree: each draft's, or -1 for the anchor */
    int32_t fed[DC_ENGINE_MAX_ROWS];  /* the anchor, then the drafts */
    int32_t fed_parents[DC_ENGINE_MAX_ROWS];
    float *logits; /* [rows][vocab] */
    size_t rows;
    int32_t picks[DC_ENGINE_MAX_ROWS]; /* each penalized row's best token */
    dc_seam_rows p;
    double u_accept[DC_ENGINE_MAX_K], u_sample;
    int32_t tokens[DC_ENGINE_MAX_ROWS];
    size_t token_count, accepted;
    dc_logprob logprobs[DC_ENGINE_MAX_ROWS]; /* the engine computes none, so only a fault tells any */
    size_t logprob_count;
    double draft_ms, forward_ms, accept_ms;
} dc_engine_round;

typedef struct dc_engine {
    const dc_engine_setup *setup;
    const dc_workload *workload;
    const dc_phases *phases;
    dc_transcript *transcript;
    dc_error *error;
    size_t vocab;
    void *tables; /* the backend's state */
    dc_forward target, drafter;
    dc_engine_sampler sampler;
    float *p;              /* [rows][vocab] */
    float *last_law;       /* [vocab]: what a block's last token is drawn from */
    float *dry;            /* [rows][vocab], as in dc_rewrite */
    bool *present;         /* likewise */
    void *raw, *penalized; /* [rows][vocab] in the rows' type: the copies that capture takes */
    dc_slot *slots;
    dc_engine_round *rounds; /* one a slot */
    dc_sequence *sequences;  /* one an entry; the first transcript->count have started */
    dc_sequence *paused;     /* a queue, oldest first */
    bool stopping;
    dc_arena arena;
} dc_engine;

static inline dc_ids dc_sequence_output(const dc_sequence *sequence) {
    const size_t prompt = sequence->entry->request.prompt.count;
    return (dc_ids){sequence->tokens + prompt, sequence->length - prompt};
}

static inline bool dc_sequence_samples(const dc_sequence *sequence) {
    return sequence->samples;
}

/* ---- slots.c ---- */

/* Gives each free slot a new or a paused sequence, while there are any. */
bool dc_fill_slots(dc_engine *engine);
/* After a step: finishes the slot's sequence if it is complete, or preempts it if its turn is over. */
bool dc_review_slot(dc_engine *engine, dc_slot *slot);
/* Finishes every open sequence where it stands. */
bool dc_cut_all_short(dc_engine *engine);
/* How many tokens of the output lie up to and including its end, and whether it has reached that. */
size_t dc_sequence_end(const dc_sequence *sequence, bool *complete);
/* Frees all but the tokens, which live in the transcript. */
void dc_sequence_free(dc_sequence *sequence);

/* ---- drafters.c ---- */

/* Fills `draft` in each of the rounds. */
bool dc_draft_rounds(dc_engine *engine, dc_engine_round *rounds, size_t count);

/* ---- tree_drafter.c ---- */

bool dc_draft_tree_round(dc_engine *engine, dc_engine_round *round, size_t depth);

/* ---- step.c ---- */

/* Takes one step in every busy slot, or only in those that need a prefill if there are any. */
bool dc_step_slots(dc_engine *engine);

/* ---- observe.c: all of the instrumentation ---- */

bool dc_observe_request(dc_engine *engine, const dc_sequence *sequence);
/* Copies the round's logits as they are now. */
void dc_observe_rows(dc_engine *engine, const dc_engine_round *round, dc_row_kind kind);
bool dc_observe_step(dc_engine *engine, const dc_engine_round *round);
bool dc_observe_pause(dc_engine *engine, const dc_sequence *sequence, dc_event_type type);
bool dc_observe_finish(dc_engine *engine, const dc_sequence *sequence, dc_ids output, bool cut);

#endif
