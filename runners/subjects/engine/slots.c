/* Scheduling: requests enter slots, lose them to preemption, come back in any free one, and finish. */
#include <string.h>

#include "runners/subjects/engine/phases.h"

static bool is_stop_token(const dc_params *params, int32_t token) {
    for (size_t i = 0; i < params->stop_tokens.count; i++)
        if (params->stop_tokens.ids[i] == token)
            return true;
    return false;
}

size_t dc_sequence_end(const dc_sequence *sequence, bool *complete) {
    const dc_ids output = dc_sequence_output(sequence);
    size_t end = 0;
    bool stopped = false;
    while (!stopped && end < output.count && end < sequence->limit)
        stopped = is_stop_token(&sequence->entry->params, output.ids[end++]);
    *complete = stopped || end == sequence->limit;
    return end;
}

void dc_sequence_free(dc_sequence *sequence) {
    dc_ledger_free(&sequence->ledger);
    dc_kv_free(&sequence->swapped_target);
    dc_kv_free(&sequence->swapped_drafter);
}

static bool finish(dc_engine *engine, dc_sequence *sequence, bool cut) {
    dc_transcript *transcript = engine->transcript;
    const dc_ids output = {dc_sequence_output(sequence).ids, engine->phases->deliver(sequence)};
    sequence->finished = true;
    transcript->outputs[sequence->index] = output;
    transcript->tokens += output.count;
    transcript->rounds += (uint64_t)sequence->rounds;
    transcript->proposed += (uint64_t)sequence->proposed;
    transcript->accepted += (uint64_t)sequence->accepted;

    const bool out_of_context =
        output.count == sequence->limit && (int64_t)sequence->limit != sequence->entry->params.max_tokens;
    dc_sequence_free(sequence);
    return dc_observe_finish(engine, sequence, output, cut || out_of_context);
}

static bool occupy(dc_engine *engine, dc_slot *slot, dc_sequence *sequence) {
    slot->sequence = sequence;
    slot->steps = slot->target.length = slot->drafter.length = 0;
    return engine->workload->backend->clear(engine->tables, slot->index, engine->error);
}

static bool start(dc_engine *engine, dc_slot *slot) {
    const size_t index = engine->transcript->count++;
    const dc_workload_entry *entry = &engine->workload->entries[index];
    const dc_params *params = &entry->params;
    const dc_ids prompt = entry->request.prompt;
    const size_t room = dc_models_context(engine->setup->models) - prompt.count;
    dc_sequence *sequence = &engine->sequences[index];
    *sequence = (dc_sequence){
        .entry = entry,
        .index = index,
        .slot = slot->index,
        .length = prompt.count,
        .limit = params->max_tokens >= 0 && (uint64_t)params->max_tokens < room ? (size_t)params->max_tokens
                                                                                : room,
        .ledger = {.windows = dc_windows_of(params)},
        .samples = dc_sampler_choosing(&engine->sampler, params) == DC_DRAWS,
        .rng = {dc_mix(params->has_seed ? params->seed : dc_mix(~engine->workload->seed) + index)}};
    /* A last round may select one token more than the limit: its bonus. */
    sequence->tokens =
        dc_arena_alloc(&engine->transcript->arena, prompt.count + sequence->limit + 1, sizeof(int32_t));
    if (!sequence->tokens)
        return dc_fail_memory(engine->error);
    memcpy(sequence->tokens, prompt.ids, prompt.count * sizeof *prompt.ids);
    return occupy(engine, slot, sequence) && engine->phases->start_history(engine, sequence) &&
           dc_observe_request(engine, sequence) && dc_review_slot(engine, slot);
}

static bool swap_out(dc_engine *engine, dc_kv *saved, const dc_kv *kv, const dc_model *model) {
    if (!dc_kv_init(saved, model, kv->length, engine->error))
        return false;
    dc_kv_copy(saved, kv);
    return true;
}

static void swap_in(dc_kv *kv, dc_kv *saved) {
    dc_kv_copy(kv, saved);
    dc_kv_free(saved);
}

/* Recompute keeps the tokens alone, and the empty cache of its next slot brings on a prefill of them all. */
static bool preempt(dc_engine *engine, dc_slot *slot) {
    dc_sequence *sequence = slot->sequence, **last = &engine->paused;
    if (engine->workload->preempt == DC_PREEMPT_SWAP &&
        !(swap_out(engine, &sequence->swapped_target, &slot->target, engine->target.model) &&
          swap_out(engine, &sequence->swapped_drafter, &slot->drafter, engine->drafter.model)))
        return false;
    dc_ledger_free(&sequence->ledger);
    slot->sequence = sequence->next_paused = NULL;
    while (*last)
        last = &(*last)->next_paused;
    *last = sequence;
    return dc_observe_pause(engine, sequence, DC_EVENT_PREEMPT);
}

static bool resume(dc_engine *engine, dc_slot *slot) {
    dc_sequence *sequence = engine->paused;
    engine->paused = sequence->next_paused;
    if (!occupy(engine, slot, sequence))
        return false;
    if (engine->workload->preempt == DC_PREEMPT_SWAP) {
        swap_in(&slot->target, &sequence->swapped_target);
        swap_in(&slot->drafter, &sequence->swapped_drafter);
    }
    return engine->phases->resume_history(engine, sequence) &&
           dc_observe_pause(engine, sequence, DC_EVENT_RESUME);
}

bool dc_fill_slots(dc_engine *engine) {
    for (size_t i = 0; i < engine->workload->slots; i++) {
        dc_slot *slot = &engine->slots[i];
        while (!slot->sequence) {
            /* New requests go first until two are paused. So a preempted request really does give its slot to
             * another, and yet few are ever in flight. */
            const bool any_new = engine->transcript->count < engine->workload->entry_count;
            const bool resumes = engine->paused && (engine->paused->next_paused || !any_new);
            if (!resumes && !any_new)
                return true;
            if (!(resumes ? resume(engine, slot) : start(engine, slot)))
                return false;
        }
    }
    return true;
}

bool dc_review_slot(dc_engine *engine, dc_slot *slot) {
    dc_sequence *sequence = slot->sequence;
    bool complete;
    dc_sequence_end(sequence, &complete);
    if (complete) {
        slot->sequence = NULL;
        return finish(engine, sequence, false);
    }
    if (engine->workload->preempt != DC_PREEMPT_NONE && slot->steps >= engine->workload->preempt_every)
        return preempt(engine, slot);
    return true;
}

bool dc_cut_all_short(dc_engine *engine) {
    for (size_t i = 0; i < engine->transcript->count; i++)
        if (!engine->sequences[i].finished && !finish(engine, &engine->sequences[i], true))
            return false;
    return true;
}
