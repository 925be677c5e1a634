/* What `selftest` prints. Each is false without memory. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_SELFTEST_REPORT_H
#define DC_RUNNERS_SUBJECTS_ENGINE_SELFTEST_REPORT_H

#include <stdio.h>

#include "runners/subjects/engine/selftest.h"

bool dc_report_selftest_text(FILE *out, const dc_selftest *selftest);
bool dc_report_selftest_json(FILE *out, const dc_selftest *selftest);

#endif
