/* One whole run: prove the set-up, then try every selected mutant, in parallel. */
#ifndef DC_MUTANTS_CAMPAIGN_CAMPAIGN_H
#define DC_MUTANTS_CAMPAIGN_CAMPAIGN_H

#include "mutants/campaign/matrix.h"
#include "mutants/campaign/plan.h"

/* Fills and judges `matrix`, which is to be freed either way. All happens in a scratch folder, which is gone
 * on return. False for a broken set-up, or an interruption. */
bool dc_campaign_run(const dc_plan *plan, const dc_mutants *set, const dc_config *config, dc_matrix *matrix,
                     dc_error *error);

#endif
