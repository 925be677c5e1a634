/* The `delivery` check: the client received the selected tokens, up to max_tokens and the first stop token.
 */
#include "oracle/checks/check.h"
#include "oracle/follow/ids.h"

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

static void check_finish(const dc_view *view, const dc_finish *finish) {
    if (!finish->has_output)
        return;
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
}

const dc_check_rule dc_delivery_check = {.finish = check_finish};
