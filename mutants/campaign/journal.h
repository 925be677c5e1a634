/* Results on disk, a line for each as it comes. See docs/mutate-reference.md. */
#ifndef DC_MUTANTS_CAMPAIGN_JOURNAL_H
#define DC_MUTANTS_CAMPAIGN_JOURNAL_H

#include "mutants/campaign/matrix.h"
#include "mutants/campaign/plan.h"

typedef struct dc_journal {
    uint64_t project, plan; /* the stamps that results must have to be taken */
    const char *path;
    FILE *file; /* NULL: nothing is saved */
} dc_journal;

/* Takes into the matrix, whose arms are known, the file's results that still hold, and opens the file for
 * more. One of other source, commands or arms is started anew. */
bool dc_journal_resume(dc_journal *journal, dc_matrix *matrix, dc_error *error);
bool dc_journal_add(const dc_journal *journal, const dc_matrix *matrix, size_t mutant, dc_error *error);
/* Fills an empty matrix from NULL-terminated files, or folders with such files at any depth. */
bool dc_journal_merge(const char *const *paths, uint64_t project, dc_matrix *matrix, dc_error *error);

#endif
