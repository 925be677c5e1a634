/* Running a program with the shim preloaded, on our own terminal. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_LAUNCH_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_LAUNCH_H

#include "support/fail.h"

#define DC_SHIM_NAME "libdecodecheck-llama-shim.so"

typedef struct dc_launch_end {
    bool signalled;
    int status;   /* the exit code, or the signal */
    bool stopped; /* the user asked it to stop, by Ctrl-C or by a signal to us */
} dc_launch_end;

/* The shim beside this program, or in ../lib/decodecheck. The path is malloc'd. */
char *dc_launch_find_shim(dc_error *error);

/* Runs argv and waits for it. It shares our streams and our process group, so it has the terminal.
 * SIGINT, SIGTERM, SIGHUP and SIGQUIT that are sent to us alone are passed on. They stay blocked afterwards,
 * so that one more Ctrl-C cannot lose the recording. */
bool dc_launch(const char *const *argv, const char *shim, const char *journals, dc_launch_end *end,
               dc_error *error);

#endif
