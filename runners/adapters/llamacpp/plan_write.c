/* Writing a plan as a trace, with the events of all requests in the order in which they happened. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runners/adapters/llamacpp/plan.h"

typedef struct step_place {
    const dc_planned *request;
    size_t first; /* index of its first decision */
} step_place;

static int by_order(const void *a, const void *b) {
    const step_place *left = a, *right = b;
    const uint64_t first = left->request->generation->decisions[left->first].order;
    const uint64_t second = right->request->generation->decisions[right->first].order;
    return (first > second) - (first < second);
}

static bool write_request(dc_capture *capture, const dc_planned *request) {
    const dc_generation *generation = request->generation;
    char line[24];
    dc_label meta[3] = {{"settings_source", request->answer ? "client" : "sampler"}};
    size_t count = 1;
    if (request->answer) {
        snprintf(line, sizeof line, "%zu", request->answer->line);
        meta[count++] = (dc_label){"client_line", line};
    }
    if (request->unchecked)
        meta[count++] = (dc_label){"unchecked", request->unchecked};
    /* The first pick of a request with n > 1 is made from another slot's row. */
    const int32_t slot = generation->decisions[generation->count - 1].sequence;
    return dc_capture_request(capture, &(dc_request){.id = request->id,
                                                     .prompt = request->prompt,
                                                     .params = &request->params,
                                                     .has_slot = slot >= 0 && !generation->discarded,
                                                     .slot = slot,
                                                     .meta = meta,
                                                     .meta_count = count});
}

/* `scratch` holds one row. */
static bool add_rows(dc_pending *pending, const dc_journal_decision *seen, float *scratch) {
    memcpy(scratch, dc_llama_decision_raw(seen), seen->vocab * sizeof *scratch);
    for (size_t i = 0; i < seen->change_count; i++)
        scratch[dc_llama_decision_changes(seen)[i].token] = dc_llama_decision_changes(seen)[i].value;
    return dc_capture_rows(pending, DC_RAW, dc_llama_decision_raw(seen), DC_F32, 1, seen->vocab) &&
           dc_capture_rows(pending, DC_PENALIZED, scratch, DC_F32, 1, seen->vocab);
}

/* A program that keeps its prompt out of the penalties has a first anchor that the trace cannot know. */
static bool has_anchor(const dc_planned *request, size_t first) {
    const int32_t anchor = request->generation->decisions[first].anchor;
    const dc_ids prompt = request->prompt;
    if (anchor < 0 || request->generation->irregular)
        return false;
    return first > 0 || (prompt.count > 0 && (request->answer || prompt.ids[prompt.count - 1] == anchor));
}

/* Whether the program stopped in the middle of its last round, for a reason that only it knows. */
static bool is_cut(const dc_planned *request, size_t first, const dc_step *step) {
    const size_t last = step->tokens.count - 1;
    const bool answered = request->answer && request->answer->output_count >= 0;
    return !answered && first + step->tokens.count == request->generation->count &&
           last < step->drafts.count && step->tokens.ids[last] == step->drafts.ids[last];
}

static bool write_step(dc_capture *capture, step_place place, int32_t *tokens, float *scratch) {
    const dc_planned *request = place.request;
    const dc_llama_decision *decisions = &request->generation->decisions[place.first];
    const size_t length = dc_step_length(request->generation, place.first);
    dc_pending *pending = request->unchecked ? NULL : dc_capture_begin(capture);
    for (size_t i = 0; i < length; i++) {
        tokens[i] = decisions[i].seen->token;
        if (pending && !add_rows(pending, decisions[i].seen, scratch))
            return false;
    }
    dc_step step = {.request = request->id,
                    .has_anchor = has_anchor(request, place.first),
                    .anchor = decisions->anchor,
                    .drafts = request->generation->irregular ? (dc_ids){0} : decisions->drafts,
                    .tokens = {tokens, length},
                    .uncaptured = request->unchecked != NULL};
    step.cut = is_cut(request, place.first, &step);
    return pending ? dc_capture_commit(capture, pending, &step) : dc_capture_step(capture, &step);
}

/* Unless the server stopped at an end token or at the client's limit, the oracle cannot tell where. */
static bool output_is_cut(const dc_planned *request) {
    const char *stop = request->answer->stop_type ? request->answer->stop_type : "";
    const bool at_limit =
        strcmp(stop, "limit") == 0 && request->answer->output_count == request->params.max_tokens;
    return !at_limit && strcmp(stop, "eos") != 0;
}

static bool write_finish(dc_capture *capture, const dc_planned *request) {
    const dc_completion *answer = request->answer;
    dc_finish finish = {.request = request->id};
    char counts[64];
    const dc_label reported = {"server_counts", counts};
    if (answer && answer->has_tokens && !request->refused) {
        finish.has_output = true;
        finish.output = (dc_ids){answer->tokens, answer->token_count};
        finish.cut = output_is_cut(request);
    }
    if (answer && answer->proposed >= 0 && !request->generation->irregular) {
        /* After a restore, the server counts the drafts of the round that it threw away, and not those of
         * the replay. This request holds the replay. */
        const dc_draft_totals totals = dc_generation_totals(request->generation);
        const int64_t proposed =
            answer->proposed - request->generation->discarded_drafts + totals.replayed_drafts;
        finish.proposed = (dc_counter){true, proposed < 0 ? answer->proposed : proposed};
        finish.accepted = (dc_counter){true, answer->accepted};
        snprintf(counts, sizeof counts, "%" PRId64 " drafted, %" PRId64 " accepted", answer->proposed,
                 answer->accepted);
        finish.meta = &reported;
        finish.meta_count = totals.replays > 0;
    }
    return dc_capture_finish(capture, &finish);
}

static bool write_events(dc_capture *capture, const dc_trace_plan *plan, dc_arena *arena, dc_error *error) {
    size_t decisions = 0, count = 0;
    for (size_t i = 0; i < plan->count; i++)
        decisions += plan->requests[i].generation->count;
    step_place *steps = dc_arena_alloc(arena, decisions, sizeof *steps);
    int32_t *tokens = dc_arena_alloc(arena, decisions, sizeof *tokens);
    float *scratch = dc_arena_alloc(arena, plan->vocab, sizeof *scratch);
    if (!steps || !tokens || !scratch)
        return dc_fail_memory(error);
    for (const dc_planned *request = plan->requests; request < plan->requests + plan->count; request++)
        for (size_t i = 0; i < request->generation->count; i += dc_step_length(request->generation, i))
            steps[count++] = (step_place){request, i};
    qsort(steps, count, sizeof *steps, by_order);
    for (const step_place *step = steps; step < steps + count; step++) {
        const dc_generation *generation = step->request->generation;
        const bool is_last = step->first + dc_step_length(generation, step->first) == generation->count;
        if ((step->first == 0 && !write_request(capture, step->request)) ||
            !write_step(capture, *step, tokens, scratch) ||
            (is_last && !write_finish(capture, step->request)))
            return dc_fail(error, "%s", dc_capture_error(capture));
    }
    return true;
}

bool dc_trace_plan_write(const dc_trace_plan *plan, const dc_capture_options *given, dc_error *error) {
    static const char *const names[DC_STAGE_COUNT] = {
        [DC_TEMPERATURE] = "temperature", [DC_TOP_K] = "top_k", [DC_TOP_P] = "top_p", [DC_MIN_P] = "min_p"};
    char order[64];
    snprintf(order, sizeof order, "%s,%s,%s,%s", names[plan->sampler_order[0]], names[plan->sampler_order[1]],
             names[plan->sampler_order[2]], names[plan->sampler_order[3]]);
    dc_capture_options options = *given;
    options.vocab = plan->vocab;
    options.dialect = "llama.cpp";
    options.overrides = &(dc_label){"sampler_order", order};
    options.override_count = 1;
    dc_capture *capture;
    if (!dc_capture_open(&capture, &options, error))
        return false;
    dc_arena arena = {0};
    const bool written = write_events(capture, plan, &arena, error);
    dc_arena_free(&arena);
    return dc_capture_close(capture, written ? error : NULL) && written;
}
