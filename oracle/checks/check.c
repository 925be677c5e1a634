#include "oracle/checks/check.h"

#include <stdarg.h>
#include <stdio.h>

dc_finding dc_event_finding(const dc_view *view, dc_check check, const char *reason) {
    return (dc_finding){.check = check,
                        .reason = reason,
                        .request = view->request->id,
                        .step = view->step ? view->request->latest.number : -1,
                        .row = -1,
                        .token = -1,
                        .line = view->line,
                        .rows_checked = view->coverage->rows};
}

dc_finding dc_row_finding(const dc_view *view, dc_check check, const char *reason, const dc_row *row,
                          int64_t token) {
    dc_finding finding = dc_event_finding(view, check, reason);
    finding.row = (int64_t)row->index;
    finding.token = token;
    return finding;
}

DC_PRINTF(3, 0)
static void report(const dc_view *view, dc_finding finding, const char *format, va_list args) {
    vsnprintf(finding.message, sizeof finding.message, format, args);
    dc_findings_hold(view->findings, &finding);
}

void dc_report_event(const dc_view *view, dc_check check, const char *reason, const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(view, dc_event_finding(view, check, reason), format, args);
    va_end(args);
}

void dc_report_token(const dc_view *view, dc_check check, const char *reason, const dc_row *row,
                     const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(view, dc_row_finding(view, check, reason, row, row->token), format, args);
    va_end(args);
}
