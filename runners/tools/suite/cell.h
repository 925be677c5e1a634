/* What the parts of dc_suite_run share. */
#ifndef DC_RUNNERS_TOOLS_SUITE_CELL_H
#define DC_RUNNERS_TOOLS_SUITE_CELL_H

#include <sys/stat.h>

#include "runners/tools/suite/suite.h"

/* ---- cell.c */

/* Runs the commands and reads the trace. Leaves the verdict DC_CELL_NOT_RUN if it was cancelled. */
bool dc_cell_run(dc_cell *cell, const dc_suite_options *options, dc_error *error);
/* Records the first failure of each kind, and fails the cell. */
DC_PRINTF(3, 4) void dc_cell_fail(dc_cell *cell, dc_cell_failure failure, const char *format, ...);

/* ---- patterns.c */

bool dc_pattern_check(const char *pattern, dc_error *error);
/* Sets *line to the first line of `text` that matches, or to NULL. `text` is changed during the call. */
bool dc_pattern_find(const char *pattern, char *text, const char **line, dc_error *error);

/* ---- freshness.c */

/* How things stood just before a command started. */
typedef struct dc_trace_stamp {
    struct stat clock; /* of a file written then: file times come from a coarser clock than ours */
    struct stat trace;
    bool existed;
} dc_trace_stamp;

typedef enum dc_freshness { DC_TRACE_MISSING, DC_TRACE_STALE, DC_TRACE_FRESH } dc_freshness;

/* `clock_file` is made, or touched. */
bool dc_trace_stamp_take(const char *trace, const char *clock_file, dc_trace_stamp *stamp, dc_error *error);
dc_freshness dc_trace_freshness(const char *trace, const dc_trace_stamp *stamp);

/* ---- transcript.c */

/* Checks the cell's trace, and notes its transcripts and resume modes. False only without memory. */
bool dc_cell_check_trace(dc_cell *cell);
uint64_t dc_cell_rows_after(const dc_cell *cell, const char *mode);
bool dc_cell_contrast_with(dc_cell *cell, const dc_cell *control);
void dc_cell_free_transcripts(dc_cell *cell);

/* ---- coverage.c */

/* For a passing cell. `compared`: its contrast is known. False without memory. */
bool dc_cell_judge_demands(dc_cell *cell, bool compared);
/* Compares cells with their controls, then judges each cell's demands and the suite's. */
bool dc_suite_judge_coverage(dc_suite *suite, dc_error *error);

/* ---- keep.c */

/* Copies a trace that lies outside the cell's folder into it, with its row files. */
bool dc_cell_keep_trace(const dc_cell *cell, dc_error *error);

#endif
