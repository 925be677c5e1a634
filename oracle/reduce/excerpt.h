/* One request up to its failing event, in a form from which parts can be dropped. */
#ifndef DC_ORACLE_REDUCE_EXCERPT_H
#define DC_ORACLE_REDUCE_EXCERPT_H

#include "decodecheck/check.h"
#include "support/arena.h"

/* The history is a flat list of these, and stays well formed whichever are dropped. */
typedef struct dc_atom {
    enum {
        DC_ATOM_INHERITED, /* a token of the slot's previous request */
        DC_ATOM_PROMPT,
        DC_ATOM_DRAFT,
        DC_ATOM_TOKEN,
        DC_ATOM_STEP_END,
        DC_ATOM_RESUME /* `id` is 1 after a swap */
    } kind;
    int32_t id;
} dc_atom;

/* Ids are the trace's own throughout. Copying the struct shares its arrays. */
typedef struct dc_excerpt {
    size_t vocab;
    dc_dialect dialect;
    const char *request;
    dc_params params;
    dc_atom *atoms;
    size_t atom_count;
    dc_event_type type; /* of the failing event: a step or a finish */
    dc_step step;
    dc_finish finish;
    /* A step's rows keep these ids, ascending, which become 0, 1, 2... Any other id that the history holds
     * becomes one more token, whose logits are -inf. */
    int32_t *columns;
    size_t column_count;
    int64_t row, token; /* of the finding */
} dc_excerpt;

/* The excerpt as events. */
typedef struct dc_events {
    dc_event *items;
    size_t count, vocab;
    int64_t token; /* the finding's, renumbered */
} dc_events;

/* Reads the trace again. All that the excerpt points to lives in `arena`. */
bool dc_excerpt_read(dc_trace *trace, const dc_finding *finding, dc_arena *arena, dc_excerpt *excerpt,
                     dc_error *error);
/* False only without memory. */
bool dc_excerpt_events(const dc_excerpt *excerpt, dc_arena *arena, dc_events *events);
/* The column that holds `id`, or -1. */
int64_t dc_excerpt_column(const dc_excerpt *excerpt, int64_t id);

/* For an `accept` or `draw` finding: an excerpt with the same p and q for the draft and the token, and all
 * other tokens merged into a few. `p` is the row's, [vocab]. False only without memory. */
bool dc_excerpt_merge(const dc_excerpt *excerpt, const float *p, bool keep_order, dc_arena *arena,
                      dc_excerpt *merged);
/* The same for a round with block verification, which stays whole. p[i] is that of row i, and there are
 * `rows` of them: one for each draft, or for each token if those are more. */
bool dc_excerpt_merge_block(const dc_excerpt *excerpt, const float *const *p, size_t rows, dc_arena *arena,
                            dc_excerpt *merged);

#endif
