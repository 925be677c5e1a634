#include "runners/adapters/llamacpp/plan.h"

#include <string.h>

#include "fixtures/trace/validate.h"
#include "runners/adapters/llamacpp/pairing.h"
#include "runners/adapters/llamacpp/settings.h"

/* Whole requests are left unchecked, never single picks: keeping picks by how they came out would bias the
 * test of the distribution. */
static const char *why_unchecked(const dc_planned *request, size_t vocab) {
    const dc_generation *generation = request->generation;
    if (generation->decisions[0].seen->vocab != vocab)
        return "a second vocabulary";
    if (generation->irregular)
        return generation->irregular;
    if (generation->vetted && request->params.temperature > 0)
        return "a grammar with a temperature above 0";
    for (size_t i = 0; i < generation->count; i++)
        if (!generation->decisions[i].seen->has_row)
            return generation->decisions[i].seen->unseen;
    return NULL;
}

/* The server counts the whole prompt, so with a client's word for it the sampler's is not needed. */
static bool choose_prompt(dc_planned *request, dc_arena *arena) {
    const dc_generation *generation = request->generation;
    dc_ids sent = {0};
    if (request->answer && !dc_completion_prompt(request->answer, arena, &sent))
        return false;
    if (sent.count > 0 && (int64_t)sent.count == generation->prompt_positions)
        request->prompt = sent;
    else if (request->answer && generation->model_prompt.count > 0)
        request->prompt = generation->model_prompt;
    else
        request->prompt = generation->prompt;
    return true;
}

static bool plan_request(dc_trace_plan *plan, dc_planned *request) {
    if (!request->id || !choose_prompt(request, &plan->arena) ||
        !dc_settings_params(request->generation, request->answer, &plan->arena, &request->params,
                            &request->unchecked))
        return false;
    if (!request->unchecked)
        request->unchecked = why_unchecked(request, plan->vocab);
    const dc_request event = {.id = request->id, .prompt = request->prompt, .params = &request->params};
    dc_error refusal;
    if (dc_validate_request(plan->vocab, &event, &refusal))
        return true;
    request->params = dc_default_params();
    request->prompt = (dc_ids){0};
    request->refused = true;
    if (!request->unchecked)
        request->unchecked = dc_arena_text(&plan->arena, refusal.message);
    return request->unchecked != NULL;
}

static size_t count_fits(const dc_trace_plan *plan, const dc_stage order[DC_STAGE_COUNT]) {
    size_t fits = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const dc_planned *request = &plan->requests[i];
        fits += !request->unchecked && dc_settings_fit_order(request->generation, &request->params, order);
    }
    return fits;
}

/* A trace has one order of stages. It is the preset's, unless another suits more requests. */
static void choose_order(dc_trace_plan *plan) {
    memcpy(plan->sampler_order, dc_dialect_preset("llama.cpp")->sampler_order, sizeof plan->sampler_order);
    size_t most = count_fits(plan, plan->sampler_order);
    _Static_assert(DC_STAGE_COUNT == 4, "each stage takes two bits of the code");
    for (unsigned code = 0; code < 256; code++) {
        dc_stage order[DC_STAGE_COUNT];
        unsigned used = 0;
        for (unsigned i = 0; i < DC_STAGE_COUNT; i++) {
            order[i] = (dc_stage)(code >> 2 * i & 3);
            used |= 1u << order[i];
        }
        const size_t fits = used == 0xf ? count_fits(plan, order) : 0;
        if (fits > most) {
            most = fits;
            memcpy(plan->sampler_order, order, sizeof order);
        }
    }
    for (size_t i = 0; i < plan->count; i++) {
        dc_planned *request = &plan->requests[i];
        if (!request->unchecked &&
            !dc_settings_fit_order(request->generation, &request->params, plan->sampler_order))
            request->unchecked = "a second order of samplers";
    }
}

/* That of the first row, or failing that of the first pick. */
static size_t choose_vocab(const dc_recording *recording) {
    for (size_t i = 0; i < recording->count; i++)
        if (recording->generations[i]->decisions[0].seen->has_row)
            return recording->generations[i]->decisions[0].seen->vocab;
    return recording->count ? recording->generations[0]->decisions[0].seen->vocab : 0;
}

bool dc_trace_plan_make(dc_trace_plan *plan, const dc_recording *recording, const dc_client_log *log) {
    plan->vocab = choose_vocab(recording);
    plan->requests = dc_arena_alloc(&plan->arena, recording->count, sizeof *plan->requests);
    const dc_completion **answers =
        dc_arena_alloc(&plan->arena, recording->count, sizeof(const dc_completion *));
    if (!plan->requests || !answers || !dc_pair(recording, log, answers))
        return false;
    size_t kept = 0, discarded = 0;
    for (; plan->count < recording->count; plan->count++) {
        dc_planned *request = &plan->requests[plan->count];
        request->generation = recording->generations[plan->count];
        request->answer = answers[plan->count];
        request->id = request->generation->discarded
                          ? dc_arena_printf(&plan->arena, "discarded-%zu", ++discarded)
                          : dc_arena_printf(&plan->arena, "%zu", ++kept);
        if (!plan_request(plan, request))
            return false;
    }
    choose_order(plan);
    return true;
}

static bool count_unchecked(dc_record_summary *summary, const dc_planned *request) {
    dc_unchecked *tally = summary->unchecked;
    while (tally->reason && strcmp(tally->reason, request->unchecked) != 0)
        tally++;
    if (!tally->reason) {
        tally->reason = dc_arena_text(&summary->arena, request->unchecked);
        summary->unchecked_count++;
    }
    tally->requests++;
    for (size_t i = 0; i < request->generation->count; i++)
        tally->steps += request->generation->decisions[i].starts_step;
    return tally->reason != NULL;
}

bool dc_trace_plan_summarize(const dc_trace_plan *plan, dc_record_summary *summary) {
    summary->unchecked = dc_arena_alloc(&summary->arena, plan->count, sizeof *summary->unchecked);
    if (!summary->unchecked)
        return false;
    for (size_t i = 0; i < plan->count; i++) {
        const dc_planned *request = &plan->requests[i];
        const dc_draft_totals totals = dc_generation_totals(request->generation);
        summary->discarded += request->generation->discarded;
        summary->requests += !request->generation->discarded;
        summary->client_requests += request->answer != NULL;
        summary->proposed += totals.proposed;
        summary->accepted += totals.accepted;
        summary->rows += request->unchecked ? 0 : request->generation->count;
        if (request->unchecked && !count_unchecked(summary, request))
            return false;
    }
    summary->settings_source = summary->client_requests == 0                   ? "sampler"
                               : summary->client_requests == summary->requests ? "client"
                                                                               : "mixed";
    return true;
}
