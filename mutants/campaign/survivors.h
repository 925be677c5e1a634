/* The file of known survivors, which do not fail a run. See docs/mutate-reference.md. */
#ifndef DC_MUTANTS_CAMPAIGN_SURVIVORS_H
#define DC_MUTANTS_CAMPAIGN_SURVIVORS_H

#include "mutants/mutant.h"
#include "support/json.h"

/* Zeroed is no file. */
typedef struct dc_survivors {
    const char *path;
    bool updating; /* the run's survivors are to be stored, so all count as known */
    cJSON *root;
    const cJSON *names; /* a mutant's name for each id, or NULL */
} dc_survivors;

/* A file that is to be updated need not exist yet. `survivors` is to be freed either way. */
bool dc_survivors_load(dc_survivors *survivors, const char *path, bool updating, dc_error *error);
bool dc_survivors_list(const dc_survivors *survivors, const dc_mutant *mutant);
/* Stores each mutant that `survived` a finished run. Of the other entries, those stay that the run did not
 * try, unless their code is gone. The file is replaced in one step. */
bool dc_survivors_update(const dc_survivors *survivors, const dc_mutants *set, const bool *survived,
                         dc_error *error);
void dc_survivors_free(dc_survivors *survivors);

#endif
