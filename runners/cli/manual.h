#ifndef DC_RUNNERS_CLI_MANUAL_H
#define DC_RUNNERS_CLI_MANUAL_H

#include <stdio.h>

#include "runners/cli/cli.h"

/* The manual page, in roff. `commands` is NULL-terminated. */
void dc_report_manual(FILE *out, const dc_command *const *commands);

#endif
