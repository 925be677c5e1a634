/* The in-process checker: it follows each request, opens the evidence on each row, and calls the checks. */
#include "oracle/checker.h"

#include <stdlib.h>

#include "fixtures/json/event_json.h"
#include "fixtures/trace/validate.h"
#include "oracle/checks/check.h"
#include "oracle/coverage.h"
#include "oracle/evidence/digest_rows.h"
#include "oracle/evidence/plausible.h"
#include "reference/fields.h"
#include "support/fp.h"

static const dc_check_rule *const CHECKS[] = {
#define DC_CHECK_RULE(name) &dc_##name##_check,
#include "oracle/checks/checks.def"
};

enum { CHECK_COUNT = DC_COUNT(CHECKS) };

/* What the checker hangs on a followed request. */
typedef struct open_request {
    dc_judged judged;
    dc_request_groups groups;
    void *states[CHECK_COUNT];
} open_request;

struct dc_checker {
    dc_dialect dialect;
    dc_view view;
    dc_follower follower;
    dc_row_space space;
    dc_raw_watch watch;
    void *states[CHECK_COUNT];
    dc_row_watcher *watcher;
    void *watchers_user;
};

/* One zeroed block for each check that has state of this kind. */
static bool make_states(void *states[CHECK_COUNT], bool of_request) {
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        const size_t size = of_request ? CHECKS[i]->request_state_size : CHECKS[i]->state_size;
        states[i] = size ? calloc(1, size) : NULL;
        if (size && !states[i])
            return false;
    }
    return true;
}

static void free_request(void *pointer) {
    open_request *request = pointer;
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        if (request->states[i] && CHECKS[i]->release_request)
            CHECKS[i]->release_request(request->states[i]);
        free(request->states[i]);
    }
    dc_history_free(&request->judged.history);
    free(request->groups);
    free(request);
}

static void free_checker(dc_checker *checker) {
    dc_follower_free(&checker->follower);
    dc_row_space_free(&checker->space);
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        if (checker->states[i] && CHECKS[i]->release)
            CHECKS[i]->release(checker->states[i]);
        free(checker->states[i]);
    }
    free(checker);
}

dc_checker *dc_checker_new(size_t vocab, const dc_dialect *dialect, const dc_check_options *options,
                           dc_error *error) {
    DC_DEFAULT_FP;
    if (!dialect) {
        dc_error_set(error, "no dialect was given");
        return NULL;
    }
    if (!dc_validate_header(vocab, dialect, error))
        return NULL;
    dc_checker *checker = calloc(1, sizeof *checker);
    dc_findings *findings = checker && make_states(checker->states, false) ? dc_findings_new(options) : NULL;
    if (!findings) {
        if (checker)
            free_checker(checker);
        dc_error_set(error, "out of memory");
        return NULL;
    }
    findings->result.dialect_name = dc_dialect_label(dialect);
    checker->dialect = *dialect;
    checker->view = (dc_view){.dialect = &checker->dialect,
                              .vocab = vocab,
                              .findings = findings,
                              .coverage = &findings->result.coverage};
    checker->follower.free_own = free_request;
    checker->space = dc_row_space_for(vocab);
    return checker;
}

dc_findings *dc_checker_findings(const dc_checker *checker) {
    return checker->view.findings;
}

const dc_law *dc_checker_last_law(const dc_checker *checker) {
    return checker->space.law.row.weights ? &checker->space.law : NULL;
}

void dc_checker_take_mapped_rows(dc_checker *checker, dc_crew *crew) {
    checker->space.rows_may_change = true;
    checker->space.crew = crew;
}

void dc_checker_watch_rows(dc_checker *checker, dc_row_watcher *watcher, void *user) {
    checker->watcher = watcher;
    checker->watchers_user = user;
}

void dc_checker_forget_finished(dc_checker *checker) {
    checker->follower.forgets = true;
}

void dc_checker_abandon(dc_checker *checker, const char *request) {
    dc_follower_abandon(&checker->follower, request);
}

void dc_checker_count_dropped(dc_checker *checker, uint64_t steps) {
    checker->view.coverage->steps += steps;
    checker->view.coverage->unchecked += steps;
    checker->view.findings->dropped_steps += steps;
}

/* The view as check number `check` sees it. */
static const dc_view *view_for(dc_checker *checker, size_t check) {
    dc_view *view = &checker->view;
    const open_request *request = view->request ? view->request->own : NULL;
    view->state = checker->states[check];
    view->request_state = request ? request->states[check] : NULL;
    return view;
}

/* The next four fail only without memory. */

static bool start_request(dc_checker *checker, dc_followed *followed, const dc_request *event) {
    open_request *request = calloc(1, sizeof *request);
    followed->own = request;
    if (!request || !make_states(request->states, true) ||
        !dc_history_open(&request->judged.history, checker->view.vocab, event->prompt, &followed->params))
        return false;
    followed->params.temperature = dc_dialect_temperature(&checker->dialect, followed->params.temperature);
    request->judged.sampler = dc_sampler_of(&checker->dialect, &followed->params);
    checker->view.judged = &request->judged;
    checker->view.coverage->requests++;
    for (size_t i = 0; i < CHECK_COUNT; i++)
        if (CHECKS[i]->start && !CHECKS[i]->start(view_for(checker, i)))
            return false;
    return true;
}

/* The history's first `length` tokens stand ahead of the step. */
static bool check_row(dc_checker *checker, size_t index, size_t length) {
    const dc_view *view = &checker->view;
    dc_history *history = &view->judged->history;
    dc_lineage path;
    const dc_ids drafts = dc_round_drafts_ahead(view->round, index, &path);
    dc_span spans[DC_PENALTIES];
    dc_history_spans(view->dialect, &view->request->params, history->prompt_length,
                     length + (view->dialect->drafts_counted ? drafts.count : 0), spans);
    const bool digested = dc_step_is_digested(view->step);
    dc_row row;
    if (!dc_history_replace(history, length, drafts) || !dc_history_count(history, spans) ||
        !dc_history_find_repeats(history, &view->request->params) ||
        !(digested ? dc_row_open_digest(&row, &checker->space, view->dialect, view->request, view->step,
                                        index, history)
                   : dc_row_open(&row, &checker->space, view->dialect, view->request, view->step, index)))
        return false;
    row.history = history;
    for (size_t i = 0; i < CHECK_COUNT; i++)
        if (CHECKS[i]->row && dc_row_knows(&row, CHECKS[i]->needs) &&
            (!digested || CHECKS[i]->reads_digests) && !CHECKS[i]->row(view_for(checker, i), &row))
            return false;
    return !checker->watcher || digested || checker->watcher(checker->watchers_user, view, &row);
}

static bool check_rows(dc_checker *checker, size_t length) {
    const dc_view *view = &checker->view;
    dc_count_rows(view->coverage, &view->request->latest, view->step);
    dc_watch_raw_rows(&checker->watch, view->vocab, view->step);
    for (size_t index = 0; index < dc_step_row_count(view->step); index++)
        if (!check_row(checker, index, length))
            return false;
    return true;
}

static bool check_step(dc_checker *checker, dc_followed *request, const dc_step *step) {
    dc_view *view = &checker->view;
    view->step = step;
    view->round = &request->latest.round;
    const size_t length = view->judged->history.length;
    if (!step->uncaptured && !check_rows(checker, length))
        return false;
    for (size_t i = 0; i < CHECK_COUNT; i++)
        if (CHECKS[i]->step && !CHECKS[i]->step(view_for(checker, i)))
            return false;
    dc_count_round(view->coverage, &request->latest, step);
    return dc_history_replace(&view->judged->history, length, step->tokens);
}

static void check_finish(dc_checker *checker, const dc_finish *finish) {
    for (size_t i = 0; i < CHECK_COUNT; i++)
        if (CHECKS[i]->finish)
            CHECKS[i]->finish(view_for(checker, i), finish);
}

static bool is_well_formed(dc_checker *checker, const dc_event *event, dc_error *error) {
    switch (event->type) {
    case DC_EVENT_REQUEST:
        return dc_validate_request(checker->view.vocab, &event->request, error);
    case DC_EVENT_STEP:
        return dc_validate_step(checker->view.vocab, &event->step, error) &&
               (event->step.uncaptured || (dc_q_is_probabilities(&checker->space, &event->step, error) &&
                                           dc_audit_digests(checker->view.vocab, &event->step, error)));
    case DC_EVENT_PREEMPT:
    case DC_EVENT_RESUME:
        return true;
    case DC_EVENT_FINISH:
        return dc_validate_finish(&event->finish, error);
    }
    return dc_fail(error, "unknown event type %d", (int)event->type);
}

static void stand_at(dc_view *view, const dc_followed *followed) {
    open_request *request = followed ? followed->own : NULL;
    view->request = followed;
    view->judged = request ? &request->judged : NULL;
    view->step = NULL;
    view->round = NULL;
}

static bool take_event(dc_checker *checker, const dc_event *event, dc_error *error) {
    dc_followed *followed =
        is_well_formed(checker, event, error) ? dc_follow(&checker->follower, event, error) : NULL;
    if (!followed)
        return false;
    stand_at(&checker->view, followed);
    bool ok = true;
    if (event->type == DC_EVENT_REQUEST)
        ok = start_request(checker, followed, &event->request);
    else if (event->type == DC_EVENT_STEP)
        ok = checker->view.judged && check_step(checker, followed, &event->step);
    else if (event->type == DC_EVENT_FINISH)
        check_finish(checker, &event->finish);
    open_request *request = followed->own;
    if (request)
        dc_findings_flush(checker->view.findings, &request->groups);
    return ok || dc_fail_memory(error);
}

bool dc_checker_event(dc_checker *checker, const dc_event *event, dc_error *error) {
    DC_DEFAULT_FP;
    dc_findings *findings = checker->view.findings;
    if (!findings->result.error) {
        checker->view.line = event->line;
        dc_error cause;
        if (!take_event(checker, event, &cause)) {
            if (findings->result.name)
                dc_error_prefix(&cause, "%s:%zu", findings->result.name, event->line);
            dc_findings_stop(findings, cause.message);
        }
    }
    return !findings->result.error || dc_fail(error, "%s", findings->result.error);
}

bool dc_checker_request(dc_checker *checker, const dc_request *request, dc_error *error) {
    return dc_checker_event(checker, &(dc_event){.type = DC_EVENT_REQUEST, .request = *request}, error);
}

bool dc_checker_step(dc_checker *checker, const dc_step *step, dc_error *error) {
    return dc_checker_event(checker, &(dc_event){.type = DC_EVENT_STEP, .step = *step}, error);
}

bool dc_checker_preempt(dc_checker *checker, const char *request, const char *mode, dc_error *error) {
    return dc_checker_event(checker, &(dc_event){.type = DC_EVENT_PREEMPT, .pause = {request, mode}}, error);
}

bool dc_checker_resume(dc_checker *checker, const char *request, const char *mode, dc_error *error) {
    return dc_checker_event(checker, &(dc_event){.type = DC_EVENT_RESUME, .pause = {request, mode}}, error);
}

bool dc_checker_finish(dc_checker *checker, const dc_finish *finish, dc_error *error) {
    return dc_checker_event(checker, &(dc_event){.type = DC_EVENT_FINISH, .finish = *finish}, error);
}

bool dc_checker_failed(const dc_checker *checker) {
    const dc_findings *findings = checker->view.findings;
    return (findings->result.total_findings || findings->will_fail) &&
           !dc_raw_watch_may_overrule(&checker->watch, checker->view.vocab);
}

static void conclude_checks(dc_checker *checker) {
    dc_follower_settle(&checker->follower);
    stand_at(&checker->view, NULL);
    for (size_t i = 0; i < CHECK_COUNT; i++)
        if (CHECKS[i]->conclude)
            CHECKS[i]->conclude(view_for(checker, i));
    dc_request_groups groups = NULL;
    dc_findings_flush(checker->view.findings, &groups);
    free(groups);
}

dc_result *dc_checker_end(dc_checker *checker) {
    DC_DEFAULT_FP;
    dc_findings *findings = checker->view.findings;
    dc_result *result = &findings->result;
    const dc_coverage *coverage = &result->coverage;
    conclude_checks(checker);
    const bool read_whole = !result->error;
    dc_conclude_raw_watch(&checker->watch, findings);
    if (!dc_settled_anything(coverage) && !result->total_findings)
        dc_findings_stop(findings,
                         coverage->undecided ? "no decision could be settled: each one is undecided"
                         : coverage->rows
                             ? "no decision to check: a request with `unmodelled` stages needs penalized rows"
                         : coverage->steps ? "no decision to check: no step has rows"
                                           : "no decision to check: there is no step");
    if (read_whole && result->error && result->name)
        dc_error_prefix(&findings->error, "%s:%zu", result->name,
                        checker->view.line ? checker->view.line : 1);
    result->verdict = result->total_findings ? DC_FAIL : result->error ? DC_ERROR : DC_PASS;
    free_checker(checker);
    return result;
}
