/* The wrong formula over the right tokens. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runners/subjects/engine/faults/faults.h"

/* As from a kernel that is launched for whole tiles only. */
enum { TILE = 256 };

static bool rewrite_under(dc_engine *engine, dc_engine_round *round, const dc_params *params) {
    return dc_rewrite_rows(engine, round, params, dc_counted_drafts(engine, round));
}

static bool penalty_ignored(dc_engine *engine, dc_engine_round *round) {
    dc_params params = round->sequence->entry->params;
    params.repetition_penalty = 1;
    params.frequency_penalty = params.presence_penalty = 0;
    return rewrite_under(engine, round, &params);
}

static bool swapped(dc_engine *engine, dc_engine_round *round) {
    const dc_params *asked = &round->sequence->entry->params;
    dc_params params = *asked;
    params.frequency_penalty = asked->presence_penalty;
    params.presence_penalty = asked->frequency_penalty;
    return rewrite_under(engine, round, &params);
}

static bool applied_twice(dc_engine *engine, dc_engine_round *round) {
    for (int pass = 0; pass < 2; pass++)
        if (!dc_honest_phases.penalize(engine, round))
            return false;
    return true;
}

static bool penalty_on_logprobs(dc_engine *engine, dc_engine_round *round) {
    for (size_t row = 0; row < round->rows; row++) {
        float *logits = round->logits + row * engine->vocab;
        const int32_t best = dc_seam_greedy_pick(logits, engine->vocab);
        const float top = best < 0 ? 0 : logits[best];
        double total = 0;
        for (size_t id = 0; id < engine->vocab; id++)
            total += expf(logits[id] - top);
        for (size_t id = 0; id < engine->vocab; id++)
            logits[id] = logits[id] - top - (float)log(total);
    }
    dc_round_all(engine->workload->dtype, round->logits, round->rows * engine->vocab);
    return dc_honest_phases.penalize(engine, round);
}

static bool raw_rows_aliased(dc_engine *engine, dc_engine_round *round) {
    const bool ok = dc_honest_phases.penalize(engine, round);
    dc_observe_rows(engine, round, DC_RAW);
    return ok;
}

/* Picks afresh from the logits as they are, by a rewrite that changes none. */
static bool pick_again(dc_engine *engine, dc_engine_round *round) {
    const dc_params *asked = &round->sequence->entry->params;
    dc_params params = dc_default_params();
    params.stop_tokens = asked->stop_tokens;
    params.min_tokens = asked->min_tokens;
    return rewrite_under(engine, round, &params);
}

static bool vocab_tail_skipped(dc_engine *engine, dc_engine_round *round) {
    const size_t vocab = engine->vocab, tiled = vocab > TILE ? vocab / TILE * TILE : vocab / 2;
    float *before = engine->p; /* free until the rows are weighed */
    memcpy(before, round->logits, round->rows * vocab * sizeof *before);
    if (!dc_honest_phases.penalize(engine, round))
        return false;
    for (size_t row = 0; row < round->rows; row++)
        memcpy(round->logits + row * vocab + tiled, before + row * vocab + tiled,
               (vocab - tiled) * sizeof *before);
    return pick_again(engine, round);
}

typedef struct repetition {
    float r;
    bool by_reciprocal;
} repetition;

static float divide(float x, repetition by) {
    return by.by_reciprocal ? x * (1 / by.r) : x / by.r;
}

/* The repetition penalty on a logit whose token the row has seen this often. */
typedef float repetition_rule(float x, repetition by, int32_t occurrences);

static bool repeat_by(dc_engine *engine, const dc_engine_round *round, repetition_rule *rule) {
    const repetition by = {(float)round->sequence->entry->params.repetition_penalty,
                           !(engine->workload->dialect.division & 1u << DC_DIVIDE)};
    const size_t drafts = dc_counted_drafts(engine, round);
    dc_ledger *ledger = &round->sequence->ledger;
    const size_t settled = ledger->count;
    if (!dc_remember(engine, round->sequence, (dc_ids){round->draft.ids, drafts}, DC_ALL_READERS))
        return false;
    int32_t *seen = calloc(engine->vocab, sizeof *seen);
    if (!seen)
        return dc_fail_memory(engine->error);
    for (size_t row = 0, entry = 0; row < round->rows; row++) {
        for (; entry < settled + (row < drafts ? row : drafts); entry++) {
            dc_count_change changes[DC_MOST_CHANGES];
            for (size_t i = dc_ledger_changes(ledger, entry, changes); i-- > 0;)
                seen[changes[i].token] += changes[i].seen;
        }
        float *logits = round->logits + row * engine->vocab;
        for (size_t id = 0; id < engine->vocab; id++)
            logits[id] = seen[id] > 0 ? rule(logits[id], by, seen[id]) : logits[id];
    }
    ledger->count = settled;
    free(seen);
    dc_round_all(engine->workload->dtype, round->logits, round->rows * engine->vocab);
    return true;
}

/* The backend's rewrite, with its repetition step replaced by `rule`. */
static bool penalize_by(dc_engine *engine, dc_engine_round *round, repetition_rule *rule) {
    dc_params rest = round->sequence->entry->params;
    rest.repetition_penalty = 1;
    if (engine->workload->dialect.order == DC_ADDITIVE_FIRST)
        return rewrite_under(engine, round, &rest) && repeat_by(engine, round, rule) &&
               pick_again(engine, round);
    return repeat_by(engine, round, rule) && rewrite_under(engine, round, &rest);
}

static float once_per_occurrence(float x, repetition by, int32_t occurrences) {
    for (int32_t i = 0; i < occurrences; i++)
        x = x > 0 ? divide(x, by) : x * by.r;
    return x;
}

static float always_divide(float x, repetition by, int32_t occurrences) {
    (void)occurrences;
    return divide(x, by);
}

static bool repetition_per_occurrence(dc_engine *engine, dc_engine_round *round) {
    return penalize_by(engine, round, once_per_occurrence);
}

static bool negative_divided(dc_engine *engine, dc_engine_round *round) {
    return penalize_by(engine, round, always_divide);
}

#define CAUSE DC_FAULT_CAUSE, DC_CHECK_PENALTY, NULL

const dc_fault dc_formula_faults[] = {
    {"penalty-ignored", "applies no penalty", CAUSE, .phases = {.penalize = penalty_ignored}},
    {"repetition-per-occurrence", "applies repetition once for each occurrence", CAUSE,
     .phases = {.penalize = repetition_per_occurrence}},
    {"applied-twice", "runs the whole rewrite twice", CAUSE, .phases = {.penalize = applied_twice}},
    {"negative-divided", "divides negative logits too", CAUSE, .phases = {.penalize = negative_divided}},
    {"presence-frequency-swapped", "exchanges presence and frequency", CAUSE,
     .phases = {.penalize = swapped}},
    {"vocab-tail-skipped", "rewrites whole tiles of 256 ids only", CAUSE,
     .phases = {.penalize = vocab_tail_skipped}},
    {"penalty-on-logprobs", "takes the log-softmax first, and penalizes that", CAUSE,
     .phases = {.penalize = penalty_on_logprobs}},
    {"raw-rows-aliased", "copies its raw rows only after rewriting them", CAUSE,
     .phases = {.penalize = raw_rows_aliased}},
    {0}};
