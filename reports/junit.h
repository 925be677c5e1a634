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
} dc_junit_case;

void dc_report_junit(FILE *out, const char *suite, const dc_junit_case *cases, size_t count);

#endif
