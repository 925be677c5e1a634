/* A suite: the cells of its matrix, and what running them showed. docs/suite.md describes the file. */
#ifndef DC_RUNNERS_TOOLS_SUITE_SUITE_H
#define DC_RUNNERS_TOOLS_SUITE_SUITE_H

#include <signal.h>

#include "decodecheck/check.h"
#include "oracle/follow/follower.h"
#include "support/arena.h"
#include "support/map.h"

/* A list in an arena. `items` is NULL-terminated, or NULL while the list is empty. */
typedef struct dc_strings {
    const char **items;
    size_t count, capacity;
} dc_strings;

/* False without memory, which a NULL `word` also stands for. The word is not copied. */
bool dc_strings_add(dc_arena *arena, dc_strings *words, const char *word);
bool dc_strings_has(const dc_strings *words, const char *word);

/* The members of dc_coverage of which a suite can demand a least number. */
/* clang-format off */
#define DC_DEMAND_COUNTERS(X)                                                                      \
    X(rows) X(mid_round_rejections) X(first_token_rows) X(verify_rows) X(rows_after_rejection)     \
    X(rows_after_resume) X(accepted) X(rejections) X(counted_logits) X(picks_changed) X(sampled_picks)
/* clang-format on */

typedef struct dc_demands {
    dc_coverage least;
    dc_strings resume_modes;
    bool changed_transcript;
    uint64_t distribution_tokens;
    bool limits_gaps; /* to the reasons in `allowed_gaps` */
    dc_strings allowed_gaps;
} dc_demands;

typedef struct dc_demand_result {
    const char *name;
    uint64_t wanted, got;
} dc_demand_result;

typedef enum dc_cell_failure {
    DC_CELL_FINDING,
    DC_CELL_VALIDATOR,
    DC_CELL_CRASH,
    DC_CELL_EXIT,
    DC_CELL_TIMEOUT,
    DC_CELL_LIMIT,
    DC_CELL_NOT_STARTED,
    DC_CELL_NOT_PRINTED,
    DC_CELL_MISSING_TRACE,
    DC_CELL_STALE_TRACE,
    DC_CELL_BAD_TRACE,
    DC_CELL_COVERAGE,
    DC_CELL_NOT_CAUGHT,
    DC_CELL_FAILURE_COUNT
} dc_cell_failure;

typedef enum dc_cell_verdict { DC_CELL_NOT_RUN, DC_CELL_PASS, DC_CELL_CAUGHT, DC_CELL_FAIL } dc_cell_verdict;

typedef enum dc_cell_contrast {
    DC_NOT_COMPARED,
    DC_IS_CONTROL,
    DC_SAME_TOKENS,
    DC_CHANGED_TOKENS
} dc_cell_contrast;

typedef struct dc_cell {
    /* What to run. Paths are absolute. */
    const char *name;   /* "repetition=1.3 preempt=swap" */
    dc_strings choices; /* one name for each axis */
    dc_strings argv, setup;
    dc_strings env; /* as in dc_process_spec */
    const char *cwd, *folder, *trace;
    double timeout;
    size_t max_memory;
    dc_strings fail_on, must_print;
    dc_demands demands;
    const char *expect; /* or NULL */

    /* What happened. Text lives in the cell's own arena, since cells run on several threads. */
    dc_arena arena;
    dc_cell_verdict verdict;
    const char *failures[DC_CELL_FAILURE_COUNT]; /* a line for each that occurred */
    const char *last_output;                     /* the end of what the command printed */
    dc_result *result;                           /* NULL if no trace was read */
    dc_follower follower;                        /* it keeps every request, and each owns its transcript */
    struct dc_mode_rows *mode_rows;
    dc_cell_contrast contrast;
    bool kept; /* its folder is still there */
    double seconds;
} dc_cell;

typedef struct dc_suite {
    dc_arena arena;
    const char *name;
    dc_strings axes;
    dc_strings control; /* for each axis the control's choice, or NULL for any. Empty without a control */
    dc_demands demands;
    dc_cell *cells;
    size_t cell_count;
    bool partial; /* --only left cells out, so `demands` are not judged */

    dc_demand_result *demand_results;
    size_t demand_count;
    dc_verdict verdict; /* DC_ERROR: interrupted */
} dc_suite;

typedef struct dc_suite_options {
    const char *run_folder; /* absolute; each cell gets a folder in it */
    dc_strings set;         /* "NAME=VALUE" */
    dc_strings only;        /* "AXIS=CHOICE" */
    size_t jobs;
    bool keep;
    const volatile sig_atomic_t *cancel;
    void (*on_start)(const dc_cell *cell, size_t index, size_t count); /* from any thread; may be NULL */
} dc_suite_options;

/* Reads and expands the file, and writes nothing. Free the suite after a failure too. */
bool dc_suite_load(const char *path, const dc_suite_options *options, dc_suite *suite, dc_error *error);
/* False if the runner itself could not go on. A failing cell is no such case. */
bool dc_suite_run(dc_suite *suite, const dc_suite_options *options, dc_error *error);
void dc_suite_free(dc_suite *suite);

const char *dc_cell_failure_name(dc_cell_failure failure);

#endif
