/* The phases of a request's life, as a table of functions.
 *
 * The engine's own phases know nothing of faults. A fault (faults/) replaces some of them, and mostly builds
 * its own from the parts below. A phase that returns false has filled engine->error. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_PHASES_H
#define DC_RUNNERS_SUBJECTS_ENGINE_PHASES_H

#include "runners/subjects/engine/state.h"

/* In the order in which they run. Among replaced phases, NULL keeps the engine's own. */
struct dc_phases {
    /* Fills an empty ledger: when a request starts, and again when it resumes. */
    bool (*start_history)(dc_engine *engine, dc_sequence *sequence);
    bool (*resume_history)(dc_engine *engine, dc_sequence *sequence);
    /* Draws one draft of a sampled request from q[vocab]. */
    bool (*draw_draft)(dc_engine *engine, dc_sequence *sequence, const float *q, int32_t *token);
    int32_t (*anchor)(const dc_sequence *sequence);
    /* Rewrites the round's logits and fills its `picks`. */
    bool (*penalize)(dc_engine *engine, dc_engine_round *round);
    /* Fills `p`. */
    bool (*weigh)(dc_engine *engine, dc_engine_round *round);
    void (*draw_uniforms)(dc_engine_round *round);
    /* Fills `tokens`, `token_count` and `accepted`. */
    bool (*decide)(dc_engine *engine, dc_engine_round *round);
    /* Adds the round to the ledger, before its tokens join the sequence. */
    bool (*extend_history)(dc_engine *engine, dc_engine_round *round);
    void (*update_stats)(const dc_engine_round *round);
    /* How many of the selected tokens the client gets. */
    size_t (*deliver)(const dc_sequence *sequence);
};

extern const dc_phases dc_honest_phases;

/* The engine's own phases, with those of `replaced` (which may be NULL) in their places. */
dc_phases dc_phases_with(const dc_phases *replaced);

/* ---- Parts ---- */

bool dc_remember(dc_engine *engine, dc_sequence *sequence, dc_ids tokens, dc_readers readers);
/* The part of the prompt that the dialect's history holds, and the penalties that read it. */
dc_ids dc_history_prompt(const dc_engine *engine, const dc_sequence *sequence);
dc_readers dc_prompt_readers(const dc_engine *engine);
/* How many drafts the dialect lets the round's last row count. */
size_t dc_counted_drafts(const dc_engine *engine, const dc_engine_round *round);
/* The backend's rewrite under `params`, in which rows count no more than the first `counted_drafts`. */
bool dc_rewrite_rows(dc_engine *engine, dc_engine_round *round, const dc_params *params,
                     size_t counted_drafts);
/* p under `params`: one-hot at the picks if their temperature is 0. */
bool dc_weigh_rows(dc_engine *engine, dc_engine_round *round, const dc_params *params);
/* True for DC_SEAM_OK; else an error that names the refusal. */
bool dc_seam_agrees(dc_engine *engine, dc_seam_status status);

#endif
