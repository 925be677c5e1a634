/* The `distribution` check: which requests are bet on, and the verdict of the bets. The other checks of a
 * sampled request place them. */
#include <inttypes.h>
#include <stdio.h>

#include "oracle/checks/check.h"

typedef struct bets_placed {
    dc_tests *tests; /* NULL until a request samples */
    dc_map seeds;
} bets_placed;

/* A request with an earlier one's seed draws the same numbers, and would be a copy of it. */
static bool start_request(const dc_view *view) {
    bets_placed *state = view->state;
    const dc_params *params = &view->request->params;
    if (params->temperature == 0)
        return true;
    if (!state->tests)
        state->tests = dc_tests_new();
    view->judged->tests = state->tests;
    if (!state->tests || !params->has_seed)
        return state->tests != NULL;
    char key[24];
    snprintf(key, sizeof key, "%" PRIx64, params->seed);
    if (dc_map_find(&state->seeds, key))
        view->judged->tests = NULL;
    return dc_map_insert(&state->seeds, key) != NULL;
}

static bool end_step(const dc_view *view) {
    const bets_placed *state = view->state;
    if (view->step->uncaptured || view->request->params.temperature == 0)
        return true;
    dc_tests_end_step(state->tests, view->coverage->rows);
    view->findings->will_fail |= dc_tests_failed(state->tests);
    return true;
}

static void conclude(const dc_view *view) {
    const bets_placed *state = view->state;
    dc_finding finding;
    if (state->tests && dc_tests_conclude(state->tests, &view->findings->result.distribution, &finding))
        dc_findings_hold(view->findings, &finding);
}

static void release(void *pointer) {
    bets_placed *state = pointer;
    dc_tests_free(state->tests);
    dc_map_free(&state->seeds, NULL);
}

const dc_check_rule dc_distribution_check = {.state_size = sizeof(bets_placed),
                                             .start = start_request,
                                             .step = end_step,
                                             .conclude = conclude,
                                             .release = release};
