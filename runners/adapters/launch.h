/* What `record` does for every engine: it runs the program on our own terminal, and minds the user's files.
 */
#ifndef DC_RUNNERS_ADAPTERS_LAUNCH_H
#define DC_RUNNERS_ADAPTERS_LAUNCH_H

#include <stdint.h>

#include "support/fail.h"

typedef struct dc_record_options {
    const char *const *argv;
    const char *output;
    const char *client_log; /* or NULL; read after the program has ended */
    bool differences;
    const char *engine; /* "llama.cpp", "vllm" or "sglang"; NULL: as argv suggests */
    bool digests;       /* in place of whole rows */
    /* For a live run, whose `output` is a folder: */
    uint64_t backlog;          /* bytes that each spool may hold unread; 0 if the run is not live */
    uint64_t keep, keep_bytes; /* limits on the failing requests that are kept */
    bool strict;
    const char *json; /* a file for the verdict, or NULL */
} dc_record_options;

typedef struct dc_launch_end {
    bool signalled;
    int status;   /* the exit code, or the signal */
    bool stopped; /* the user asked it to stop, by Ctrl-C or by a signal to us */
} dc_launch_end;

/* An earlier trace is replaced. Any other file at that path is the user's. */
bool dc_launch_may_replace(const char *path, dc_error *error);

/* A new folder beside the trace, since that is where the user has room. The path is absolute and malloc'd. */
char *dc_launch_make_folder(const char *output, dc_error *error);

/* Runs argv and waits for it. It shares our streams and our process group, so it has the terminal.
 * SIGINT, SIGTERM, SIGHUP and SIGQUIT that are sent to us alone are passed on. They stay blocked afterwards,
 * so that one more Ctrl-C cannot lose the recording. `settings` are "NAME=VALUE", up to a NULL. */
bool dc_launch_program(const char *const *argv, const char *const *settings, dc_launch_end *end,
                       dc_error *error);

/* False, with how it ended, unless the program succeeded or was told to stop. */
bool dc_launch_ended_well(const char *program, dc_launch_end end, dc_error *error);

#endif
