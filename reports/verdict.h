/* The result of `check`, for people and for programs. */
#ifndef DC_REPORTS_VERDICT_H
#define DC_REPORTS_VERDICT_H

#include <cjson/cJSON.h>
#include <stdio.h>

#include "decodecheck/check.h"

/* How many gaps a report shows: those of a pass. `result` may be NULL. */
static inline size_t dc_gaps_shown(const dc_result *result) {
    return result && result->verdict == DC_PASS ? result->gap_count : 0;
}

/* Findings, what was covered, then the verdict. The text of result->error is left to the caller. */
void dc_report_verdict_text(FILE *out, const dc_result *result);
/* Its findings alone, one of each kind in full. */
void dc_report_findings_text(FILE *out, const dc_result *result);
/* The gaps of a pass, a line each. Any other verdict claims nothing, and prints none. */
void dc_report_gaps_text(FILE *out, const dc_result *result);
/* One finding. `name` is the trace's, or NULL. */
void dc_report_finding_text(FILE *out, const char *name, const dc_finding *finding);
/* The verdict object of docs/rules.md, for dc_json_print. */
cJSON *dc_report_verdict_json(const dc_result *result);

/* Over several traces: a failure outranks an error, as it does within one. */
dc_verdict dc_worst_verdict(dc_result *const *results, size_t count);
/* For one trace its own object; for more, their sums with each one's object under "traces". */
cJSON *dc_report_verdicts_json(dc_result *const *results, size_t count);
/* One test case a trace, and a skipped one for each gap of a pass. False only without memory. */
bool dc_report_verdicts_junit(FILE *out, dc_result *const *results, const double *seconds, size_t count);

#endif
