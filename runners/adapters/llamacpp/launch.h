/* Running a program with the shim preloaded, on our own terminal. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_LAUNCH_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_LAUNCH_H

#include "runners/adapters/launch.h"

#define DC_SHIM_NAME "libdecodecheck-llama-shim.so"

/* The shim beside this program, or in ../lib/decodecheck. The path is malloc'd. */
char *dc_launch_find_shim(dc_error *error);

/* dc_launch_program, with the shim writing its journals to that folder. */
bool dc_launch(const char *const *argv, const char *shim, const char *journals, dc_launch_end *end,
               dc_error *error);

#endif
