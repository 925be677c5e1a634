#include "oracle/checks/ratio.h"

#include <math.h>

#include "oracle/evidence/sums.h"
#include "reference/accept/ratio.h"

/* A draft, and what it was proposed from. */
typedef struct proposal {
    const dc_decision *decision;
    const dc_law *law;
    int32_t draft;
    const float *q;    /* NULL if it is one-hot */
    dc_bounded weight; /* of p in the residual */
} proposal;

static bool is_token(const proposal *self, int64_t id) {
    return id >= 0 && (size_t)id < self->decision->row->vocab;
}

static double q_of(const proposal *self, int64_t id) {
    if (!self->q)
        return id == self->draft;
    return is_token(self, id) ? self->q[id] : 0;
}

static void count_undecided(const proposal *self, bool undecided) {
    self->decision->view->coverage->undecided += undecided;
}

static double weighted_least(const proposal *self, size_t id) {
    return self->weight.least * dc_law_least(self->law, id);
}

static double weighted_p(const proposal *self, size_t id) {
    return self->weight.value * dc_law_p(self->law, id);
}

static double weighted_greatest(const proposal *self, size_t id) {
    return self->weight.greatest * dc_law_greatest(self->law, id);
}

static bool residual_may_be_empty(const proposal *self) {
    const dc_pool *pool = &self->law->row.pool;
    for (size_t place = 0; place < pool->count; place++) {
        const size_t id = dc_pool_id(pool, place);
        if (dc_law_keeps_surely(self->law, id) && weighted_least(self, id) > q_of(self, (int64_t)id))
            return false;
    }
    return true;
}

/* The token's place in the residual; in p, if the residual is surely empty. `by_ratio` gets its place, not
 * yet divided by the total, with the greatest ratios of the residual to q first. */
static dc_drawn_from place_in_residual(const proposal *self, dc_outcome *by_ratio) {
    const dc_law *law = self->law;
    const size_t token = self->decision->token;
    const double own_ratio = weighted_p(self, token) / q_of(self, (int64_t)token);
    double count = 0;
    dc_drawn_from from = {0};
    for (size_t place = 0; place < law->row.pool.count; place++) {
        const size_t id = dc_pool_id(&law->row.pool, place);
        if (id == token)
            from.before = from.total;
        if (!dc_law_may_keep(law, id))
            continue;
        const double p = weighted_p(self, id), q = q_of(self, (int64_t)id),
                     greatest = weighted_greatest(self, id);
        if (greatest <= q)
            continue;
        /* A small residual is a difference of large values, and carries their errors. */
        const double least = weighted_least(self, id);
        from.error += fmax(greatest - fmax(p, q), p - fmax(least, q));
        from.is_residual = true;
        count++;
        if (p > q) {
            from.total += p - q;
            by_ratio->low += p / q > own_ratio ? p - q : 0;
            by_ratio->high += p / q >= own_ratio ? p - q : 0;
        }
    }
    from.error += dc_running_sum_error(0, count) * from.total;
    from.own = fmax(weighted_p(self, token) - q_of(self, (int64_t)token), 0);
    return from.is_residual ? from : self->decision->in_p;
}

static void check_correction(const proposal *self) {
    const dc_decision *decision = self->decision;
    dc_outcome by_ratio = {0};
    const dc_drawn_from from = place_in_residual(self, &by_ratio);
    const double q = q_of(self, (int64_t)decision->token);
    if (!from.is_residual) {
        dc_check_inverse_cdf(decision, from);
    } else if (residual_may_be_empty(self)) {
        count_undecided(self, true);
    } else if (weighted_greatest(self, decision->token) <= q) {
        dc_report_token(decision->view, DC_CHECK_DRAW, "not-in-residual", decision->row,
                        "the correction %zu has no weight in the residual: %s %.6g, q %.6g", decision->token,
                        self->weight.value < 1 ? "w * p" : "p", weighted_p(self, decision->token), q);
    } else {
        count_undecided(self, q > 0 && weighted_least(self, decision->token) <= q);
        dc_observe(decision, DC_CORRECTIONS_BY_ID,
                   (dc_outcome){from.before / from.total, (from.before + from.own) / from.total, 0.5, 0},
                   2 * from.error / from.total);
        /* Noise that made a token lose as a draft, if used again, favours the tokens that q neglects. */
        if (self->q)
            dc_observe(decision, DC_CORRECTIONS_BY_RATIO,
                       (dc_outcome){by_ratio.low / from.total, by_ratio.high / from.total, 0.5, 0},
                       2 * from.error / from.total);
        dc_check_inverse_cdf(decision, from);
    }
}

static dc_ratio_test test_of(const proposal *self) {
    const dc_step *step = self->decision->view->step;
    const size_t index = self->decision->row->index;
    dc_ratio_test test = {.q = q_of(self, self->draft)};
    if (is_token(self, self->draft)) {
        test.least = dc_law_least(self->law, (size_t)self->draft);
        test.p = dc_law_p(self->law, (size_t)self->draft);
        test.greatest = dc_law_greatest(self->law, (size_t)self->draft);
    }
    if (index < step->u_accept_count && dc_is_uniform(step->u_accept[index]))
        test.u = step->u_accept[index];
    return test;
}

static void report_accept(const proposal *self, dc_ratio_test test, bool accepted) {
    const dc_view *view = self->decision->view;
    dc_finding finding =
        dc_row_finding(view, DC_CHECK_ACCEPT, accepted ? "wrongly-accepted" : "wrongly-rejected",
                       self->decision->row, self->draft);
    dc_finding_say(&finding, "draft %d was %s with p %.6g and q %.6g", self->draft,
                   accepted ? "accepted" : "rejected", test.p, test.q);
    if (test.u.drawn)
        dc_finding_say(&finding, ", at u %.9g", test.u.value);
    dc_finding_say(&finding, "\nthe rule accepts when q > 0 and u * q < p");
    dc_findings_hold(view->findings, &finding);
}

static void check_accept(const proposal *self, dc_ratio_test test, bool accepted, bool hidden) {
    const bool must_accept = dc_ratio_must_accept(test), must_reject = dc_ratio_must_reject(test);
    if (accepted ? must_reject : must_accept) {
        report_accept(self, test, accepted);
        return;
    }
    if (test.q == 0)
        return;
    count_undecided(self, test.u.drawn ? !must_accept && !must_reject : !accepted && test.q <= test.greatest);
    /* Some outcomes of such a test cannot be read. A bet on the others alone would not be fair. */
    if (hidden)
        return;
    const double chance = fmin(test.p / test.q, 1);
    dc_observe(self->decision, DC_ACCEPTANCES,
               (dc_outcome){accepted ? 0 : chance, accepted ? chance : 1, chance, 0},
               fmin(test.greatest / test.q, 1) - fmin(test.least / test.q, 1));
}

static void check_outcome(const proposal *self) {
    const dc_ratio_test test = test_of(self);
    /* A rejected draft comes back as its own correction only if it has q = 0, or the residual is empty.
     * Without its uniform, nothing would then show the rejection. */
    const bool hidden = !test.u.drawn && test.q > test.greatest && residual_may_be_empty(self);
    bool accepted = self->draft == self->decision->row->token;
    if (accepted && dc_is_last_token(self->decision)) {
        accepted = !(test.q == 0 || hidden ||
                     (test.u.drawn && dc_ratio_must_reject(test) && residual_may_be_empty(self)));
        self->decision->view->round->last_was_drawn = !accepted;
        if (hidden) {
            count_undecided(self, true);
            return;
        }
    }
    check_accept(self, test, accepted, hidden);
    if (!accepted)
        check_correction(self);
}

/* Bets that the draft follows q. */
static void observe_draft(const proposal *self) {
    const dc_row *row = self->decision->row;
    if (!self->decision->view->judged->tests || !is_token(self, self->draft))
        return;
    dc_outcome by_rank, by_id;
    const double total = dc_place_token(self->q, row->vocab, (size_t)self->draft, &by_rank, &by_id);
    dc_observe(self->decision, DC_DRAFTS_BY_RANK, by_rank,
               DC_TOLERANCE + fabs(total - 1) + dc_row_q_rounding(row) +
                   dc_sum_error_of(self->q, row->vocab, total));
}

void dc_observe_draft(const dc_decision *decision, int32_t draft, const float *q) {
    observe_draft(&(proposal){.decision = decision, .draft = draft, .q = q});
}

void dc_check_weighted_correction(const dc_decision *decision, int32_t draft, const float *q,
                                  dc_bounded weight) {
    check_correction(&(proposal){decision, decision->law, draft, q, weight});
}

bool dc_check_ratio_rule(const dc_decision *decision, int32_t draft) {
    proposal self = {.decision = decision, .law = decision->law, .draft = draft, .weight = DC_WHOLE_WEIGHT};
    if (!decision->view->step->q_one_hot) {
        self.q = dc_row_q(decision->row);
        if (!self.q)
            return false;
        observe_draft(&self);
    }
    check_outcome(&self);
    return true;
}
