/* Each request as a strip of steps, and each step as one cell for each position that its forward decided. */
#include <inttypes.h>

#include "reports/html.h"

/* Of a longer request, this many steps are drawn, from just ahead of its first finding. */
#define MOST_STEPS_DRAWN 10000
#define MOST_NODES_A_STRIP 256
#define STEPS_AHEAD_OF_FINDING 20

/* How many more nodes of trees may be drawn, in steps with no finding [0] and with one [1]. Past that, a tree
 * is drawn as its walked path. */
typedef struct node_budget {
    size_t left[2];
} node_budget;

/* Takes the leading marks that belong to `step` off `rest`. */
static dc_marks take_marks(dc_marks *rest, int64_t step) {
    dc_marks own = {rest->marks, 0};
    for (; rest->count && rest->marks->step == step; rest->marks++, rest->count--)
        own.count++;
    return own;
}

static void put_check_names(FILE *out, dc_marks run) {
    unsigned seen = 0;
    for (size_t i = 0; i < run.count; i++) {
        const unsigned bit = 1u << run.marks[i].check;
        if (!(seen & bit))
            fprintf(out, "%s%s", seen ? ", " : "", dc_check_name(run.marks[i].check));
        seen |= bit;
    }
}

static const char *cell_class(dc_shape step, size_t row) {
    if (row >= step.tokens)
        return "discarded";
    if (row < step.accepted)
        return "accepted";
    if (row == step.accepted && step.drafts)
        return dc_shape_rejected(step) ? "rejected" : "bonus";
    return "plain";
}

/* `room` is how many tokens the request delivered from this step's first one on. */
static void put_cells(FILE *out, dc_shape step, size_t room, dc_marks marks) {
    /* The bonus row of a rejected round has a cell only if there is something to show on it. */
    const size_t drafts = dc_shape_path(step) + dc_marks_hit(marks, step.drafts);
    const size_t cells = drafts > step.tokens ? drafts : step.tokens;
    for (size_t row = 0; row < cells; row++)
        fprintf(out, "<i class=\"%s%s%s\"></i>", cell_class(step, row),
                row >= room && row < step.tokens ? " late" : "", dc_marks_hit(marks, row) ? " hit" : "");
}

/* `tree` is NULL for a chain. */
static void put_step(FILE *out, size_t index, dc_shape step, size_t room, dc_marks marks,
                     const dc_strip_tree *tree, node_budget *budget) {
    fprintf(out, "<span%s title=\"step %zu", marks.count ? " class=\"wrong\"" : "", index);
    if (step.drafts)
        fprintf(out, ": %" PRIu32 " of %" PRIu32 " accepted", step.accepted, step.drafts);
    fputs(marks.count ? "; FAIL " : "", out);
    put_check_names(out, marks);
    fputs("\">", out);
    size_t *left = &budget->left[marks.count > 0];
    if (tree && step.drafts <= DC_MOST_NODES_DRAWN && step.drafts <= *left) {
        *left -= step.drafts;
        dc_html_tree(out, tree, step, room, marks);
    } else {
        put_cells(out, step, room, tree ? (dc_marks){0} : marks);
    }
    fputs("</span>", out);
}

static size_t first_step_drawn(const dc_strip *strip) {
    if (strip->outline->step_count <= MOST_STEPS_DRAWN || strip->mark_count == 0)
        return 0;
    const size_t finding =
        strip->marks[0].step < 0 ? strip->outline->step_count : (size_t)strip->marks[0].step;
    return finding > STEPS_AHEAD_OF_FINDING ? finding - STEPS_AHEAD_OF_FINDING : 0;
}

static void put_steps(FILE *out, const dc_strip *strip) {
    const dc_outline *outline = strip->outline;
    const size_t first = first_step_drawn(strip), end = first + MOST_STEPS_DRAWN;
    dc_marks rest = {strip->marks, strip->mark_count};
    size_t room = outline->delivered;
    node_budget budget = {{MOST_NODES_A_STRIP, MOST_NODES_A_STRIP}};
    size_t trees = 0;
    if (first)
        fprintf(out, "<em>%zu earlier steps</em>", first);
    for (size_t i = 0; i < outline->step_count; i++) {
        const dc_shape step = outline->steps[i];
        const dc_marks marks = take_marks(&rest, (int64_t)i);
        const bool is_tree = trees < strip->tree_count && strip->trees[trees].step == i;
        if (i >= first && i < end)
            put_step(out, i, step, room, marks, is_tree ? &strip->trees[trees] : NULL, &budget);
        trees += is_tree;
        room -= room < step.tokens ? room : step.tokens;
    }
    if (end < outline->step_count)
        fprintf(out, "<em>%zu later steps</em>", outline->step_count - end);
    if (rest.count) {
        fputs("<em class=\"bad\">", out);
        put_check_names(out, rest);
        fputs("</em>", out);
    }
}

static void put_strip(FILE *out, const char *id, const dc_strip *strip) {
    const size_t delivered = strip->outline->delivered;
    fputs("<div class=\"request\"><div><b>", out);
    dc_put_text(out, DC_XML, id);
    if (strip->mark_count)
        fprintf(out, "</b><small class=\"bad\">%zu finding%s", strip->mark_count,
                dc_plural(strip->mark_count));
    else
        fprintf(out, "</b><small>%zu token%s", delivered, dc_plural(delivered));
    fputs("</small></div><div class=\"strip\">", out);
    put_steps(out, strip);
    fputs("</div></div>\n", out);
}

static void put_strips(dc_page *page, const dc_timeline *timeline, bool failing) {
    for (size_t i = 0; i < timeline->follower.requests.count; i++) {
        const dc_followed *request = timeline->follower.requests.entries[i].value;
        const dc_strip *strip = request ? request->own : NULL;
        if (strip && strip->drawn && (strip->mark_count > 0) == failing)
            put_strip(page->out, request->id, strip);
    }
    const size_t dropped = timeline->budgets[failing].dropped;
    if (dropped)
        dc_page_paragraph(page, "Checked but not drawn: %zu more request%s with %s.", dropped,
                          dc_plural(dropped), failing ? "findings" : "no finding");
}

void dc_html_strips(dc_page *page, const dc_timeline *timeline) {
    if (timeline->tally.steps == 0)
        return;
    fputs("<section>\n", page->out);
    dc_page_heading(page, "Rounds of each request");
    fputs("<p class=\"legend\"><span><i class=\"accepted\"></i>accepted</span>"
          "<span><i class=\"rejected\"></i>rejected, and corrected</span>"
          "<span><i class=\"discarded\"></i>discarded</span><span><i class=\"bonus\"></i>bonus</span>"
          "<span><i class=\"plain\"></i>plain decode</span>"
          "<span><i class=\"accepted late\"></i>not delivered</span>"
          "<span><i class=\"plain hit\"></i>finding</span></p>\n",
          page->out);
    put_strips(page, timeline, true);
    put_strips(page, timeline, false);
    fputs("</section>\n", page->out);
}
