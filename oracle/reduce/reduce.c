/* The cuts. Each is proposed as a changed copy of the best excerpt so far, and kept only if the finding
 * stays. */
#include "oracle/reduce/reduce.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fixtures/trace/inline_writer.h"
#include "oracle/follow/ids.h"
#include "oracle/reduce/trial.h"
#include "reference/half.h"
#include "reference/settings.h"

/* Tries `cut` on stretches of the `*count` items, from all of them down to one. A cut that is kept lowers
 * *count, unless the stretch held nothing that may go. */
static void shrink(dc_reduction *r, const size_t *count,
                   void (*cut)(dc_reduction *, size_t begin, size_t end)) {
    for (size_t size = *count; size; size = size == 1 ? 0 : (size + 1) / 2)
        for (size_t end = *count; end > 0 && !dc_reduction_is_spent(r); end -= end < size ? end : size)
            cut(r, end < size ? 0 : end - size, end);
}

static size_t at_most(size_t value, size_t limit) {
    return value < limit ? value : limit;
}

/* ---- The failing step ---- */

static void drop_evidence(dc_reduction *r) {
    dc_excerpt e = r->best;
    e.step.has_anchor = false;
    dc_reduction_try(r, e);
    e = r->best;
    e.step.q = (dc_rows){0};
    e.step.q_one_hot = false;
    e.step.verify = DC_VERIFY_TOKEN;
    dc_reduction_try(r, e);
    e = r->best;
    e.step.u_accept_count = 0;
    if (r->original->check != DC_CHECK_ACCEPT) /* there the uniform is part of what went wrong */
        dc_reduction_try(r, e);
    e = r->best;
    e.step.u_sample.drawn = false;
    dc_reduction_try(r, e);
    e = r->best;
    e.step.mask_count = 0;
    e.step.banned = e.step.allowed = NULL;
    dc_reduction_try(r, e);
    /* Without its penalized row, a pick would be judged by the reference and not by the engine's own logits.
     */
    e = r->best;
    e.step.penalized.count = 0;
    if (e.row < 0)
        dc_reduction_try(r, e);
}

static bool keep_first_rows(dc_reduction *r, size_t rows, size_t drafts) {
    dc_excerpt e = r->best;
    dc_step *step = &e.step;
    step->cut |= drafts >= rows && step->tokens.count > rows;
    step->u_sample.drawn &= step->tokens.count <= rows;
    step->drafts.count = at_most(step->drafts.count, drafts);
    step->q.count = at_most(step->q.count, drafts);
    step->q_one_hot &= step->drafts.count != 0;
    step->u_accept_count = at_most(step->u_accept_count, drafts);
    step->tokens.count = at_most(step->tokens.count, rows);
    step->logprob_count = at_most(step->logprob_count, rows);
    step->raw.count = at_most(step->raw.count, rows);
    step->penalized.count = at_most(step->penalized.count, rows);
    step->mask_count = at_most(step->mask_count, rows);
    step->kept_count = at_most(step->kept_count, rows);
    return dc_reduction_try(r, e);
}

static void drop_later_rows(dc_reduction *r) {
    if (r->best.step.parents.count) {
        dc_prune_branches(r);
        return;
    }
    const size_t count = r->best.step.raw.count;
    for (size_t rows = r->best.row < 0 ? 1 : (size_t)r->best.row + 1; rows <= count; rows++)
        if (keep_first_rows(r, rows, rows - 1) || keep_first_rows(r, rows, rows))
            return;
}

static void skip_row(dc_rows *rows) {
    if (rows->count)
        *rows = (dc_rows){dc_row_at(rows, 1), rows->dtype, rows->count - 1, rows->width};
}

/* Moves an accepted first draft into the history. */
static bool drop_first_row(dc_reduction *r) {
    dc_excerpt e = r->best;
    dc_step *step = &e.step;
    if (e.row == 0 || step->parents.count || step->tokens.count < 2 || dc_round_of(step).shape.accepted == 0)
        return false;
    e.atoms = dc_arena_alloc(&r->arena, e.atom_count + 1, sizeof *e.atoms);
    if (!e.atoms)
        return false;
    memcpy(e.atoms, r->best.atoms, e.atom_count * sizeof *e.atoms);
    e.atoms[e.atom_count++] = (dc_atom){DC_ATOM_TOKEN, step->tokens.ids[0]};
    e.row -= e.row > 0;
    step->drafts = (dc_ids){step->drafts.ids + 1, step->drafts.count - 1};
    step->tokens = (dc_ids){step->tokens.ids + 1, step->tokens.count - 1};
    skip_row(&step->raw);
    skip_row(&step->penalized);
    skip_row(&step->q);
    if (step->logprob_count) {
        step->logprobs++;
        step->logprob_count--;
    }
    if (step->kept_count) {
        step->kept++;
        step->kept_count--;
    }
    if (step->u_accept_count) {
        step->u_accept++;
        step->u_accept_count--;
    }
    if (step->mask_count) {
        const dc_ids **masks = step->allowed ? &step->allowed : &step->banned;
        ++*masks;
        step->mask_count--;
    }
    return dc_reduction_try(r, e);
}

static void merge_tokens(dc_reduction *r) {
    if (r->best.step.parents.count)
        return;
    const float *p = dc_reduction_p(r, (size_t)r->best.row);
    dc_excerpt e;
    r->merged = p && dc_excerpt_merge(&r->best, p, r->original->check == DC_CHECK_DRAW, &r->arena, &e) &&
                dc_reduction_try(r, e);
}

/* Every row of a block bears on its decision, so none is dropped. */
static void merge_block(dc_reduction *r) {
    const dc_step *step = &r->best.step;
    const size_t rows = step->drafts.count + (step->tokens.count > step->drafts.count);
    const float **p =
        rows <= step->raw.count ? (const float **)dc_arena_alloc(&r->arena, rows, sizeof *p) : NULL;
    for (size_t row = 0; p && row < rows; row++) {
        p[row] = dc_reduction_p(r, row);
        if (!p[row])
            return;
    }
    dc_excerpt e;
    r->merged = p && dc_excerpt_merge_block(&r->best, p, rows, &r->arena, &e) && dc_reduction_try(r, e);
}

/* ---- The vocabulary ---- */

static bool is_named(const dc_reduction *r, int32_t id) {
    const dc_step *step = &r->best.step;
    return id == r->best.token || dc_ids_hold(step->tokens, id) || dc_ids_hold(step->drafts, id) ||
           (step->has_anchor && (id == step->anchor || id == r->last_token));
}

static void cut_columns(dc_reduction *r, size_t begin, size_t end) {
    dc_excerpt e = r->best;
    int32_t *own = e.columns;
    e.columns = calloc(e.column_count, sizeof *own);
    e.column_count = 0;
    for (size_t at = 0; e.columns && at < r->best.column_count; at++)
        if (at < begin || at >= end || is_named(r, own[at]))
            e.columns[e.column_count++] = own[at];
    const bool smaller = e.columns && e.column_count < r->best.column_count;
    if (smaller && dc_reduction_try(r, e))
        r->best.columns = memcpy(own, e.columns, e.column_count * sizeof *own);
    free(e.columns);
}

/* ---- The history ---- */

/* False if none of them is long enough. */
static bool shorten_windows(dc_params *params, int64_t tokens) {
    int64_t *windows[DC_SETTING_COUNT];
    const size_t count = dc_params_windows(params, windows);
    bool shortened = false;
    for (size_t i = 0; i < count; i++)
        if (*windows[i] > tokens) {
            *windows[i] -= tokens;
            shortened = true;
        }
    return shortened;
}

/* Tokens that only fill a window can go if the window shrinks with them. */
static bool try_fewer_tokens(dc_reduction *r, dc_excerpt e, int64_t tokens_dropped) {
    if (dc_reduction_try(r, e))
        return true;
    const bool shortened = shorten_windows(&e.params, tokens_dropped);
    return shortened && dc_reduction_try(r, e);
}

/* Drops the atoms in [begin, end), or with `only` just those that it picks. */
static void cut_some_atoms(dc_reduction *r, size_t begin, size_t end,
                           bool (*only)(const dc_excerpt *, dc_atom)) {
    dc_excerpt e = r->best;
    dc_atom *own = e.atoms, *atoms = calloc(e.atom_count + 1, sizeof *own);
    int64_t tokens = 0;
    e.atoms = atoms;
    e.atom_count = 0;
    for (size_t at = 0; atoms && at < r->best.atom_count; at++)
        if (at < begin || at >= end || (only && !only(&r->best, own[at])))
            atoms[e.atom_count++] = own[at];
        else
            tokens += own[at].kind == DC_ATOM_TOKEN || own[at].kind == DC_ATOM_PROMPT;
    const bool smaller = atoms && e.atom_count < r->best.atom_count;
    if (smaller && try_fewer_tokens(r, e, tokens))
        r->best.atoms = memcpy(own, atoms, e.atom_count * sizeof *own);
    free(atoms);
}

static void cut_atoms(dc_reduction *r, size_t begin, size_t end) {
    cut_some_atoms(r, begin, end, NULL);
}

static bool is_structure(const dc_excerpt *excerpt, dc_atom atom) {
    (void)excerpt;
    return atom.kind == DC_ATOM_DRAFT || atom.kind == DC_ATOM_STEP_END || atom.kind == DC_ATOM_RESUME;
}

static bool is_not_output(const dc_excerpt *excerpt, dc_atom atom) {
    (void)excerpt;
    return atom.kind != DC_ATOM_TOKEN;
}

static bool is_bystander(const dc_excerpt *excerpt, dc_atom atom) {
    return !is_structure(excerpt, atom) && atom.id != excerpt->token;
}

/* From the last to the first, so that the penalties go only once nothing else will. The temperature stays: it
 * chooses the rules. */
static void reset_settings(dc_reduction *r) {
    for (size_t i = DC_SETTING_COUNT; i-- > 0;) {
        dc_excerpt e = r->best;
        if (i == DC_SETTING_temperature || dc_setting_is_default(&DC_SETTINGS[i], &e.params))
            continue;
        dc_setting_reset(&DC_SETTINGS[i], &e.params);
        dc_reduction_try(r, e);
    }
}

static void reduce_step(dc_reduction *r) {
    const dc_check check = r->original->check;
    if (r->best.step.verify == DC_VERIFY_BLOCK && (check == DC_CHECK_ACCEPT || check == DC_CHECK_DRAW)) {
        merge_block(r);
        return;
    }
    drop_later_rows(r);
    if (check == DC_CHECK_ACCEPT || check == DC_CHECK_DRAW) {
        merge_tokens(r);
        drop_evidence(r);
        return;
    }
    drop_evidence(r);
    while (drop_first_row(r))
        continue;
    dc_prune_leaves(r);
    cut_some_atoms(r, 0, r->best.atom_count, is_structure);
    for (size_t size = SIZE_MAX; r->best.atom_count + r->best.column_count < size;) {
        size = r->best.atom_count + r->best.column_count;
        shrink(r, &r->best.column_count, cut_columns);
        cut_some_atoms(r, 0, r->best.atom_count, is_bystander);
        shrink(r, &r->best.atom_count, cut_atoms);
        reset_settings(r);
    }
}

/* ---- A failing finish ---- */

/* Takes `size` tokens off one end of both the selected and the delivered tokens. False if they have not as
 * many, or differ at the front. */
static bool trim(dc_excerpt *e, size_t size, bool front) {
    dc_ids *output = &e->finish.output;
    if (size >= e->atom_count || size > output->count)
        return false;
    e->atom_count -= size;
    output->count -= size;
    if (!front)
        return true;
    for (size_t at = 0; at < size; at++)
        if (e->atoms[at].id != output->ids[at])
            return false;
    e->atoms += size;
    output->ids += size;
    if (e->params.max_tokens == DC_UNLIMITED)
        return true;
    e->params.max_tokens -= (int64_t)size;
    return e->params.max_tokens > 0;
}

/* Trims as many tokens as leave the finding. */
static void trim_delivery(dc_reduction *r, bool front) {
    for (size_t size = r->best.atom_count; size && !dc_reduction_is_spent(r);) {
        dc_excerpt e = r->best;
        const bool possible = trim(&e, size, front);
        if (!possible || !dc_reduction_try(r, e))
            size /= 2;
    }
}

/* Keeps the ids that the excerpt still holds. No row needs any other. */
static void keep_used_columns(dc_reduction *r) {
    dc_excerpt e = r->best;
    bool *used = dc_arena_alloc(&r->arena, e.vocab, sizeof *used);
    e.columns = dc_arena_alloc(&r->arena, e.vocab, sizeof *e.columns);
    if (!used || !e.columns)
        return;
    for (size_t at = 0; at < e.atom_count + e.finish.output.count; at++) {
        const int32_t id = at < e.atom_count ? e.atoms[at].id : e.finish.output.ids[at - e.atom_count];
        if (id >= 0 && (size_t)id < e.vocab)
            used[id] = true;
    }
    e.column_count = 0;
    for (size_t id = 0; id < e.vocab; id++)
        if (used[id])
            e.columns[e.column_count++] = (int32_t)id;
    dc_reduction_try(r, e);
}

static void reduce_finish(dc_reduction *r) {
    dc_excerpt e = r->best;
    if (r->original->check == DC_CHECK_COUNTERS) {
        e.finish.has_output = false;
        e.finish.output.count = 0;
        dc_reduction_try(r, e);
        keep_used_columns(r);
        reset_settings(r);
        shrink(r, &r->best.atom_count, cut_atoms);
    } else {
        e.finish.rounds = e.finish.proposed = e.finish.accepted = (dc_counter){0};
        e.finish.prompt_tokens = e.finish.completion_tokens = (dc_counter){0};
        dc_reduction_try(r, e);
        cut_some_atoms(r, 0, r->best.atom_count, is_not_output);
        trim_delivery(r, true);
        trim_delivery(r, false);
    }
    reset_settings(r);
    keep_used_columns(r);
}

/* ---- The fixture ---- */

static const char *describe_ids(dc_reduction *r) {
    enum { MOST_LISTED = 64 };
    if (r->merged)
        return "merged; the logits are log p";
    const char *text = "";
    for (size_t i = 0; text && i < at_most(r->best.column_count, MOST_LISTED); i++)
        text = dc_arena_printf(&r->arena, "%s%s%d", text, i ? " " : "", r->best.columns[i]);
    return text && r->best.column_count > MOST_LISTED ? dc_arena_printf(&r->arena, "%s ...", text) : text;
}

static bool write_fixture(dc_reduction *r, const char *path, FILE *out) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const dc_label meta[] = {{"reduced_from", dc_arena_printf(&r->arena, "%s:%zu", name, r->original->line)},
                             {"original_ids", describe_ids(r)}};
    dc_events events;
    if (r->failed || !meta[0].value || !meta[1].value || !dc_excerpt_events(&r->best, &r->arena, &events))
        return false;
    const dc_trace_header header = {
        .vocab = events.vocab, .dialect = r->best.dialect, .meta = meta, .meta_count = DC_COUNT(meta)};
    return dc_write_inline_trace(out, &header, events.items, events.count);
}

bool dc_reduce(dc_trace *trace, const dc_finding *finding, FILE *out, dc_error *error) {
    dc_reduction r = {.original = finding};
    bool ok = dc_excerpt_read(trace, finding, &r.arena, &r.best, error) &&
              (dc_reduction_start(&r) || dc_fail(error, "the finding does not show in its request alone"));
    if (ok && r.best.type == DC_EVENT_STEP)
        reduce_step(&r);
    else if (ok)
        reduce_finish(&r);
    ok = ok && (write_fixture(&r, dc_trace_header_of(trace)->name, out) || dc_fail_memory(error));
    dc_arena_free(&r.arena);
    return ok;
}
