/* One run of one arm's command. */
#ifndef DC_RUNNERS_TOOLS_AB_COMMAND_H
#define DC_RUNNERS_TOOLS_AB_COMMAND_H

#include "runners/tools/ab/ab.h"

/* Runs the command, and sees that its trace is then at `trace`: it may write that file, or print the trace.
 * When it fails, `*failure_output` may be set to a malloc'd copy of the end of its standard error. */
bool dc_ab_command(const dc_ab_options *options, size_t arm, const char *trace, double *seconds,
                   char **failure_output, dc_error *error);

#endif
