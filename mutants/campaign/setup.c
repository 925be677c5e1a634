/* Proving the set-up. Without these proofs a kill or a survivor would mean nothing. */
#include <stdlib.h>
#include <string.h>

#include "mutants/campaign/job.h"
#include "mutants/languages/rules.h"
#include "mutants/seam/batches.h"
#include "support/files.h"

/* Seconds for the original, where the user gave none. */
static const double FIRST_BUILD_TIMEOUT = 3600, FIRST_TEST_TIMEOUT = 600;
/* A mutant gets this multiple of the original's time, and some seconds more for a busy machine. */
static const double SLOWDOWN = 10, BUILD_SLACK = 60, TEST_SLACK = 3;
enum { LOG_BYTES = 3000 };

static void say(const dc_job *job, const char *stage) {
    if (job->number == 0)
        job->baseline->plan->progress(stage, 0, 0, 0);
}

static const char *tail(const char *text, size_t size) {
    const char *line = size > LOG_BYTES ? strchr(text + size - LOG_BYTES, '\n') : NULL;
    return line && line[1] ? line + 1 : text + (size > LOG_BYTES ? size - LOG_BYTES : 0);
}

static void keep_log(dc_job *job, const dc_process_result *run) {
    const size_t size = 2 * LOG_BYTES + 2;
    const bool open_line = run->out_size && run->out[run->out_size - 1] != '\n';
    free(job->log);
    job->log = malloc(size);
    if (job->log)
        snprintf(job->log, size, "%s%s%s", tail(run->out, run->out_size), open_line ? "\n" : "",
                 tail(run->err, run->err_size));
}

static bool fail_run(const char *what, const dc_process_result *run, const char *timeout_option,
                     dc_error *error) {
    dc_error ending;
    dc_process_describe(run, &ending);
    const char *option = run->end == DC_TIMED_OUT         ? timeout_option
                         : run->end == DC_OUT_OF_MEMORY   ? "--max-memory"
                         : run->end == DC_TOO_MUCH_OUTPUT ? "--max-output"
                                                          : "";
    return dc_fail(error, "the baseline fails: with no mutant, the %s command %s%s%s", what, ending.message,
                   *option ? "; see " : "", option);
}

static double build_timeout(const dc_job *job) {
    return job->baseline->plan->build_timeout > 0 ? job->baseline->plan->build_timeout : FIRST_BUILD_TIMEOUT;
}

static bool build_original(dc_job *job, double *seconds, dc_error *error) {
    dc_process_result run;
    if (!dc_copy_build(&job->copy, build_timeout(job), &run, error))
        return false;
    const bool ok = dc_run_succeeded(&run) || fail_run("build", &run, "--build-timeout", error);
    if (!ok)
        keep_log(job, &run);
    *seconds = run.seconds > *seconds ? run.seconds : *seconds;
    dc_process_result_free(&run);
    return ok;
}

/* The sources are written anew, so that whatever came with the copy is built again. */
static bool open_and_build(dc_job *job, double *seconds, dc_error *error) {
    const dc_campaign_baseline *baseline = job->baseline;
    const dc_mutants *set = baseline->set;
    say(job, "copying the project");
    struct timespec now;
    if (!dc_copy_open(&job->copy, baseline->plan, set->root, baseline->scratch, job->number, error) ||
        !dc_copy_tick(&job->copy, &now, error))
        return false;
    job->changed = dc_arena_alloc(&job->copy.arena, set->source_count, sizeof *job->changed);
    if (!job->changed)
        return dc_fail_memory(error);
    for (size_t i = 0; i < set->source_count; i++)
        if (baseline->used[i]) {
            if (!dc_copy_write(&job->copy, &set->sources[i], NULL, NULL, &now, error))
                return false;
            dc_products_age(&baseline->products[i], job->copy.folder, now, DC_PRODUCT_DATA);
        }
    say(job, "building the baseline");
    return build_original(job, seconds, error);
}

static bool check_original(const dc_process_result *run, const dc_arms *arms, dc_error *error) {
    size_t passed = 0;
    for (size_t i = 0; i < arms->names.count; i++) {
        if (dc_arm_kills(arms->status[i]) && (run->end == DC_EXITED || arms->status[i] != DC_ARM_UNFINISHED))
            return dc_fail(error, "the baseline fails: with no mutant, arm \"%s\" does not pass",
                           dc_arm_name(arms, i));
        passed += arms->status[i] == DC_ARM_PASSED;
    }
    if (!dc_run_succeeded(run))
        return fail_run("test", run, "--timeout", error);
    if (dc_arms_fall_short(arms))
        return dc_fail(error,
                       "the baseline fails: with no mutant, its TAP plan is for %zu results, and %zu came",
                       arms->planned, arms->reported);
    if (passed == 0 && arms->names.count)
        return dc_fail(error, "the baseline runs no arms: it skips all %zu", arms->names.count);
    return passed || dc_fail(error, "the baseline runs no arms: the tests say that they ran none, or left no "
                                    "file that --results names");
}

/* Not so if results were to come in a file, or if a test runner says that it ran nothing. */
static bool has_only_exit_code(const dc_plan *plan, const dc_arms *arms) {
    return !arms->names.count && !(plan->results && *plan->results) && (!arms->counted || arms->counted_any);
}

/* `passing` gets the arms that ran. */
static bool test_original(dc_job *job, dc_arms *passing, size_t *skipped, double *seconds, dc_error *error) {
    const double given = job->baseline->plan->test_timeout;
    dc_process_result run;
    dc_arms arms;
    say(job, "testing the baseline");
    if (!dc_copy_test(&job->copy, given > 0 ? given : FIRST_TEST_TIMEOUT, &run, &arms, error))
        return false;
    passing->by_exit_code = has_only_exit_code(job->baseline->plan, &arms);
    bool ok =
        !passing->by_exit_code || dc_arms_add(&arms, "exit code", DC_ARM_PASSED) || dc_fail_memory(error);
    ok = ok && check_original(&run, &arms, error);
    if (!ok)
        keep_log(job, &run);
    for (size_t i = 0; ok && i < arms.names.count; i++)
        if (arms.status[i] == DC_ARM_PASSED)
            ok = dc_arms_add(passing, dc_arm_name(&arms, i), DC_ARM_PASSED) || dc_fail_memory(error);
    passing->framework = arms.framework;
    passing->from_runner = arms.from_runner;
    if (ok && arms.repeated)
        passing->repeated = dc_map_find(&passing->names, arms.repeated)->key;
    *skipped = arms.names.count - passing->names.count;
    *seconds = run.seconds;
    dc_arms_free(&arms);
    dc_process_result_free(&run);
    return ok;
}

/* Tests that pass only once, or that name their arms anew each time, would seem to kill every mutant. */
static bool test_again(dc_job *job, dc_error *error) {
    const dc_arms *first = job->baseline->arms;
    dc_arms again = {.status = NULL};
    size_t skipped;
    double seconds;
    bool ok =
        test_original(job, &again, &skipped, &seconds, error) || dc_fail_within(error, "on another run");
    for (size_t i = 0; ok && i < first->names.count; i++)
        if (!dc_map_find(&again.names, dc_arm_name(first, i)))
            ok = dc_fail(error, "the baseline is not stable: arm \"%s\" ran once, and then not again",
                         dc_arm_name(first, i));
    dc_arms_free(&again);
    return ok;
}

/* Spoils the source, and says whether the build fails then. */
static bool build_spoiled(dc_job *job, const dc_source_file *source, bool *failed, dc_error *error) {
    /* An error in C and in the shader languages; and a syntax error in those for which # starts a comment. */
    static const char SPOILER[] =
        "#error decodecheck checks that this file is compiled\n) ] } not a program\n";
    struct timespec written;
    dc_process_result run;
    if (!dc_copy_tick(&job->copy, &written, error) ||
        !dc_copy_write(&job->copy, source, SPOILER, NULL, &written, error) ||
        !dc_copy_build(&job->copy, build_timeout(job), &run, error))
        return false;
    *failed = !dc_run_succeeded(&run);
    dc_process_result_free(&run);
    return true;
}

/* A script, or a shader that is compiled at run time, has no build to fail; the tests must. */
static bool test_spoiled(dc_job *job, const dc_source_file *source, dc_error *error) {
    dc_mutant_result result = {.cells = NULL};
    if (!dc_job_test(job, source, &result, error))
        return false;
    return result.outcome != DC_MUTANT_SURVIVED ||
           dc_fail(
               error,
               "%s is not compiled or read: build and tests still pass with a syntax error in it. If they "
               "load an installed copy, put the current folder first, as PYTHONPATH=. does",
               source->path);
}

static bool prove_compiled(dc_job *job, dc_campaign_baseline *baseline, size_t index, double *seconds,
                           bool *shared, dc_error *error) {
    const dc_source_file *source = &baseline->set->sources[index];
    const bool native = dc_rules_of(source->language).needs_build;
    struct timespec since, written;
    bool *compiled = &baseline->compiled[index];
    if (!build_spoiled(job, source, compiled, error))
        return false;
    if (!*compiled && baseline->plan->build) { /* some makes see only whole seconds */
        nanosleep(&(struct timespec){.tv_sec = 1, .tv_nsec = 50000000}, NULL);
        if (!build_spoiled(job, source, compiled, error))
            return false;
    }
    if (!*compiled && native)
        return dc_fail(
            error,
            "%s is not compiled by the build: it still succeeds with an #error in that file. Compile "
            "in --build, not in --test, and make the objects depend on their headers",
            source->path);
    if ((!*compiled && !test_spoiled(job, source, error)) || !dc_copy_tick(&job->copy, &written, error) ||
        !dc_copy_write(&job->copy, source, NULL, NULL, &written, error))
        return false;
    /* What was linked a moment ago for another source must be linked again, to be seen as this one's too. */
    for (size_t i = 0; i < index; i++)
        dc_products_age(&baseline->products[i], job->copy.folder, written, DC_PRODUCT_ARCHIVE);
    dc_products *products = &baseline->products[index];
    if (!dc_copy_tick(&job->copy, &since, error) || !build_original(job, seconds, error) ||
        (*compiled && !dc_products_find(products, job->copy.folder, since,
                                        native ? DC_PRODUCT_OBJECT : DC_PRODUCT_DATA, error)))
        return false;
    *shared |= *compiled && (native ? !dc_products_have(products, DC_PRODUCT_LINKED) : products->count == 0);
    return true;
}

static bool take_fingerprints(dc_job *job, dc_error *error) {
    const size_t count = job->baseline->set->source_count;
    job->fingerprints = dc_arena_alloc(&job->copy.arena, count, sizeof *job->fingerprints);
    for (size_t i = 0; job->fingerprints && i < count; i++)
        job->fingerprints[i] = dc_products_fingerprint(&job->baseline->products[i], job->copy.folder);
    return job->fingerprints || dc_fail_memory(error);
}

/* A stale library would find no round for any survivor, and make each look equivalent. */
static bool is_shim_rebuilt(dc_job *job) {
    const dc_campaign_baseline *baseline = job->baseline;
    const char *moved = dc_relocate(&job->copy.move, &job->copy.arena, baseline->plan->shim);
    char *path = moved ? dc_path_join(job->copy.tree, moved) : NULL,
         *real = path ? realpath(path, NULL) : NULL;
    const char *below = real ? dc_path_below(job->copy.folder, real) : NULL;
    bool found = false;
    for (size_t source = 0; below && source < baseline->set->source_count; source++)
        for (size_t i = 0; i < baseline->products[source].count; i++)
            found |= strcmp(baseline->products[source].items[i].path, below) == 0;
    free(path);
    free(real);
    return found;
}

/* So would a Python function that imports an installed copy. */
static bool prove_shim_imports(dc_job *job, dc_error *error) {
    const dc_campaign_baseline *baseline = job->baseline;
    const char *file = dc_arena_printf(&job->copy.arena, "%s/answers", job->copy.folder);
    for (size_t i = 0; file && i < baseline->set->source_count; i++) {
        const dc_source_file *source = &baseline->set->sources[i];
        if (!baseline->used[i] || baseline->compiled[i])
            continue;
        bool failed;
        struct timespec written;
        dc_answers answers = {.items = NULL};
        dc_error ignored;
        if (!build_spoiled(job, source, &failed, error))
            return false;
        failed = !dc_job_ask_shim(job, file, &answers, &ignored);
        dc_answers_free(&answers);
        if (!dc_job_write(job, i, NULL, &written, error))
            return false;
        if (failed)
            return true;
    }
    return file ? dc_fail(error,
                          "--shim %s reads no mutated file: it still answers with a syntax error in each",
                          baseline->plan->shim)
                : dc_fail_memory(error);
}

static bool prove_shim(dc_job *job, dc_campaign_baseline *baseline, dc_matrix *matrix, dc_error *error) {
    say(job, "asking the shim");
    const bool in_python = dc_is_python_function(baseline->plan->shim);
    if (!in_python && !is_shim_rebuilt(job))
        return dc_fail(error,
                       "--shim %s must be a shared library below the current folder that --build makes again "
                       "when a mutated file changes",
                       baseline->plan->shim);
    char *file = dc_path_join(baseline->scratch, "answers");
    const bool ok = file ? dc_job_ask_shim(job, file, &baseline->answers, error) : dc_fail_memory(error);
    baseline->answers_file = file;
    if (!ok)
        return dc_fail_within(error, "--shim");
    if (baseline->answers.count < baseline->answers.total)
        return dc_fail(error, "--shim: with no mutant it %s; `decodecheck seam` prints the round",
                       baseline->answers.failure);
    dc_seam_result result;
    dc_seam_check(&baseline->answers, &result);
    matrix->shim_rounds = baseline->answers.total;
    matrix->shim_breaks_rule = !dc_seam_passed(&result);
    return !in_python || prove_shim_imports(job, error);
}

bool dc_job_prove(dc_job *job, dc_campaign_baseline *baseline, dc_matrix *matrix, dc_error *error) {
    const dc_plan *plan = baseline->plan;
    double build_seconds = 0, test_seconds;
    if (!open_and_build(job, &build_seconds, error) ||
        !test_original(job, &matrix->arms, &matrix->skipped_arms, &test_seconds, error) ||
        !dc_config_check_arms(matrix->config, &matrix->arms, error))
        return false;
    baseline->test_timeout =
        plan->test_timeout > 0 ? plan->test_timeout : TEST_SLACK + SLOWDOWN * test_seconds;
    say(job, "proving that the files are compiled");
    for (size_t i = 0; i < baseline->set->source_count; i++)
        if (baseline->used[i] &&
            !prove_compiled(job, baseline, i, &build_seconds, &matrix->shared_products, error))
            return false;
    baseline->build_timeout =
        plan->build_timeout > 0 ? plan->build_timeout : BUILD_SLACK + SLOWDOWN * build_seconds;
    if (!take_fingerprints(job, error))
        return false;
    say(job, "proving that the tests load them");
    for (size_t i = 0; i < baseline->set->source_count; i++)
        if (baseline->compiled[i] && !dc_job_prove_loaded(job, i, &matrix->shared_products, error))
            return false;
    return dc_job_prove_parsed(job, error) && test_again(job, error) &&
           (!plan->shim || prove_shim(job, baseline, matrix, error));
}

bool dc_job_prepare(dc_job *job, dc_error *error) {
    double seconds = 0;
    if (open_and_build(job, &seconds, error) && take_fingerprints(job, error) && test_again(job, error))
        return true;
    return dc_fail_within(error, "beside other jobs (if they share a file or a port, use --jobs 1)");
}
