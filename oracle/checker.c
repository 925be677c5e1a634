/* The in-process checker: the life of each request, and the order in which the checks run. */
#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "fixtures/json/event_json.h"
#include "fixtures/trace/validate.h"
#include "oracle/judge.h"

dc_checker *dc_checker_new(size_t vocab, const dc_dialect *dialect, const dc_check_options *options,
                           dc_error *error) {
    if (!dialect) {
        dc_error_set(error, "no dialect was given");
        return NULL;
    }
    if (!dc_validate_header(vocab, dialect, error))
        return NULL;
    dc_checker *checker = calloc(1, sizeof *checker);
    dc_docket *docket = checker ? dc_docket_new(options) : NULL;
    if (!docket) {
        free(checker);
        dc_error_set(error, "out of memory");
        return NULL;
    }
    docket->result.dialect_name = dc_dialect_label(dialect);
    checker->dialect = *dialect;
    checker->docket = docket;
    checker->coverage = &docket->result.coverage;
    checker->space = (dc_row_space){.vocab = vocab, .kernels = dc_kernels_at(0)};
    return checker;
}

static void free_request(void *pointer) {
    dc_open_request *request = pointer;
    dc_history_free(&request->history);
    free((void *)request->params.stop_tokens.ids);
    free(request->groups);
    free(request);
}

/* Notes whether an earlier request drew from the same stream, which would make this one a copy of it. */
static bool note_seed(dc_checker *checker, dc_open_request *request) {
    request->independent = true;
    if (request->params.temperature == 0)
        return true;
    if (!checker->tests)
        checker->tests = dc_tests_new();
    if (!checker->tests || !request->params.has_seed)
        return checker->tests != NULL;
    char key[24];
    snprintf(key, sizeof key, "%" PRIx64, request->params.seed);
    request->independent = !dc_map_find(&checker->seeds, key);
    return dc_map_insert(&checker->seeds, key) != NULL;
}

static bool start_request(dc_checker *checker, const dc_request *event, dc_error *error) {
    if (!dc_validate_request(checker->space.vocab, event, error))
        return false;
    if (dc_map_find(&checker->requests, event->id))
        return dc_fail(error, "the request id \"%s\" is used twice", event->id);
    dc_map_entry *entry = dc_map_insert(&checker->requests, event->id);
    dc_open_request *request = entry ? calloc(1, sizeof *request) : NULL;
    if (!request)
        return dc_fail_memory(error);
    entry->value = request;
    request->id = entry->key;
    request->params = event->params ? *event->params : dc_default_params();
    const dc_ids stops = request->params.stop_tokens;
    int32_t *copy = stops.count ? calloc(stops.count, sizeof *copy) : NULL;
    request->params.stop_tokens.ids = copy ? memcpy(copy, stops.ids, stops.count * sizeof *copy) : NULL;
    if ((stops.count && !copy) || !note_seed(checker, request) ||
        !dc_history_open(&request->history, checker->space.vocab, event->prompt, &request->params))
        return dc_fail_memory(error);
    request->params.logit_bias = request->history.bias;
    checker->coverage->requests++;
    return true;
}

/* The entry of an open request, or NULL. */
static dc_map_entry *find_request(const dc_checker *checker, const char *id, dc_error *error) {
    dc_map_entry *entry = id ? dc_map_find(&checker->requests, id) : NULL;
    if (entry && entry->value)
        return entry;
    dc_error_set(error, "request \"%s\" has %s", id ? id : "",
                 entry ? "finished already" : "not been started");
    return NULL;
}

static void count_rows(const dc_judged *round) {
    dc_coverage *coverage = round->checker->coverage;
    const dc_open_request *request = round->request;
    const size_t rows = round->step->raw.count;
    coverage->rows += rows;
    coverage->rows_without_penalized += rows - round->step->penalized.count;
    coverage->first_token_rows += request->output_length == 0;
    coverage->verify_rows += round->step->drafts.count ? rows : 0;
    coverage->rows_after_rejection += request->rejected ? rows : 0;
    coverage->rows_after_resume += request->resumed != DC_NOT_RESUMED ? rows : 0;
    coverage->rows_after_recompute += request->resumed == DC_RESUMED_RECOMPUTE ? rows : 0;
    coverage->rows_after_swap += request->resumed == DC_RESUMED_SWAP ? rows : 0;
}

/* The step's drafts stand behind the history's first `length` tokens. */
static bool check_row(dc_judged *round, size_t index, size_t length) {
    dc_checker *checker = round->checker;
    dc_open_request *request = round->request;
    const dc_step *step = round->step;
    dc_span spans[DC_PENALTIES];
    dc_history_spans(&checker->dialect, &request->params, request->history.prompt_length,
                     length + (checker->dialect.drafts_counted ? index : 0), spans);
    dc_row row;
    if (!dc_history_count(&request->history, spans) ||
        !dc_row_open(&row, &checker->space, &checker->dialect, &request->params, step, index,
                     request->output_length))
        return false;
    row.history = &request->history;
    const bool selects = index < step->tokens.count;
    const int32_t token = selects ? step->tokens.ids[index] : 0;
    const size_t pick = token >= 0 && (size_t)token < row.vocab ? (size_t)token : 0;
    dc_scan_counts counts = {0};
    if (row.penalized && !dc_check_logits(round, &row, pick, &counts))
        return false;
    if (!selects)
        return true;
    return request->params.temperature == 0 ? dc_check_greedy_pick(round, &row, &counts)
                                            : dc_check_sampled_row(round, &row);
}

static bool check_rows(dc_judged *round, size_t length) {
    const dc_step *step = round->step;
    count_rows(round);
    dc_watch_for_probabilities(round->checker, step);
    if (!dc_history_replace(&round->request->history, length, step->drafts))
        return false;
    for (size_t index = 0; index < step->raw.count; index++)
        if (!check_row(round, index, length))
            return false;
    dc_check_round_shape(round);
    return dc_check_uniforms(round);
}

static bool check_step(dc_checker *checker, const dc_step *step, dc_error *error) {
    if (!dc_validate_step(checker->space.vocab, step, error))
        return false;
    const dc_map_entry *entry = find_request(checker, step->request, error);
    if (!entry || (!step->uncaptured && !dc_check_q_is_probabilities(checker, step, error)))
        return false;
    dc_judged round = {.checker = checker, .request = entry->value, .step = step};
    const size_t length = round.request->history.length;
    dc_check_anchor(&round);
    checker->coverage->unchecked += step->uncaptured;
    for (size_t index = 0; step->uncaptured && index < step->tokens.count; index++)
        if (!dc_check_token_allowed(&round, index, NULL))
            break;
    const bool ok = (step->uncaptured || check_rows(&round, length)) &&
                    dc_history_replace(&round.request->history, length, step->tokens);
    dc_docket_flush(checker->docket, &round.request->groups);
    dc_count_round(&round);
    return ok || dc_fail_memory(error);
}

static bool note_pause(dc_checker *checker, const dc_event *event, dc_error *error) {
    const dc_map_entry *entry = find_request(checker, event->pause.request, error);
    if (!entry)
        return false;
    dc_open_request *request = entry->value;
    const dc_resumed resumed = dc_follow_pause(&request->paused, event);
    if (resumed != DC_NOT_RESUMED)
        request->resumed = resumed;
    return true;
}

static bool finish_request(dc_checker *checker, const dc_finish *finish, dc_error *error) {
    dc_map_entry *entry =
        dc_validate_finish(finish, error) ? find_request(checker, finish->request, error) : NULL;
    if (!entry)
        return false;
    dc_open_request *request = entry->value;
    dc_check_finish(checker, request, finish);
    dc_docket_flush(checker->docket, &request->groups);
    free_request(request);
    entry->value = NULL;
    return true;
}

static bool take_event(dc_checker *checker, const dc_event *event, dc_error *error) {
    switch (event->type) {
    case DC_EVENT_REQUEST:
        return start_request(checker, &event->request, error);
    case DC_EVENT_STEP:
        return check_step(checker, &event->step, error);
    case DC_EVENT_PREEMPT:
    case DC_EVENT_RESUME:
        return note_pause(checker, event, error);
    case DC_EVENT_FINISH:
        return finish_request(checker, &event->finish, error);
    }
    return dc_fail(error, "unknown event type %d", (int)event->type);
}

bool dc_checker_event(dc_checker *checker, const dc_event *event, dc_error *error) {
    dc_docket *docket = checker->docket;
    if (!docket->result.error) {
        /* An engine linked with -ffast-math flushes denormals in the whole process. The reference must not.
         */
        fenv_t callers;
        fegetenv(&callers);
        fesetenv(FE_DFL_ENV);
        checker->line = event->line;
        dc_error cause;
        if (!take_event(checker, event, &cause)) {
            if (docket->result.name)
                dc_error_prefix(&cause, "%s:%zu", docket->result.name, event->line);
            dc_docket_stop(docket, cause.message);
        }
        fesetenv(&callers);
    }
    return !docket->result.error || dc_fail(error, "%s", docket->result.error);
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
    return checker->docket->result.total_findings || (checker->tests && dc_tests_failed(checker->tests));
}

static void conclude(dc_checker *checker) {
    dc_docket *docket = checker->docket;
    dc_result *result = &docket->result;
    const dc_coverage *coverage = checker->coverage;
    dc_finding finding;
    if (checker->tests && dc_tests_conclude(checker->tests, &result->distribution, &finding)) {
        dc_request_groups groups = NULL;
        dc_docket_hold(docket, &finding);
        dc_docket_flush(docket, &groups);
        free(groups);
    }
    const dc_finding *rounded = &checker->first_rounded;
    if (coverage->picks_changed_by_rounding)
        dc_docket_warn(docket,
                       "rounding changed %" PRIu64
                       " of the picks; the first is in request \"%s\", step %" PRId64 ", row %" PRId64 ": %s",
                       coverage->picks_changed_by_rounding, rounded->request, rounded->step, rounded->row,
                       rounded->message);
    const bool read_whole = !result->error;
    dc_conclude_probabilities(checker);
    const bool settled = coverage->untouched_logits || coverage->biased_logits || coverage->repeated_logits ||
                         coverage->counted_logits || coverage->greedy_picks || coverage->sampled_picks;
    if (!settled && !result->total_findings)
        dc_docket_stop(docket, coverage->rows    ? "no decision could be settled: each one is undecided"
                               : coverage->steps ? "no decision to check: no step has rows"
                                                 : "no decision to check: there is no step");
    if (read_whole && result->error && result->name)
        dc_error_prefix(&docket->error, "%s:%zu", result->name, checker->line ? checker->line : 1);
    result->verdict = result->total_findings ? DC_FAIL : result->error ? DC_ERROR : DC_PASS;
}

dc_result *dc_checker_end(dc_checker *checker) {
    conclude(checker);
    dc_result *result = &checker->docket->result;
    dc_map_free(&checker->requests, free_request);
    dc_map_free(&checker->seeds, NULL);
    dc_row_space_free(&checker->space);
    dc_law_free(&checker->law);
    dc_tests_free(checker->tests);
    free(checker->raw_at_ids);
    free(checker->penalized_at_ids);
    free(checker->proven);
    free(checker->q);
    free(checker);
    return result;
}
