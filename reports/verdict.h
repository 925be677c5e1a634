/* The result of `check`, for people and for programs. */
#ifndef DC_REPORTS_VERDICT_H
#define DC_REPORTS_VERDICT_H

#include <cjson/cJSON.h>
#include <stdio.h>

#include "decodecheck/check.h"

/* Findings, what was covered, then the verdict. The text of result->error is left to the caller. */
void dc_report_verdict_text(FILE *out, const dc_result *result);
/* Its findings alone, one of each kind in full. */
void dc_report_findings_text(FILE *out, const dc_result *result);
/* One finding. `name` is the trace's, or NULL. */
void dc_report_finding_text(FILE *out, const char *name, const dc_finding *finding);
/* The verdict object of docs/rules.md, for dc_json_print. */
cJSON *dc_report_verdict_json(const dc_result *result);

/* Over several traces: a failure outranks an error, as it does within one. */
dc_verdict dc_worst_verdict(dc_result *const *results, size_t count);
/* For one trace its own object; for more, their sums with each one's object under "traces". */
cJSON *dc_report_verdicts_json(dc_result *const *results, size_t count);
/* One test case a trace. False only without memory. */
bool dc_report_verdicts_junit(FILE *out, dc_result *const *results, const double *seconds, size_t count);

#endif
