/* Drafts as a tree. Its nodes are numbered as their rows are: 0 is the anchor, and i + 1 is draft i. A walk
 * starts at the anchor, and goes on if and only if its token is a child of the node that it stands at. */
#ifndef DC_REFERENCE_ACCEPT_TREE_H
#define DC_REFERENCE_ACCEPT_TREE_H

#include "decodecheck/capture.h"

/* `parents` has the index of an earlier draft, or -1, for each draft. If it is empty, they form a chain. */
typedef struct dc_draft_tree {
    dc_ids drafts, parents;
} dc_draft_tree;

/* How far some tokens lead. */
typedef struct dc_walk {
    size_t accepted; /* the leading tokens that were children */
    size_t node;     /* where those lead */
} dc_walk;

/* `node` is not 0. */
static inline size_t dc_node_parent(dc_draft_tree tree, size_t node) {
    return tree.parents.count ? (size_t)tree.parents.ids[node - 1] + 1 : node - 1;
}

/* The first child of `node` behind node `after`, or 0. Start with `after` = `node`. */
size_t dc_node_next_child(dc_draft_tree tree, size_t node, size_t after);
/* The child of `node` that proposes this token, or 0. */
size_t dc_node_child(dc_draft_tree tree, size_t node, int32_t token);
/* How many drafts lead to the node. */
size_t dc_node_depth(dc_draft_tree tree, size_t node);
dc_walk dc_walk_drafts(dc_draft_tree tree, dc_ids tokens);

#endif
