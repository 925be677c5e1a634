/* The checks of a sampled request: `pick`, `uniform`, `accept` and `draw`. They follow docs/sampling.md and
 * never call the seam, which the built-in engine uses. */
#include <math.h>

#include "oracle/evidence/sums.h"
#include "oracle/judge.h"

/* One row of a sampled step. */
typedef struct decision {
    dc_judged *round;
    const dc_law *law;
    size_t index, token;
    int32_t draft;
    const float *q;  /* NULL if it is one-hot */
    dc_tests *tests; /* NULL if the request is left out of them */
} decision;

/* What a token was drawn from: max(p - q, 0), or p if `of_p`. */
typedef struct source {
    bool of_p;
    bool is_empty;
    double before, own, total; /* the weight of lower ids, of the token, and of all */
    double error;              /* of any of those sums */
} source;

static bool is_uniform(dc_uniform u) {
    return u.drawn && u.value >= 0 && u.value < 1;
}

static bool take_uniform(const dc_judged *round, dc_uniform u, const char *name) {
    if (u.drawn && !is_uniform(u))
        dc_step_report(round, DC_CHECK_UNIFORM, -1, -1, "%s holds %.17g, which is outside [0, 1)", name,
                       u.value);
    if (!is_uniform(u) || !round->request->independent || round->request->params.temperature == 0)
        return true;
    return dc_tests_observe_uniform(round->checker->tests, u.value);
}

bool dc_check_uniforms(const dc_judged *round) {
    const dc_step *step = round->step;
    for (size_t i = 0; i < step->u_accept_count; i++)
        if (!take_uniform(round, step->u_accept[i], "u_accept"))
            return false;
    if (!take_uniform(round, step->u_sample, "u_sample"))
        return false;
    if (round->request->params.temperature != 0)
        dc_tests_end_step(round->checker->tests, round->checker->coverage->rows);
    return true;
}

static void count_undecided(const decision *d, bool undecided) {
    d->round->checker->coverage->undecided += undecided;
}

static double q_of(const decision *d, int64_t id) {
    if (!d->q)
        return id == d->draft;
    return id >= 0 && (size_t)id < d->law->vocab ? d->q[id] : 0;
}

static void observe(const decision *d, dc_test test, dc_outcome outcome, double error) {
    outcome.error = error;
    if (d->tests)
        dc_tests_observe(d->tests, test, outcome);
}

/* Reports a token with p = 0, and returns false. Otherwise bets on it, and gives its place in p. */
static bool check_support(const decision *d, source *in_p) {
    static const char *const STAGES[] = {"it underflows at this temperature", "top_k cuts it off",
                                         "top_p cuts it off", "min_p cuts it off"};
    const dc_law *law = d->law;
    if (!dc_law_may_keep(law, d->token)) {
        dc_step_report(
            d->round, DC_CHECK_PICK, (int64_t)d->index, (int64_t)d->token,
            "picked %zu, which has p = 0: %s\nits logit is %.9g, the best %.9g, and none below %.6g is kept",
            d->token, STAGES[law->cut_by], law->logits[d->token], law->best, law->possible);
        return false;
    }
    /* No stage drops the best token. */
    const bool sure =
        dc_law_keeps_surely(law, d->token) || (law->logits[d->token] == law->best && law->total == 1);
    d->round->checker->coverage->sampled_picks += sure;
    count_undecided(d, !sure);
    dc_outcome by_rank, by_id;
    dc_place_token(law->weights, law->vocab, d->token, &by_rank, &by_id);
    const double error = law->tolerance + dc_law_doubt(law);
    observe(d, DC_TOKENS_BY_RANK, by_rank, error);
    observe(d, DC_TOKENS_BY_ID, by_id, error);
    if (d->index > 0)
        observe(d, DC_LATER_ROWS_BY_RANK, by_rank, error);
    *in_p = (source){
        .of_p = true, .before = by_id.low, .own = by_id.high - by_id.low, .total = 1, .error = error};
    return true;
}

static bool residual_may_be_empty(const decision *d) {
    for (size_t id = 0; id < d->law->vocab; id++)
        if (dc_law_keeps_surely(d->law, id) && dc_law_least(d->law, id) > q_of(d, (int64_t)id))
            return false;
    return true;
}

static source residual(const decision *d) {
    const dc_law *law = d->law;
    source s = {.is_empty = true};
    for (size_t id = 0; id < law->vocab; id++) {
        if (id == d->token)
            s.before = s.total;
        if (!dc_law_may_keep(law, id))
            continue;
        const double p = dc_law_p(law, id), q = q_of(d, (int64_t)id), greatest = dc_law_greatest(law, id);
        if (greatest <= q)
            continue;
        /* A small residual is a difference of large values, and carries their errors. */
        const double least = dc_law_least(law, id);
        s.error += fmax(greatest - fmax(p, q), p - fmax(least, q));
        s.total += p > q ? p - q : 0;
        s.is_empty = false;
    }
    s.own = fmax(dc_law_p(law, d->token) - q_of(d, (int64_t)d->token), 0);
    return s;
}

static void check_inverse_cdf(const decision *d, source s) {
    const dc_uniform u = d->round->step->u_sample;
    if (!is_uniform(u) || d->index + 1 != d->round->step->tokens.count)
        return;
    const double goal = u.value * s.total;
    const double margin =
        fmin(goal - s.before, s.before + s.own - goal); /* positive inside the token's interval */
    if (margin < -s.error)
        dc_step_report(d->round, DC_CHECK_DRAW, (int64_t)d->index, (int64_t)d->token,
                       "drew %zu with u_sample %.9g, but in %s it takes up [%.6g, %.6g)", d->token, u.value,
                       s.of_p ? "p" : "the residual", s.before / s.total, (s.before + s.own) / s.total);
    else
        count_undecided(d, margin <= s.error);
}

static void check_correction(const decision *d, source s, source in_p) {
    const double q = q_of(d, (int64_t)d->token);
    if (s.is_empty) {
        check_inverse_cdf(d, in_p);
    } else if (residual_may_be_empty(d)) {
        count_undecided(d, true);
    } else if (dc_law_greatest(d->law, d->token) <= q) {
        dc_step_report(d->round, DC_CHECK_DRAW, (int64_t)d->index, (int64_t)d->token,
                       "the correction %zu has no weight in the residual: p %.6g, q %.6g", d->token,
                       dc_law_p(d->law, d->token), q);
    } else {
        count_undecided(d, q > 0 && dc_law_least(d->law, d->token) <= q);
        observe(d, DC_CORRECTIONS_BY_ID,
                (dc_outcome){s.before / s.total, (s.before + s.own) / s.total, 0.5, 0},
                2 * s.error / s.total);
        check_inverse_cdf(d, s);
    }
}

/* The draft's p, from least to greatest, its q, and its uniform if that is usable. */
typedef struct accept_test {
    double least, p, greatest, q;
    dc_uniform u;
    bool hidden; /* a rejection could give the draft back as its correction, and nothing would show it */
} accept_test;

static accept_test accept_test_of(const decision *d) {
    const dc_step *step = d->round->step;
    accept_test test = {.q = q_of(d, d->draft)};
    if (d->draft >= 0 && (size_t)d->draft < d->law->vocab) {
        test.least = dc_law_least(d->law, (size_t)d->draft);
        test.p = dc_law_p(d->law, (size_t)d->draft);
        test.greatest = dc_law_greatest(d->law, (size_t)d->draft);
    }
    if (d->index < step->u_accept_count && is_uniform(step->u_accept[d->index]))
        test.u = step->u_accept[d->index];
    test.hidden = !test.u.drawn && test.q > test.greatest && residual_may_be_empty(d);
    return test;
}

static bool must_accept(accept_test test) {
    return test.q > 0 && (test.u.drawn ? test.u.value : 1) * test.q < test.least;
}

static bool must_reject(accept_test test) {
    return test.q == 0 || (test.u.drawn ? test.u.value : 0) * test.q >= test.greatest;
}

static void check_accept(const decision *d, accept_test test, bool accepted) {
    if (accepted ? must_reject(test) : must_accept(test)) {
        dc_finding finding = dc_step_finding(d->round, DC_CHECK_ACCEPT, (int64_t)d->index, d->draft);
        dc_finding_say(&finding, "draft %d was %s with p %.6g and q %.6g", d->draft,
                       accepted ? "accepted" : "rejected", test.p, test.q);
        if (test.u.drawn)
            dc_finding_say(&finding, ", at u %.9g", test.u.value);
        dc_finding_say(&finding, "\nthe rule accepts when q > 0 and u * q < p");
        dc_docket_hold(d->round->checker->docket, &finding);
        return;
    }
    if (test.q == 0)
        return;
    count_undecided(d, test.u.drawn ? !must_accept(test) && !must_reject(test)
                                    : !accepted && test.q <= test.greatest);
    /* Some outcomes of such a test cannot be read. A bet on the others alone would not be fair. */
    if (test.hidden)
        return;
    const double chance = fmin(test.p / test.q, 1);
    observe(d, DC_ACCEPTANCES, (dc_outcome){accepted ? 0 : chance, accepted ? chance : 1, chance, 0},
            fmin(test.greatest / test.q, 1) - fmin(test.least / test.q, 1));
}

/* The ratio rule, for a row whose draft was examined. */
static void check_ratio_rule(const decision *d, source in_p) {
    const accept_test test = accept_test_of(d);
    bool accepted = d->draft == (int32_t)d->token;
    if (accepted && d->index + 1 == d->round->step->tokens.count) {
        /* A rejected draft comes back as its own correction only if it has q = 0, or the residual is empty.
         */
        d->round->last_was_drawn =
            test.q == 0 || test.hidden || (test.u.drawn && must_reject(test) && residual_may_be_empty(d));
        if (test.hidden) {
            count_undecided(d, true);
            return;
        }
        accepted = !d->round->last_was_drawn;
    }
    check_accept(d, test, accepted);
    if (!accepted)
        check_correction(d, residual(d), in_p);
}

/* Reads the row of q, if there is one, and bets that the draft follows it. */
static void take_q(decision *d) {
    dc_checker *checker = d->round->checker;
    const dc_rows *rows = &d->round->step->q;
    const size_t vocab = checker->space.vocab;
    if (d->index >= rows->count)
        return;
    dc_widen(checker->space.kernels, dc_row_at(rows, d->index), rows->dtype, vocab, checker->q);
    d->q = checker->q;
    if (!d->tests || d->draft < 0 || (size_t)d->draft >= vocab)
        return;
    dc_outcome by_rank, by_id;
    const double total = dc_place_token(d->q, vocab, (size_t)d->draft, &by_rank, &by_id);
    observe(d, DC_DRAFTS_BY_RANK, by_rank, 1e-4 + fabs(total - 1) + dc_ulp(rows->dtype, 1));
}

/* How far the logits that the engine sampled from may lie from those that we have. */
static double blur_of(const dc_row *row, const float *logits, float best, double temperature) {
    /* Such an engine samples from log-probabilities, which carry the rounding of their logsumexp. */
    const bool logprobs = row->rule.dialect->pick_from == DC_PICK_LOGPROBS;
    double blur = logprobs ? dc_ulp(row->rule.dtype, fabsf(best) + logf((float)row->vocab)) : 0;
    const int32_t *ids = dc_history_column(row->history, DC_ID);
    for (size_t entry = 0; !row->penalized && entry < row->history->touched; entry++) {
        const double logit = logits[ids[entry]];
        if (!(logit > best - 128 * fmax(temperature, 1)))
            continue;
        float least, greatest;
        dc_row_range(row, entry, &least, &greatest);
        blur = fmax(blur, fmax(greatest - logit, logit - least));
    }
    return blur;
}

bool dc_check_sampled_row(dc_judged *round, const dc_row *row) {
    dc_checker *checker = round->checker;
    const dc_step *step = round->step;
    const dc_params *params = &round->request->params;
    if (!dc_check_token_allowed(round, row->index, row))
        return true;
    const bool has_draft = row->index < step->drafts.count;
    decision d = {.round = round,
                  .law = &checker->law,
                  .index = row->index,
                  .token = (size_t)step->tokens.ids[row->index],
                  .draft = has_draft ? step->drafts.ids[row->index] : -1,
                  .tests = round->request->independent ? checker->tests : NULL};
    const float *logits = row->penalized ? dc_row_penalized_floats(row) : dc_row_reference(row);
    if (!logits)
        return false;
    if (!dc_check_token_selectable(round, row->index, logits[d.token]))
        return true;
    const float best = dc_greatest(logits, row->vocab, INFINITY);
    if (isinf(best)) { /* the softmax has no value */
        count_undecided(&d, true);
        return true;
    }
    const double blur = blur_of(row, logits, best, params->temperature);
    if (!dc_law_build(&checker->law, &checker->dialect, params, logits, row->vocab, best, blur))
        return false;
    source in_p;
    if (!check_support(&d, &in_p))
        return true;
    if (has_draft && (step->q.count || step->q_one_hot)) {
        take_q(&d);
        check_ratio_rule(&d, in_p);
    } else if (d.draft != (int32_t)d.token) {
        check_inverse_cdf(&d, in_p);
    }
    return true;
}
