#include "runners/subjects/engine/phases.h"

/* ---- History ---- */

dc_ids dc_history_prompt(const dc_engine *engine, const dc_sequence *sequence) {
    const dc_ids prompt = sequence->entry->request.prompt;
    if (engine->workload->dialect.history_start == DC_FROM_LAST_PROMPT_TOKEN)
        return (dc_ids){prompt.ids + prompt.count - 1, 1};
    return prompt;
}

dc_readers dc_prompt_readers(const dc_engine *engine) {
    const dc_dialect *dialect = &engine->workload->dialect;
    return (dc_readers){dialect->repetition_reads == DC_READS_ALL, dialect->counts_read == DC_READS_ALL};
}

static bool start_history(dc_engine *engine, dc_sequence *sequence) {
    return dc_remember(engine, sequence, dc_history_prompt(engine, sequence), dc_prompt_readers(engine));
}

static bool resume_history(dc_engine *engine, dc_sequence *sequence) {
    return engine->phases->start_history(engine, sequence) &&
           dc_remember(engine, sequence, dc_sequence_output(sequence), DC_ALL_READERS);
}

static bool extend_history(dc_engine *engine, dc_engine_round *round) {
    return dc_remember(engine, round->sequence, (dc_ids){round->tokens, round->token_count}, DC_ALL_READERS);
}

static int32_t anchor(const dc_sequence *sequence) {
    return sequence->tokens[sequence->length - 1];
}

/* ---- Penalties ---- */

static void mask(dc_engine *engine, dc_engine_round *round) {
    const dc_workload_entry *entry = round->sequence->entry;
    dc_mask_rows(engine, round, &entry->params, entry->banned);
}

static bool penalize(dc_engine *engine, dc_engine_round *round) {
    return dc_rewrite_rows(engine, round, &round->sequence->entry->params, dc_counted_drafts(engine, round));
}

/* ---- Decisions ---- */

static bool draw_draft(dc_engine *engine, dc_sequence *sequence, const float *q, int32_t *token) {
    return dc_seam_agrees(engine, dc_seam_draw(q, engine->vocab, dc_rng_float(&sequence->rng), token));
}

bool dc_weigh_rows(dc_engine *engine, dc_engine_round *round, const dc_params *params) {
    const size_t vocab = engine->vocab;
    const dc_choosing choosing = dc_sampler_choosing(&engine->sampler, params);
    for (size_t row = 0; row < round->rows; row++) {
        const dc_ids banned = dc_stop_bans_left(round, row, params) ? params->stop_tokens : (dc_ids){0};
        float *p = engine->p + row * vocab;
        if (round->picks[row] < 0 || (choosing != DC_TAKES_BEST &&
                                      !dc_sampler_weigh(&engine->sampler, params, round->logits + row * vocab,
                                                        banned, p, &engine->transcript->reached)))
            return dc_fail(engine->error, "request \"%s\": every token is banned, NaN or -inf",
                           round->sequence->entry->request.id);
        if (choosing == DC_TAKES_BEST_LEFT)
            round->picks[row] = dc_seam_greedy_pick(p, vocab);
    }
    if (choosing == DC_DRAWS)
        round->p = (dc_seam_rows){.count = round->rows, .values = engine->p, .width = vocab};
    else
        round->p = (dc_seam_rows){.count = round->rows, .one_hot = round->picks};
    return true;
}

static bool weigh(dc_engine *engine, dc_engine_round *round) {
    return dc_weigh_rows(engine, round, &round->sequence->entry->params);
}

static void draw_uniforms(dc_engine_round *round) {
    for (size_t i = 0; i < round->draft.count; i++)
        round->u_accept[i] = dc_rng_float(&round->sequence->rng);
    round->u_sample = dc_rng_float(&round->sequence->rng);
}

static bool decide(dc_engine *engine, dc_engine_round *round) {
    if (round->draft.count == 0) {
        round->tokens[0] = round->picks[0];
        round->token_count = 1;
        return round->p.one_hot || dc_seam_agrees(engine, dc_seam_draw(round->p.values, engine->vocab,
                                                                       round->u_sample, round->tokens));
    }
    const dc_seam_round question = {.vocab = engine->vocab,
                                    .draft = round->draft,
                                    .p = round->p,
                                    .u_accept = round->u_accept,
                                    .u_sample = round->u_sample};
    dc_seam_outcome outcome;
    const dc_seam_status status = dc_seam_decide(&question, round->tokens, &outcome);
    round->token_count = outcome.emitted;
    round->accepted = outcome.accepted;
    return dc_seam_agrees(engine, status);
}

// NOLINTNEXTLINE(readability-non-const-parameter): a fault may change the token
static size_t descend(dc_engine *engine, const dc_engine_round *round, size_t node, int32_t *token) {
    (void)engine;
    return dc_child_with(round, node, *token);
}

/* ---- Delivery ---- */

static void update_stats(const dc_engine_round *round) {
    round->sequence->rounds += round->draft.count > 0;
    round->sequence->proposed += (int64_t)round->draft.count;
    round->sequence->accepted += (int64_t)round->accepted;
}

static size_t deliver(const dc_sequence *sequence) {
    bool complete;
    return dc_sequence_end(sequence, &complete);
}

const dc_phases dc_honest_phases = {
    start_history, resume_history, draw_draft, anchor,          mask,    dc_drafts_ahead,      penalize,
    weigh,         draw_uniforms,  decide,     dc_verify_block, descend, dc_keep_walked_nodes, extend_history,
    update_stats,  deliver};

dc_phases dc_phases_with(const dc_phases *replaced) {
    dc_phases phases = dc_honest_phases;
    if (!replaced)
        return phases;
#define TAKE(phase) phases.phase = replaced->phase ? replaced->phase : phases.phase
    TAKE(start_history);
    TAKE(resume_history);
    TAKE(draw_draft);
    TAKE(anchor);
    TAKE(mask);
    TAKE(drafts_read);
    TAKE(penalize);
    TAKE(weigh);
    TAKE(draw_uniforms);
    TAKE(decide);
    TAKE(verify_block);
    TAKE(descend);
    TAKE(keep_walked);
    TAKE(extend_history);
    TAKE(update_stats);
    TAKE(deliver);
#undef TAKE
    return phases;
}
