/* Dropping a token from a sampled row would change p. Merging tokens does not. */
#include <math.h>

#include "oracle/follow/ids.h"
#include "oracle/reduce/excerpt.h"
#include "reference/accept/block.h"
#include "reference/half.h"

/* The draft, the token, and in each of the three stretches around them the tokens with p above q, and the
 * rest. */
enum { MOST_GROUPS = 8 };

typedef struct groups {
    double p[MOST_GROUPS], q[MOST_GROUPS];
    int32_t count, draft, token;
} groups;

/* Tokens on one side of weight * p = q add up to the same residual. With `keep_order`, running sums stay the
 * same too.
 */
static groups group_tokens(const dc_excerpt *excerpt, size_t row, const float *p, double weight,
                           int32_t draft, int32_t token, bool keep_order) {
    const dc_rows *q_rows = &excerpt->step.q;
    const void *q_row = row < q_rows->count ? dc_row_at(q_rows, row) : NULL;
    groups g = {.draft = draft < 0 ? draft : MOST_GROUPS};
    int32_t open[2] = {-1, -1};
    for (int32_t id = 0; (size_t)id < excerpt->vocab; id++) {
        const float q = q_row ? dc_row_value(q_row, q_rows->dtype, (size_t)id) : 0;
        int32_t own = -1, *group = id == draft || id == token ? &own : &open[weight * p[id] > q];
        if (group != &own && p[id] == 0 && q == 0)
            continue;
        if (*group < 0)
            *group = g.count++;
        g.p[*group] += p[id];
        g.q[*group] += q;
        g.draft = id == draft ? own : g.draft;
        g.token = id == token ? own : g.token;
        if (group == &own && keep_order)
            open[0] = open[1] = -1;
    }
    return g;
}

bool dc_excerpt_merge(const dc_excerpt *excerpt, const float *p, bool keep_order, dc_arena *arena,
                      dc_excerpt *merged) {
    const dc_step *step = &excerpt->step;
    const size_t row = (size_t)excerpt->row;
    const bool has_draft = row < step->drafts.count;
    const groups g = group_tokens(excerpt, row, p, 1, has_draft ? step->drafts.ids[row] : -1,
                                  step->tokens.ids[row], keep_order);
    struct {
        float logits[2 * MOST_GROUPS], q[MOST_GROUPS];
        int32_t columns[MOST_GROUPS], draft, tokens[2];
    } *m = dc_arena_alloc(arena, 1, sizeof *m);
    if (!m)
        return false;
    for (int32_t i = 0; i < g.count; i++) {
        m->logits[i] = m->logits[g.count + i] = (float)log(g.p[i]);
        m->q[i] = (float)g.q[i];
        m->columns[i] = i;
    }
    m->draft = g.draft;
    m->tokens[0] = m->tokens[1] = g.token;
    /* An accepted draft that had a token behind it keeps one, or it could be read as a correction. */
    const size_t rows = has_draft && g.draft == g.token && row + 1 < step->tokens.count ? 2 : 1;
    const size_t vocab = (size_t)g.count;
    *merged =
        (dc_excerpt){.vocab = vocab,
                     .dialect = excerpt->dialect,
                     .request = excerpt->request,
                     .params = dc_default_params(),
                     .type = DC_EVENT_STEP,
                     .step = {.drafts = {&m->draft, has_draft},
                              .tokens = {m->tokens, rows},
                              .raw = {m->logits, DC_F32, rows, vocab},
                              .q = {m->q, DC_F32, has_draft && step->q.count, vocab},
                              .q_one_hot = has_draft && step->q_one_hot,
                              .u_accept = row < step->u_accept_count ? step->u_accept + row : NULL,
                              .u_accept_count = row < step->u_accept_count,
                              .u_sample = row + 1 == step->tokens.count ? step->u_sample : (dc_uniform){0},
                              .cut = has_draft && g.draft == g.token && rows == 1},
                     .columns = m->columns,
                     .column_count = vocab,
                     .token = excerpt->token == step->tokens.ids[row] ? g.token : g.draft};
    merged->params.temperature = 1;
    return true;
}

/* The arrays of a block whose rows are each merged by themselves. */
typedef struct merged_block {
    float *logits, *q;
    int32_t *drafts, *tokens;
} merged_block;

/* Gives the weight behind the row's draft. */
static double merge_row(const dc_excerpt *excerpt, size_t row, const float *p, double weight,
                        merged_block *m) {
    const dc_step *step = &excerpt->step;
    const int32_t draft = row < step->drafts.count ? step->drafts.ids[row] : -1;
    const int32_t token = row < step->tokens.count ? step->tokens.ids[row] : draft;
    const groups g = group_tokens(excerpt, row, p, weight, draft, token, step->u_sample.drawn);
    for (size_t i = 0; i < MOST_GROUPS; i++) {
        m->logits[row * MOST_GROUPS + i] = (float)log(g.p[i]);
        m->q[row * MOST_GROUPS + i] = (float)g.q[i];
    }
    m->drafts[row] = g.draft;
    m->tokens[row] = g.token;
    if (g.draft < 0 || g.draft == MOST_GROUPS)
        return 0;
    const double q = step->q_one_hot ? 1 : g.q[g.draft];
    return dc_block_weight((dc_bounded){.value = weight}, (dc_bounded){.value = g.p[g.draft]}, q).value;
}

bool dc_excerpt_merge_block(const dc_excerpt *excerpt, const float *const *p, size_t rows, dc_arena *arena,
                            dc_excerpt *merged) {
    const dc_step *step = &excerpt->step;
    merged_block m = {dc_arena_alloc(arena, rows * MOST_GROUPS, sizeof *m.logits),
                      dc_arena_alloc(arena, rows * MOST_GROUPS, sizeof *m.q),
                      dc_arena_alloc(arena, rows, sizeof *m.drafts),
                      dc_arena_alloc(arena, rows, sizeof *m.tokens)};
    int32_t *columns = dc_arena_alloc(arena, MOST_GROUPS, sizeof *columns);
    if (!m.logits || !m.q || !m.drafts || !m.tokens || !columns)
        return false;
    for (int32_t i = 0; i < MOST_GROUPS; i++)
        columns[i] = i;
    double weight = 1;
    for (size_t row = 0; row < rows; row++)
        weight = merge_row(excerpt, row, p[row], weight, &m);
    const size_t at = (size_t)excerpt->row;
    const bool names_draft = at < step->drafts.count && excerpt->token == step->drafts.ids[at];
    *merged =
        (dc_excerpt){.vocab = MOST_GROUPS,
                     .dialect = excerpt->dialect,
                     .request = excerpt->request,
                     .params = dc_default_params(),
                     .type = DC_EVENT_STEP,
                     .step = {.drafts = {m.drafts, step->drafts.count},
                              .tokens = {m.tokens, step->tokens.count},
                              .raw = {m.logits, DC_F32, rows, MOST_GROUPS},
                              .q = {m.q, DC_F32, step->q.count, MOST_GROUPS},
                              .q_one_hot = step->q_one_hot,
                              .verify = DC_VERIFY_BLOCK,
                              .u_accept = step->u_accept,
                              .u_accept_count = step->u_accept_count,
                              .u_sample = step->u_sample,
                              .cut = dc_common_prefix(step->tokens, step->drafts) == step->tokens.count},
                     .columns = columns,
                     .column_count = MOST_GROUPS,
                     .row = excerpt->row,
                     .token = names_draft ? m.drafts[at] : m.tokens[at]};
    merged->params.temperature = 1;
    return true;
}
