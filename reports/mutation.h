/* The result of `mutate`. The functions that print return false without memory. */
#ifndef DC_REPORTS_MUTATION_H
#define DC_REPORTS_MUTATION_H

#include <cjson/cJSON.h>

#include "mutants/campaign/matrix.h"
#include "reports/escape.h"

/* For DC_TERMINAL or DC_MARKDOWN. */
bool dc_report_mutation(FILE *out, dc_markup markup, const dc_matrix *matrix);
/* The selected mutants, untried. */
bool dc_report_mutant_list(FILE *out, dc_markup markup, const dc_mutants *set);
/* Stryker's mutation-testing report, for dc_json_print. With a NULL matrix every mutant is pending. */
cJSON *dc_report_stryker(const dc_mutants *set, const dc_matrix *matrix);

/* Parts of the above. */
bool dc_report_kill_matrix(FILE *out, dc_markup markup, const dc_matrix *matrix);
bool dc_report_arm_scores(FILE *out, dc_markup markup, const dc_matrix *matrix);
/* The arm that kills a survivor with a witness. Malloc'd. */
char *dc_report_missing_arm(const dc_matrix *matrix, size_t mutant);

#endif
