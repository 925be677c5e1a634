/* Dropping nodes from the tree of a failing step. */
#include <string.h>

#include "oracle/reduce/trial.h"
#include "reference/half.h"

/* The nodes that stay, ascending from the anchor. Each one's parent is among them. */
typedef struct kept_nodes {
    size_t *nodes, count;
    int32_t *renumbered; /* by old node */
} kept_nodes;

static void *allocate(dc_reduction *r, size_t count, size_t size) {
    void *items = dc_arena_alloc(&r->arena, count, size);
    r->failed |= !items;
    return items;
}

/* Of *count items, one for each node from the anchor on, those that stay. */
static const void *kept_items(dc_reduction *r, const kept_nodes *kept, const void *items, size_t *count,
                              size_t size) {
    size_t left = 0;
    while (left < kept->count && kept->nodes[left] < *count)
        left++;
    *count = left;
    if (!left || kept->nodes[left - 1] == left - 1)
        return items;
    char *copy = allocate(r, left, size);
    for (size_t i = 0; copy && i < left; i++)
        memcpy(copy + i * size, (const char *)items + kept->nodes[i] * size, size);
    return copy;
}

static void keep_rows(dc_reduction *r, const kept_nodes *kept, dc_rows *rows) {
    rows->data = kept_items(r, kept, rows->data, &rows->count, rows->width * dc_dtype_size(rows->dtype));
}

/* False without memory. */
static bool prune(dc_reduction *r, const kept_nodes *kept, dc_step *step) {
    const dc_draft_tree old = {step->drafts, step->parents};
    int32_t *drafts = allocate(r, kept->count, sizeof *drafts),
            *parents = allocate(r, kept->count, sizeof *parents);
    if (!drafts || !parents)
        return false;
    for (size_t i = 1; i < kept->count; i++) {
        drafts[i - 1] = old.drafts.ids[kept->nodes[i] - 1];
        parents[i - 1] = kept->renumbered[dc_node_parent(old, kept->nodes[i])] - 1;
    }
    step->drafts = (dc_ids){drafts, kept->count - 1};
    step->parents = (dc_ids){parents, kept->count - 1};
    step->u_accept_count = 0;
    keep_rows(r, kept, &step->raw);
    keep_rows(r, kept, &step->penalized);
    const dc_ids **masks = step->allowed ? &step->allowed : &step->banned;
    *masks = kept_items(r, kept, *masks, &step->mask_count, sizeof **masks);
    step->kept = kept_items(r, kept, step->kept, &step->kept_count, sizeof *step->kept);
    /* A token whose node has gone now ends the walk. A `chain` finding needs one more behind it. */
    const size_t tokens = dc_round_of(step).shape.accepted + 1 + (r->original->check == DC_CHECK_CHAIN);
    if (tokens < step->tokens.count) {
        step->tokens.count = tokens;
        step->u_sample.drawn = false;
    }
    return !r->failed;
}

/* Tries the tree of the nodes from 0 to `last`, or with `only_ancestors` of those that lead to `last`, in
 * either case without the leaf `dropped` (0: none). */
static bool try_nodes(dc_reduction *r, size_t last, bool only_ancestors, size_t dropped) {
    dc_excerpt e = r->best;
    const dc_draft_tree tree = {e.step.drafts, e.step.parents};
    kept_nodes kept = {.nodes = allocate(r, last + 1, sizeof *kept.nodes),
                       .renumbered = allocate(r, last + 1, sizeof *kept.renumbered),
                       .count = 1};
    if (!kept.nodes || !kept.renumbered)
        return false;
    for (size_t node = last; node; node = only_ancestors ? dc_node_parent(tree, node) : node - 1)
        kept.renumbered[node] = node != dropped;
    for (size_t node = 1; node <= last; node++)
        if (kept.renumbered[node]) {
            kept.renumbered[node] = (int32_t)kept.count;
            kept.nodes[kept.count++] = node;
        }
    e.row = e.row < 0 ? e.row : kept.renumbered[e.row];
    if (!prune(r, &kept, &e.step))
        return false;
    if (only_ancestors)
        e.step.parents.count = 0;
    return dc_reduction_try(r, e);
}

void dc_prune_branches(dc_reduction *r) {
    const size_t row = r->best.row < 0 ? dc_round_of(&r->best.step).end_row : (size_t)r->best.row;
    if (!try_nodes(r, row, true, 0))
        try_nodes(r, row, false, 0);
}

void dc_prune_leaves(dc_reduction *r) {
    enum { MOST_COPIED = 64 << 20 }; /* bytes of one kind of row, since each trial copies them */
    const dc_step *step = &r->best.step;
    const size_t bytes = step->raw.count * step->raw.width * sizeof(float);
    size_t trials = MOST_COPIED / (bytes + 32 * step->drafts.count + 1);
    for (size_t node = step->parents.count; node && trials && !dc_reduction_is_spent(r); node--) {
        if ((int64_t)node == r->best.row ||
            dc_node_next_child((dc_draft_tree){step->drafts, step->parents}, node, node))
            continue;
        try_nodes(r, step->drafts.count, false, node);
        trials--;
    }
}
