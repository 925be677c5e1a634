/* What `record` tells the user when the program has ended. */
#ifndef DC_REPORTS_RECORDING_H
#define DC_REPORTS_RECORDING_H

#include <stdio.h>

#include "runners/llamacpp/summary.h"

void dc_report_recording(FILE *out, const char *path, const dc_record_summary *summary);

#endif
