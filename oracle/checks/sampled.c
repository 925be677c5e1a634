/* The `pick` check of a request whose pick is not simply the best of its row, and the way to the checks of
 * the round's accept rule. They follow docs/sampling.md and never call the seam, which the built-in engine
 * uses. */
#include <math.h>

#include "oracle/checks/ratio.h"
#include "oracle/checks/token.h"

static void report_cut_off(const dc_decision *decision) {
    const dc_threshold *all = &decision->law->row;
    dc_finding finding =
        dc_cut_off_finding(decision->view, decision->row, dc_law_cut_by(decision->law, decision->token));
    dc_finding_say(&finding, "\nits logit is %.9g, the best %.9g", all->logits[decision->token], all->best);
    if (!decision->law->listed)
        dc_finding_say(&finding, ", and none below %.6g is kept", all->possible);
    dc_say_zero_uniform(decision->view, decision->row, &finding);
    dc_findings_hold(decision->view->findings, &finding);
}

/* With holes, all that is known of the engine's law is its distance from ours. */
static dc_leeway leeway_of(const dc_law *law, double *error) {
    const dc_mass *mass = &law->row.mass;
    if (law->has_holes) {
        *error = mass->tolerance + dc_law_doubt(law);
        return (dc_leeway){0};
    }
    *error = mass->drift + DC_TOLERANCE / 10; /* our own sums are good to less than the second */
    return (dc_leeway){.spread = mass->spread, .cuttable = 1 - mass->least_total / mass->total};
}

/* Bets that the token equals an earlier request's, after the same history, no more often than p says. */
static void observe_agreement(const dc_decision *decision, double error, dc_leeway leeway) {
    dc_judged *judged = decision->view->judged;
    const dc_echo echo = dc_echo_swap(&judged->echo, &judged->history, decision->row->token);
    if (!echo.found || !dc_law_may_keep(decision->law, (size_t)echo.token))
        return;
    const double chance = dc_law_p(decision->law, (size_t)echo.token);
    const bool agrees = echo.token == decision->row->token;
    leeway.safe = dc_law_keeps_surely(decision->law, (size_t)echo.token) ? chance : 0;
    dc_tests_observe_within(judged->tests, echo.of_sibling ? DC_SIBLING_AGREEMENT : DC_AGREEMENT,
                            (dc_outcome){agrees ? 0 : chance, agrees ? chance : 1, chance, error}, leeway);
}

/* In order of probability the two outcomes of XTC mingle, so this bets on their difference alone. */
static void observe_chance(const dc_decision *decision, double error) {
    const double chance = decision->law->p_by_chance;
    if (!(chance > DC_TOLERANCE))
        return;
    const bool spared = decision->law->fates[decision->token].kept_by_chance;
    dc_tests_observe(decision->view->judged->tests, DC_SPARED_TOKENS,
                     (dc_outcome){spared ? 0 : chance, spared ? chance : 1, chance, error});
}

static void bet_on_token(const dc_decision *decision, dc_outcome by_rank, dc_outcome by_id) {
    dc_tests *tests = decision->view->judged->tests;
    dc_leeway leeway = leeway_of(decision->law, &by_rank.error);
    by_id.error = by_rank.error;
    dc_tests_observe_within(tests, DC_TOKENS_BY_ID, by_id, leeway);
    observe_agreement(decision, by_id.error, leeway);
    observe_chance(decision, by_id.error);
    leeway.safe = 1 - dc_law_doubt(decision->law); /* the undecided tokens are the least likely */
    dc_bet_by_rank(decision->view, decision->row, by_rank, leeway);
}

/* Counts the pick, bets on it, and notes its place in p. */
static void observe_token(dc_decision *decision) {
    const dc_law *law = decision->law;
    const dc_threshold *all = &law->row;
    const bool only_one_left =
        !law->listed && all->logits[decision->token] == all->best && all->mass.total == 1;
    const bool sure = only_one_left || dc_law_keeps_surely(law, decision->token);
    decision->view->coverage->sampled_picks += sure && law->sampler.draws;
    decision->view->coverage->greedy_picks += sure && !law->sampler.draws;
    decision->view->coverage->undecided += !sure;
    dc_outcome by_rank, by_id;
    dc_place_token(all->pool.weights, all->pool.count, dc_pool_place(&all->pool, decision->token), &by_rank,
                   &by_id);
    if (decision->view->judged->tests)
        bet_on_token(decision, by_rank, by_id);
    decision->in_p = (dc_drawn_from){.before = by_id.low,
                                     .own = by_id.high - by_id.low,
                                     .total = 1,
                                     .error = all->mass.tolerance + dc_law_doubt(law)};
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
    if (!row->selects || !view->judged->sampler.has_law || !dc_check_token_allowed(view, row) ||
        !dc_picks_are_modelled(view))
        return true;
    const float *logits = dc_row_deciding(row);
    if (!logits)
        return false;
    if (!dc_check_token_selectable(view, row, logits[row->token]))
        return true;
    const float best = dc_row_greatest(row, logits);
    if (isinf(best)) { /* the softmax has no value */
        view->coverage->undecided++;
        return true;
    }
    const dc_law *law = dc_row_law(row, &view->judged->sampler, logits, best);
    return law &&
           check_decision(&(dc_decision){.view = view, .row = row, .law = law, .token = (size_t)row->token});
}

const dc_check_rule dc_sampled_check = {.needs = DC_EVIDENCE_RAW, .row = check_row};
