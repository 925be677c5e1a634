#include <stdlib.h>
#include <string.h>

#include "oracle/compare/compare.h"
#include "runners/subjects/engine/selftest.h"
#include "support/files.h"

/* The budget within which a sampling fault must show. */
enum { MOST_ROUNDS = 10000, REQUESTS_FOR_THOSE = 1000 };

/* Runs under the settings of `fault`, whether or not the run plants it. */
static bool run_for(const dc_fault *fault, uint64_t seed, dc_checked_run checked,
                    dc_checked_run_result *result, dc_error *error) {
    dc_workload workload;
    dc_workload_init(&workload);
    *result = (dc_checked_run_result){0};
    bool ok = dc_fault_prepare(fault, &workload, error);
    workload.seed = seed;
    if (fault->kind == DC_FAULT_SAMPLING)
        workload.request_count = REQUESTS_FOR_THOSE;
    ok = ok && dc_run_checked_seeded(checked, &workload, result, error);
    dc_workload_free(&workload);
    return ok;
}

static bool names_cause(const dc_result *check, const char *name) {
    for (size_t i = 0; i < check->group_count; i++)
        for (size_t cause = 0; dc_cause_name(cause); cause++)
            if (check->groups[i].first.causes >> cause & 1 && strcmp(dc_cause_name(cause), name) == 0)
                return true;
    return false;
}

static void judge_findings(const dc_result *check, dc_fault_outcome *outcome) {
    const dc_fault *fault = outcome->fault;
    const char *cause = fault->cause ? fault->cause : fault->name;
    if (check->verdict != DC_FAIL) {
        outcome->problem = "not caught";
        return;
    }
    outcome->caught_by = dc_check_name(check->findings[0].check);
    outcome->rows = check->findings[0].rows_checked;
    if (check->findings[0].check != fault->check)
        outcome->problem = "caught by the wrong check";
    else if (fault->reason && strcmp(check->findings[0].reason, fault->reason) != 0)
        outcome->problem = "caught for the wrong reason";
    else if (fault->kind == DC_FAULT_CAUSE && !names_cause(check, cause))
        outcome->problem = "its cause was not named";
    else if (fault->kind == DC_FAULT_CAUSE)
        outcome->named = cause;
}

/* `check` has to pass such a run, and `compare` to class its forks from the control. */
static bool judge_forks(const dc_result *check, const char *const traces[2], dc_fault_outcome *outcome,
                        dc_error *error) {
    dc_comparison comparison;
    const bool ok = dc_compare(traces, 2, &(dc_compare_options){0}, &comparison, error);
    if (check->verdict != DC_PASS) {
        outcome->problem = "check refused decisions that are right by their logits";
    } else if (ok && comparison.verdict != DC_FORWARD) {
        outcome->problem = "compare did not class it as forward";
    } else if (ok) {
        outcome->caught_by = "compare";
        outcome->named = dc_fork_class_name(comparison.verdict);
        outcome->rows = check->coverage.rows;
    }
    dc_comparison_free(&comparison);
    return ok;
}

static bool try_fault(uint64_t seed, const char *const traces[2], dc_fault_outcome *outcome,
                      dc_error *error) {
    const dc_fault *fault = outcome->fault;
    const bool forward = fault->kind == DC_FAULT_FORWARD, traced = forward || fault->kind == DC_FAULT_CAUSE;
    const dc_checked_run planted = {
        .fault = fault, .trace = traced ? traces[1] : NULL, .stop_early = !traced, .max_rounds = MOST_ROUNDS};
    dc_checked_run_result faulty, control = {0};
    bool ok = run_for(fault, seed, planted, &faulty, error);

    /* The same settings for as many rounds without the fault, so that the finding is the fault's doing. */
    const dc_checked_run honest = {.trace = forward ? traces[0] : NULL,
                                   .max_rounds = traced ? 0 : faulty.transcript.rounds + 1};
    ok = ok && run_for(fault, seed, honest, &control, error);
    if (ok && forward)
        ok = judge_forks(faulty.check, traces, outcome, error);
    else if (ok)
        judge_findings(faulty.check, outcome);
    if (ok && control.check->verdict != DC_PASS)
        outcome->problem = "the control run without it did not pass";
    dc_checked_run_result_free(&faulty);
    dc_checked_run_result_free(&control);
    return ok;
}

bool dc_selftest_fault(const dc_fault *fault, uint64_t seed, const char *folder, dc_fault_outcome *outcome,
                       dc_error *error) {
    char *control = dc_path_join(folder, "control.jsonl"), *faulty = dc_path_join(folder, "faulty.jsonl");
    *outcome = (dc_fault_outcome){.fault = fault};
    const bool ok = control && faulty
                        ? try_fault(seed, (const char *const[]){control, faulty}, outcome, error)
                        : dc_fail_memory(error);
    free(control);
    free(faulty);
    return ok || dc_fail_within(error, "%s", fault->name);
}

bool dc_selftest_faults(dc_selftest *selftest, dc_selftest_progress *progress, dc_error *error) {
    size_t count = 0;
    while (dc_fault_at(count))
        count++;
    selftest->outcomes = dc_arena_alloc(&selftest->arena, count, sizeof *selftest->outcomes);
    if (!selftest->outcomes)
        return dc_fail_memory(error);
    char *folder = dc_folder_temporary(error);
    bool ok = folder != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        ok = (progress("faults", i, count) || dc_fail(error, "interrupted")) &&
             dc_selftest_fault(dc_fault_at(i), selftest->seed, folder, &selftest->outcomes[i], error);
        selftest->outcome_count++;
        selftest->missed += selftest->outcomes[i].problem != NULL;
    }
    if (folder && !dc_folder_remove(folder, ok ? error : NULL))
        ok = false;
    free(folder);
    return ok;
}

void dc_selftest_free(dc_selftest *selftest) {
    free(selftest->alarms);
    dc_arena_free(&selftest->arena);
}
