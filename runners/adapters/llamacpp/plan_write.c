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

/* The prompt is there so that only draws behind the same text are taken for draws from the same law. */
static bool write_draws_request(dc_capture *capture, const dc_planned *request) {
    const dc_label meta = {"draws_of", request->id};
    return dc_capture_request(capture, &(dc_request){.id = request->draws_id,
                                                     .prompt = request->prompt,
                                                     .params = &request->draws_params,
                                                     .meta = &meta,
                                                     .meta_count = 1,
                                                     .parent = request->parent});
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
                                                     .meta_count = count,
                                                     .parent = request->parent}) &&
           (!request->draws_id || write_draws_request(capture, request));
}

/* Room for the longest step. */
typedef struct step_room {
    int32_t *tokens;
    dc_ids *banned;
    float *row;
} step_room;

static const float *penalized_row(const dc_journal_decision *seen, float *row) {
    memcpy(row, dc_llama_decision_raw(seen), seen->vocab * sizeof *row);
    for (size_t i = 0; i < seen->change_count; i++)
        row[dc_llama_decision_changes(seen)[i].token] = dc_llama_decision_changes(seen)[i].value;
    return row;
}

static bool add_rows(dc_pending *pending, const dc_journal_decision *seen, float *row) {
    return dc_capture_rows(pending, DC_RAW, dc_llama_decision_raw(seen), DC_F32, 1, seen->vocab) &&
           dc_capture_rows(pending, DC_PENALIZED, penalized_row(seen, row), DC_F32, 1, seen->vocab);
}

/* `seen` may be NULL. The request of draws has no penalties, so its raw row is the penalized one. */
static bool write_draw(dc_capture *capture, const char *id, const dc_journal_decision *seen, float *row) {
    if (!seen)
        return true;
    const dc_step step = {.request = id,
                          .tokens = {&seen->token, 1},
                          .raw = {penalized_row(seen, row), DC_F32, 1, seen->vocab}};
    return dc_capture_step(capture, &step);
}

static bool write_draws(dc_capture *capture, step_place place, float *row) {
    const char *id = place.request->draws_id;
    const dc_llama_decision *decisions = &place.request->generation->decisions[place.first];
    for (size_t i = 0; id && i < dc_step_length(place.request->generation, place.first); i++)
        if (!write_draw(capture, id, decisions[i].refused, row) ||
            !write_draw(capture, id, decisions[i].seen, row))
            return false;
    return true;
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

static bool write_step(dc_capture *capture, step_place place, const step_room *room) {
    const dc_planned *request = place.request;
    const dc_llama_decision *decisions = &request->generation->decisions[place.first];
    const size_t length = dc_step_length(request->generation, place.first);
    dc_pending *pending = request->unchecked ? NULL : dc_capture_begin(capture);
    bool any_banned = false;
    for (size_t i = 0; i < length; i++) {
        room->tokens[i] = decisions[i].token;
        room->banned[i] = (dc_ids){&decisions[i].token, decisions[i].banned};
        any_banned |= pending && decisions[i].banned;
        if (pending && !add_rows(pending, decisions[i].seen, room->row))
            return false;
    }
    dc_step step = {.request = request->id,
                    .has_anchor = has_anchor(request, place.first),
                    .anchor = decisions->anchor,
                    .drafts = request->generation->irregular ? (dc_ids){0} : decisions->drafts,
                    .tokens = {room->tokens, length},
                    .banned = any_banned ? room->banned : NULL,
                    .mask_count = any_banned ? length : 0,
                    .uncaptured = request->unchecked != NULL};
    step.cut = is_cut(request, place.first, &step);
    return pending ? dc_capture_commit(capture, pending, &step) : dc_capture_step(capture, &step);
}

/* Unless the server stopped at an end token or at the client's limit, the oracle cannot tell where. */
static bool output_is_cut(const dc_planned *request) {
    const dc_completion *answer = request->answer;
    const dc_generation *generation = request->generation;
    if (answer->stop_type)
        return strcmp(answer->stop_type, "eos") != 0 && (strcmp(answer->stop_type, "limit") != 0 ||
                                                         answer->output_count != request->params.max_tokens);
    const size_t count = answer->output_count > 0 && (size_t)answer->output_count < generation->count
                             ? (size_t)answer->output_count
                             : generation->count;
    return (int64_t)count != request->params.max_tokens &&
           !dc_is_end_token(generation, generation->decisions[count - 1].token);
}

static bool write_finish(dc_capture *capture, const dc_planned *request) {
    const dc_completion *answer = request->answer;
    const dc_generation *generation = request->generation;
    /* A restore explains why the picks that it threw away go no further. */
    dc_finish finish = {.request = request->id,
                        .cut = answer ? output_is_cut(request) : generation->discarded};
    char counts[64];
    const dc_label reported = {"server_counts", counts};
    if (answer && answer->has_tokens && !request->refused) {
        finish.has_output = true;
        finish.output = (dc_ids){answer->tokens, answer->token_count};
    }
    if (answer && answer->proposed >= 0 && !generation->irregular) {
        finish.proposed = (dc_counter){true, dc_server_drafts(generation, answer->proposed)};
        finish.accepted = (dc_counter){true, dc_server_acceptances(generation, answer->accepted)};
        snprintf(counts, sizeof counts, "%" PRId64 " drafted, %" PRId64 " accepted", answer->proposed,
                 answer->accepted);
        finish.meta = &reported;
        finish.meta_count =
            finish.proposed.value != answer->proposed || finish.accepted.value != answer->accepted;
    }
    return dc_capture_finish(capture, &finish) &&
           (!request->draws_id ||
            dc_capture_finish(capture, &(dc_finish){.request = request->draws_id, .cut = true}));
}

static bool write_events(dc_capture *capture, const dc_trace_plan *plan, dc_arena *arena, dc_error *error) {
    size_t decisions = 0, count = 0;
    for (size_t i = 0; i < plan->count; i++)
        decisions += plan->requests[i].generation->count;
    step_place *steps = dc_arena_alloc(arena, decisions, sizeof *steps);
    const step_room room = {dc_arena_alloc(arena, decisions, sizeof *room.tokens),
                            dc_arena_alloc(arena, decisions, sizeof *room.banned),
                            dc_arena_alloc(arena, plan->vocab, sizeof *room.row)};
    if (!steps || !room.tokens || !room.banned || !room.row)
        return dc_fail_memory(error);
    for (const dc_planned *request = plan->requests; request < plan->requests + plan->count; request++)
        for (size_t i = 0; i < request->generation->count; i += dc_step_length(request->generation, i))
            steps[count++] = (step_place){request, i};
    qsort(steps, count, sizeof *steps, by_order);
    for (const step_place *step = steps; step < steps + count; step++) {
        const dc_generation *generation = step->request->generation;
        const bool is_last = step->first + dc_step_length(generation, step->first) == generation->count;
        if ((step->first == 0 && !write_request(capture, step->request)) ||
            !write_step(capture, *step, &room) || !write_draws(capture, *step, room.row) ||
            (is_last && !write_finish(capture, step->request)))
            return dc_fail(error, "%s", dc_capture_error(capture));
    }
    return true;
}

bool dc_trace_plan_write(const dc_trace_plan *plan, const dc_capture_options *given, dc_error *error) {
    dc_capture_options options = *given;
    options.vocab = plan->vocab;
    options.dialect = "llama.cpp";
    dc_capture *capture;
    if (!dc_capture_open(&capture, &options, error))
        return false;
    dc_arena arena = {0};
    const bool written = write_events(capture, plan, &arena, error);
    dc_arena_free(&arena);
    return dc_capture_close(capture, written ? error : NULL) && written;
}
