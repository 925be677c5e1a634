/* What a command writes: never one of its inputs, and in place of an old file only once it is finished. */
#ifndef DC_SUPPORT_OUTPUT_H
#define DC_SUPPORT_OUTPUT_H

#include <stddef.h>

#include "support/arena.h"

/* A trace is two files: PATH and PATH.rows. */
typedef enum dc_output_kind { DC_ONE_FILE, DC_TRACE_AND_ROWS } dc_output_kind;

/* False if writing the output would write over `input`, under whichever name or link. Either may be NULL. */
bool dc_output_spares(const char *output, dc_output_kind kind, const char *input, dc_error *error);

/* An output that is being written. */
typedef struct dc_output {
    const char *path; /* where to write it; it has the output's own file name */
    const char *output;
    dc_output_kind kind;
    const char *folder; /* NULL if `path` is the output itself */
    dc_arena arena;
} dc_output;

/* A device or a pipe is written directly. So is a trace that replaces nothing, which a crash then leaves in
 * its place as far as it got. */
bool dc_output_begin(dc_output *draft, const char *output, dc_output_kind kind, dc_error *error);
/* Puts a finished draft in the output's place, or discards an unfinished one. True if it is in place. */
bool dc_output_end(dc_output *draft, bool finished, dc_error *error);
/* Both, for one file that is already in memory. */
bool dc_output_write(const char *output, const void *bytes, size_t size, dc_error *error);

#endif
