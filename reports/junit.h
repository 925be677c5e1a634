/* JUnit XML: one suite of cases. */
#ifndef DC_REPORTS_JUNIT_H
#define DC_REPORTS_JUNIT_H

#include "decodecheck/check.h"
#include <stdio.h>

typedef struct dc_junit_case {
    const char *name;
    dc_verdict verdict;  /* DC_FAIL gives <failure>, DC_ERROR <error> */
    const char *summary; /* one line, or NULL */
    const char *detail;  /* any lines, or NULL */
    double seconds;
    const dc_gap *gaps; /* each follows as a skipped case of its own */
    size_t gap_count;
} dc_junit_case;

void dc_report_junit(FILE *out, const char *suite, const dc_junit_case *cases, size_t count);

#endif
