/* The result of an audit, for people and for programs. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_REPORT_H
#define DC_RUNNERS_TOOLS_AUDIT_REPORT_H

#include <cjson/cJSON.h>

#include "reports/page.h"
#include "runners/tools/audit/audit.h"

/* A fault outranks an error. An audit that held nothing is an error. */
dc_verdict dc_audit_verdict(const dc_audit *audit);
/* Why the verdict is, or would otherwise be, an error; or NULL. */
const char *dc_audit_error(dc_audit *audit);
size_t dc_audit_gap_count(const dc_audit *audit);

/* For the terminal, as Markdown, or as a whole HTML page, by the page's markup. */
void dc_report_audit(dc_page *page, dc_audit *audit);
cJSON *dc_report_audit_json(dc_audit *audit);
void dc_report_audit_junit(FILE *out, dc_audit *audit);

#endif
