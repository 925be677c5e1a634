/* How the user's project is built and tested, and within what bounds. */
#ifndef DC_MUTANTS_CAMPAIGN_PLAN_H
#define DC_MUTANTS_CAMPAIGN_PLAN_H

#include "mutants/campaign/tree.h"

typedef struct dc_plan {
    const char *build, *test;   /* for sh -c, in the copy's root; scripts need no build */
    const char *const *results; /* NULL-terminated globs: files in which the tests leave their results */
    const char *shim;           /* or NULL: a library that the build makes, with dc_shim_decide */
    dc_copy_rules copy;         /* its `cancel` ends every run too, and is not NULL */
    const char *build_folder;   /* or NULL: a real path; if it lies outside the root, it is copied too */
    const char *journal;    /* or NULL: the file in which results are saved, and from which a run resumes */
    bool keeps_journal;     /* also once the run has finished */
    const char *judging[2]; /* or NULL: the config and the known survivors, on which no result depends */
    size_t jobs;
    double build_timeout, test_timeout; /* seconds; 0: a multiple of what the original takes */
    size_t max_memory, max_output;      /* bytes, for each run */
    /* Called as set-up proceeds and after each mutant, by one thread at a time. */
    void (*progress)(const char *stage, size_t done, size_t total, size_t survived);
} dc_plan;

#endif
