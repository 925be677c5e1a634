/* The second reading of a run: the checker judges each forked request up to its fork, and the raw row there
 * is put aside. The two runs reach their forks in any order, so the rows wait in a file, not in memory. */
#ifndef DC_ORACLE_COMPARE_FORKS_H
#define DC_ORACLE_COMPARE_FORKS_H

#include <stdio.h>

#include "oracle/compare/compare.h"

/* Rows of `vocab` floats in a temporary file. Start from {.vocab = N}. */
typedef struct dc_spill {
    size_t vocab;
    FILE *file;
    int64_t count;
} dc_spill;

/* Completes sides[side] of each of the pair's forks that has a position. */
bool dc_examine_forks(dc_comparison *comparison, dc_pair *pair, size_t side, dc_spill *spill,
                      dc_error *error);
/* After all gathering. */
bool dc_spill_read(dc_spill *spill, int64_t index, float *row, dc_error *error);
void dc_spill_close(dc_spill *spill);

#endif
