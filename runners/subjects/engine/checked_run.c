#include "runners/subjects/engine/checked_run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "fixtures/json/event_json.h"
#include "support/files.h"
#include "support/output.h"

/* Some 130 MB of scratch trace. */
enum { MOST_LOGITS_TO_REPEAT = 1 << 24 };

typedef struct listener {
    const dc_checked_run *run;
    dc_checker *checker;
    size_t finished;
    uint64_t steps, rounds;
} listener;

static dc_flow listen(void *user, const dc_event *event, dc_error *error) {
    listener *self = user;
    const dc_checked_run *run = self->run;
    if (self->checker && !dc_checker_event(self->checker, event, error))
        return DC_FLOW_ERROR;
    self->finished += event->type == DC_EVENT_FINISH;
    self->steps += event->type == DC_EVENT_STEP;
    self->rounds += event->type == DC_EVENT_STEP && event->step.drafts.count > 0;
    if (run->progress)
        run->progress(self->finished, run->workload->entry_count, self->steps);
    if (run->stop_early && self->checker && dc_checker_failed(self->checker))
        return DC_STOP_EARLY;
    return run->max_rounds && self->rounds >= run->max_rounds ? DC_STOP_EARLY : DC_GO_ON;
}

static bool open_capture(const dc_checked_run *run, dc_capture **capture, dc_error *error) {
    if (!run->trace)
        return true;
    cJSON *fields = dc_dialect_to_json(&run->workload->dialect);
    char *dialect = fields ? cJSON_PrintUnformatted(fields) : NULL;
    char seed[24];
    snprintf(seed, sizeof seed, "%" PRIu64, run->workload->seed);
    const dc_label meta[] = {
        {"engine", "decodecheck run"}, {"seed", seed}, {"fault", run->fault ? run->fault->name : NULL}};
    const dc_capture_options options = {.path = run->trace,
                                        .vocab = run->workload->vocab,
                                        .dialect = dialect,
                                        .meta = meta,
                                        .meta_count = run->fault ? 3 : 2,
                                        .differences = run->differences,
                                        .trees = run->workload->branches > 1,
                                        .block = run->workload->verify == DC_VERIFY_BLOCK};
    const bool ok = dialect ? dc_capture_open(capture, &options, error) : dc_fail_memory(error);
    cJSON_free(dialect);
    cJSON_Delete(fields);
    return ok;
}

static bool decode_into(const dc_checked_run *run, dc_checker *checker, dc_transcript *transcript,
                        dc_error *error) {
    listener state = {.run = run, .checker = checker};
    dc_engine_setup setup = {.workload = run->workload,
                             .models = run->models,
                             .replaced = run->fault ? &run->fault->phases : NULL,
                             .listen = listen,
                             .user = &state};
    if (!open_capture(run, &setup.capture, error))
        return false;
    const bool decoded = dc_engine_run(&setup, transcript, error);
    return dc_capture_close(setup.capture, decoded ? error : NULL) && decoded;
}

static bool decode(const dc_checked_run *run, dc_checker *checker, dc_transcript *transcript,
                   dc_error *error) {
    if (!run->trace)
        return decode_into(run, checker, transcript, error);
    dc_output draft;
    if (!dc_output_begin(&draft, run->trace, DC_TRACE_AND_ROWS, error))
        return false;
    dc_checked_run drafted = *run;
    drafted.trace = draft.path;
    return dc_output_end(&draft, decode_into(&drafted, checker, transcript, error), error);
}

/* Causes need a second reading, which only a trace allows. */
static void diagnose(const char *trace, dc_checked_run_result *result) {
    dc_result *diagnosed = dc_check_file(trace, NULL, NULL);
    if (diagnosed && diagnosed->verdict == DC_FAIL) {
        dc_result_free(result->check);
        result->check = diagnosed;
        result->diagnosed = true;
    } else if (diagnosed) {
        dc_result_free(diagnosed);
    }
}

bool dc_run_checked(const dc_checked_run *run, dc_checked_run_result *result, dc_error *error) {
    const dc_workload *workload = run->workload;
    *result = (dc_checked_run_result){0};
    if (run->unchecked)
        return decode(run, NULL, &result->transcript, error);

    dc_checker *checker = dc_checker_new(workload->vocab, &workload->dialect, NULL, error);
    if (!checker)
        return false;
    const bool ok = decode(run, checker, &result->transcript, error);
    result->check = dc_checker_end(checker);
    if (ok && result->check->verdict == DC_FAIL && run->trace) {
        diagnose(run->trace, result);
    } else if (result->check->verdict == DC_ERROR && !workload->capture) {
        dc_result_free(result->check);
        result->check = NULL;
    }
    return ok;
}

void dc_checked_run_diagnose(const dc_checked_run *run, dc_checked_run_result *result) {
    const dc_result *check = result->check;
    if (!check || result->diagnosed || check->findings_by_check[DC_CHECK_PENALTY] == 0 ||
        check->coverage.rows * run->workload->vocab > MOST_LOGITS_TO_REPEAT)
        return;
    char *folder = dc_folder_temporary(NULL);
    char *path = folder ? dc_path_join(folder, "trace.jsonl") : NULL;
    dc_checked_run repeat = *run;
    dc_checked_run_result repeated = {0};
    repeat.trace = path;
    if (path && dc_run_checked(&repeat, &repeated, NULL) && repeated.check && repeated.diagnosed) {
        dc_result_free(result->check);
        result->check = repeated.check;
        result->check->name = NULL; /* the file is about to go */
        result->diagnosed = true;
        repeated.check = NULL;
    }
    dc_checked_run_result_free(&repeated);
    if (folder)
        dc_folder_remove(folder, NULL);
    free(path);
    free(folder);
}

bool dc_run_checked_seeded(dc_checked_run run, dc_workload *workload, dc_checked_run_result *result,
                           dc_error *error) {
    dc_models models;
    *result = (dc_checked_run_result){0};
    if (!dc_models_open(&models, workload, NULL, NULL, error))
        return false;
    run.workload = workload;
    run.models = &models;
    const bool ok = dc_models_fit(&models, workload, error) && dc_run_checked(&run, result, error);
    dc_models_close(&models);
    return ok;
}

void dc_checked_run_result_free(dc_checked_run_result *result) {
    dc_transcript_free(&result->transcript);
    if (result->check)
        dc_result_free(result->check);
    result->check = NULL;
}
