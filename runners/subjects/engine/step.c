/* One turn of the decode loop: draft, run the target, and settle each slot's round. */
#include <string.h>

#include "runners/subjects/engine/phases.h"
#include "support/clock.h"

/* A batch's time is shared equally among its slots. */
static double ms_each(double start, size_t slots) {
    return (dc_now() - start) * 1e3 / (double)slots;
}

static void append_tokens(const dc_engine_round *round) {
    dc_sequence *sequence = round->sequence;
    dc_slot *slot = round->slot;
    memcpy(sequence->tokens + sequence->length, round->tokens, round->token_count * sizeof *round->tokens);
    sequence->length += round->token_count;
    /* Both caches forget the rejected drafts, and neither holds the new anchor. */
    slot->target.length = sequence->length - 1;
    if (slot->drafter.length > slot->target.length)
        slot->drafter.length = slot->target.length;
    slot->steps++;
}

static bool decide(dc_engine *engine, dc_engine_round *round) {
    if (round->is_block)
        return engine->phases->verify_block(engine, round);
    if (!round->is_tree)
        return engine->phases->decide(engine, round);
    if (!dc_walk_tree(engine, round))
        return false;
    engine->phases->keep_walked(round);
    return true;
}

static bool settle(dc_engine *engine, dc_engine_round *round) {
    const dc_phases *phases = engine->phases;
    dc_round_all(engine->workload->dtype, round->logits, round->rows * engine->vocab);
    dc_observe_rows(engine, round, DC_RAW);

    const double start = dc_now();
    phases->mask(engine, round);
    if (!phases->penalize(engine, round) || !phases->weigh(engine, round))
        return false;
    if (dc_sequence_samples(round->sequence))
        phases->draw_uniforms(round);
    if (!decide(engine, round) || !phases->extend_history(engine, round))
        return false;
    phases->update_stats(round);
    append_tokens(round);
    round->accept_ms = ms_each(start, 1);

    dc_observe_rows(engine, round, DC_PENALIZED);
    return dc_observe_step(engine, round) && dc_review_slot(engine, round->slot);
}

static dc_segment target_input(const dc_engine *engine, dc_engine_round *round) {
    const dc_sequence *sequence = round->sequence;
    round->rows = round->draft.count + 1;
    if (round->path == DC_PREFILL) {
        round->fed[0] = sequence->tokens[sequence->length - 1];
        return (dc_segment){&round->slot->target, sequence->tokens, sequence->length, .logit_rows = 1};
    }
    round->fed[0] = engine->phases->anchor(sequence);
    round->fed_parents[0] = -1;
    for (size_t i = 0; i < round->draft.count; i++) {
        round->fed[i + 1] = round->draft.ids[i];
        round->fed_parents[i + 1] = round->parents[i] + 1;
    }
    return (dc_segment){&round->slot->target, round->fed, round->rows, round->rows,
                        .parents = round->is_tree ? round->fed_parents : NULL};
}

/* One forward for those of the rounds that take this path. */
static bool run_path(dc_engine *engine, dc_path path, size_t count) {
    dc_segment segments[DC_ENGINE_MAX_SLOTS];
    dc_engine_round *owners[DC_ENGINE_MAX_SLOTS];
    size_t batch = 0;
    for (size_t i = 0; i < count; i++)
        if (engine->rounds[i].path == path) {
            owners[batch] = &engine->rounds[i];
            segments[batch++] = target_input(engine, &engine->rounds[i]);
        }
    if (batch == 0)
        return true;
    const double start = dc_now();
    if (!dc_forward_run(&engine->target, path, segments, batch, engine->error))
        return false;
    const double ms = ms_each(start, batch);
    for (size_t i = 0; i < batch && !engine->stopping; i++) {
        owners[i]->logits = segments[i].logits;
        owners[i]->forward_ms = ms;
        if (!settle(engine, owners[i]))
            return false;
    }
    return true;
}

/* Opens a round for each busy slot whose cache is empty, or for each whose cache is not. */
static size_t open_rounds(dc_engine *engine, bool prefill) {
    size_t count = 0;
    for (size_t i = 0; i < engine->workload->slots; i++) {
        dc_slot *slot = &engine->slots[i];
        if (slot->sequence && (slot->target.length == 0) == prefill)
            engine->rounds[count++] =
                (dc_engine_round){.slot = slot, .sequence = slot->sequence, .path = DC_PREFILL};
    }
    return count;
}

bool dc_step_slots(dc_engine *engine) {
    size_t count = open_rounds(engine, true);
    if (count > 0)
        return run_path(engine, DC_PREFILL, count);

    count = open_rounds(engine, false);
    const double start = dc_now();
    if (!dc_draft_rounds(engine, engine->rounds, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        engine->rounds[i].draft_ms = ms_each(start, count);
        engine->rounds[i].path = engine->rounds[i].draft.count > 0 ? DC_VERIFY : DC_DECODE;
    }
    return run_path(engine, DC_DECODE, count) && run_path(engine, DC_VERIFY, count);
}
