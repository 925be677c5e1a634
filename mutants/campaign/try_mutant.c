/* Trying one mutant: write it, build it, test it, and see that it ran. */
#include <stdlib.h>
#include <string.h>

#include "mutants/campaign/job.h"
#include "mutants/languages/rules.h"
#include "support/clock.h"
#include "support/files.h"

enum { SHIM_SECONDS = 5 };

bool dc_job_write(dc_job *job, size_t index, const dc_edit *edit, struct timespec *written, dc_error *error) {
    const dc_source_file *source = &job->baseline->set->sources[index];
    const dc_products *products = &job->baseline->products[index];
    char prefix[sizeof job->pragmas + 16];
    snprintf(prefix, sizeof prefix, "%s#line 1\n", job->pragmas);
    const bool prefixed = edit && *job->pragmas && dc_rules_of(source->language).preprocessed;
    job->changed[index] = edit != NULL;
    /* Where no products are known that could be aged, time itself must pass. */
    if ((!products->count && !dc_copy_tick(&job->copy, written, error)) ||
        !dc_copy_write(&job->copy, source, prefixed ? prefix : NULL, edit, written, error))
        return false;
    dc_products_age(products, job->copy.folder, *written, DC_PRODUCT_DATA);
    return true;
}

static bool apply(dc_job *job, const dc_edit *edits, size_t count, struct timespec *written,
                  dc_error *error) {
    for (size_t i = 0; i < job->baseline->set->source_count; i++)
        if (job->changed[i] && i != edits->source && !dc_job_write(job, i, NULL, written, error))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!dc_job_write(job, edits[i].source, &edits[i], written, error))
            return false;
    return true;
}

/* Dropping an operand leaves a variable unused, and under -Werror the mutant would go untested. So each
 * warning that stops a build is turned off, by GCC's [-Werror=NAME] or Clang's [-Werror,-WNAME]. Those that
 * announce undefined behaviour stay: the outcome of such a mutant would be chance. True if there was a new
 * one. */
static bool learn_warnings(dc_job *job, const char *output) {
    bool learned = false;
    for (const char *at = strstr(output, "[-Werror"); at; at = strstr(at + 1, "[-Werror")) {
        char name[64], line[128];
        if (sscanf(at, "[-Werror=%63[a-z0-9+-]", name) != 1 &&
            sscanf(at, "[-Werror,-W%63[a-z0-9+-]", name) != 1)
            continue;
        if (strstr(name, "uninitialized") || strstr(name, "return-type") || strstr(name, "array-bounds"))
            continue;
        const size_t length =
            (size_t)snprintf(line, sizeof line, "#pragma GCC diagnostic ignored \"-W%s\"\n", name);
        const size_t used = strlen(job->pragmas);
        if (!strstr(job->pragmas, line) && used + length < sizeof job->pragmas) {
            memcpy(job->pragmas + used, line, length + 1);
            learned = true;
        }
    }
    return learned;
}

static void describe_build_failure(const dc_process_result *run, dc_mutant_result *result) {
    result->outcome = DC_MUTANT_UNBUILDABLE;
    const char *message = run->end == DC_EXITED ? strstr(run->out, "error: ") : NULL;
    if (message)
        snprintf(result->detail, sizeof result->detail, "%.*s", (int)strcspn(message, "\r\n"), message);
    else
        dc_describe_run("build", run, result);
}

bool dc_job_build(dc_job *job, const dc_edit *edits, size_t count, dc_mutant_result *result,
                  dc_error *error) {
    struct timespec written = {0};
    bool built = false;
    for (bool again = true; again;) {
        dc_process_result run;
        if (!apply(job, edits, count, &written, error) ||
            !dc_copy_build(&job->copy, job->baseline->build_timeout, &run, error))
            return false;
        built = dc_run_succeeded(&run);
        again = !built && learn_warnings(job, run.out);
        if (!built && !again)
            describe_build_failure(&run, result);
        dc_process_result_free(&run);
    }
    const size_t last = edits[count - 1].source;
    const dc_products *products = &job->baseline->products[last];
    if (built && products->count && !dc_products_renewed(products, job->copy.folder, written))
        return dc_fail(error, "the build did not notice a change to %s: %s was not written again",
                       job->baseline->set->sources[last].path, products->items[0].path);
    return true;
}

dc_binary dc_job_compare(const dc_job *job, const dc_edit *edits, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const size_t source = edits[i].source;
        if (!job->fingerprints[source])
            return DC_BINARY_UNKNOWN;
        if (dc_products_fingerprint(&job->baseline->products[source], job->copy.folder) !=
            job->fingerprints[source])
            return DC_BINARY_DIFFERS;
    }
    return DC_BINARY_SAME;
}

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
