/* Mistakes that only a tree of drafts or block verification allows. */
#include "runners/subjects/engine/faults/faults.h"

/* ---- Trees ---- */

static size_t counted_by_index(const dc_engine_round *round, size_t row, int32_t *drafts) {
    for (size_t i = 0; i < row; i++)
        drafts[i] = round->draft.ids[i];
    return row;
}

/* A walk over a node's children that adds each one's count and never takes it back. */
static size_t siblings_counted(const dc_engine_round *round, size_t row, int32_t *drafts) {
    int32_t path[DC_ENGINE_MAX_K];
    const size_t depth = dc_drafts_ahead(round, row, path);
    size_t count = 0;
    for (size_t level = 0, node = 0; level < depth; level++) {
        size_t child = node;
        do {
            child = dc_next_child(round, node, child);
            drafts[count++] = round->draft.ids[child - 1];
        } while (drafts[count - 1] != path[level]);
        node = child;
    }
    return count;
}

static size_t branch_skipped(dc_engine *engine, const dc_engine_round *round, size_t node, int32_t *token) {
    const size_t child = dc_honest_phases.descend(engine, round, node, token);
    return child == dc_next_child(round, node, node) ? child : 0;
}

/* Where the token is no child, takes a child whose logit is within 1 of the token's. */
static size_t lenient_tree(dc_engine *engine, const dc_engine_round *round, size_t node, int32_t *token) {
    const float *logits = round->logits + node * engine->vocab;
    const size_t matching = dc_honest_phases.descend(engine, round, node, token);
    if (matching)
        return matching;
    for (size_t child = dc_next_child(round, node, node); child; child = dc_next_child(round, node, child))
        if (logits[round->draft.ids[child - 1]] > logits[*token] - 1) {
            *token = round->draft.ids[child - 1];
            return child;
        }
    return 0;
}

static void cache_left_in_tree_order(const dc_engine_round *round) {
    (void)round;
}

/* ---- Blocks ---- */

static bool stops_at_first_failure(dc_engine *engine, dc_engine_round *round) {
    const dc_block_odds odds = dc_block_odds_of(engine, round);
    size_t accepted = 0;
    while (accepted < round->draft.count && round->u_accept[accepted] < odds.bars[accepted + 1])
        accepted++;
    return dc_end_block(engine, round, accepted, odds.weights[accepted]);
}

static bool residual_unweighted(dc_engine *engine, dc_engine_round *round) {
    const dc_block_odds odds = dc_block_odds_of(engine, round);
    return dc_end_block(engine, round, dc_block_longest_pass(round, &odds), 1);
}

static bool tests_skipped(dc_engine *engine, dc_engine_round *round) {
    const dc_block_odds odds = dc_block_odds_of(engine, round);
    size_t accepted = round->draft.count;
    while (odds.weights[accepted] == 0)
        accepted--;
    return dc_end_block(engine, round, accepted, odds.weights[accepted]);
}

#define TREE "{\"branches\":3}"
#define SAMPLED(members) "{" members ",\"request_count\":100,\"params\":{\"temperature\":0.7}}"
#define BLOCK(evidence) SAMPLED("\"verify\":\"block\",\"evidence\":\"" evidence "\"")

const dc_fault dc_verifier_faults[] = {
    {"tree-counted-by-index", "counts all earlier drafts of a tree, not each node's ancestors",
     DC_FAULT_CAUSE, DC_CHECK_PENALTY, TREE, .phases = {.drafts_read = counted_by_index}},
    {"tree-siblings-counted", "counts a node's earlier siblings together with its ancestors", DC_FAULT_CAUSE,
     DC_CHECK_PENALTY, TREE, .phases = {.drafts_read = siblings_counted}},
    {"tree-branch-skipped", "compares each token with a node's first child only", DC_FAULT_ROUND,
     DC_CHECK_BONUS, TREE, .phases = {.descend = branch_skipped}},
    {"tree-lenient", "walks on to any child that is nearly as good as its token", DC_FAULT_SAMPLING,
     DC_CHECK_DISTRIBUTION, SAMPLED("\"branches\":3"), .phases = {.descend = lenient_tree}},
    {.name = "tree-cache-not-compacted",
     .summary = "keeps a tree's first nodes in the cache, not those that it walked",
     .kind = DC_FAULT_FORWARD,
     .settings = TREE,
     .phases = {.keep_walked = cache_left_in_tree_order}},
    {"block-stops-at-first-failure", "ends a block at the first test that fails", DC_FAULT_SAMPLING,
     DC_CHECK_ACCEPT, BLOCK("uniforms"), .phases = {.verify_block = stops_at_first_failure},
     .reason = "wrongly-rejected"},
    {"block-residual-unweighted", "draws a block's correction from max(p - q, 0)", DC_FAULT_SAMPLING,
     DC_CHECK_DRAW, BLOCK("uniforms"), .phases = {.verify_block = residual_unweighted}},
    {"block-tests-skipped", "accepts all of a block's drafts that have p > 0", DC_FAULT_SAMPLING,
     DC_CHECK_ACCEPT, BLOCK("uniforms"), .phases = {.verify_block = tests_skipped},
     .reason = "wrongly-accepted"},
    {0}};
