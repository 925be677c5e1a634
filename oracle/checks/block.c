/* The `accept` and `draw` checks of a round with block verification, and the bets on it.
 *
 * How far such a round gets depends on all its drafts. Each token still follows p, given the tokens before
 * it, so sampled.c bets on those as ever. But a draft does not follow q given that the round reached it, so
 * here every draft is bet on, reached or not. */
#include <math.h>
#include <stdlib.h>

#include "oracle/checks/ratio.h"
#include "oracle/evidence/sums.h"
#include "support/arena.h"

typedef struct test {
    dc_bounded weight, threshold; /* w_i and h_i */
    /* The residual ahead of draft i may be empty, and the draft then come back as its own correction. */
    bool hides_rejection;
} test;

typedef struct block {
    test *tests; /* of the current round, from 1 to k; tests[0] holds w_0 */
    size_t capacity;
    /* Some round lacked a row or mask that the rule reads. That may depend on how it went, and bets on the
     * other rounds alone would not be fair, so those on drafts and their number end there. */
    bool saw_partial_round;
} block;

static bool applies(const dc_view *view) {
    return view->round->rule == DC_ACCEPT_BY_BLOCK && view->round->shape.drafts && !view->step->uncaptured &&
           view->step->raw.count && view->judged->sampler.has_law && dc_picks_are_modelled(view);
}

/* How many of the drafts have all that their p is made from. */
static size_t known_rows(const dc_step *step) {
    const size_t rows =
        step->mask_count && step->mask_count < step->raw.count ? step->mask_count : step->raw.count;
    return rows < step->drafts.count ? rows : step->drafts.count;
}

/* ---- Each row gives the threshold of the test before it, and the weight of its draft ---- */

/* All that holds whatever the row's p is. */
static void take_unknown_row(test *before) {
    before[0].threshold =
        (dc_bounded){before->weight.least == 1, before->weight.least == 1, before->weight.greatest};
    before[1] = (test){.weight = {0, 0, before->weight.greatest > 0}};
}

static dc_bounded p_of(const dc_law *law, size_t id) {
    return (dc_bounded){dc_law_least(law, id), dc_law_p(law, id), dc_law_greatest(law, id)};
}

static void take_known_row(test *before, const dc_law *law, const float *q, int32_t draft) {
    dc_bounded residual = {0}, own_p = {0};
    double own_q = q ? 0 : 1, terms = 0;
    for (size_t id = 0; id < law->row.vocab; id++) {
        const bool is_draft = (int64_t)id == draft;
        if (!is_draft && !dc_law_may_keep(law, id))
            continue;
        const dc_bounded p = p_of(law, id);
        const double proposed = q ? (double)q[id] : (double)is_draft;
        dc_block_add_residual(&residual, before->weight, p, proposed);
        terms += before->weight.greatest * p.greatest > proposed;
        own_p = is_draft ? p : own_p;
        own_q = is_draft ? proposed : own_q;
    }
    const double drift = fmin(dc_running_sum_error(0, terms), 1);
    residual.least *= 1 - drift;
    residual.greatest *= 1 + drift;
    before[0].threshold = dc_block_threshold(before->weight, residual);
    before[1].weight = dc_block_weight(before->weight, own_p, own_q);
    before[1].hides_rejection =
        own_q == 0 || (residual.least == 0 && before->weight.greatest == 1 && before[1].weight.greatest < 1);
}

static bool is_correction(const dc_view *view, const dc_row *row, const dc_law *law) {
    const dc_shape shape = view->round->shape;
    /* Anything else that is wrong with the token is a `pick` finding. */
    return row->index == shape.accepted && shape.tokens == shape.accepted + 1 && row->token >= 0 &&
           (size_t)row->token < row->vocab && dc_law_may_keep(law, (size_t)row->token);
}

static bool take_row(const dc_view *view, const dc_row *row, int32_t draft) {
    const block *state = view->state;
    test *before = &state->tests[row->index];
    const float *logits = dc_row_deciding(row), *q = view->step->q_one_hot ? NULL : dc_row_q(row);
    if (!logits || (!q && !view->step->q_one_hot))
        return false;
    dc_decision decision = {.view = view, .row = row, .token = (size_t)row->token};
    if (q && !state->saw_partial_round)
        dc_observe_draft(&decision, draft, q);
    const float best = dc_greatest(logits, row->vocab, INFINITY);
    if (isinf(best)) { /* the softmax has no value */
        take_unknown_row(before);
        return true;
    }
    decision.law = dc_row_law(row, &view->judged->sampler, logits, best);
    if (!decision.law)
        return false;
    take_known_row(before, decision.law, q, draft);
    if (is_correction(view, row, decision.law))
        dc_check_weighted_correction(&decision, draft, q, before->weight);
    return true;
}

static bool check_row(const dc_view *view, dc_row *row) {
    block *state = view->state;
    int32_t draft;
    if (!applies(view) || row->index >= known_rows(view->step) ||
        !dc_round_draft_at(view->round, row->index, &draft))
        return true;
    if (!DC_RESERVE(state->tests, state->capacity, view->round->drafts.count + 1))
        return false;
    state->tests[0].weight = DC_WHOLE_WEIGHT;
    state->saw_partial_round |= known_rows(view->step) < view->round->drafts.count;
    return take_row(view, row, draft);
}

/* ---- The number accepted ---- */

static dc_uniform uniform_of(const dc_view *view, size_t i) {
    const dc_step *step = view->step;
    return i <= step->u_accept_count && dc_is_uniform(step->u_accept[i - 1]) ? step->u_accept[i - 1]
                                                                             : (dc_uniform){0};
}

/* The last test of which `holds` is true, or 0. */
static size_t last_test(const dc_view *view, bool (*holds)(dc_bounded, dc_uniform)) {
    const block *state = view->state;
    size_t i = view->round->shape.drafts;
    while (i && !holds(state->tests[i].threshold, uniform_of(view, i)))
        i--;
    return i;
}

static void report(const dc_view *view, size_t i, bool passes) {
    const test *tests = ((const block *)view->state)->tests;
    const dc_shape shape = view->round->shape;
    const dc_uniform u = uniform_of(view, i);
    dc_finding finding =
        dc_row_finding(view, DC_CHECK_ACCEPT, passes ? "wrongly-rejected" : "wrongly-accepted",
                       &(dc_row){.index = i - 1}, view->round->drafts.ids[i - 1]);
    dc_finding_say(&finding, "the block accepted %u of %u drafts, but test %zu %s: w %.6g, h %.6g",
                   (unsigned)shape.accepted, (unsigned)shape.drafts, i, passes ? "passes" : "fails",
                   tests[i].weight.value, tests[i].threshold.value);
    if (u.drawn)
        dc_finding_say(&finding, ", u %.9g", u.value);
    dc_finding_say(&finding, "\nthe rule accepts up to the last test with u <= h");
    if (passes && i > shape.accepted + 1u)
        dc_finding_say(&finding, ", also behind one that fails");
    dc_findings_hold(view->findings, &finding);
}

/* The numbers are laid out from k down to 0. A round that ends on a draft, as at a stop token, takes up all
 * the numbers that it may stand for; the drafts alone say which those are, so that is fair. */
static void bet_on_number(const dc_view *view) {
    const block *state = view->state;
    const dc_shape shape = view->round->shape;
    dc_outcome outcome = {.high = 1};
    double none = 1, none_at_most = 1, error = 0; /* the chance that no test from i on passes */
    for (size_t i = shape.drafts; i; i--) {
        const dc_bounded h = state->tests[i].threshold;
        if (state->tests[i].hides_rejection)
            return;
        error += none_at_most * fmax(h.greatest - h.value, h.value - h.least);
        none *= 1 - h.value;
        none_at_most *= 1 - h.least;
        if (i == shape.accepted + 1u && shape.accepted < shape.tokens)
            outcome.low = 1 - none;
        if (i == shape.accepted)
            outcome.high = 1 - none;
    }
    outcome.threshold = 1 - none;
    dc_observe(&(dc_decision){.view = view}, DC_ACCEPTANCES, outcome, error + DC_TOLERANCE);
}

static void check_number(const dc_view *view) {
    const block *state = view->state;
    const size_t accepted = view->round->shape.accepted;
    const bool ends_on_draft = accepted == view->round->shape.tokens;
    const size_t fewest = last_test(view, dc_block_must_pass), most = last_test(view, dc_block_may_pass);
    const dc_uniform own = accepted ? uniform_of(view, accepted) : (dc_uniform){0};
    if (ends_on_draft && state->tests[accepted].hides_rejection && fewest < accepted) {
        view->round->last_was_drawn = true;
        view->coverage->undecided++;
    } else if (!ends_on_draft && fewest > accepted) {
        report(view, fewest, true);
    } else if (ends_on_draft ? most < accepted
                             : accepted && !dc_block_may_pass(state->tests[accepted].threshold, own)) {
        report(view, accepted, false);
    } else {
        view->coverage->undecided += view->step->u_accept_count && fewest != most;
        if (!state->saw_partial_round)
            bet_on_number(view);
    }
}

static bool check_step(const dc_view *view) {
    const block *state = view->state;
    const dc_shape shape = view->round->shape;
    if (!applies(view) || shape.accepted + 1 < shape.tokens) /* that is a `chain` finding */
        return true;
    for (size_t row = known_rows(view->step); row < shape.drafts; row++)
        take_unknown_row(&state->tests[row]);
    state->tests[shape.drafts].threshold = state->tests[shape.drafts].weight;
    check_number(view);
    return true;
}

static void conclude(const dc_view *view) {
    if (((const block *)view->state)->saw_partial_round)
        dc_findings_warn(view->findings,
                         "a round with block verification lacks the row or mask of a draft, so the number "
                         "accepted was checked only in part; record those behind a rejection too");
}

static void release(void *state) {
    free(((block *)state)->tests);
}

const dc_check_rule dc_block_check = {.state_size = sizeof(block),
                                      .needs = DC_EVIDENCE_RAW,
                                      .row = check_row,
                                      .step = check_step,
                                      .conclude = conclude,
                                      .release = release};
