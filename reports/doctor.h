#ifndef DC_REPORTS_DOCTOR_H
#define DC_REPORTS_DOCTOR_H

#include <stdio.h>

#include "runners/doctor/doctor.h"

void dc_report_doctor_text(FILE *out, const dc_examination *examination);
/* False without memory. */
bool dc_report_doctor_json(FILE *out, const dc_examination *examination);

#endif
