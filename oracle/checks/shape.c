/* The `chain` and `bonus` checks: a round goes on after an accepted draft, and after nothing else. */
#include "oracle/checks/check.h"

static bool may_end_on_a_draft(const dc_view *view) {
    const dc_outline *outline = &view->request->outline;
    const dc_shape shape = view->round->shape;
    return view->step->cut || outline->stopped || outline->full ||
           (shape.tokens == shape.drafts && !view->dialect->bonus);
}

static bool check_step(const dc_view *view) {
    const dc_round *round = view->round;
    const size_t accepted = round->shape.accepted, tokens = round->shape.tokens, drafts = round->shape.drafts;
    if (view->step->uncaptured)
        return true;
    if (accepted + 1 < tokens)
        dc_report_event(view, DC_CHECK_CHAIN, "continued-after-rejection",
                        "draft %zu (token %d) was rejected for token %d, yet the round selected %zu more",
                        accepted, round->drafts.ids[accepted], round->tokens.ids[accepted],
                        tokens - accepted - 1);
    else if (accepted == tokens && !round->last_was_drawn && !may_end_on_a_draft(view))
        dc_report_event(view, DC_CHECK_BONUS,
                        accepted == drafts ? "no-bonus-token" : "ended-without-rejection",
                        "the round ended after accepting %zu of %zu drafts, with no %s\n"
                        "it had reached no stop token or max_tokens, and was not cut",
                        accepted, drafts, accepted == drafts ? "bonus token" : "rejection");
    return true;
}

const dc_check_rule dc_shape_check = {.step = check_step};
