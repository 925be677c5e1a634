#include "reference/accept/tree.h"

size_t dc_node_next_child(dc_draft_tree tree, size_t node, size_t after) {
    for (size_t child = after + 1; child <= tree.drafts.count; child++)
        if (dc_node_parent(tree, child) == node)
            return child;
    return 0;
}

size_t dc_node_child(dc_draft_tree tree, size_t node, int32_t token) {
    size_t child = dc_node_next_child(tree, node, node);
    while (child && tree.drafts.ids[child - 1] != token)
        child = dc_node_next_child(tree, node, child);
    return child;
}

size_t dc_node_depth(dc_draft_tree tree, size_t node) {
    if (!tree.parents.count)
        return node;
    size_t depth = 0;
    for (; node; node = dc_node_parent(tree, node))
        depth++;
    return depth;
}

dc_walk dc_walk_drafts(dc_draft_tree tree, dc_ids tokens) {
    dc_walk walk = {0};
    for (; walk.accepted < tokens.count; walk.accepted++) {
        const size_t child = dc_node_child(tree, walk.node, tokens.ids[walk.accepted]);
        if (!child)
            break;
        walk.node = child;
    }
    return walk;
}
