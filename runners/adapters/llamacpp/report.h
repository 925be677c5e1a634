/* What `record` tells the user when the program has ended. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_REPORT_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_REPORT_H

#include <stdio.h>

#include "runners/adapters/llamacpp/summary.h"

void dc_report_recording(FILE *out, const char *path, const dc_record_summary *summary);

#endif
