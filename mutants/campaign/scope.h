/* Which code is to be mutated at all. These go by the text, so they hold for every language. Each
 * comes before dc_mutants_select. */
#ifndef DC_MUTANTS_CAMPAIGN_SCOPE_H
#define DC_MUTANTS_CAMPAIGN_SCOPE_H

#include "mutants/campaign/tree.h"
#include "mutants/mutant.h"

/* Leaves out marked lines and, if asked, assertions. Patches stay. */
bool dc_scope_skip(dc_mutants *set, bool assertions, dc_error *error);
/* Keeps the lines that differ from where the work branched off `revision`, by git. */
bool dc_scope_diff(dc_mutants *set, const char *revision, dc_error *error);
/* Loads the files that differ so, or that git does not track, and that are in a language that we parse. Tests
 * are left out, as is what the rules leave out or link to. */
bool dc_scope_load_changed(dc_mutants *set, const char *revision, const dc_copy_rules *rules,
                           dc_error *error);

#endif
