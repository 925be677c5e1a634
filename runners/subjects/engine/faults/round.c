/* Right logits, and a round that breaks one of the rules for a single step or request. */
#include <string.h>

#include "runners/subjects/engine/faults/faults.h"

/* The largest 24-bit uniform. */
#define ALMOST_ONE (1 - 0x1p-24)

static int32_t stale_anchor(const dc_sequence *sequence) {
    return sequence->tokens[sequence->length - 2];
}

static bool picked_from_raw(dc_engine *engine, dc_engine_round *round) {
    int32_t early[DC_ENGINE_MAX_ROWS];
    for (size_t row = 0; row < round->rows; row++)
        early[row] = dc_seam_greedy_pick(round->logits + row * engine->vocab, engine->vocab);
    const bool ok = dc_honest_phases.penalize(engine, round);
    memcpy(round->picks, early, round->rows * sizeof *early);
    return ok;
}

static dc_params without_ban(const dc_engine_round *round) {
    dc_params params = round->sequence->entry->params;
    params.min_tokens = 0;
    return params;
}

static bool penalize_without_ban(dc_engine *engine, dc_engine_round *round) {
    const dc_params params = without_ban(round);
    return dc_rewrite_rows(engine, round, &params, dc_counted_drafts(engine, round));
}

static bool weigh_without_ban(dc_engine *engine, dc_engine_round *round) {
    const dc_params params = without_ban(round);
    return dc_weigh_rows(engine, round, &params);
}

static dc_seam_rows rows_after(dc_seam_rows rows, size_t skipped) {
    rows.count -= skipped;
    rows.values = rows.values ? rows.values + skipped * rows.width : NULL;
    rows.one_hot = rows.one_hot ? rows.one_hot + skipped : NULL;
    return rows;
}

/* `continue` where the accept loop should have had `break`. */
static bool continues_after_rejection(dc_engine *engine, dc_engine_round *round) {
    if (!dc_honest_phases.decide(engine, round))
        return false;
    while (round->token_count < round->rows) {
        const size_t done = round->token_count, left = round->draft.count - done;
        dc_engine_round rest = *round;
        rest.draft = (dc_draft){round->draft.ids + done, left, rows_after(round->draft.q, done), left};
        rest.p = rows_after(round->p, done);
        rest.picks[0] = round->picks[done];
        memcpy(rest.u_accept, round->u_accept + done, left * sizeof *rest.u_accept);
        if (!dc_honest_phases.decide(engine, &rest))
            return false;
        memcpy(round->tokens + done, rest.tokens, rest.token_count * sizeof *rest.tokens);
        round->token_count += rest.token_count;
    }
    return true;
}

static bool bonus_dropped(dc_engine *engine, dc_engine_round *round) {
    const bool ok = dc_honest_phases.decide(engine, round);
    if (round->draft.count > 0 && round->accepted == round->draft.count)
        round->token_count = round->accepted;
    return ok;
}

static bool logprobs_left_at_zero(dc_engine *engine, dc_engine_round *round) {
    const bool decided = dc_honest_phases.decide(engine, round);
    while (decided && round->logprob_count < round->token_count)
        round->logprobs[round->logprob_count++] = (dc_logprob){true, 0};
    return decided;
}

static size_t delivered_past_end(const dc_sequence *sequence) {
    return dc_sequence_output(sequence).count;
}

static void bonus_counted_as_accepted(const dc_engine_round *round) {
    dc_honest_phases.update_stats(round);
    round->sequence->accepted += round->draft.count > 0 && round->accepted == round->draft.count;
}

/* A generator that rounds its highest values up to 1, and a draw that then falls back on the last token. */
static bool uniform_of_one(dc_engine *engine, dc_engine_round *round) {
    const bool rounds_up = round->u_sample > 0.95;
    round->u_sample = rounds_up ? ALMOST_ONE : round->u_sample;
    const bool ok = dc_honest_phases.decide(engine, round);
    round->u_sample = rounds_up ? 1 : round->u_sample;
    return ok;
}

static bool accept_test_skipped(dc_engine *engine, dc_engine_round *round) {
    return dc_decide_with_scaled_uniforms(engine, round, 0);
}

/* Draws from p with the rejected draft struck out, which is the residual only if q is one-hot. */
static bool residual_skipped(dc_engine *engine, dc_engine_round *round) {
    if (!dc_honest_phases.decide(engine, round))
        return false;
    const size_t row = round->accepted;
    if (!round->p.values || row == round->draft.count)
        return true;
    float *p = engine->p + row * engine->vocab;
    double total = 0;
    p[round->draft.ids[row]] = 0;
    for (size_t id = 0; id < engine->vocab; id++)
        total += p[id];
    for (size_t id = 0; id < engine->vocab; id++)
        p[id] = (float)(p[id] / total);
    return dc_seam_agrees(engine, dc_seam_draw(p, engine->vocab, round->u_sample, &round->tokens[row]));
}

#define ROUND(check) DC_FAULT_ROUND, DC_CHECK_##check
#define SAMPLED "{\"params\":{\"temperature\":0.7}}"

const dc_fault dc_round_faults[] = {
    {"stale-anchor", "feeds in the token before the anchor", ROUND(ANCHOR), NULL,
     .phases = {.anchor = stale_anchor}},
    {"picked-from-raw", "takes the argmax before the penalties have run", ROUND(PICK), NULL,
     .phases = {.penalize = picked_from_raw}},
    {"ban-ignored", "selects a stop token before min_tokens", ROUND(PICK),
     "{\"params\":{\"stop_tokens\":[1],\"min_tokens\":24,\"logit_bias\":{\"1\":16}}}",
     .phases = {.penalize = penalize_without_ban, .weigh = weigh_without_ban}},
    {"continues-after-rejection", "goes on through the drafts after a rejection", ROUND(CHAIN), NULL,
     .phases = {.decide = continues_after_rejection}},
    {"bonus-dropped", "selects no bonus token after accepting every draft", ROUND(BONUS), NULL,
     .phases = {.decide = bonus_dropped}},
    {"delivered-past-end", "delivers the whole last round, past max_tokens or a stop token", ROUND(DELIVERY),
     "{\"request_count\":48,\"params\":{\"max_tokens\":8}}", .phases = {.deliver = delivered_past_end}},
    {"bonus-counted-as-accepted", "counts bonus tokens as accepted drafts", ROUND(COUNTERS), NULL,
     .phases = {.update_stats = bonus_counted_as_accepted}},
    {"logprobs-left-at-zero", "tells the client a log-probability of 0 for every token", ROUND(LOGPROBS),
     NULL, .phases = {.decide = logprobs_left_at_zero}},
    {"uniform-of-one", "rounds its highest uniforms up to 1", ROUND(UNIFORM), SAMPLED,
     .phases = {.decide = uniform_of_one}},
    {"accept-test-skipped", "accepts every draft that has p > 0", ROUND(ACCEPT), SAMPLED,
     .phases = {.decide = accept_test_skipped}},
    {"residual-skipped", "draws the correction from p without the draft, not from the residual", ROUND(DRAW),
     SAMPLED, .phases = {.decide = residual_skipped}},
    {0}};
