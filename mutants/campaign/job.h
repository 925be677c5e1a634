/* What the steps of a campaign share. Each job is a thread with a copy of its own. */
#ifndef DC_MUTANTS_CAMPAIGN_JOB_H
#define DC_MUTANTS_CAMPAIGN_JOB_H

#include <pthread.h>

#include "mutants/campaign/copy.h"
#include "mutants/campaign/matrix.h"
#include "mutants/campaign/products.h"

/* Ordered by how much is shown. */
typedef enum dc_reach {
    DC_REACH_UNKNOWN, /* there is no trap, or it does not build */
    DC_NOT_REACHED,
    DC_REACHED,
    DC_REACHED_IN_BINARY /* and the object code that we compare is made from it */
} dc_reach;

typedef enum dc_binary { DC_BINARY_UNKNOWN, DC_BINARY_SAME, DC_BINARY_DIFFERS } dc_binary;

/* What the first job learns in set-up. The others start after that, and only read it. */
typedef struct dc_campaign_baseline {
    const dc_plan *plan;
    const dc_mutants *set;
    const char *scratch;
    const dc_arms *arms;
    bool *used;            /* for each source: a selected mutant changes it */
    bool *compiled;        /* for each used source: the build fails if it is spoiled */
    dc_products *products; /* for each source */
    double build_timeout, test_timeout;
    dc_answers answers; /* the original's, if there is a shim */
    char *answers_file;
    const dc_config *config;
    _Atomic uint8_t *reach; /* a dc_reach for each mutant, which every job adds to */
} dc_campaign_baseline;

typedef struct dc_job {
    const dc_campaign_baseline *baseline;
    struct dc_campaign *campaign;
    size_t number;
    pthread_t thread;
    dc_copy copy;
    uint64_t *fingerprints; /* for each source: of the original's products in this copy */
    bool *changed;          /* for each source: the copy does not hold the original now */
    char pragmas[2048];     /* lines that turn off the warnings which -Werror made mutants fail on */
    char *log;              /* malloc'd, or NULL: the end of the output that explains an error */
} dc_job;

/* The first job's set-up: the original builds and passes, runs an arm, and is compiled from each used source.
 */
bool dc_job_prove(dc_job *job, dc_campaign_baseline *baseline, dc_matrix *matrix, dc_error *error);
/* Any other job's: its copy builds and passes the same arms. */
bool dc_job_prepare(dc_job *job, dc_error *error);
/* Builds and tests one mutant. `result->cells` is zeroed. */
bool dc_job_try(dc_job *job, const dc_mutant *mutant, dc_mutant_result *result, dc_error *error);
/* Writes a source, with `edit` unless that is NULL, so that the next build sees it as new. */
bool dc_job_write(dc_job *job, size_t source, const dc_edit *edit, struct timespec *written, dc_error *error);
/* Builds the original with these edits alone. `result` is set only if that is unbuildable. */
bool dc_job_build(dc_job *job, const dc_edit *edits, size_t count, dc_mutant_result *result, dc_error *error);
/* The object code of that build against the original's. */
dc_binary dc_job_compare(const dc_job *job, const dc_edit *edits, size_t count);
/* Tests what is built, in which `changed` differs from the original. `result->cells` is zeroed, or NULL. */
bool dc_job_test(dc_job *job, const dc_source_file *changed, dc_mutant_result *result, dc_error *error);
/* Says in the result how the "build" or "test" command ended. */
void dc_describe_run(const char *what, const dc_process_result *run, dc_mutant_result *result);

/* Builds and tests a trap. */
bool dc_job_spring(dc_job *job, const dc_edit *edits, size_t count, bool stops_build, dc_reach *reach,
                   dc_error *error);
/* Springs the mutant's trap, unless the answer is known. */
bool dc_job_reach(dc_job *job, const dc_mutant *mutant, dc_reach *reach, dc_error *error);
/* Keeps the answer for every mutant that has this one's trap. */
void dc_reach_note(const dc_campaign_baseline *baseline, const dc_mutant *mutant, dc_reach reach);

/* The tests use what the build makes of a source. Sets `*shared` if that lies outside the copy. */
bool dc_job_prove_loaded(dc_job *job, size_t source, bool *shared, dc_error *error);
/* The build compiles none of the selected code that #if hid from the parser. */
bool dc_job_prove_parsed(dc_job *job, dc_error *error);
/* Builds the original again. */
bool dc_job_restore(dc_job *job, dc_error *error);
/* The shim's answers in this copy, as far as they agree with the original's once those are known. */
bool dc_job_ask_shim(dc_job *job, const char *file, dc_answers *answers, dc_error *error);

#endif
