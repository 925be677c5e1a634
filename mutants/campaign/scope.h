/* Which code is to be mutated at all. These go by the text, so they hold for every language. Each only
 * deselects, and comes before dc_mutants_select. */
#ifndef DC_MUTANTS_CAMPAIGN_SCOPE_H
#define DC_MUTANTS_CAMPAIGN_SCOPE_H

#include "mutants/mutant.h"

/* Leaves out marked lines and, if asked, assertions. Patches stay. */
bool dc_scope_skip(dc_mutants *set, bool assertions, dc_error *error);
/* Keeps the lines that differ from where the work branched off `revision`, by git. */
bool dc_scope_diff(dc_mutants *set, const char *revision, dc_error *error);

#endif
