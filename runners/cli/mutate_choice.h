/* The part of `mutate` that finds the mutants, and chooses among them. */
#ifndef DC_RUNNERS_CLI_MUTATE_CHOICE_H
#define DC_RUNNERS_CLI_MUTATE_CHOICE_H

#include "mutants/campaign/plan.h"
#include "mutants/mutant.h"
#include "runners/cli/cli.h"

/* Every value of an option that may repeat, NULL-terminated. NULL without memory. */
const char *const *dc_arg_values(const dc_args *args, const char *name, dc_arena *arena);
/* Fills the set from the operands and patches, and selects by the options. */
bool dc_choose_mutants(const dc_args *args, const dc_plan *plan, dc_mutants *set, dc_subset *subset,
                       dc_error *error);

#endif
