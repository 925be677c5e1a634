#include "runners/subjects/engine/phases.h"
#include "support/clock.h"

/* The most positions that any request of the workload can reach. */
static size_t longest_sequence(const dc_workload *workload, size_t context) {
    size_t longest = 0;
    for (size_t i = 0; i < workload->entry_count; i++) {
        const int64_t max_tokens = workload->entries[i].params.max_tokens;
        const size_t prompt = workload->entries[i].request.prompt.count;
        if (max_tokens < 0 || (uint64_t)max_tokens >= context - prompt)
            return context;
        longest = prompt + (size_t)max_tokens > longest ? prompt + (size_t)max_tokens : longest;
    }
    return longest;
}

static bool allocate(dc_engine *engine) {
    const dc_workload *workload = engine->workload;
    const size_t values = (dc_workload_drafts(workload) + 1) * engine->vocab;
    dc_arena *arena = &engine->arena;
    engine->p = dc_arena_alloc(arena, values, sizeof(float));
    engine->last_law = dc_arena_alloc(arena, engine->vocab, sizeof(float));
    engine->dry = dc_arena_alloc(arena, values, sizeof(float));
    engine->present = dc_arena_alloc(arena, values, sizeof(bool));
    engine->raw = dc_arena_alloc(arena, values, sizeof(float));
    engine->penalized = dc_arena_alloc(arena, values, sizeof(float));
    engine->sampler.candidates = dc_arena_alloc(arena, engine->vocab, sizeof(dc_engine_candidate));
    engine->slots = dc_arena_alloc(arena, workload->slots, sizeof *engine->slots);
    engine->rounds = dc_arena_alloc(arena, workload->slots, sizeof *engine->rounds);
    engine->sequences = dc_arena_alloc(arena, workload->entry_count, sizeof *engine->sequences);
    engine->transcript->outputs =
        dc_arena_alloc(&engine->transcript->arena, workload->entry_count, sizeof(dc_ids));
    return (engine->p && engine->last_law && engine->dry && engine->present && engine->raw &&
            engine->penalized && engine->sampler.candidates && engine->slots && engine->rounds &&
            engine->sequences && engine->transcript->outputs) ||
           dc_fail_memory(engine->error);
}

static bool open_slots(dc_engine *engine) {
    const dc_workload *workload = engine->workload;
    /* A tree has more nodes than positions. */
    const size_t capacity = longest_sequence(workload, dc_models_context(engine->setup->models)) +
                            dc_workload_drafts(workload) - workload->k;
    for (size_t i = 0; i < workload->slots; i++) {
        dc_slot *slot = &engine->slots[i];
        slot->index = i;
        slot->q = dc_arena_alloc(&engine->arena, workload->k * engine->vocab, sizeof *slot->q);
        if (!slot->q)
            return dc_fail_memory(engine->error);
        if (!dc_kv_init(&slot->target, engine->target.model, capacity, engine->error) ||
            !dc_kv_init(&slot->drafter, engine->drafter.model, capacity, engine->error))
            return false;
    }
    const dc_backend_config config = {engine->vocab,      workload->slots, workload->k + 1,
                                      &workload->dialect, workload->dtype, workload->shaders};
    engine->tables = workload->backend->open(&config, engine->error);
    return engine->tables != NULL;
}

static bool any_slot_is_busy(const dc_engine *engine) {
    for (size_t i = 0; i < engine->workload->slots; i++)
        if (engine->slots[i].sequence)
            return true;
    return false;
}

static bool decode(dc_engine *engine) {
    const double start = dc_now();
    while (!engine->stopping) {
        if (!dc_fill_slots(engine))
            return false;
        if (!any_slot_is_busy(engine))
            break;
        if (!dc_step_slots(engine))
            return false;
    }
    engine->transcript->seconds = dc_now() - start;
    return dc_cut_all_short(engine);
}

static void release(dc_engine *engine) {
    for (size_t i = 0; i < engine->transcript->count; i++)
        dc_sequence_free(&engine->sequences[i]);
    for (size_t i = 0; engine->slots && i < engine->workload->slots; i++) {
        dc_kv_free(&engine->slots[i].target);
        dc_kv_free(&engine->slots[i].drafter);
    }
    dc_forward_free(&engine->target);
    dc_forward_free(&engine->drafter);
    dc_arena_free(&engine->arena);
}

bool dc_engine_run(const dc_engine_setup *setup, dc_transcript *transcript, dc_error *error) {
    const dc_workload *workload = setup->workload;
    const dc_models *models = setup->models;
    const dc_phases phases = dc_phases_with(setup->replaced);
    *transcript = (dc_transcript){0};
    dc_engine engine = {
        .setup = setup,
        .workload = workload,
        .phases = &phases,
        .transcript = transcript,
        .error = error,
        .vocab = workload->vocab,
        .target = {.blas = &models->blas, .model = &models->target, .activations = workload->activations},
        .drafter = {.blas = &models->blas, .model = &models->drafter, .activations = workload->activations},
        .sampler = {.vocab = workload->vocab, .dialect = &workload->dialect}};
    bool ok = allocate(&engine) && open_slots(&engine) && decode(&engine);
    if (engine.tables && !workload->backend->close(engine.tables, ok ? error : NULL))
        ok = false;
    release(&engine);
    return ok;
}

uint64_t dc_transcript_digest(const dc_transcript *transcript) {
    uint64_t digest = 0;
    for (size_t i = 0; i < transcript->count; i++) {
        const dc_ids output = transcript->outputs[i];
        digest = dc_mix(digest + 1) ^ dc_hash(output.ids, output.count * sizeof *output.ids);
    }
    return digest;
}

void dc_transcript_free(dc_transcript *transcript) {
    dc_arena_free(&transcript->arena);
    *transcript = (dc_transcript){0};
}
