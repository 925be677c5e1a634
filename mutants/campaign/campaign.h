/* One whole run: prove the set-up, then try every selected mutant, in parallel. */
#ifndef DC_MUTANTS_CAMPAIGN_CAMPAIGN_H
#define DC_MUTANTS_CAMPAIGN_CAMPAIGN_H

#include "mutants/campaign/matrix.h"
#include "mutants/campaign/plan.h"

/* Fills and judges `matrix`, which is to be freed either way. All happens in a scratch folder, which is gone
 * on return. False for a broken set-up, or an interruption before any result. After a later one, the mutants
 * with no result are deselected and counted as `untried`. */
bool dc_campaign_run(const dc_plan *plan, dc_mutants *set, const dc_config *config, dc_matrix *matrix,
                     dc_error *error);
/* The same from the results that other runs saved, in NULL-terminated files or folders. Runs nothing. */
bool dc_campaign_merge(const char *const *paths, const dc_plan *plan, dc_mutants *set,
                       const dc_config *config, dc_matrix *matrix, dc_error *error);

#endif
