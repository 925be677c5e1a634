/* A round whose drafts form a tree. Node n is the one whose row is n: 0 is the anchor, and draft i is i + 1.
 */
#include "runners/subjects/engine/phases.h"

static size_t parent_of(const dc_engine_round *round, size_t node) {
    return round->is_tree ? (size_t)round->parents[node - 1] + 1 : node - 1;
}

size_t dc_drafts_ahead(const dc_engine_round *round, size_t row, int32_t *drafts) {
    size_t depth = 0;
    for (size_t node = row; node; node = parent_of(round, node))
        depth++;
    for (size_t node = row, at = depth; node; node = parent_of(round, node))
        drafts[--at] = round->draft.ids[node - 1];
    return depth;
}

size_t dc_next_child(const dc_engine_round *round, size_t node, size_t after) {
    for (size_t child = after + 1; child < round->rows; child++)
        if (parent_of(round, child) == node)
            return child;
    return 0;
}

size_t dc_child_with(const dc_engine_round *round, size_t node, int32_t token) {
    size_t child = dc_next_child(round, node, node);
    while (child && round->draft.ids[child - 1] != token)
        child = dc_next_child(round, node, child);
    return child;
}

/* Each token is drawn from p as in plain decoding, so the drafts decide only how far a round gets. */
bool dc_walk_tree(dc_engine *engine, dc_engine_round *round) {
    size_t node = 0;
    do {
        const size_t depth = round->token_count++, from = node;
        const double u = depth < round->draft.count ? round->u_accept[depth] : round->u_sample;
        int32_t *token = &round->tokens[depth];
        *token = round->picks[node];
        if (round->p.values && !dc_seam_agrees(engine, dc_seam_draw(round->p.values + node * engine->vocab,
                                                                    engine->vocab, u, token)))
            return false;
        node = engine->phases->descend(engine, round, node, token);
        if (node && node != dc_next_child(round, from, from))
            engine->transcript->reached |= DC_FEATURE(trees);
    } while (node);
    round->accepted = round->token_count - 1;
    return true;
}

void dc_keep_walked_nodes(const dc_engine_round *round) {
    const size_t anchor = round->sequence->length - 1;
    for (size_t depth = 1, node = 0; depth < round->token_count; depth++) {
        node = dc_child_with(round, node, round->tokens[depth - 1]);
        dc_kv_move(&round->slot->target, anchor + depth, anchor + node);
    }
}
