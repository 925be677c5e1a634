/* Getting a shim's answer to every small round. The user's library is loaded by a second process, which
 * writes into a mapped file, so that its crash or hang is a finding and names its round. */
#ifndef DC_MUTANTS_SEAM_ANSWERS_H
#define DC_MUTANTS_SEAM_ANSWERS_H

#include "mutants/seam/rounds.h"
#include "support/process.h"

/* While this is set, `decodecheck seam LIBRARY` is that second process, and calls dc_answers_work. */
#define DC_ANSWERS_VARIABLE "DECODECHECK_SEAM_ANSWERS"

typedef struct dc_answers_job {
    const char *library; /* or FILE.py:FUNCTION */
    dc_seam_rule rule;
    const char *file;     /* made anew; the answers are kept in it */
    const char *baseline; /* or NULL: an earlier job's file. Work stops after the first answer that differs */
    unsigned seconds;     /* for any 64 rounds */
    dc_process_spec process; /* its cwd, env, max_memory and cancel are used */
} dc_answers_job;

typedef struct dc_answers {
    const dc_answer *items; /* [count], by round number */
    dc_seam_rule rule;
    size_t count, total; /* answered, and of how many */
    char failure[256];   /* "" or how round number `count` ended the process, such as "did not return" */
    char output[512];    /* the end of what it wrote to standard error */
    struct dc_answers_file *file;
} dc_answers;

/* False if the library cannot be loaded or lacks the function. Free `answers` either way. */
bool dc_answers_collect(const dc_answers_job *job, dc_answers *answers, dc_error *error);
/* Takes the answers that another program wrote to `path` (batches.h). */
bool dc_answers_load(const dc_answers_job *job, const char *path, dc_answers *answers, dc_error *error);
void dc_answers_free(dc_answers *answers);
bool dc_answers_work(const char *library, dc_seam_rule rule, const char *file, dc_error *error);

#endif
