#include "runners/subjects/engine/stages.h"
#include "support/clock.h"

/* The most positions that any request of the workload can reach. */
static size_t longest_sequence(const dc_workload *workload, size_t context) {
    size_t longest = 0;
    for (size_t i = 0; i < workload->job_count; i++) {
        const int64_t max_tokens = workload->jobs[i].params.max_tokens;
        const size_t prompt = workload->jobs[i].request.prompt.count;
        if (max_tokens < 0 || (uint64_t)max_tokens >= context - prompt)
            return context;
        longest = prompt + (size_t)max_tokens > longest ? prompt + (size_t)max_tokens : longest;
    }
    return longest;
}

static bool allocate(dc_engine *engine) {
    const dc_workload *workload = engine->workload;
    const size_t values = (workload->k + 1) * engine->vocab;
    dc_arena *arena = &engine->arena;
    engine->p = dc_arena_alloc(arena, values, sizeof(float));
    engine->raw = dc_arena_alloc(arena, values, sizeof(float));
    engine->penalized = dc_arena_alloc(arena, values, sizeof(float));
    engine->sampler.candidates = dc_arena_alloc(arena, engine->vocab, sizeof(dc_candidate));
    engine->lanes = dc_arena_alloc(arena, workload->lanes, sizeof *engine->lanes);
    engine->rounds = dc_arena_alloc(arena, workload->lanes, sizeof *engine->rounds);
    engine->sequences = dc_arena_alloc(arena, workload->job_count, sizeof *engine->sequences);
    engine->transcript->outputs =
        dc_arena_alloc(&engine->transcript->arena, workload->job_count, sizeof(dc_ids));
    return (engine->p && engine->raw && engine->penalized && engine->sampler.candidates && engine->lanes &&
            engine->rounds && engine->sequences && engine->transcript->outputs) ||
           dc_fail_memory(engine->error);
}

static bool open_lanes(dc_engine *engine) {
    const dc_workload *workload = engine->workload;
    const size_t capacity = longest_sequence(workload, dc_models_context(engine->setup->models));
    for (size_t i = 0; i < workload->lanes; i++) {
        dc_lane *lane = &engine->lanes[i];
        lane->index = i;
        lane->q = dc_arena_alloc(&engine->arena, workload->k * engine->vocab, sizeof *lane->q);
        if (!lane->q)
            return dc_fail_memory(engine->error);
        if (!dc_kv_init(&lane->target, engine->target.model, capacity, engine->error) ||
            !dc_kv_init(&lane->drafter, engine->drafter.model, capacity, engine->error))
            return false;
    }
    const dc_backend_config config = {engine->vocab,      workload->lanes, workload->k + 1,
                                      &workload->dialect, workload->dtype, workload->shaders};
    engine->tables = workload->backend->open(&config, engine->error);
    return engine->tables != NULL;
}

static bool any_lane_is_busy(const dc_engine *engine) {
    for (size_t i = 0; i < engine->workload->lanes; i++)
        if (engine->lanes[i].sequence)
            return true;
    return false;
}

static bool decode(dc_engine *engine) {
    const double start = dc_now();
    while (!engine->stopping) {
        if (!dc_fill_lanes(engine))
            return false;
        if (!any_lane_is_busy(engine))
            break;
        if (!dc_step_lanes(engine))
            return false;
    }
    engine->transcript->seconds = dc_now() - start;
    return dc_cut_all_short(engine);
}

static void release(dc_engine *engine) {
    for (size_t i = 0; i < engine->transcript->count; i++)
        dc_sequence_free(&engine->sequences[i]);
    for (size_t i = 0; engine->lanes && i < engine->workload->lanes; i++) {
        dc_kv_free(&engine->lanes[i].target);
        dc_kv_free(&engine->lanes[i].drafter);
    }
    dc_forward_free(&engine->target);
    dc_forward_free(&engine->drafter);
    dc_arena_free(&engine->arena);
}

bool dc_engine_run(const dc_engine_setup *setup, dc_transcript *transcript, dc_error *error) {
    const dc_workload *workload = setup->workload;
    const dc_models *models = setup->models;
    const dc_stages stages = dc_stages_with(setup->replaced);
    *transcript = (dc_transcript){0};
    dc_engine engine = {
        .setup = setup,
        .workload = workload,
        .stages = &stages,
        .transcript = transcript,
        .error = error,
        .vocab = workload->vocab,
        .target = {.blas = &models->blas, .model = &models->target, .activations = workload->activations},
        .drafter = {.blas = &models->blas, .model = &models->drafter, .activations = workload->activations},
        .sampler = {.vocab = workload->vocab, .order = workload->dialect.sampler_order}};
    bool ok = allocate(&engine) && open_lanes(&engine) && decode(&engine);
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
