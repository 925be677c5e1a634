/* Sampling in which each step could be right, and only the whole run is not. */
#include <string.h>

#include "runners/subjects/engine/faults/faults.h"

static bool weigh_verify_rows_at(dc_engine *engine, dc_engine_round *round, double temperature) {
    dc_params params = round->sequence->entry->params;
    if (round->path == DC_VERIFY && params.temperature > 0)
        params.temperature = temperature;
    return dc_weigh_rows(engine, round, &params);
}

static bool temperature_skipped(dc_engine *engine, dc_engine_round *round) {
    return weigh_verify_rows_at(engine, round, 1);
}

static bool verified_by_argmax(dc_engine *engine, dc_engine_round *round) {
    return weigh_verify_rows_at(engine, round, 0);
}

static bool greedy_draft(dc_engine *engine, dc_sequence *sequence, const float *q, int32_t *token) {
    (void)sequence;
    *token = dc_seam_greedy_pick(q, engine->vocab);
    return true;
}

bool dc_decide_with_scaled_uniforms(dc_engine *engine, dc_engine_round *round, double scale) {
    double drawn[DC_ENGINE_MAX_K];
    memcpy(drawn, round->u_accept, sizeof drawn);
    for (size_t i = 0; i < round->draft.count; i++)
        round->u_accept[i] *= scale;
    const bool ok = dc_honest_phases.decide(engine, round);
    memcpy(round->u_accept, drawn, sizeof drawn);
    return ok;
}

static bool lenient_accept(dc_engine *engine, dc_engine_round *round) {
    return dc_decide_with_scaled_uniforms(engine, round, 1 / 1.5);
}

static void set_all_uniforms(dc_engine_round *round, double u) {
    for (size_t i = 0; i < round->draft.count; i++)
        round->u_accept[i] = u;
    round->u_sample = u;
}

static void constant_uniform(dc_engine_round *round) {
    set_all_uniforms(round, 0.5);
}

static void one_uniform_per_round(dc_engine_round *round) {
    set_all_uniforms(round, dc_rng_float(&round->sequence->rng));
}

static bool accept_uniform_reused(dc_engine *engine, dc_engine_round *round) {
    if (!dc_honest_phases.decide(engine, round))
        return false;
    if (round->accepted == round->draft.count)
        return true;
    round->u_sample = round->u_accept[round->accepted];
    return dc_honest_phases.decide(engine, round);
}

/* Each records the least evidence from which it is meant to be caught. */
#define SAMPLING(evidence)                    \
    DC_FAULT_SAMPLING, DC_CHECK_DISTRIBUTION, \
        "{\"evidence\":\"" evidence "\",\"k\":2,\"request_count\":100,\"params\":{\"temperature\":0.7}}"

const dc_fault dc_sampling_faults[] = {
    {"temperature-not-applied", "does not apply the temperature to verify rows", SAMPLING("tokens"),
     .phases = {.weigh = temperature_skipped}},
    {"verified-by-argmax", "verifies sampled requests by argmax", SAMPLING("tokens"),
     .phases = {.weigh = verified_by_argmax}},
    {"greedy-drafts", "picks drafts greedily but judges them with a soft q", SAMPLING("q"),
     .phases = {.draw_draft = greedy_draft}},
    {"lenient-accept", "accepts when u * q < 1.5 * p", SAMPLING("q"), .phases = {.decide = lenient_accept}},
    {"constant-uniform", "uses 0.5 for every accept test and last draw", SAMPLING("uniforms"),
     .phases = {.draw_uniforms = constant_uniform}},
    {"one-uniform-per-round", "uses one uniform for a whole round", SAMPLING("uniforms"),
     .phases = {.draw_uniforms = one_uniform_per_round}},
    {"accept-uniform-reused", "draws from the residual with the uniform that rejected the draft",
     SAMPLING("uniforms"), .phases = {.decide = accept_uniform_reused}},
    {0}};
