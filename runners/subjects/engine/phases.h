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
    /* Sets the logits of banned tokens to -inf, but for those that min_tokens bans. */
    void (*mask)(dc_engine *engine, dc_engine_round *round);
    /* Writes the drafts that a row's penalties read, and returns how many. */
    size_t (*drafts_read)(const dc_engine_round *round, size_t row, int32_t *drafts);
    /* Rewrites the round's logits and fills its `picks`. */
    bool (*penalize)(dc_engine *engine, dc_engine_round *round);
    /* Fills `p`. */
    bool (*weigh)(dc_engine *engine, dc_engine_round *round);
    void (*draw_uniforms)(dc_engine_round *round);
    /* Fills `tokens`, `token_count` and `accepted`. */
    bool (*decide)(dc_engine *engine, dc_engine_round *round);
    /* For a block, this runs in place of `decide`. */
    bool (*verify_block)(dc_engine *engine, dc_engine_round *round);
    /* For a tree, these do. The first gives the child to which `token` leads from `node`, or 0. The second
     * leaves the nodes that were walked in the target's cache, in a row. */
    size_t (*descend)(dc_engine *engine, const dc_engine_round *round, size_t node, int32_t *token);
    void (*keep_walked)(const dc_engine_round *round);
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

/* The part of the prompt that the dialect's history holds, and the penalties that read it. */
dc_ids dc_history_prompt(const dc_engine *engine, const dc_sequence *sequence);
dc_readers dc_prompt_readers(const dc_engine *engine);
/* p under `params`: one-hot at the picks unless they draw. */
bool dc_weigh_rows(dc_engine *engine, dc_engine_round *round, const dc_params *params);

static inline bool dc_remember(dc_engine *engine, dc_sequence *sequence, dc_ids tokens, dc_readers readers) {
    return dc_ledger_add(&sequence->ledger, tokens.ids, tokens.count, readers) ||
           dc_fail_memory(engine->error);
}

/* True for DC_SEAM_OK; else an error that names the refusal. */
static inline bool dc_seam_agrees(dc_engine *engine, dc_seam_status status) {
    return status == DC_SEAM_OK ||
           dc_fail(engine->error, "the seam refused a round: %s", dc_seam_status_name(status));
}

/* ---- rewrite.c ---- */

/* The n-gram and word bans of `params`, and `banned`. */
void dc_mask_rows(dc_engine *engine, dc_engine_round *round, const dc_params *params, dc_ids banned);
/* For how many tokens from this row on min_tokens still bans the stop tokens. */
size_t dc_stop_bans_left(const dc_engine_round *round, size_t row, const dc_params *params);
/* How many drafts the dialect lets a row count. */
size_t dc_counted_drafts(const dc_engine *engine, const dc_engine_round *round);
/* The backend's rewrite under `params`, in which rows count no more than their first `counted_drafts`. */
bool dc_rewrite_rows(dc_engine *engine, dc_engine_round *round, const dc_params *params,
                     size_t counted_drafts);

/* ---- tree.c. A node is the number of its row, and a chain is a tree too. ---- */

/* Writes the drafts that lead from the anchor to the row, and returns how many. */
size_t dc_drafts_ahead(const dc_engine_round *round, size_t row, int32_t *drafts);
/* The node's first child beyond `after`, and its child that holds `token`; or 0. */
size_t dc_next_child(const dc_engine_round *round, size_t node, size_t after);
size_t dc_child_with(const dc_engine_round *round, size_t node, int32_t token);
bool dc_walk_tree(dc_engine *engine, dc_engine_round *round);
void dc_keep_walked_nodes(const dc_engine_round *round);

/* ---- block.c ---- */

/* By the length of a prefix of the drafts: w and h of docs/sampling.md. */
typedef struct dc_block_odds {
    double weights[DC_ENGINE_MAX_ROWS], bars[DC_ENGINE_MAX_ROWS];
} dc_block_odds;

dc_block_odds dc_block_odds_of(const dc_engine *engine, const dc_engine_round *round);
size_t dc_block_longest_pass(const dc_engine_round *round, const dc_block_odds *odds);
/* Keeps that many drafts, and draws one more token from max(weight * p - q, 0), or from p after them all. */
bool dc_end_block(dc_engine *engine, dc_engine_round *round, size_t accepted, double weight);
bool dc_verify_block(dc_engine *engine, dc_engine_round *round);

#endif
