/* Trying one mutant: write it, build it, test it, and see that it ran. */
#include <stdlib.h>

#include "mutants/campaign/job.h"
#include "support/clock.h"
#include "support/files.h"

enum { SHIM_SECONDS = 5 };

bool dc_job_ask_shim(dc_job *job, const char *file, dc_answers *answers, dc_error *error) {
    const dc_answers_job request = {
        .library = dc_relocate(&job->copy.move, &job->copy.arena, job->baseline->plan->shim),
        .file = file,
        .baseline = job->baseline->answers_file,
        .seconds = SHIM_SECONDS,
        .process = job->copy.process};
    return request.library ? dc_answers_collect(&request, answers, error) : dc_fail_memory(error);
}

static bool find_witness(dc_job *job, dc_mutant_result *result, dc_error *error) {
    char *file = dc_path_join(job->copy.folder, "answers");
    dc_witness *witness = malloc(sizeof *witness);
    dc_answers answers = {.items = NULL};
    const bool ok = file && witness ? dc_job_ask_shim(job, file, &answers, error) : dc_fail_memory(error);
    if (ok && dc_witness_find(&job->baseline->answers, &answers, witness))
        result->witness = witness;
    else
        free(witness);
    result->told_apart = result->witness != NULL;
    dc_answers_free(&answers);
    free(file);
    return ok;
}

static bool test_built(dc_job *job, const dc_mutant *mutant, dc_mutant_result *result, dc_error *error) {
    const dc_campaign_baseline *baseline = job->baseline;
    return dc_job_test(job, &baseline->set->sources[mutant->edits->source], result, error) &&
           (result->outcome != DC_MUTANT_SURVIVED || !baseline->plan->shim ||
            find_witness(job, result, error));
}

static bool try_changed_binary(dc_job *job, const dc_mutant *mutant, dc_binary binary,
                               dc_mutant_result *result, dc_error *error) {
    if (!test_built(job, mutant, result, error))
        return false;
    if (dc_mutant_outcome_is_caught(result->outcome))
        dc_reach_note(job->baseline, mutant, binary == DC_BINARY_DIFFERS ? DC_REACHED_IN_BINARY : DC_REACHED);
    /* For a known survivor the trap would change no verdict. */
    if (result->outcome != DC_MUTANT_SURVIVED || dc_survivors_list(&job->baseline->config->survivors, mutant))
        return true;
    dc_reach reach;
    if (!dc_job_reach(job, mutant, &reach, error))
        return false;
    if (reach == DC_NOT_REACHED)
        result->outcome = DC_MUTANT_NO_COVERAGE;
    return true;
}

/* Unused code leaves the binary as it is too, and so does a file that the binary is not made from. */
static bool try_same_binary(dc_job *job, const dc_mutant *mutant, dc_mutant_result *result, dc_error *error) {
    dc_reach reach;
    if (!dc_job_reach(job, mutant, &reach, error))
        return false;
    if (reach == DC_REACHED_IN_BINARY || reach == DC_NOT_REACHED) {
        result->outcome = reach == DC_NOT_REACHED ? DC_MUTANT_NO_COVERAGE : DC_MUTANT_SAME_BINARY;
        return true;
    }
    if (mutant->trap.replacement && !dc_job_build(job, mutant->edits, mutant->edit_count, result, error))
        return false;
    return result->outcome == DC_MUTANT_UNBUILDABLE || test_built(job, mutant, result, error);
}

bool dc_job_try(dc_job *job, const dc_mutant *mutant, dc_mutant_result *result, dc_error *error) {
    const double started = dc_now();
    bool ok = dc_job_build(job, mutant->edits, mutant->edit_count, result, error);
    if (ok && result->outcome != DC_MUTANT_UNBUILDABLE) {
        const dc_binary binary = dc_job_compare(job, mutant->edits, mutant->edit_count);
        if (binary == DC_BINARY_SAME)
            ok = try_same_binary(job, mutant, result, error);
        else
            ok = try_changed_binary(job, mutant, binary, result, error);
    }
    result->seconds = dc_now() - started;
    return ok;
}
