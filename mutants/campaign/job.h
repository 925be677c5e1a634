/* What the steps of a campaign share. Each job is a thread with a copy of its own. */
#ifndef DC_MUTANTS_CAMPAIGN_JOB_H
#define DC_MUTANTS_CAMPAIGN_JOB_H

#include <pthread.h>

#include "mutants/campaign/copy.h"
#include "mutants/campaign/matrix.h"
#include "mutants/campaign/products.h"

/* What the first job learns in set-up. The others start after that, and only read it. */
typedef struct dc_campaign_baseline {
    const dc_plan *plan;
    const dc_mutants *set;
    const char *scratch;
    const dc_arms *arms;
    bool *used;            /* for each source: a selected mutant changes it */
    dc_products *products; /* for each source */
    double build_timeout, test_timeout;
    dc_answers answers; /* the original's, if there is a shim */
    char *answers_file;
} dc_campaign_baseline;

typedef struct dc_job {
    const dc_campaign_baseline *baseline;
    struct dc_campaign *campaign;
    size_t number;
    pthread_t thread;
    dc_copy copy;
    uint64_t *fingerprints;   /* for each source: of the original's products in this copy */
    const dc_mutant *applied; /* what the copy holds now, or NULL */
    char pragmas[2048];       /* lines that turn off the warnings which -Werror made mutants fail on */
    char *log;                /* malloc'd, or NULL: the end of the output that explains an error */
} dc_job;

/* The first job's set-up: the original builds and passes, runs an arm, and is compiled from each used source.
 */
bool dc_job_prove(dc_job *job, dc_campaign_baseline *baseline, dc_matrix *matrix, dc_error *error);
/* Any other job's: its copy builds and passes the same arms. */
bool dc_job_prepare(dc_job *job, dc_error *error);
/* Builds and tests one mutant. `result->cells` is zeroed. */
bool dc_job_try(dc_job *job, const dc_mutant *mutant, dc_mutant_result *result, dc_error *error);
/* Builds the original again. */
bool dc_job_restore(dc_job *job, dc_error *error);
/* The shim's answers in this copy, as far as they agree with the original's once those are known. */
bool dc_job_ask_shim(dc_job *job, const char *file, dc_answers *answers, dc_error *error);

#endif
