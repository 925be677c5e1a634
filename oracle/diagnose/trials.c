#include "oracle/diagnose/trials.h"

#include "oracle/checker.h"

/* Each checker has row buffers and histories of its own. */
enum { AT_ONCE = 12 };

unsigned dc_failed_checks(const dc_result *result) {
    unsigned checks = 0;
    for (dc_check check = 0; check < DC_CHECK_COUNT; check++)
        checks |= (unsigned)(result->findings_by_check[check] != 0) << check;
    return checks;
}

static void end_trial(dc_trial *trial, dc_checker **checker, unsigned checks) {
    dc_result *result = dc_checker_end(*checker);
    trial->failed = dc_failed_checks(result);
    trial->fits = !result->error && !(trial->failed & checks);
    trial->worst_ulps = result->coverage.worst_ulps;
    dc_result_free(result);
    *checker = NULL;
}

static bool run_batch(dc_trace *trace, unsigned checks, dc_trial *trials, size_t count, dc_error *error) {
    const dc_trace_header *header = dc_trace_header_of(trace);
    dc_checker *checkers[AT_ONCE] = {0};
    bool ok = dc_trace_rewind(trace, error);
    for (size_t i = 0; ok && i < count; i++) {
        checkers[i] =
            dc_checker_new(header->vocab, &trials[i].dialect, &(dc_check_options){.max_findings = 1}, error);
        ok = checkers[i] != NULL;
    }
    for (size_t live = count; ok && live;) {
        dc_event event;
        const dc_read read = dc_trace_next(trace, &event, error);
        ok = read != DC_READ_ERROR;
        if (read != DC_READ_EVENT)
            break;
        for (size_t i = 0; ok && i < count; i++) {
            if (!checkers[i])
                continue;
            ok = dc_checker_event(checkers[i], &event, error) ||
                 dc_fail_within(error, "%s:%zu", header->name, event.line);
            if (dc_failed_checks(&dc_checker_findings(checkers[i])->result) & checks) {
                end_trial(&trials[i], &checkers[i], checks);
                live--;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        if (checkers[i])
            end_trial(&trials[i], &checkers[i], checks);
    return ok;
}

bool dc_run_trials(dc_trace *trace, unsigned checks, dc_trial *trials, size_t count, dc_error *error) {
    for (size_t done = 0; done < count; done += AT_ONCE)
        if (!run_batch(trace, checks, trials + done, count - done < AT_ONCE ? count - done : AT_ONCE, error))
            return false;
    return true;
}
