/* The `pick` and `distribution` checks of a sampled row that is a digest, and the gap for all that digests
 * leave open. Their logits and greedy picks go through penalty.c and greedy.c. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "oracle/checks/decision.h"
#include "oracle/checks/token.h"
#include "oracle/evidence/digest_law.h"

typedef struct digests_seen {
    dc_digest_law law;
    uint64_t rows, unsettled;
    uint64_t logits, picks, draws; /* rows that leave each of these open */
} digests_seen;

/* The whole tail is one outcome. That is fair because `rest` is fixed before the pick. */
static void bet_on_pick(const dc_view *view, const dc_row *row, const dc_digest_law *law) {
    const dc_candidates *head = &law->head;
    const float pick =
        dc_row_shows(row, (size_t)row->token) ? dc_row_penalized(row, (size_t)row->token) : -INFINITY;
    const double total = law->mass.total;
    dc_outcome outcome = {.error = law->mass.drift + 2 * DC_DIGEST_ERROR};
    for (size_t i = 0; i < head->count; i++) {
        const double share = dc_weight(head, i) / total;
        outcome.low += head->items[i].logit > pick ? share : 0;
        outcome.high += head->items[i].logit >= pick ? share : 0;
        outcome.threshold += head->items[i].logit == head->items[0].logit ? share : 0;
    }
    if (!(pick > row->digest->digest.head.rest))
        outcome.high = fmax(outcome.low, 1);
    dc_bet_by_rank(view, row, outcome,
                   (dc_leeway){.spread = law->mass.spread,
                               .cuttable = 1 - law->mass.least_total / total,
                               .safe = law->mass.sure_total / total});
}

static bool check_pick(const dc_view *view, dc_row *row) {
    dc_digest_law *law = &((digests_seen *)view->state)->law;
    const size_t token = (size_t)row->token;
    if (!dc_check_token_allowed(view, row) || !dc_picks_are_modelled(view) ||
        (dc_row_shows(row, token) && !dc_check_token_selectable(view, row, dc_row_penalized(row, token))))
        return true;
    if (!dc_digest_law_build(law, row, &view->judged->sampler))
        return false;
    if (law->known && law->pick == DC_NOT_KEPT) {
        dc_finding finding = dc_cut_off_finding(view, row, law->cut_by);
        if (dc_row_shows(row, token))
            dc_finding_say(&finding, "\nits logit is %.9g, the best %.9g", dc_row_penalized(row, token),
                           law->head.scale.best);
        dc_findings_hold(view->findings, &finding);
        return true;
    }
    const bool sure = law->known && law->pick == DC_SURELY_KEPT;
    view->coverage->sampled_picks += sure;
    view->coverage->undecided += !sure;
    row->pick_is_open = !sure;
    if (law->known && law->head.count && view->judged->tests)
        bet_on_pick(view, row, law);
    return true;
}

/* Accept tests, residuals and draws in the order of ids all need sums that a digest lacks. */
static bool has_unread_draw(const dc_view *view, const dc_row *row) {
    const dc_step *step = view->step;
    const bool is_last = row->position + 1 == step->tokens.count;
    int32_t draft;
    const bool tested = view->judged->sampler.has_law && view->round->rule != DC_ACCEPT_BY_MATCH &&
                        dc_round_draft_at(view->round, row->index, &draft);
    if (tested && is_last && draft == row->token) /* it may be a correction that equals its draft */
        view->round->last_was_drawn = true;
    return tested || (is_last && step->u_sample.drawn && view->judged->sampler.has_law) ||
           row->logprob_is_open;
}

static bool check_row(const dc_view *view, dc_row *row) {
    digests_seen *seen = view->state;
    const bool logits = row->digest->hidden != 0, draw = row->selects && has_unread_draw(view, row);
    if (row->selects && view->judged->sampler.has_law && !check_pick(view, row))
        return false;
    seen->rows++;
    seen->logits += logits;
    seen->picks += row->pick_is_open;
    seen->draws += draw;
    seen->unsettled += logits || row->pick_is_open || draw;
    return true;
}

static void conclude(const dc_view *view) {
    const digests_seen *seen = view->state;
    dc_findings_gap(view->findings, "digest-unsettled", seen->unsettled,
                    "%" PRIu64 " of %" PRIu64 " digests leave something open: %" PRIu64
                    " lack a token that a penalty touches, %" PRIu64 " do not settle their pick, and %" PRIu64
                    " have an accept test, a uniform or a log-probability. Capture whole rows to check those",
                    seen->unsettled, seen->rows, seen->logits, seen->picks, seen->draws);
}

static void release(void *state) {
    free(((digests_seen *)state)->law.head.items);
}

const dc_check_rule dc_digest_check = {.state_size = sizeof(digests_seen),
                                       .needs = DC_EVIDENCE_DIGEST,
                                       .reads_digests = true,
                                       .row = check_row,
                                       .conclude = conclude,
                                       .release = release};
