#include "mutants/campaign/campaign.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mutants/campaign/job.h"
#include "mutants/campaign/journal.h"
#include "mutants/campaign/stamp.h"
#include "support/clock.h"
#include "support/files.h"

typedef struct dc_campaign {
    dc_campaign_baseline baseline;
    dc_matrix *matrix;
    size_t total;
    pthread_mutex_t lock; /* guards what follows */
    dc_journal journal;
    size_t next, done, survived;
    bool failed;
    dc_error error;
} campaign;

/* The next mutant's index, or the count of all when there is no more to do. */
static size_t take_mutant(campaign *run) {
    const dc_mutants *set = run->baseline.set;
    pthread_mutex_lock(&run->lock);
    while (run->next < set->count &&
           (!set->items[run->next].selected || run->matrix->results[run->next].done))
        run->next++;
    const size_t index = run->failed || run->next == set->count ? set->count : run->next++;
    pthread_mutex_unlock(&run->lock);
    return index;
}

static void count_result(campaign *run, size_t index) {
    const dc_matrix *matrix = run->matrix;
    run->done++;
    run->survived += dc_mutant_outcome_is_missed(matrix->results[index].outcome) &&
                     !dc_config_reason(matrix->config, index);
}

static bool record_result(campaign *run, size_t index, dc_error *error) {
    const dc_plan *plan = run->baseline.plan;
    pthread_mutex_lock(&run->lock);
    run->matrix->results[index].done = true;
    count_result(run, index);
    const bool ok = dc_journal_add(&run->journal, run->matrix, index, error) || !plan->keeps_journal;
    plan->progress(NULL, run->done, run->total, run->survived);
    pthread_mutex_unlock(&run->lock);
    return ok;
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
        ok = ok && record_result(run, index, &error);
    }
    /* What the build writes outside the copy outlives the run, and must not be a mutant's. */
    if (!ok || (run->matrix->shared_products && !dc_job_restore(job, &error)))
        record_failure(job, &error);
    return NULL;
}

/* Results that the user did not ask to keep are saved only if they can be. */
static bool resume(campaign *run, dc_error *error) {
    const dc_plan *plan = run->baseline.plan;
    if (!plan->journal || !run->total)
        return true;
    const bool ok = dc_journal_resume(&run->journal, run->matrix, error) || !plan->keeps_journal;
    for (size_t i = 0; i < run->baseline.set->count; i++)
        if (run->matrix->results[i].done)
            count_result(run, i);
    plan->progress(NULL, run->done, run->total, run->survived);
    return ok;
}

static void run_jobs(campaign *run, dc_job *jobs) {
    dc_matrix *matrix = run->matrix;
    const double started = dc_now();
    dc_error error;
    if (!dc_job_prove(&jobs[0], &run->baseline, matrix, &error) ||
        !(dc_matrix_allocate(matrix) || dc_fail_memory(&error)) || !resume(run, &error)) {
        record_failure(&jobs[0], &error);
        return;
    }
    matrix->setup_seconds = dc_now() - started;
    const size_t left = run->total - run->done;
    const size_t wanted = matrix->shared_products ? 1 : matrix->jobs < left ? matrix->jobs : left;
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

/* A real path, and not in a folder that is copied even if $TMPDIR is. */
static char *make_scratch(const char *root, const char *build, dc_error *error) {
    const char *const bases[] = {getenv("TMPDIR"), "/tmp", "/var/tmp"};
    for (size_t i = 0; i < DC_COUNT(bases); i++) {
        char *base = bases[i] ? realpath(bases[i], NULL) : NULL;
        const bool apart = base && !dc_path_below(root, base) && !(build && dc_path_below(build, base));
        char *path = apart ? dc_path_join(base, "decodecheck-XXXXXX") : NULL;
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

/* Judges the mutants that have a result. */
static bool conclude(dc_mutants *set, dc_matrix *matrix, dc_error *error) {
    if (!matrix->results && !dc_matrix_allocate(matrix))
        return dc_fail_memory(error);
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].selected && !matrix->results[i].done) {
            set->items[i].selected = false;
            free(matrix->results[i].witness);
            matrix->results[i] = (dc_mutant_result){.cells = NULL};
            matrix->untried++;
        }
    return dc_matrix_judge(matrix) || dc_fail_memory(error);
}

/* Changed lines may hold no mutant only because #if hid them, which set-up finds out. */
static bool has_unparsed(const dc_mutants *set) {
    for (size_t i = 0; i < set->unparsed_count; i++)
        if (set->unparsed[i].selected)
            return true;
    return false;
}

bool dc_campaign_run(const dc_plan *plan, dc_mutants *set, const dc_config *config, dc_matrix *matrix,
                     dc_error *error) {
    const size_t total = dc_mutants_selected(set);
    *matrix = (dc_matrix){.set = set, .config = config, .jobs = plan->jobs < total ? plan->jobs : total};
    if (total == 0 && !has_unparsed(set))
        return conclude(set, matrix, error);
    matrix->jobs += total == 0;
    campaign run = {.baseline = {.plan = plan, .set = set, .arms = &matrix->arms, .config = config},
                    .matrix = matrix,
                    .total = total,
                    .journal = {.path = plan->journal, .plan = dc_stamp_plan(plan)}};
    if (plan->journal && !dc_stamp_project(plan, set, &run.journal.project, error))
        return false;
    char *scratch = make_scratch(set->root, plan->build_folder, error);
    if (!scratch)
        return false;
    run.baseline.scratch = scratch;
    pthread_mutex_init(&run.lock, NULL);
    const bool ok = run_in_scratch(&run, error);
    pthread_mutex_destroy(&run.lock);
    remove_scratch(scratch);
    free(scratch);
    if (run.journal.file) {
        fclose(run.journal.file);
        if (!plan->keeps_journal && (ok || !run.done))
            unlink(plan->journal);
    }
    return (ok || (*plan->copy.cancel && run.done)) && conclude(set, matrix, error);
}

bool dc_campaign_merge(const char *const *paths, const dc_plan *plan, dc_mutants *set,
                       const dc_config *config, dc_matrix *matrix, dc_error *error) {
    *matrix = (dc_matrix){.set = set, .config = config};
    uint64_t project;
    if (dc_mutants_selected(set) &&
        (!dc_stamp_project(plan, set, &project, error) || !dc_journal_merge(paths, project, matrix, error) ||
         !dc_config_check_arms(config, &matrix->arms, error)))
        return false;
    for (size_t i = 0; matrix->results && i < set->count; i++)
        matrix->mutant_seconds += matrix->results[i].seconds;
    return conclude(set, matrix, error);
}
