#include "mutants/campaign/campaign.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mutants/campaign/job.h"
#include "support/clock.h"
#include "support/files.h"

typedef struct dc_campaign {
    dc_campaign_baseline baseline;
    dc_matrix *matrix;
    size_t total;
    pthread_mutex_t lock; /* guards what follows */
    size_t next, done, survived;
    bool failed;
    dc_error error;
} campaign;

/* The next mutant's index, or the count of all when there is no more to do. */
static size_t take_mutant(campaign *run) {
    const dc_mutants *set = run->baseline.set;
    pthread_mutex_lock(&run->lock);
    while (run->next < set->count && !set->items[run->next].selected)
        run->next++;
    const size_t index = run->failed || run->next == set->count ? set->count : run->next++;
    pthread_mutex_unlock(&run->lock);
    return index;
}

static void record_result(campaign *run, size_t index) {
    const dc_matrix *matrix = run->matrix;
    pthread_mutex_lock(&run->lock);
    run->survived += dc_mutant_outcome_is_missed(matrix->results[index].outcome) &&
                     !dc_config_reason(matrix->config, index);
    run->baseline.plan->progress(NULL, ++run->done, run->total, run->survived);
    pthread_mutex_unlock(&run->lock);
}

/* The first error stands, with the log of its job. */
static void record_failure(dc_job *job, const dc_error *error) {
    campaign *run = job->campaign;
    pthread_mutex_lock(&run->lock);
    if (!run->failed) {
        run->failed = true;
        run->error = *error;
        run->matrix->log = job->log;
        job->log = NULL;
    }
    pthread_mutex_unlock(&run->lock);
}

static void *work(void *argument) {
    dc_job *job = argument;
    campaign *run = job->campaign;
    const dc_mutants *set = run->baseline.set;
    dc_error error;
    bool ok = job->number == 0 || dc_job_prepare(job, &error);
    for (size_t index; ok && (index = take_mutant(run)) < set->count;) {
        ok = dc_job_try(job, &set->items[index], &run->matrix->results[index], &error);
        if (ok)
            record_result(run, index);
    }
    /* What the build writes outside the copy outlives the run, and must not be a mutant's. */
    if (!ok || (run->matrix->shared_products && !dc_job_restore(job, &error)))
        record_failure(job, &error);
    return NULL;
}

static bool allocate_results(dc_matrix *matrix) {
    matrix->results = dc_arena_alloc(&matrix->arena, matrix->set->count, sizeof *matrix->results);
    for (size_t i = 0; matrix->results && i < matrix->set->count; i++)
        if (matrix->set->items[i].selected &&
            !(matrix->results[i].cells = dc_arena_alloc(&matrix->arena, matrix->arms.names.count, 1)))
            return false;
    return matrix->results != NULL;
}

static void run_jobs(campaign *run, dc_job *jobs) {
    dc_matrix *matrix = run->matrix;
    const double started = dc_now();
    dc_error error;
    if (!dc_job_prove(&jobs[0], &run->baseline, matrix, &error) ||
        !(allocate_results(matrix) || dc_fail_memory(&error))) {
        record_failure(&jobs[0], &error);
        return;
    }
    matrix->setup_seconds = dc_now() - started;
    const size_t wanted = matrix->shared_products ? 1 : matrix->jobs;
    size_t running = 1;
    while (running < wanted && pthread_create(&jobs[running].thread, NULL, work, &jobs[running]) == 0)
        running++;
    work(&jobs[0]);
    for (size_t i = 1; i < running; i++)
        pthread_join(jobs[i].thread, NULL);
    matrix->jobs = running;
    matrix->mutant_seconds = dc_now() - started - matrix->setup_seconds;
}

static bool run_in_scratch(campaign *run, dc_error *error) {
    dc_campaign_baseline *baseline = &run->baseline;
    dc_matrix *matrix = run->matrix;
    const dc_mutants *set = baseline->set;
    const size_t job_count = matrix->jobs;
    dc_job *jobs = dc_arena_alloc(&matrix->arena, job_count, sizeof *jobs);
    baseline->used = dc_arena_alloc(&matrix->arena, set->source_count, sizeof *baseline->used);
    baseline->products = dc_arena_alloc(&matrix->arena, set->source_count, sizeof *baseline->products);
    baseline->compiled = dc_arena_alloc(&matrix->arena, set->source_count, sizeof *baseline->compiled);
    baseline->reach = dc_arena_alloc(&matrix->arena, set->count, sizeof *baseline->reach);
    if (!jobs || !baseline->used || !baseline->compiled || !baseline->reach || !baseline->products)
        return dc_fail_memory(error);
    for (const dc_mutant *mutant = set->items; mutant < set->items + set->count; mutant++)
        for (size_t i = 0; mutant->selected && i < mutant->edit_count; i++)
            baseline->used[mutant->edits[i].source] = true;
    for (size_t i = 0; i < job_count; i++)
        jobs[i] = (dc_job){.baseline = baseline, .campaign = run, .number = i};

    run_jobs(run, jobs);

    for (size_t i = 0; i < job_count; i++) {
        dc_arena_free(&jobs[i].copy.arena);
        free(jobs[i].log);
    }
    for (size_t i = 0; i < set->source_count; i++)
        dc_products_free(&baseline->products[i]);
    dc_answers_free(&baseline->answers);
    free(baseline->answers_file);
    return !run->failed || dc_fail(error, "%s", run->error.message);
}

/* A real path, and not in the user's tree even if $TMPDIR is. */
static char *make_scratch(const char *root, dc_error *error) {
    const char *const bases[] = {getenv("TMPDIR"), "/tmp", "/var/tmp"};
    for (size_t i = 0; i < DC_COUNT(bases); i++) {
        char *base = bases[i] ? realpath(bases[i], NULL) : NULL;
        char *path = base && !dc_path_below(root, base) ? dc_path_join(base, "decodecheck-XXXXXX") : NULL;
        free(base);
        if (path && mkdtemp(path))
            return path;
        free(path);
    }
    dc_error_set(error, "no scratch folder can be made outside %s: set TMPDIR", root);
    return NULL;
}

static dc_walk_step unlock_folder(void *context, const char *path, const char *relative,
                                  const struct stat *status, dc_error *error) {
    (void)context, (void)relative, (void)error;
    if (S_ISDIR(status->st_mode))
        chmod(path, S_IRWXU);
    return DC_WALK_ON;
}

/* A build may leave folders that cannot be written to. */
static void remove_scratch(const char *scratch) {
    if (!dc_folder_remove(scratch, NULL) && dc_tree_walk(scratch, unlock_folder, NULL, NULL))
        dc_folder_remove(scratch, NULL);
}

bool dc_campaign_run(const dc_plan *plan, const dc_mutants *set, const dc_config *config, dc_matrix *matrix,
                     dc_error *error) {
    const size_t total = dc_mutants_selected(set);
    *matrix = (dc_matrix){.set = set, .config = config, .jobs = plan->jobs < total ? plan->jobs : total};
    if (matrix->jobs == 0)
        return dc_fail(error, "there is no mutant to try");
    char *scratch = make_scratch(set->root, error);
    if (!scratch)
        return false;
    campaign run = {
        .baseline = {.plan = plan, .set = set, .scratch = scratch, .arms = &matrix->arms, .config = config},
        .matrix = matrix,
        .total = total};
    pthread_mutex_init(&run.lock, NULL);
    const bool ok = run_in_scratch(&run, error);
    pthread_mutex_destroy(&run.lock);
    remove_scratch(scratch);
    free(scratch);
    return ok && (dc_matrix_judge(matrix) || dc_fail_memory(error));
}
