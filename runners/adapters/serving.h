/* `record` for engines that load the Python package as a plugin. That package also merges their spools. */
#ifndef DC_RUNNERS_ADAPTERS_SERVING_H
#define DC_RUNNERS_ADAPTERS_SERVING_H

#include <stdio.h>

#include "runners/adapters/launch.h"

/* As dc_record. */
bool dc_record_serving(const dc_record_options *options, FILE *report, dc_error *error);

#endif
