#include "oracle/checks/decision.h"

#include <math.h>

bool dc_is_uniform(dc_uniform u) {
    return u.drawn && u.value >= 0 && u.value < 1;
}

bool dc_is_last_token(const dc_decision *decision) {
    return decision->row->position + 1 == decision->view->round->tokens.count;
}

void dc_observe(const dc_decision *decision, dc_test test, dc_outcome outcome, double error) {
    outcome.error = error;
    if (decision->view->judged->tests)
        dc_tests_observe(decision->view->judged->tests, test, outcome);
}

void dc_bet_by_rank(const dc_view *view, const dc_row *row, dc_outcome outcome, dc_leeway leeway) {
    dc_tests *tests = view->judged->tests;
    dc_tests_observe_within(tests, DC_TOKENS_BY_RANK, outcome, leeway);
    if (row->position > 0)
        dc_tests_observe_within(tests, DC_LATER_ROWS_BY_RANK, outcome, leeway);
    else if (view->request->latest.output_ahead == 0)
        dc_tests_observe_within(tests, DC_FIRST_TOKENS_BY_RANK, outcome, leeway);
}

dc_finding dc_cut_off_finding(const dc_view *view, const dc_row *row, const dc_known_stage *stage) {
    dc_finding finding =
        dc_row_finding(view, DC_CHECK_PICK, stage ? stage->reason : "underflows", row, row->token);
    dc_finding_say(&finding, "picked %d, which has p = 0: ", row->token);
    if (stage)
        dc_finding_say(&finding, "%s cuts it off", stage->name);
    else
        dc_finding_say(&finding, "it underflows at this temperature");
    return finding;
}

void dc_check_inverse_cdf(const dc_decision *decision, dc_drawn_from from) {
    const dc_view *view = decision->view;
    const dc_uniform u = view->step->u_sample;
    if (!dc_is_uniform(u) || !dc_is_last_token(decision))
        return;
    const double goal = u.value * from.total, end = from.before + from.own;
    const double margin = fmin(goal - from.before, end - goal); /* positive inside the token's interval */
    if (margin < -from.error)
        dc_report_token(
            view, DC_CHECK_DRAW, from.is_residual ? "wrong-draw-from-residual" : "wrong-draw-from-p",
            decision->row, "drew %zu with u_sample %.9g, but in %s it takes up [%.6g, %.6g)", decision->token,
            u.value, from.is_residual ? "the residual" : "p", from.before / from.total, end / from.total);
    else
        view->coverage->undecided += margin <= from.error;
}
