#ifndef DC_RUNNERS_TOOLS_DOCTOR_REPORT_H
#define DC_RUNNERS_TOOLS_DOCTOR_REPORT_H

#include <stdio.h>

#include "runners/tools/doctor/doctor.h"

void dc_report_doctor_text(FILE *out, const dc_examination *examination);
/* False without memory. */
bool dc_report_doctor_json(FILE *out, const dc_examination *examination);

#endif
