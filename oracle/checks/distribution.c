/* The `distribution` check: which tests a request's draws go to, and the verdict of the bets. The other
 * checks of a sampled request place them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/checks/check.h"

typedef struct bets_placed {
    dc_tests *shared; /* NULL until a request samples, and so is `echoes` */
    dc_echoes *echoes;
    uint64_t steps;
    /* Of the requests that repeat a seed. Their draws may copy each other, so their evidence never adds up.
     */
    uint64_t repeats, tested_apart;
    double evidence_apart; /* 1 over their least p-value */
    bool power_apart;      /* one of them is long enough by itself */
    uint64_t failed_at;    /* the sampled step at which the first of them failed, or 0 */
    dc_finding failure;
    char *failed_request;
} bets_placed;

typedef struct own_bets {
    dc_tests *tests;
} own_bets;

static bool is_tested(const dc_view *view) {
    return view->judged->sampler.draws && dc_picks_are_modelled(view);
}

static bool start_request(const dc_view *view) {
    bets_placed *state = view->state;
    if (!is_tested(view))
        return true;
    if (!state->shared)
        state->shared = dc_tests_new();
    if (!state->echoes)
        state->echoes = dc_echoes_new();
    if (!state->shared || !state->echoes)
        return false;
    dc_judged *judged = view->judged;
    judged->echo = dc_echoes_admit(state->echoes, &view->request->params, view->request->parent,
                                   (dc_ids){judged->history.tokens, judged->history.prompt_length});
    state->repeats += judged->echo.standing != DC_INDEPENDENT;
    if (judged->echo.standing == DC_READS_ITS_SEED)
        return true;
    own_bets *own = view->request_state;
    if (judged->echo.standing == DC_REPEATS_SEED)
        own->tests = dc_tests_new_apart(state->tested_apart++);
    judged->tests = judged->echo.standing == DC_INDEPENDENT ? state->shared : own->tests;
    return judged->tests != NULL;
}

/* The request's tests go with it, so what they show is noted after each step. */
static bool note_tests_apart(bets_placed *state, const dc_tests *tests, const char *request) {
    state->evidence_apart = fmax(state->evidence_apart, 1 / dc_tests_p_value(tests));
    state->power_apart |= dc_power_suffices(dc_tests_power(tests));
    dc_distribution summary;
    if (state->failed_at || !dc_tests_conclude(tests, &summary, &state->failure))
        return true;
    state->failed_at = state->steps;
    state->failure.request = state->failed_request = strdup(request);
    dc_finding_say(&state->failure, "\nthis request repeats a seed, and was tested by itself");
    return state->failed_request != NULL;
}

static bool end_step(const dc_view *view) {
    bets_placed *state = view->state;
    dc_tests *tests = view->judged->tests;
    if (view->step->uncaptured || !is_tested(view))
        return true;
    state->steps++;
    if (!tests)
        return true;
    dc_tests_end_step(tests, state->steps, view->coverage->rows);
    if (!view->findings->will_fail && dc_tests_failed(tests))
        view->findings->will_fail =
            dc_tests_conclude(tests, &(dc_distribution){0}, &view->findings->foreseen);
    return tests == state->shared || note_tests_apart(state, tests, view->request->id);
}

static void report_untested(const dc_view *view, dc_power power) {
    const char *reason = "distribution-untested";
    if (!power.picks)
        dc_findings_gap(view->findings, reason, view->coverage->sampled_picks,
                        "no pick could be bet on, since no digest lists a token above its rest. List more "
                        "of the best tokens, or capture whole rows");
    else if (power.due < power.needed)
        dc_findings_gap(
            view->findings, reason, power.picks,
            "the run is too short to test the distribution: %.1f tokens other than the likeliest were due, "
            "and %.0f are needed. Record more tokens, or sample at a higher temperature",
            power.due, ceil(power.needed));
    else if (power.lost_to_rounding >= power.lost_to_ties)
        dc_findings_gap(view->findings, reason, power.picks,
                        "rounding leaves p too uncertain to test the distribution. Record more tokens, with "
                        "penalized rows, in f32 or at a higher temperature");
    else
        dc_findings_gap(view->findings, reason, power.picks,
                        "ties at a truncation boundary leave p too uncertain to test the distribution. "
                        "Record more tokens, or some requests without truncation");
}

static void conclude(const dc_view *view) {
    const bets_placed *state = view->state;
    if (!state->shared)
        return;
    dc_distribution *summary = &view->findings->result.distribution;
    dc_finding finding;
    const bool failed = dc_tests_conclude(state->shared, summary, &finding);
    if (failed || state->failed_at)
        dc_findings_hold(view->findings, failed ? &finding : &state->failure);
    if (!failed)
        summary->rounds_to_detect = state->failed_at;
    summary->p_value = fmin(summary->p_value, 1 / fmax(state->evidence_apart, 1));
    summary->too_short &= !state->power_apart && !state->failed_at;
    dc_findings_gap(view->findings, "shared-seed", state->repeats,
                    "an earlier request had the seed of %" PRIu64 " of the sampled requests, so their "
                    "draws add no evidence to the others'. Give each request a seed of its own, or none",
                    state->repeats);
    if (summary->too_short)
        report_untested(view, dc_tests_power(state->shared));
}

static void release(void *pointer) {
    bets_placed *state = pointer;
    dc_tests_free(state->shared);
    free(state->echoes);
    free(state->failed_request);
}

static void release_request(void *pointer) {
    const own_bets *own = pointer;
    dc_tests_free(own->tests);
}

const dc_check_rule dc_distribution_check = {.state_size = sizeof(bets_placed),
                                             .request_state_size = sizeof(own_bets),
                                             .start = start_request,
                                             .step = end_step,
                                             .conclude = conclude,
                                             .release = release,
                                             .release_request = release_request};
