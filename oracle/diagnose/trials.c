#include "oracle/diagnose/trials.h"

#include <string.h>

#include "oracle/checker.h"

/* Each checker has row buffers and histories of its own. */
enum { AT_ONCE = 12 };

unsigned dc_failed_checks(const dc_result *result) {
    unsigned checks = 0;
    for (dc_check check = 0; check < DC_CHECK_COUNT; check++)
        checks |= (unsigned)(result->findings_by_check[check] != 0) << check;
    return checks;
}

/* Where a boundary falls differs by chance between two dialects, so a hundredth is no loss. */
static bool is_less(uint64_t count, uint64_t than) {
    return count < than - than / 100;
}

static uint64_t gap_count(const dc_result *result, const char *reason) {
    for (size_t i = 0; i < result->gap_count; i++)
        if (strcmp(result->gaps[i].reason, reason) == 0)
            return result->gaps[i].count;
    return 0;
}

static uint64_t settled_picks(const dc_result *result) {
    return result->coverage.greedy_picks + result->coverage.sampled_picks;
}

static bool is_weaker(const dc_result *result, const dc_result *than) {
    /* A wrong pick is not tested, so a gap that stands in both may grow by the picks that are mended. */
    for (size_t i = 0; i < result->gap_count; i++) {
        const uint64_t before = gap_count(than, result->gaps[i].reason);
        if (!before || is_less(before + than->total_findings, result->gaps[i].count))
            return true;
    }
    return is_less(settled_picks(result), settled_picks(than)) ||
           is_less(result->distribution.tokens, than->distribution.tokens) ||
           result->coverage.bounds_hiding_a_count > than->coverage.bounds_hiding_a_count;
}

static void end_trial(dc_trial *trial, dc_checker **checker, dc_trial_plan plan) {
    dc_result *result = dc_checker_end(*checker);
    trial->failed = dc_failed_checks(result);
    trial->fits = (!result->error || plan.only_steps_of) && !(trial->failed & plan.checks) &&
                  !(plan.as_strong_as && is_weaker(result, plan.as_strong_as));
    trial->worst_ulps = result->coverage.worst_ulps;
    dc_result_free(result);
    *checker = NULL;
}

/* Takes the rows from a step that has none of the result's findings. False once the last is behind. */
static bool keep_only_failing(const dc_result *result, size_t *next, dc_event *event) {
    while (*next < result->finding_count && result->findings[*next].line < event->line)
        ++*next;
    if (*next == result->finding_count)
        return false;
    event->step.uncaptured |= event->type == DC_EVENT_STEP && result->findings[*next].line != event->line;
    return true;
}

/* The bets give their finding only at the end, but are lost long before. */
static bool has_failed(dc_checker *checker, unsigned checks) {
    const dc_findings *findings = dc_checker_findings(checker);
    return dc_failed_checks(&findings->result) & checks ||
           (findings->will_fail && checks & 1u << DC_CHECK_DISTRIBUTION);
}

static bool run_batch(dc_trace *trace, dc_trial_plan plan, dc_trial *trials, size_t count, dc_error *error) {
    const dc_trace_header *header = dc_trace_header_of(trace);
    dc_checker *checkers[AT_ONCE] = {0};
    bool ok = dc_trace_rewind(trace, error);
    for (size_t i = 0; ok && i < count; i++) {
        checkers[i] =
            dc_checker_new(header->vocab, &trials[i].dialect, &(dc_check_options){.max_findings = 1}, error);
        ok = checkers[i] != NULL;
    }
    for (size_t live = count, next = 0; ok && live;) {
        dc_event event;
        const dc_read read = dc_trace_next(trace, &event, error);
        ok = read != DC_READ_ERROR;
        if (read != DC_READ_EVENT ||
            (plan.only_steps_of && !keep_only_failing(plan.only_steps_of, &next, &event)))
            break;
        for (size_t i = 0; ok && i < count; i++) {
            if (!checkers[i])
                continue;
            ok = dc_checker_event(checkers[i], &event, error) ||
                 dc_fail_within(error, "%s:%zu", header->name, event.line);
            if (has_failed(checkers[i], plan.checks)) {
                end_trial(&trials[i], &checkers[i], plan);
                live--;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        if (checkers[i])
            end_trial(&trials[i], &checkers[i], plan);
    return ok;
}

bool dc_run_planned_trials(dc_trace *trace, dc_trial_plan plan, dc_trial *trials, size_t count,
                           dc_error *error) {
    for (size_t done = 0; done < count; done += AT_ONCE)
        if (!run_batch(trace, plan, trials + done, count - done < AT_ONCE ? count - done : AT_ONCE, error))
            return false;
    return true;
}

bool dc_run_trials(dc_trace *trace, unsigned checks, dc_trial *trials, size_t count, dc_error *error) {
    return dc_run_planned_trials(trace, (dc_trial_plan){.checks = checks}, trials, count, error);
}
