/* One round's tree of drafts, drawn from left to right. Each node stands for the row that follows it. */
#include "reports/html.h"

enum { ACROSS = 13, DOWN = 10, MARGIN = 6 };

/* The last token, if it is no draft, is one more node behind them all. */
typedef struct layout {
    size_t count;
    struct place {
        size_t parent, depth, leaves, line, next_line;
        bool walked;
    } nodes[DC_MOST_NODES_DRAWN + 2];
    size_t depth;
} layout;

static void lay_out(layout *self, const dc_strip_tree *tree, dc_shape shape) {
    struct place *nodes = self->nodes;
    self->count = 1 + shape.drafts + (shape.tokens > shape.accepted);
    for (size_t node = self->count - 1; node; node--) {
        nodes[node].parent = node > shape.drafts ? tree->end_row : (size_t)tree->parents[node - 1] + 1;
        nodes[node].leaves += !nodes[node].leaves;
        nodes[nodes[node].parent].leaves += nodes[node].leaves;
    }
    for (size_t node = 1; node < self->count; node++) {
        struct place *parent = &nodes[nodes[node].parent];
        nodes[node].depth = parent->depth + 1;
        nodes[node].line = nodes[node].next_line = parent->next_line;
        parent->next_line += nodes[node].leaves;
        self->depth = nodes[node].depth > self->depth ? nodes[node].depth : self->depth;
    }
    for (size_t node = tree->end_row; node; node = nodes[node].parent)
        nodes[node].walked = true;
}

static size_t x_of(const struct place *node) {
    return MARGIN + ACROSS * node->depth;
}

static size_t y_of(const struct place *node) {
    return MARGIN + DOWN * node->line;
}

static void put_edges(FILE *out, const layout *self) {
    fputs("<path d=\"", out);
    for (const struct place *node = self->nodes + 1; node < self->nodes + self->count; node++) {
        const struct place *parent = &self->nodes[node->parent];
        fprintf(out, "M%zu %zuV%zuH%zu", x_of(parent), y_of(parent), y_of(node), x_of(node));
    }
    fputs("\"/>", out);
}

static const char *node_class(const layout *self, size_t node, dc_shape shape) {
    if (node == 0)
        return "plain";
    if (node > shape.drafts)
        return dc_shape_rejected(shape) ? "rejected" : "bonus";
    return self->nodes[node].walked ? "accepted" : "discarded";
}

static void put_node(FILE *out, const layout *self, size_t node, dc_shape shape, size_t room, bool hit) {
    const struct place *place = &self->nodes[node];
    const bool is_token = place->walked || node > shape.drafts;
    fprintf(out, "<circle cx=\"%zu\" cy=\"%zu\" r=\"3.5\" class=\"%s%s%s\">", x_of(place), y_of(place),
            node_class(self, node, shape), is_token && place->depth > room ? " late" : "", hit ? " hit" : "");
    if (hit)
        fprintf(out, "<title>row %zu</title>", node);
    fputs("</circle>", out);
}

void dc_html_tree(FILE *out, const dc_strip_tree *tree, dc_shape shape, size_t room, dc_marks marks) {
    layout self = {0};
    lay_out(&self, tree, shape);
    fprintf(out, "<svg width=\"%zu\" height=\"%zu\">", self.depth * ACROSS + MARGIN + MARGIN,
            (self.nodes[0].leaves - 1) * DOWN + MARGIN + MARGIN);
    put_edges(out, &self);
    for (size_t node = 0; node < self.count; node++)
        put_node(out, &self, node, shape, room, dc_marks_hit(marks, node));
    fputs("</svg>", out);
}
