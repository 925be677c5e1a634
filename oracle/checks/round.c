/* The checks that need tokens alone: `anchor`, `chain`, `bonus`, `delivery` and `counters`. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "oracle/follow/ids.h"
#include "oracle/judge.h"

dc_finding dc_step_finding(const dc_judged *round, dc_check check, int64_t row, int64_t token) {
    return (dc_finding){.check = check,
                        .request = round->request->id,
                        .step = round->request->steps,
                        .row = row,
                        .token = token,
                        .line = round->checker->line,
                        .rows_checked = round->checker->coverage->rows};
}

void dc_step_report(const dc_judged *round, dc_check check, int64_t row, int64_t token, const char *format,
                    ...) {
    dc_finding finding = dc_step_finding(round, check, row, token);
    va_list args;
    va_start(args, format);
    vsnprintf(finding.message, sizeof finding.message, format, args);
    va_end(args);
    dc_docket_hold(round->checker->docket, &finding);
}

/* The index of the first stop token, or tokens.count. */
static size_t first_stop(const dc_params *params, dc_ids tokens) {
    for (size_t i = 0; i < tokens.count; i++)
        for (size_t j = 0; j < params->stop_tokens.count; j++)
            if (tokens.ids[i] == params->stop_tokens.ids[j])
                return i;
    return tokens.count;
}

void dc_check_anchor(const dc_judged *round) {
    const dc_history *history = &round->request->history;
    const dc_step *step = round->step;
    if (!step->has_anchor || history->length == 0 || step->anchor == history->tokens[history->length - 1])
        return;
    dc_step_report(round, DC_CHECK_ANCHOR, -1, -1, "the anchor is %d, but the last %s token is %d",
                   step->anchor, round->request->output_length ? "selected" : "prompt",
                   history->tokens[history->length - 1]);
}

static bool may_end_on_a_draft(const dc_judged *round) {
    const dc_step *step = round->step;
    const dc_open_request *request = round->request;
    const int64_t length = (int64_t)(request->output_length + step->tokens.count);
    return step->cut || request->stopped || first_stop(&request->params, step->tokens) < step->tokens.count ||
           (request->params.max_tokens != DC_UNLIMITED && length >= request->params.max_tokens) ||
           (step->tokens.count == step->drafts.count && !round->checker->dialect.bonus);
}

void dc_check_round_shape(const dc_judged *round) {
    const dc_ids tokens = round->step->tokens, drafts = round->step->drafts;
    const size_t accepted = dc_common_prefix(tokens, drafts);
    if (accepted + 1 < tokens.count)
        dc_step_report(round, DC_CHECK_CHAIN, -1, -1,
                       "draft %zu (token %d) was rejected for token %d, yet the round selected %zu more",
                       accepted, drafts.ids[accepted], tokens.ids[accepted], tokens.count - accepted - 1);
    else if (accepted == tokens.count && !round->last_was_drawn && !may_end_on_a_draft(round))
        dc_step_report(round, DC_CHECK_BONUS, -1, -1,
                       "the round ended after accepting %zu of %zu drafts, with no %s\n"
                       "it had reached no stop token or max_tokens, and was not cut",
                       accepted, drafts.count, accepted == drafts.count ? "bonus token" : "rejection");
}

void dc_count_round(const dc_judged *round) {
    const dc_step *step = round->step;
    dc_open_request *request = round->request;
    dc_coverage *coverage = round->checker->coverage;
    const size_t equal = dc_common_prefix(step->tokens, step->drafts);
    const bool drawn = round->last_was_drawn && equal == step->tokens.count;
    const size_t accepted = equal - drawn;
    request->rounds += step->drafts.count != 0;
    request->proposed += (int64_t)step->drafts.count;
    request->accepted += (int64_t)equal;
    request->corrections_like_drafts += drawn;
    request->rejected = accepted < step->tokens.count && accepted < step->drafts.count;
    request->stopped |= first_stop(&request->params, step->tokens) < step->tokens.count;
    request->output_length += step->tokens.count;
    request->resumed = DC_NOT_RESUMED;
    request->steps++;
    coverage->steps++;
    coverage->rounds += step->drafts.count != 0;
    coverage->proposed += step->drafts.count;
    coverage->accepted += equal;
    if (!step->uncaptured) {
        coverage->rejections += request->rejected;
        coverage->mid_round_rejections += request->rejected && accepted + 1 < step->drafts.count;
    }
}

static void check_delivery(const dc_open_request *request, const dc_finish *finish, dc_finding *finding) {
    const dc_params *params = &request->params;
    dc_ids owed = {request->history.tokens + request->history.prompt_length, request->output_length};
    const bool limited = params->max_tokens != DC_UNLIMITED && (uint64_t)params->max_tokens <= owed.count;
    if (limited)
        owed.count = (size_t)params->max_tokens;
    const size_t stop = first_stop(params, owed), delivered = finish->output.count;
    const bool stopped = stop < owed.count;
    if (stopped)
        owed.count = stop + 1;
    const size_t same = dc_common_prefix(owed, finish->output);
    if (same < owed.count && same < delivered)
        dc_finding_say(finding, "output token %zu is %d, but the steps selected %d", same,
                       finish->output.ids[same], owed.ids[same]);
    else if (delivered > owed.count)
        dc_finding_say(finding, "the client received %zu tokens, but %s after %zu", delivered,
                       stopped   ? "a stop token ends the output"
                       : limited ? "max_tokens ends the output"
                                 : "the steps end",
                       owed.count);
    else if (delivered < stop && !finish->cut)
        dc_finding_say(finding,
                       "the client received only %zu of the %zu tokens selected, and was not cut off",
                       delivered, owed.count);
}

/* The engine's count may be up to `allowance` below ours. */
static void check_counter(const char *name, dc_counter engine, int64_t ours, int64_t allowance,
                          dc_finding *finding) {
    if (engine.given && (engine.value > ours || engine.value < ours - allowance))
        dc_finding_say(finding, "%sthe engine reports %s %" PRId64 ", but the steps give %" PRId64,
                       finding->message[0] ? "\n" : "", name, engine.value, ours);
}

void dc_check_finish(dc_checker *checker, const dc_open_request *request, const dc_finish *finish) {
    dc_finding delivery = {.check = DC_CHECK_DELIVERY,
                           .request = request->id,
                           .step = -1,
                           .row = -1,
                           .token = -1,
                           .line = checker->line,
                           .rows_checked = checker->coverage->rows};
    dc_finding counters = delivery;
    counters.check = DC_CHECK_COUNTERS;
    if (finish->has_output)
        check_delivery(request, finish, &delivery);
    check_counter("rounds", finish->rounds, request->rounds, 0, &counters);
    check_counter("proposed", finish->proposed, request->proposed, 0, &counters);
    check_counter("accepted", finish->accepted, request->accepted, request->corrections_like_drafts,
                  &counters);
    if (delivery.message[0])
        dc_docket_hold(checker->docket, &delivery);
    if (counters.message[0])
        dc_docket_hold(checker->docket, &counters);
}
