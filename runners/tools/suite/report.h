/* The result of `suite`. */
#ifndef DC_RUNNERS_TOOLS_SUITE_REPORT_H
#define DC_RUNNERS_TOOLS_SUITE_REPORT_H

#include <stdio.h>

#include "runners/tools/suite/suite.h"

typedef enum dc_suite_format {
    DC_SUITE_TEXT,
    DC_SUITE_MARKDOWN,
    DC_SUITE_JSON,
    DC_SUITE_JUNIT
} dc_suite_format;

/* False without memory. */
bool dc_report_suite(FILE *out, const dc_suite *suite, dc_suite_format format);
/* Each cell's name and command line, for a suite that has not run. */
void dc_report_suite_plan(FILE *out, const dc_suite *suite);

#endif
