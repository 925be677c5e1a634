/* What `selftest` prints. Each is false without memory. */
#ifndef DC_REPORTS_SELFTEST_H
#define DC_REPORTS_SELFTEST_H

#include <stdio.h>

#include "runners/engine/selftest.h"

bool dc_report_selftest_text(FILE *out, const dc_selftest *selftest);
bool dc_report_selftest_json(FILE *out, const dc_selftest *selftest);

#endif
