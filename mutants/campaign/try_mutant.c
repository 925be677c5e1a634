/* Trying one mutant: write it, build it, test it, and name the outcome. */
#include <stdlib.h>
#include <string.h>

#include "mutants/campaign/job.h"
#include "support/clock.h"
#include "support/files.h"

enum { SHIM_SECONDS = 5 };

static bool write_source(dc_job *job, size_t index, const dc_edit *edit, struct timespec *written,
                         dc_error *error) {
    const dc_source_file *source = &job->baseline->set->sources[index];
    const dc_products *products = &job->baseline->products[index];
    char prefix[sizeof job->pragmas + 16];
    snprintf(prefix, sizeof prefix, "%s#line 1\n", job->pragmas);
    const bool prefixed = edit && *job->pragmas && dc_language_is_c(source->language);
    /* Where no products are known that could be aged, time itself must pass. */
    if ((!products->count && !dc_copy_tick(&job->copy, written, error)) ||
        !dc_copy_write(&job->copy, source, prefixed ? prefix : NULL, edit, written, error))
        return false;
    dc_products_age(products, job->copy.folder, *written, DC_PRODUCT_DATA);
    return true;
}

static bool changes_source(const dc_mutant *mutant, size_t source) {
    for (size_t i = 0; i < mutant->edit_count; i++)
        if (mutant->edits[i].source == source)
            return true;
    return false;
}

static bool apply(dc_job *job, const dc_mutant *mutant, struct timespec *written, dc_error *error) {
    for (size_t i = 0; job->applied && i < job->applied->edit_count; i++) {
        const size_t source = job->applied->edits[i].source;
        if (!changes_source(mutant, source) && !write_source(job, source, NULL, written, error))
            return false;
    }
    job->applied = mutant;
    for (size_t i = 0; i < mutant->edit_count; i++)
        if (!write_source(job, mutant->edits[i].source, &mutant->edits[i], written, error))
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

static void describe_run(const char *what, const dc_process_result *run, dc_mutant_result *result) {
    dc_error ending;
    dc_process_result seen = *run;
    if (run->end == DC_EXITED && run->status > 128 && run->status < 160) /* how the shell reports a signal */
        seen.end = DC_SIGNALLED, seen.status -= 128;
    dc_process_describe(&seen, &ending);
    snprintf(result->detail, sizeof result->detail, "the %s command %.150s", what, ending.message);
}

static void describe_build_failure(const dc_process_result *run, dc_mutant_result *result) {
    const char *message = run->end == DC_EXITED ? strstr(run->out, "error: ") : NULL;
    if (message)
        snprintf(result->detail, sizeof result->detail, "%.*s", (int)strcspn(message, "\r\n"), message);
    else
        describe_run("build", run, result);
}

static bool build(dc_job *job, const dc_mutant *mutant, dc_mutant_result *result, bool *built,
                  dc_error *error) {
    struct timespec written = {0};
    for (bool again = true; again;) {
        dc_process_result run;
        if (!apply(job, mutant, &written, error) ||
            !dc_copy_build(&job->copy, job->baseline->build_timeout, &run, error))
            return false;
        *built = dc_run_succeeded(&run);
        again = !*built && learn_warnings(job, run.out);
        if (!*built && !again)
            describe_build_failure(&run, result);
        dc_process_result_free(&run);
    }
    const size_t last = mutant->edits[mutant->edit_count - 1].source;
    const dc_products *products = &job->baseline->products[last];
    if (*built && job->fingerprints[last] && !dc_products_renewed(products, job->copy.folder, written))
        return dc_fail(error, "the build did not notice a change to %s: %s was not written again",
                       job->baseline->set->sources[last].path, products->items[0].path);
    return true;
}

static bool is_same_binary(const dc_job *job, const dc_mutant *mutant) {
    for (size_t i = 0; i < mutant->edit_count; i++) {
        const size_t source = mutant->edits[i].source;
        if (!job->fingerprints[source] ||
            dc_products_fingerprint(&job->baseline->products[source], job->copy.folder) !=
                job->fingerprints[source])
            return false;
    }
    return true;
}

/* Returns the gravest status, also of arms that the baseline does not have. */
static dc_arm_status fill_cells(const dc_arms *known, const dc_arms *reported, bool timed_out,
                                dc_mutant_result *result) {
    dc_arm_status gravest = DC_ARM_ABSENT;
    const char *stranger = NULL;
    bool killed_by_known = false;
    for (size_t i = 0; i < reported->names.count; i++) {
        dc_arm_status status = reported->status[i];
        if (status == DC_ARM_UNFINISHED)
            status = timed_out ? DC_ARM_TIMED_OUT : DC_ARM_CRASHED;
        gravest = status > gravest ? status : gravest;
        const size_t arm = dc_arms_find(known, dc_arm_name(reported, i));
        if (arm < known->names.count) {
            result->cells[arm] = status > result->cells[arm] ? status : result->cells[arm];
            killed_by_known |= status == DC_ARM_FAILED;
        } else if (dc_arm_kills(status)) {
            stranger = dc_arm_name(reported, i);
        }
    }
    /* Beside a known arm's failure it is no news, and mostly a summary such as "FAIL: 1 of 7 arms". */
    if (stranger && !killed_by_known)
        snprintf(result->detail, sizeof result->detail, "\"%.120s\" failed, which is no arm of the baseline",
                 stranger);
    return gravest;
}

static dc_mutant_outcome name_outcome(const dc_arms *known, const dc_arms *reported,
                                      const dc_process_result *run, dc_mutant_result *result) {
    const dc_arm_status gravest = fill_cells(known, reported, run->end == DC_TIMED_OUT, result);
    if (gravest == DC_ARM_FAILED)
        return DC_MUTANT_KILLED;
    if (run->end != DC_EXITED || (run->status != 0 && !dc_arm_kills(gravest)))
        describe_run("test", run, result);
    if (run->end == DC_TIMED_OUT || gravest == DC_ARM_TIMED_OUT)
        return DC_MUTANT_TIMED_OUT;
    if (gravest == DC_ARM_CRASHED || !dc_run_succeeded(run))
        return DC_MUTANT_CRASHED;
    /* A pipe hides a crash from the exit status, but not that arms are missing. */
    const uint8_t *absent = memchr(result->cells, DC_ARM_ABSENT, known->names.count);
    if (absent)
        snprintf(result->detail, sizeof result->detail, "the tests ended with no result for \"%.120s\"",
                 dc_arm_name(known, (size_t)(absent - result->cells)));
    else if (dc_arms_fall_short(reported))
        snprintf(result->detail, sizeof result->detail, "the tests ended after %zu of %zu planned results",
                 reported->reported, reported->planned);
    else
        return DC_MUTANT_SURVIVED;
    return DC_MUTANT_CRASHED;
}

static bool test(dc_job *job, dc_mutant_result *result, dc_error *error) {
    dc_process_result run;
    dc_arms reported;
    if (!dc_copy_test(&job->copy, job->baseline->test_timeout, &run, &reported, error))
        return false;
    result->outcome = name_outcome(job->baseline->arms, &reported, &run, result);
    dc_arms_free(&reported);
    dc_process_result_free(&run);
    return true;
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
    dc_answers_free(&answers);
    free(file);
    return ok;
}

bool dc_job_try(dc_job *job, const dc_mutant *mutant, dc_mutant_result *result, dc_error *error) {
    const double started = dc_now();
    bool built;
    if (!build(job, mutant, result, &built, error))
        return false;
    if (!built)
        result->outcome = DC_MUTANT_UNBUILDABLE;
    else if (is_same_binary(job, mutant))
        result->outcome = DC_MUTANT_SAME_BINARY;
    else if (!test(job, result, error))
        return false;
    result->seconds = dc_now() - started;
    return result->outcome != DC_MUTANT_SURVIVED || !job->baseline->plan->shim ||
           find_witness(job, result, error);
}
