#include "runners/adapters/llamacpp/plan.h"

#include <string.h>

#include "fixtures/trace/validate.h"
#include "reference/settings.h"
#include "runners/adapters/llamacpp/asked.h"
#include "runners/adapters/llamacpp/pairing.h"
#include "runners/adapters/llamacpp/settings.h"

/* Whole requests are left unchecked, never single picks: keeping picks by how they came out would bias the
 * test of the distribution. */
static const char *why_unchecked(const dc_planned *request, size_t vocab) {
    const dc_generation *generation = request->generation;
    if (generation->decisions[0].seen->vocab && generation->decisions[0].seen->vocab != vocab)
        return "a second vocabulary";
    if (generation->irregular)
        return generation->irregular;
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

/* llama.cpp draws from the plain row, and only if its grammar refuses that token draws again from the masked
 * one. With G the tokens allowed, t in G then comes with probability p(t) + p(not G) * p'(t), where p' is the
 * chain's law on the masked row. Once a stage truncates, that is neither p nor p', and the tokens that were
 * kept at the first draw do not follow p either. But each draw follows the law of its own row. So the
 * request keeps its logits and tokens, and a second one holds every draw, the refused ones too. */
static bool plan_draws(dc_planned *request, dc_arena *arena) {
    const dc_generation *generation = request->generation;
    const dc_chain_settings chain = dc_chain_asked(generation, request->answer).settings;
    if (!generation->vetted || !dc_chain_draws(&chain) || request->params.unmodelled.count > 0)
        return true;
    dc_params *draws = &request->draws_params;
    *draws = request->params;
    for (int i = 0; i < DC_LLAMA_SETTING_COUNT; i++)
        if (DC_LLAMA_SETTING[i].stage <= DC_LLAMA_DRY && DC_LLAMA_SETTING[i].param)
            dc_setting_reset(dc_setting_named(DC_LLAMA_SETTING[i].param), draws);
    const int spent[] = {DC_SETTING_logit_bias, DC_SETTING_dry_breakers, DC_SETTING_stop_tokens,
                         DC_SETTING_max_tokens, DC_SETTING_unapplied};
    for (size_t i = 0; i < DC_COUNT(spent); i++)
        dc_setting_reset(&DC_SETTINGS[spent[i]], draws);
    dc_setting_reset(&DC_SETTINGS[DC_SETTING_seed], &request->params);
    /* A replay makes the draws that were thrown away once more. */
    if (!generation->discarded)
        request->draws_id = dc_arena_printf(arena, "%s-draws", request->id);
    return (generation->discarded || request->draws_id) &&
           dc_settings_add_unmodelled(&request->params, DC_GRAMMAR_REDRAW, arena);
}

static bool plan_parent(dc_planned *request, dc_arena *arena) {
    const dc_completion *answer = request->answer;
    if (!answer || answer->samples == 1)
        return true;
    const size_t call = answer->first_answer + (size_t)(answer->index - answer->index % answer->samples);
    request->parent = dc_arena_printf(arena, "call-%zu", call + 1);
    return request->parent != NULL;
}

static bool plan_request(dc_trace_plan *plan, dc_planned *request) {
    if (!request->id || !choose_prompt(request, &plan->arena) || !plan_parent(request, &plan->arena) ||
        !dc_settings_params(request->generation, request->answer, &plan->arena, &request->params,
                            &request->unchecked))
        return false;
    if (!request->unchecked)
        request->unchecked = why_unchecked(request, plan->vocab);
    const dc_request event = {.id = request->id, .prompt = request->prompt, .params = &request->params};
    dc_error refusal;
    if (dc_validate_request(plan->vocab, &event, &refusal))
        return request->unchecked || plan_draws(request, &plan->arena);
    request->params = dc_default_params();
    request->prompt = (dc_ids){0};
    request->refused = true;
    if (!request->unchecked)
        request->unchecked = dc_arena_text(&plan->arena, refusal.message);
    return request->unchecked != NULL;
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
    return true;
}

static bool count_unchecked(dc_record_summary *summary, const dc_planned *request) {
    const bool picks_only = !request->unchecked;
    const char *reason = picks_only ? request->params.unmodelled.names[0] : request->unchecked;
    dc_unchecked *tally = summary->unchecked;
    while (tally->reason && strcmp(tally->reason, reason) != 0)
        tally++;
    if (!tally->reason) {
        *tally = (dc_unchecked){.reason = dc_arena_text(&summary->arena, reason), .picks_only = picks_only};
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
        summary->with_draws += request->draws_id != NULL;
        const bool unmodelled =
            request->params.unmodelled.count > 0 && !request->draws_id && !request->generation->discarded;
        if ((request->unchecked || unmodelled) && !count_unchecked(summary, request))
            return false;
    }
    summary->settings_source = summary->client_requests == 0                   ? "sampler"
                               : summary->client_requests == summary->requests ? "client"
                                                                               : "mixed";
    return true;
}
