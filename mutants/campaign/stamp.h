/* Hashes of all that a saved result depends on. They are the same in any checkout of the same files. */
#ifndef DC_MUTANTS_CAMPAIGN_STAMP_H
#define DC_MUTANTS_CAMPAIGN_STAMP_H

#include "mutants/campaign/plan.h"
#include "mutants/mutant.h"

/* Of the files below the root, without what builds, logs and reports add. */
bool dc_stamp_project(const dc_plan *plan, const dc_mutants *set, uint64_t *stamp, dc_error *error);
/* Of this release, and the plan's commands and limits. */
uint64_t dc_stamp_plan(const dc_plan *plan);
/* Of the mutant's name and its changes: a patch may change and keep its name. */
uint64_t dc_stamp_mutant(const dc_mutant *mutant);
uint64_t dc_stamp_text(uint64_t stamp, const char *text);

#endif
