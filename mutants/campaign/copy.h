/* One job's own copy of the project: FOLDER/tree, with FOLDER/tmp as its $TMPDIR. With a build folder outside
 * the project, both lie below FOLDER/tree as they lie to each other. */
#ifndef DC_MUTANTS_CAMPAIGN_COPY_H
#define DC_MUTANTS_CAMPAIGN_COPY_H

#include "mutants/campaign/arms.h"
#include "mutants/campaign/plan.h"
#include "mutants/mutant.h"
#include "support/process.h"

typedef struct dc_copy {
    const dc_plan *plan;
    const char *folder, *tree;
    dc_relocation move, build_move; /* the second is for a build folder outside the root */
    const char *build, *test;       /* relocated */
    dc_process_spec process;        /* what all its runs share */
    dc_arena arena;
} dc_copy;

/* Makes the copy in a new folder below `scratch`. Free `copy->arena` either way. */
bool dc_copy_open(dc_copy *copy, const dc_plan *plan, const char *root, const char *scratch, size_t number,
                  dc_error *error);
/* Replaces the copy of `source` by `prefix`, which may be NULL, and its text with `edit`, which may be too.
 * `*written` is the new file's time. */
bool dc_copy_write(const dc_copy *copy, const dc_source_file *source, const char *prefix, const dc_edit *edit,
                   struct timespec *written, dc_error *error);
/* Waits until the file system's clock has moved on, so that every file so far is older than `*now`. */
bool dc_copy_tick(const dc_copy *copy, struct timespec *now, dc_error *error);

/* These are false, with nothing to free, if the command could not start or was interrupted. */
bool dc_copy_build(const dc_copy *copy, double timeout, dc_process_result *run, dc_error *error);
bool dc_copy_test(const dc_copy *copy, double timeout, dc_process_result *run, dc_arms *arms,
                  dc_error *error);

static inline bool dc_run_succeeded(const dc_process_result *run) {
    return run->end == DC_EXITED && run->status == 0;
}

#endif
