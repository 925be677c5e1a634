/* Runs a suite's cells, some at once, and gives the verdict. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "runners/tools/suite/cell.h"
#include "support/files.h"

typedef struct queue {
    dc_suite *suite;
    const dc_suite_options *options;
    atomic_size_t next;
    atomic_bool broken;
    dc_error *error; /* written by the thread that sets `broken` */
} queue;

static bool is_worth_keeping(const dc_cell *cell, const dc_suite_options *options) {
    return options->keep || cell->verdict == DC_CELL_FAIL;
}

static void drop_folder(dc_cell *cell) {
    cell->kept = !dc_folder_remove(cell->folder, NULL);
}

/* A passing trace goes at once, as traces are large, unless the cell may still fail against its control. */
static bool run_one(dc_cell *cell, const dc_suite_options *options, dc_error *error) {
    if (!dc_cell_run(cell, options, error))
        return false;
    if (cell->verdict == DC_CELL_PASS && !dc_cell_judge_demands(cell, false))
        return dc_fail_memory(error);
    cell->kept = true;
    if (is_worth_keeping(cell, options) ||
        (cell->verdict == DC_CELL_PASS && cell->demands.changed_transcript))
        return dc_cell_keep_trace(cell, error);
    drop_folder(cell);
    return true;
}

static void *work(void *argument) {
    queue *cells = argument;
    const dc_suite_options *options = cells->options;
    while (!cells->broken && !(options->cancel && *options->cancel)) {
        const size_t index = cells->next++;
        if (index >= cells->suite->cell_count)
            break;
        dc_cell *cell = &cells->suite->cells[index];
        if (options->on_start)
            options->on_start(cell, index, cells->suite->cell_count);
        dc_error error;
        if (!run_one(cell, options, &error) && !atomic_exchange(&cells->broken, true))
            dc_error_set(cells->error, "%s", error.message);
    }
    return NULL;
}

static bool run_cells(dc_suite *suite, const dc_suite_options *options, dc_error *error) {
    enum { STACK_BYTES = 8 << 20 }; /* as much as the main thread has; macOS would give 512 KiB */
    queue cells = {.suite = suite, .options = options, .error = error};
    pthread_t *threads = dc_arena_alloc(&suite->arena, options->jobs, sizeof(pthread_t));
    if (!threads)
        return dc_fail_memory(error);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    size_t started = 0;
    while (started + 1 < options->jobs && started + 1 < suite->cell_count &&
           pthread_create(&threads[started], &attributes, work, &cells) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    work(&cells);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    return !cells.broken;
}

static dc_verdict verdict_of(const dc_suite *suite) {
    dc_verdict verdict = DC_PASS;
    for (size_t i = 0; i < suite->cell_count; i++) {
        if (suite->cells[i].verdict == DC_CELL_NOT_RUN)
            return DC_ERROR;
        if (suite->cells[i].verdict == DC_CELL_FAIL)
            verdict = DC_FAIL;
    }
    for (size_t i = 0; i < suite->demand_count; i++)
        if (suite->demand_results[i].got < suite->demand_results[i].wanted)
            verdict = DC_FAIL;
    return verdict;
}

bool dc_suite_run(dc_suite *suite, const dc_suite_options *options, dc_error *error) {
    if (!run_cells(suite, options, error) || !dc_suite_judge_coverage(suite, error))
        return false;
    for (size_t i = 0; i < suite->cell_count; i++)
        if (suite->cells[i].kept && !is_worth_keeping(&suite->cells[i], options))
            drop_folder(&suite->cells[i]);
    rmdir(options->run_folder); /* succeeds if no cell was kept */
    suite->verdict = verdict_of(suite);
    return true;
}

void dc_suite_free(dc_suite *suite) {
    for (size_t i = 0; i < suite->cell_count; i++) {
        dc_cell *cell = &suite->cells[i];
        if (cell->result)
            dc_result_free(cell->result);
        dc_cell_free_transcripts(cell);
        dc_arena_free(&cell->arena);
    }
    dc_arena_free(&suite->arena);
}
