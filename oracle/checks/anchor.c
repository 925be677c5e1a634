/* The `anchor` check: the forward was fed the last token of the history. */
#include "oracle/checks/check.h"

static bool check_step(const dc_view *view) {
    const dc_history *history = &view->judged->history;
    const size_t output = view->request->latest.output_ahead, length = history->prompt_length + output;
    const dc_step *step = view->step;
    if (step->has_anchor && length > 0 && step->anchor != history->tokens[length - 1])
        dc_report_event(view, DC_CHECK_ANCHOR, output ? "not-the-last-token" : "not-the-last-prompt-token",
                        "the anchor is %d, but the last %s token is %d", step->anchor,
                        output ? "selected" : "prompt", history->tokens[length - 1]);
    return true;
}

const dc_check_rule dc_anchor_check = {.step = check_step};
