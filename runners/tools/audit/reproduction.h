/* What comes with each fault: a curl script that shows it, and a report in Markdown for the engine's tracker.
 */
#ifndef DC_RUNNERS_TOOLS_AUDIT_REPRODUCTION_H
#define DC_RUNNERS_TOOLS_AUDIT_REPRODUCTION_H

#include "reports/page.h"
#include "runners/tools/audit/audit.h"

/* Writes both for every fault, and sets their paths. A file that cannot be written breaks the audit. */
void dc_write_reproductions(dc_audit *audit);
/* What is wrong, and how few requests show it. */
void dc_describe_fault(dc_page *page, const dc_audit_fault *fault);
/* The requests that show it, with their replies. */
void dc_list_exchanges(dc_page *page, dc_audit *audit, const dc_audit_fault *fault);

#endif
