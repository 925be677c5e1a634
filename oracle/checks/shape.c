/* The `chain` and `bonus` checks: a round goes on after an accepted draft, and after nothing else. */
#include "oracle/checks/check.h"

static bool may_end_on_a_draft(const dc_view *view) {
    const dc_outline *outline = &view->request->outline;
    const dc_shape shape = view->round->shape;
    return view->step->cut || outline->stopped || outline->full ||
           (shape.tokens == dc_shape_path(shape) && !view->dialect->bonus);
}

static void report_going_on(const dc_view *view) {
    const dc_round *round = view->round;
    const size_t accepted = round->shape.accepted, more = round->shape.tokens - accepted - 1;
    if (round->parents.count)
        dc_report_event(view, DC_CHECK_CHAIN, "continued-after-rejection",
                        "token %d is no child of the node at row %zu, yet the round selected %zu more",
                        round->tokens.ids[accepted], round->end_row, more);
    else
        dc_report_event(view, DC_CHECK_CHAIN, "continued-after-rejection",
                        "draft %zu (token %d) was rejected for token %d, yet the round selected %zu more",
                        accepted, round->drafts.ids[accepted], round->tokens.ids[accepted], more);
}

static void report_stopping(const dc_view *view) {
    const dc_round *round = view->round;
    const size_t accepted = round->shape.accepted, drafts = round->shape.drafts;
    const bool at_leaf = accepted == dc_shape_path(round->shape);
    dc_finding finding =
        dc_event_finding(view, DC_CHECK_BONUS, at_leaf ? "no-bonus-token" : "ended-without-rejection");
    dc_finding_say(&finding,
                   "the round ended after accepting %zu of %zu drafts, with no %s\n"
                   "it had reached no stop token or max_tokens, and was not cut\n"
                   "either the engine dropped the token behind its last draft, or it rejected that "
                   "draft wrongly and then selected the same id",
                   accepted, drafts, at_leaf ? "bonus token" : "rejection");
    if (round->parents.count) {
        const dc_draft_tree tree = dc_round_tree(round);
        const size_t parent = dc_node_parent(tree, round->end_row);
        dc_finding_say(&finding, "\nits last token, %d, is draft %zu, so the walk goes on at row %zu",
                       round->tokens.ids[accepted - 1], round->end_row - 1, round->end_row);
        if (dc_node_next_child(tree, parent, parent) != round->end_row)
            dc_finding_say(&finding, "\nthat draft is not its parent's first child: are siblings tried?");
    }
    dc_findings_hold(view->findings, &finding);
}

static bool check_step(const dc_view *view) {
    const dc_round *round = view->round;
    if (view->step->uncaptured)
        return true;
    if (round->shape.accepted + 1 < round->shape.tokens)
        report_going_on(view);
    else if (round->shape.accepted == round->shape.tokens && !round->last_was_drawn &&
             !may_end_on_a_draft(view))
        report_stopping(view);
    return true;
}

const dc_check_rule dc_shape_check = {.step = check_step};
