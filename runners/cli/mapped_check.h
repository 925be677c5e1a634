/* Checking a trace on mapped rows, which only the command may do: it takes over SIGBUS. */
#ifndef DC_RUNNERS_CLI_MAPPED_CHECK_H
#define DC_RUNNERS_CLI_MAPPED_CHECK_H

#include "decodecheck/check.h"

/* dc_check_file on `jobs` threads. If a row file shrinks meanwhile, the callbacks so far are void:
 * `start_over` is called with the options' `user`, and then they are made anew. */
dc_result *dc_check_in_place(const char *path, const dc_dialect *dialect, const dc_check_options *options,
                             size_t jobs, void (*start_over)(void *user));

#endif
