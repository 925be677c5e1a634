/* Copying one request out of a trace. */
#include <stdlib.h>

#include "oracle/diagnose/causes.h"
#include "oracle/evidence/digest_rows.h"
#include "oracle/follow/follower.h"
#include "oracle/reduce/excerpt.h"
#include "reference/half.h"
#include "reference/settings.h"

typedef struct reading {
    const dc_finding *finding;
    dc_arena *arena;
    dc_excerpt *excerpt;
    bool failed; /* without memory */
    bool done;
    dc_follower follower;
    dc_atom *atoms;
    size_t atom_count, atom_capacity;
} reading;

static void *copy(reading *r, const void *items, size_t count, size_t size) {
    void *result = dc_arena_copy(r->arena, items, count, size);
    r->failed |= !result;
    return result;
}

static dc_ids copy_ids(reading *r, dc_ids ids) {
    return (dc_ids){copy(r, ids.ids, ids.count, sizeof *ids.ids), ids.count};
}

static dc_rows copy_rows(reading *r, dc_rows rows) {
    rows.data = copy(r, rows.data, rows.count * rows.width, dc_dtype_size(rows.dtype));
    return rows;
}

static const dc_ids *copy_masks(reading *r, const dc_ids *masks, size_t count) {
    dc_ids *result = masks ? copy(r, masks, count, sizeof *masks) : NULL;
    for (size_t i = 0; result && i < count; i++)
        result[i] = copy_ids(r, masks[i]);
    return result;
}

static void add_atoms(reading *r, int kind, dc_ids ids) {
    r->failed |= !DC_RESERVE(r->atoms, r->atom_capacity, r->atom_count + ids.count);
    for (size_t i = 0; !r->failed && i < ids.count; i++)
        r->atoms[r->atom_count++] = (dc_atom){kind, ids.ids[i]};
}

static void add_mark(reading *r, int kind, int32_t id) {
    add_atoms(r, kind, (dc_ids){&id, 1});
}

static void take_request(reading *r, const dc_request *request) {
    r->failed |= !dc_params_copy(&r->excerpt->params, request->params, r->arena);
    if (r->follower.previous)
        add_atoms(r, DC_ATOM_INHERITED, dc_outline_selected(&r->follower.previous->outline));
    add_atoms(r, DC_ATOM_PROMPT, request->prompt);
}

static void take_failing_step(reading *r, dc_step step) {
    r->failed |= !dc_expand_digests(r->excerpt->vocab, &step, r->arena);
    step.drafts = copy_ids(r, step.drafts);
    step.parents = copy_ids(r, step.parents);
    step.tokens = copy_ids(r, step.tokens);
    step.raw = copy_rows(r, step.raw);
    step.penalized = copy_rows(r, step.penalized);
    step.q = copy_rows(r, step.q);
    step.banned = copy_masks(r, step.banned, step.mask_count);
    step.allowed = copy_masks(r, step.allowed, step.mask_count);
    step.kept_count = r->finding->check == DC_CHECK_KEPT ? step.kept_count : 0;
    step.kept = copy_masks(r, step.kept, step.kept_count);
    step.u_accept = copy(r, step.u_accept, step.u_accept_count, sizeof *step.u_accept);
    step.logprob_count = r->finding->check == DC_CHECK_LOGPROBS ? step.logprob_count : 0;
    step.logprobs = copy(r, step.logprobs, step.logprob_count, sizeof *step.logprobs);
    step.ms_count = step.meta_count = 0;
    r->excerpt->step = step;
}

/* The history holds chains alone. A tree becomes one with the same counts: the walked drafts come first. */
static void take_earlier_round(reading *r, const dc_round *round) {
    const size_t accepted = round->shape.accepted;
    const dc_ids last = {round->tokens.ids + accepted, round->tokens.count - accepted};
    add_atoms(r, DC_ATOM_DRAFT, (dc_ids){round->tokens.ids, accepted});
    bool would_accept = false;
    for (size_t draft = 0, listed = accepted; draft < round->drafts.count; draft++) {
        if (dc_round_reaches(round, draft + 1))
            continue;
        would_accept |= listed++ == accepted && last.count && last.ids[0] == round->drafts.ids[draft];
        add_atoms(r, DC_ATOM_DRAFT, (dc_ids){round->drafts.ids + draft, 1});
    }
    add_atoms(r, DC_ATOM_TOKEN, (dc_ids){round->tokens.ids, accepted});
    if (would_accept)
        add_mark(r, DC_ATOM_STEP_END, 0);
    add_atoms(r, DC_ATOM_TOKEN, last);
    add_mark(r, DC_ATOM_STEP_END, 0);
}

static void take_event(reading *r, const dc_followed *request, const dc_event *event) {
    r->excerpt->type = event->type;
    r->done = event->type == DC_EVENT_FINISH ||
              (event->type == DC_EVENT_STEP && request->latest.number == r->finding->step);
    if (event->type == DC_EVENT_REQUEST) {
        take_request(r, &event->request);
    } else if (event->type == DC_EVENT_FINISH) {
        r->excerpt->finish = event->finish;
        r->excerpt->finish.output = copy_ids(r, event->finish.output);
        r->excerpt->finish.meta_count = 0;
    } else if (r->done) {
        take_failing_step(r, event->step);
    } else if (event->type == DC_EVENT_STEP) {
        take_earlier_round(r, &request->latest.round);
    } else if (event->type == DC_EVENT_RESUME) {
        add_mark(r, DC_ATOM_RESUME, dc_mode_is(request->resumed, "swap"));
    }
}

static bool read_request(dc_trace *trace, reading *r, dc_error *error) {
    if (!dc_trace_rewind(trace, error))
        return false;
    while (!r->done && !r->failed) {
        dc_event event;
        const dc_read read = dc_trace_next(trace, &event, error);
        if (read != DC_READ_EVENT)
            return read == DC_READ_END && dc_fail(error, "the trace changed while it was being read");
        const dc_followed *request = dc_follow(&r->follower, &event, error);
        if (!request)
            return false;
        if (strcmp(request->id, r->finding->request) == 0)
            take_event(r, request, &event);
    }
    return true;
}

bool dc_excerpt_read(dc_trace *trace, const dc_finding *finding, dc_arena *arena, dc_excerpt *excerpt,
                     dc_error *error) {
    const dc_trace_header *header = dc_trace_header_of(trace);
    *excerpt = (dc_excerpt){.vocab = header->vocab,
                            .dialect = header->dialect,
                            .request = finding->request,
                            .row = finding->row,
                            .token = finding->token};
    reading r = {.finding = finding, .arena = arena, .excerpt = excerpt};
    r.follower.remembers_previous = (finding->causes & dc_cause_named("other-request")) != 0;
    const bool ok = read_request(trace, &r, error);
    excerpt->atoms = copy(&r, r.atoms, r.atom_count, sizeof *r.atoms);
    excerpt->atom_count = r.atom_count;
    excerpt->columns = dc_arena_alloc(arena, header->vocab, sizeof *excerpt->columns);
    for (size_t id = 0; excerpt->columns && id < header->vocab; id++)
        excerpt->columns[excerpt->column_count++] = (int32_t)id;
    free(r.atoms);
    dc_follower_free(&r.follower);
    return ok && ((!r.failed && excerpt->columns) || dc_fail_memory(error));
}
