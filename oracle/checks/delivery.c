/* The `delivery` check: the client received the selected tokens, up to max_tokens and the first stop token,
 * and the request did not end before it should. */
#include <inttypes.h>

#include "oracle/checks/check.h"
#include "oracle/follow/ids.h"

typedef struct endings {
    uint64_t unexplained;
} endings;

typedef struct ending {
    bool stop_was_banned; /* false without its row: a mask that is not known may have left nothing else */
} ending;

static bool note_row(const dc_view *view, dc_row *row) {
    const dc_outline *outline = &view->request->outline;
    if (row->selects && outline->stopped &&
        view->request->latest.output_ahead + row->position + 1 == outline->kept)
        ((ending *)view->request_state)->stop_was_banned = dc_row_bans(row, (size_t)row->token);
    return true;
}

static void report_surplus(const dc_view *view, size_t delivered) {
    const dc_outline *outline = &view->request->outline;
    const char *reason = "past-last-step", *end = "the steps end";
    if (outline->stopped) {
        reason = "past-stop-token";
        end = "a stop token ends the output";
    } else if (outline->full || view->request->params.max_tokens == 0) {
        reason = "past-max-tokens";
        end = "max_tokens ends the output";
    }
    dc_report_event(view, DC_CHECK_DELIVERY, reason, "the client received %zu tokens, but %s after %zu",
                    delivered, end, outline->kept);
}

/* False after a finding. */
static bool check_output(const dc_view *view, const dc_finish *finish) {
    const dc_outline *outline = &view->request->outline;
    const dc_ids owed = {outline->selected, outline->kept}, output = finish->output;
    const size_t same = dc_common_prefix(owed, output);
    if (same < owed.count && same < output.count)
        dc_report_event(view, DC_CHECK_DELIVERY, "wrong-token",
                        "output token %zu is %d, but the steps selected %d", same, output.ids[same],
                        owed.ids[same]);
    else if (output.count > owed.count)
        report_surplus(view, output.count);
    else if (outline->delivered < owed.count && !finish->cut)
        dc_report_event(view, DC_CHECK_DELIVERY, "tokens-missing",
                        "the client received only %zu of the %zu tokens selected, and was not cut off",
                        output.count, owed.count);
    else
        return true;
    return false;
}

#define CUT_ADVICE "if a stop string, an abort or a full context ended it, its finish needs \"cut\": true"

static void check_ending(const dc_view *view) {
    const dc_outline *outline = &view->request->outline;
    const dc_params *params = &view->request->params;
    const bool may_stop = outline->stopped && !((const ending *)view->request_state)->stop_was_banned;
    if (may_stop || outline->full || params->max_tokens == 0)
        return;
    if ((int64_t)outline->kept < params->min_tokens)
        dc_report_event(view, DC_CHECK_DELIVERY, "before-min-tokens",
                        "the request ended after %zu tokens, but min_tokens is %" PRId64 "%s", outline->kept,
                        params->min_tokens, outline->stopped ? "" : "\n" CUT_ADVICE);
    else if (!outline->stopped && params->max_tokens != DC_UNLIMITED && params->stop_tokens.count)
        dc_report_event(
            view, DC_CHECK_DELIVERY, "ended-early",
            "the request ended after %zu tokens, with no stop token and short of max_tokens %" PRId64
            "\n" CUT_ADVICE,
            outline->kept, params->max_tokens);
    else
        ((endings *)view->state)->unexplained += !outline->stopped;
}

static void report_unapplied(const dc_view *view) {
    const dc_names keys = view->request->params.unapplied;
    for (size_t i = 0; i < keys.count; i++)
        dc_report_event(view, DC_CHECK_DELIVERY, "setting-not-applied",
                        "the engine did not apply the client's %s", keys.names[i]);
}

static void check_finish(const dc_view *view, const dc_finish *finish) {
    report_unapplied(view);
    const bool delivered = !finish->has_output || check_output(view, finish);
    if (delivered && !finish->cut)
        check_ending(view);
}

static void conclude(const dc_view *view) {
    const uint64_t count = ((const endings *)view->state)->unexplained;
    dc_findings_gap(
        view->findings, "ending-unexplained", count,
        "%" PRIu64 " of %" PRIu64 " requests end with no stop token, `max_tokens` or `cut` to explain it, so "
        "an early end would go unseen. State `max_tokens` and `stop_tokens`, and `cut` any other ending",
        count, view->coverage->requests);
}

const dc_check_rule dc_delivery_check = {.state_size = sizeof(endings),
                                         .request_state_size = sizeof(ending),
                                         .reads_digests = true,
                                         .row = note_row,
                                         .finish = check_finish,
                                         .conclude = conclude};
