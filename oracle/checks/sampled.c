/* The `pick` check above temperature 0, and the way to the checks of the round's accept rule. They follow
 * docs/sampling.md and never call the seam, which the built-in engine uses. */
#include <math.h>

#include "oracle/checks/ratio.h"
#include "oracle/checks/token.h"
#include "oracle/evidence/sums.h"

static void report_cut_off(const dc_decision *decision) {
    const dc_threshold *all = &decision->law->row;
    const dc_known_stage *stage = dc_law_cut_by(decision->law, decision->token);
    dc_finding finding = dc_row_finding(decision->view, DC_CHECK_PICK, stage ? stage->reason : "underflows",
                                        decision->row, decision->row->token);
    dc_finding_say(&finding, "picked %zu, which has p = 0: ", decision->token);
    if (stage)
        dc_finding_say(&finding, "%s cuts it off", stage->name);
    else
        dc_finding_say(&finding, "it underflows at this temperature");
    dc_finding_say(&finding, "\nits logit is %.9g, the best %.9g", all->logits[decision->token], all->best);
    if (!decision->law->listed)
        dc_finding_say(&finding, ", and none below %.6g is kept", all->possible);
    dc_findings_hold(decision->view->findings, &finding);
}

/* Counts the pick, bets on it, and notes its place in p. */
static void observe_token(dc_decision *decision) {
    const dc_law *law = decision->law;
    const dc_threshold *all = &law->row;
    const bool only_one_left = all->logits[decision->token] == all->best && all->mass.total == 1;
    const bool sure = only_one_left || dc_law_keeps_surely(law, decision->token);
    decision->view->coverage->sampled_picks += sure;
    decision->view->coverage->undecided += !sure;
    dc_outcome by_rank, by_id;
    dc_place_token(all->weights, all->vocab, decision->token, &by_rank, &by_id);
    const double error = all->mass.tolerance + dc_law_doubt(law);
    dc_observe(decision, DC_TOKENS_BY_RANK, by_rank, error);
    dc_observe(decision, DC_TOKENS_BY_ID, by_id, error);
    if (decision->row->position > 0)
        dc_observe(decision, DC_LATER_ROWS_BY_RANK, by_rank, error);
    decision->in_p =
        (dc_drawn_from){.before = by_id.low, .own = by_id.high - by_id.low, .total = 1, .error = error};
}

static bool check_decision(dc_decision *decision) {
    if (!dc_law_may_keep(decision->law, decision->token)) {
        report_cut_off(decision);
        return true;
    }
    observe_token(decision);
    const dc_round *round = decision->view->round;
    int32_t draft;
    const bool has_draft = dc_round_draft_at(round, decision->row->index, &draft);
    if (has_draft && round->rule == DC_ACCEPT_BY_RATIO)
        return dc_check_ratio_rule(decision, draft);
    if (has_draft && round->rule == DC_ACCEPT_BY_BLOCK)
        return true; /* block.c judges the round as a whole */
    if (draft != decision->row->token)
        dc_check_inverse_cdf(decision, decision->in_p);
    return true;
}

static bool check_row(const dc_view *view, dc_row *row) {
    if (!row->selects || view->request->params.temperature == 0 || !dc_check_token_allowed(view, row) ||
        !dc_picks_are_modelled(view))
        return true;
    const float *logits = dc_row_deciding(row);
    if (!logits)
        return false;
    if (!dc_check_token_selectable(view, row, logits[row->token]))
        return true;
    const float best = dc_greatest(logits, row->vocab, INFINITY);
    if (isinf(best)) { /* the softmax has no value */
        view->coverage->undecided++;
        return true;
    }
    const dc_law *law = dc_row_law(row, &view->judged->sampler, logits, best);
    return law &&
           check_decision(&(dc_decision){.view = view, .row = row, .law = law, .token = (size_t)row->token});
}

const dc_check_rule dc_sampled_check = {.needs = DC_EVIDENCE_RAW, .row = check_row};
