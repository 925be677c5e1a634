/* Changing a job's copy, and building it. */
#include <string.h>

#include "mutants/campaign/job.h"
#include "mutants/languages/rules.h"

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

bool dc_job_restore(dc_job *job, dc_error *error) {
    struct timespec written;
    for (size_t i = 0; i < job->baseline->set->source_count; i++)
        if (job->changed[i] && !dc_job_write(job, i, NULL, &written, error))
            return false;
    dc_process_result run;
    if (!dc_copy_build(&job->copy, job->baseline->build_timeout, &run, error))
        return false;
    dc_mutant_result result = {.outcome = DC_MUTANT_SURVIVED};
    if (!dc_run_succeeded(&run))
        describe_build_failure(&run, &result);
    dc_process_result_free(&run);
    return result.outcome != DC_MUTANT_UNBUILDABLE ||
           dc_fail(error, "the original no longer builds: %s", result.detail);
}
