/* The result of `check`, for people and for programs. */
#ifndef DC_REPORTS_VERDICT_H
#define DC_REPORTS_VERDICT_H

#include <cjson/cJSON.h>
#include <stdio.h>

#include "decodecheck/check.h"

/* Findings, what was covered, then the verdict. The text of result->error is left to the caller. */
void dc_report_verdict_text(FILE *out, const dc_result *result);
/* One finding. `name` is the trace's, or NULL. */
void dc_report_finding_text(FILE *out, const char *name, const dc_finding *finding);
/* The verdict object of docs/trace-format.md, for dc_json_print. */
cJSON *dc_report_verdict_json(const dc_result *result);

#endif
