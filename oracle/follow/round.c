#include "oracle/follow/round.h"

/* The most drafts that lead on from a node. A child stands behind its parent, so one pass will do. */
static size_t height_of(dc_draft_tree tree, size_t top) {
    if (!tree.parents.count)
        return tree.drafts.count - top;
    uint16_t levels[DC_MAX_DRAFTS + 1], most = 1; /* 1 at the top, and 0 outside its branches */
    levels[top] = 1;
    for (size_t node = top + 1; node <= tree.drafts.count; node++) {
        const size_t parent = dc_node_parent(tree, node);
        levels[node] = parent >= top && levels[parent] ? levels[parent] + 1 : 0;
        most = levels[node] > most ? levels[node] : most;
    }
    return most - 1u;
}

static dc_accept_rule rule_of(const dc_step *step) {
    if (!step->q.count && !step->q_one_hot)
        return DC_ACCEPT_BY_MATCH;
    return step->verify == DC_VERIFY_BLOCK ? DC_ACCEPT_BY_BLOCK : DC_ACCEPT_BY_RATIO;
}

dc_round dc_round_of(const dc_step *step) {
    const dc_draft_tree tree = {step->drafts, step->parents};
    const dc_walk walk = dc_walk_drafts(tree, step->tokens);
    const size_t path = walk.accepted + height_of(tree, walk.node);
    return (dc_round){.drafts = step->drafts,
                      .parents = step->parents,
                      .tokens = step->tokens,
                      .shape = {.drafts = (uint32_t)step->drafts.count,
                                .accepted = (uint32_t)walk.accepted,
                                .tokens = (uint32_t)step->tokens.count,
                                .depth = (uint32_t)height_of(tree, 0),
                                .beside = (uint32_t)(step->drafts.count - path)},
                      .end_row = walk.node,
                      .rule = rule_of(step)};
}

dc_shape dc_round_true_shape(const dc_round *round) {
    dc_shape shape = round->shape;
    shape.accepted -= round->last_was_drawn && shape.accepted == shape.tokens;
    return shape;
}

size_t dc_round_depth(const dc_round *round, size_t row) {
    return dc_node_depth(dc_round_tree(round), row);
}

dc_ids dc_round_drafts_ahead(const dc_round *round, size_t row, dc_lineage *room) {
    if (!round->parents.count)
        return (dc_ids){round->drafts.ids, row};
    size_t first = DC_MAX_DRAFTS;
    for (; row; row = dc_node_parent(dc_round_tree(round), row))
        room->ids[--first] = round->drafts.ids[row - 1];
    return (dc_ids){room->ids + first, DC_MAX_DRAFTS - first};
}

bool dc_round_reaches(const dc_round *round, size_t row) {
    size_t node = round->end_row;
    if (!round->parents.count)
        return row <= node;
    while (node > row)
        node = dc_node_parent(dc_round_tree(round), node);
    return node == row;
}

bool dc_round_selects_at(const dc_round *round, size_t row, size_t *position) {
    *position = dc_round_depth(round, row);
    /* In a chain, the tokens behind a rejection still have one row that they can have come from. */
    return *position < round->tokens.count && (!round->parents.count || dc_round_reaches(round, row));
}

bool dc_round_row_of(const dc_round *round, size_t position, size_t *row) {
    *row = position;
    if (!round->parents.count)
        return true;
    *row = round->end_row;
    for (size_t depth = round->shape.accepted; depth > position; depth--)
        *row = dc_node_parent(dc_round_tree(round), *row);
    return position <= round->shape.accepted;
}

bool dc_round_draft_at(const dc_round *round, size_t row, int32_t *draft) {
    const dc_draft_tree tree = dc_round_tree(round);
    size_t position, child = 0;
    if (round->parents.count && dc_round_selects_at(round, row, &position))
        child = dc_node_child(tree, row, round->tokens.ids[position]);
    if (!child)
        child = dc_node_next_child(tree, row, row);
    *draft = child ? round->drafts.ids[child - 1] : -1;
    return child != 0;
}
