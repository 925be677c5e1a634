/* Turning an excerpt back into events, with its ids renumbered. */
#include <math.h>

#include "oracle/follow/ids.h"
#include "oracle/reduce/excerpt.h"
#include "reference/half.h"

typedef struct writing {
    const dc_excerpt *excerpt;
    dc_arena *arena;
    dc_events *events;
    bool failed; /* without memory */
} writing;

int64_t dc_excerpt_column(const dc_excerpt *excerpt, int64_t id) {
    const size_t low = dc_first_not_below((dc_ids){excerpt->columns, excerpt->column_count}, id);
    return low < excerpt->column_count && excerpt->columns[low] == id ? (int64_t)low : -1;
}

static bool is_token(dc_atom atom) {
    return atom.kind != DC_ATOM_STEP_END && atom.kind != DC_ATOM_RESUME;
}

static size_t reduced_vocab(const dc_excerpt *excerpt) {
    for (size_t i = 0; i < excerpt->atom_count; i++) {
        const dc_atom atom = excerpt->atoms[i];
        if (is_token(atom) && atom.id >= 0 && (size_t)atom.id < excerpt->vocab &&
            dc_excerpt_column(excerpt, atom.id) < 0)
            return excerpt->column_count + 1;
    }
    return excerpt->column_count;
}

/* An id outside the vocabulary stays outside it. */
static int32_t renumbered(const writing *w, int64_t id) {
    if (id < 0 || (size_t)id >= w->excerpt->vocab)
        return (int32_t)(id < 0 ? id : id - (int64_t)w->excerpt->vocab + (int64_t)w->events->vocab);
    const int64_t column = dc_excerpt_column(w->excerpt, id);
    return (int32_t)(column < 0 ? (int64_t)w->excerpt->column_count : column);
}

static void *allocate(writing *w, size_t count, size_t size) {
    void *items = dc_arena_alloc(w->arena, count, size);
    w->failed |= !items;
    return items;
}

/* With `kept_only`, ids that have no column are left out. */
static dc_ids renumber(writing *w, dc_ids ids, bool kept_only) {
    int32_t *result = allocate(w, ids.count, sizeof *result);
    size_t count = 0;
    for (size_t i = 0; result && i < ids.count; i++)
        if (!kept_only || dc_excerpt_column(w->excerpt, ids.ids[i]) >= 0)
            result[count++] = renumbered(w, ids.ids[i]);
    return (dc_ids){result, count};
}

/* The ids of atoms [begin, end) that are of one kind. */
static dc_ids ids_of_kind(writing *w, int kind, size_t begin, size_t end) {
    int32_t *ids = allocate(w, end - begin, sizeof *ids);
    size_t count = 0;
    for (size_t at = begin; ids && at < end; at++)
        if ((int)w->excerpt->atoms[at].kind == kind)
            ids[count++] = renumbered(w, w->excerpt->atoms[at].id);
    return (dc_ids){ids, count};
}

static dc_rows cut_rows(writing *w, dc_rows rows, float filler) {
    const size_t width = w->events->vocab, size = dc_dtype_size(rows.dtype), kept = w->excerpt->column_count;
    const uint16_t half = rows.dtype == DC_F32 ? 0 : dc_half_from_float(rows.dtype, filler);
    const void *filler_bytes = rows.dtype == DC_F32 ? (const void *)&filler : &half;
    char *data = allocate(w, rows.count * width, size);
    for (size_t row = 0; data && row < rows.count; row++)
        for (size_t column = 0; column < width; column++) {
            const char *from = dc_row_at(&rows, row);
            memcpy(data + (row * width + column) * size,
                   column < kept ? from + (size_t)w->excerpt->columns[column] * size : filler_bytes, size);
        }
    return (dc_rows){data, rows.dtype, rows.count, rows.count ? width : 0};
}

static const dc_ids *cut_masks(writing *w, const dc_ids *masks, size_t count) {
    dc_ids *result = masks && count ? allocate(w, count, sizeof *result) : NULL;
    for (size_t i = 0; result && i < count; i++)
        result[i] = renumber(w, masks[i], true);
    return result;
}

static void add(writing *w, dc_event event) {
    w->events->items[w->events->count++] = event;
}

static void add_uncaptured(writing *w, const char *request, dc_ids drafts, dc_ids tokens) {
    if (tokens.count)
        add(w,
            (dc_event){.type = DC_EVENT_STEP,
                       .step = {.request = request, .drafts = drafts, .tokens = tokens, .uncaptured = true}});
}

static void add_previous_request(writing *w) {
    const dc_ids tokens = ids_of_kind(w, DC_ATOM_INHERITED, 0, w->excerpt->atom_count);
    const char *id = strcmp(w->excerpt->request, "previous") == 0 ? "before" : "previous";
    if (!tokens.count)
        return;
    add(w, (dc_event){.type = DC_EVENT_REQUEST, .request = {.id = id}});
    add_uncaptured(w, id, (dc_ids){0}, tokens);
    add(w, (dc_event){.type = DC_EVENT_FINISH, .finish = {.request = id}});
}

/* A word that holds an id without a column is left out. */
static dc_words renumber_words(writing *w, dc_words words) {
    dc_ids *result = allocate(w, words.count, sizeof *result);
    size_t count = 0;
    for (size_t i = 0; result && i < words.count; i++) {
        result[count] = renumber(w, words.words[i], true);
        count += result[count].count == words.words[i].count;
    }
    return (dc_words){result, count};
}

static void add_request(writing *w) {
    const dc_excerpt *excerpt = w->excerpt;
    dc_params *params = allocate(w, 1, sizeof *params);
    dc_bias *bias = allocate(w, excerpt->params.logit_bias_count, sizeof *bias);
    if (!params || !bias)
        return;
    *params = excerpt->params;
    params->stop_tokens = renumber(w, params->stop_tokens, true);
    params->dry_breakers = renumber_words(w, params->dry_breakers);
    params->bad_words = renumber_words(w, params->bad_words);
    params->logit_bias = bias;
    params->logit_bias_count = 0;
    for (size_t i = 0; i < excerpt->params.logit_bias_count; i++) {
        const dc_bias own = excerpt->params.logit_bias[i];
        if (dc_excerpt_column(excerpt, own.token) >= 0)
            bias[params->logit_bias_count++] = (dc_bias){renumbered(w, own.token), own.value};
    }
    const dc_ids prompt = ids_of_kind(w, DC_ATOM_PROMPT, 0, excerpt->atom_count);
    add(w, (dc_event){.type = DC_EVENT_REQUEST,
                      .request = {.id = excerpt->request, .prompt = prompt, .params = params}});
}

static void add_history(writing *w) {
    const dc_excerpt *excerpt = w->excerpt;
    for (size_t begin = 0, end = 0; end <= excerpt->atom_count; end++) {
        if (end < excerpt->atom_count && is_token(excerpt->atoms[end]))
            continue;
        add_uncaptured(w, excerpt->request, ids_of_kind(w, DC_ATOM_DRAFT, begin, end),
                       ids_of_kind(w, DC_ATOM_TOKEN, begin, end));
        begin = end;
        if (end < excerpt->atom_count && excerpt->atoms[end].kind == DC_ATOM_RESUME) {
            const char *mode = excerpt->atoms[end].id ? "swap" : NULL;
            add(w, (dc_event){.type = DC_EVENT_PREEMPT, .pause = {excerpt->request, mode}});
            add(w, (dc_event){.type = DC_EVENT_RESUME, .pause = {excerpt->request, mode}});
        }
    }
}

static void add_failing_event(writing *w) {
    dc_event event = {.type = w->excerpt->type, .step = w->excerpt->step, .finish = w->excerpt->finish};
    dc_step *step = &event.step;
    step->request = event.finish.request = w->excerpt->request;
    event.finish.output = renumber(w, event.finish.output, false);
    step->anchor = renumbered(w, step->anchor);
    step->drafts = renumber(w, step->drafts, false);
    step->tokens = renumber(w, step->tokens, false);
    step->raw = cut_rows(w, step->raw, -INFINITY);
    step->penalized = cut_rows(w, step->penalized, -INFINITY);
    step->q = cut_rows(w, step->q, 0);
    step->banned = cut_masks(w, step->banned, step->mask_count);
    step->allowed = cut_masks(w, step->allowed, step->mask_count);
    step->kept = cut_masks(w, step->kept, step->kept_count);
    add(w, event);
}

bool dc_excerpt_events(const dc_excerpt *excerpt, dc_arena *arena, dc_events *events) {
    writing w = {excerpt, arena, events, false};
    size_t marks = 0;
    for (size_t i = 0; i < excerpt->atom_count; i++)
        marks += !is_token(excerpt->atoms[i]);
    /* A mark gives at most a step, a preempt and a resume. */
    *events =
        (dc_events){.items = allocate(&w, 3 * marks + 6, sizeof(dc_event)), .vocab = reduced_vocab(excerpt)};
    if (w.failed)
        return false;
    events->token = renumbered(&w, excerpt->token);
    add_previous_request(&w);
    add_request(&w);
    add_history(&w);
    add_failing_event(&w);
    return !w.failed;
}
