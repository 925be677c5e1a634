/* The `counters` check: the engine's own counts, and the usage that it told the client, are those of the
 * steps. */
#include <inttypes.h>

#include "oracle/checks/check.h"

typedef struct allowance {
    int64_t corrections_like_drafts; /* an engine may count these as accepted, or not */
} allowance;

static bool note_step(const dc_view *view) {
    allowance *state = view->request_state;
    state->corrections_like_drafts += view->round->shape.accepted - dc_round_true_shape(view->round).accepted;
    /* Only its rows could tell whether a last token that is a draft was accepted, or drawn. */
    state->corrections_like_drafts +=
        view->step->dropped && view->round->shape.accepted == view->round->shape.tokens;
    return true;
}

/* Engines differ on whether they count the tokens that the client did not get: a stop token, or those cut
 * off. */
static int64_t undelivered(const dc_outline *outline, const dc_finish *finish) {
    if (finish->has_output)
        return outline->stated < outline->kept ? (int64_t)(outline->kept - outline->stated) : 0;
    return finish->cut ? (int64_t)outline->kept : outline->stopped;
}

static void check_finish(const dc_view *view, const dc_finish *finish) {
    const dc_outline *outline = &view->request->outline;
    const dc_round_totals ours = outline->totals;
    const allowance *state = view->request_state;
    const struct {
        const char *name, *reason;
        dc_counter engine;
        int64_t ours, allowed_below;
    } counters[] = {
        {"rounds", "wrong-rounds", finish->rounds, ours.rounds, 0},
        {"proposed", "wrong-proposed", finish->proposed, ours.proposed, 0},
        {"accepted", "wrong-accepted", finish->accepted, ours.accepted, state->corrections_like_drafts},
        {"prompt_tokens", "wrong-prompt_tokens", finish->prompt_tokens,
         (int64_t)view->judged->history.prompt_length, 0},
        {"completion_tokens", "wrong-completion_tokens", finish->completion_tokens, (int64_t)outline->kept,
         undelivered(outline, finish)}};
    dc_finding finding = dc_event_finding(view, DC_CHECK_COUNTERS, NULL);
    for (size_t i = 0; i < DC_COUNT(counters); i++) {
        const int64_t stated = counters[i].engine.value, most = counters[i].ours;
        if (!counters[i].engine.given || (stated <= most && stated >= most - counters[i].allowed_below))
            continue;
        dc_finding_say(&finding, "%sthe engine reports %s %" PRId64 ", but the steps give %" PRId64,
                       finding.reason ? "\n" : "", counters[i].name, stated, most);
        if (!finding.reason)
            finding.reason = counters[i].reason;
    }
    if (finding.reason)
        dc_findings_hold(view->findings, &finding);
}

const dc_check_rule dc_counters_check = {
    .request_state_size = sizeof(allowance), .step = note_step, .finish = check_finish};
