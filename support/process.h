/* Running other programs, each in a process group of its own and within bounds. */
#ifndef DC_SUPPORT_PROCESS_H
#define DC_SUPPORT_PROCESS_H

#include <signal.h>
#include <stddef.h>

#include "support/fail.h"

typedef struct dc_process_spec {
    const char *const *argv; /* NULL-terminated; argv[0] is looked up in our PATH; no shell */
    const char *const *env;  /* NULL-terminated changes to ours: "NAME=VALUE" sets, "NAME" unsets; or NULL */
    const char *cwd;         /* or NULL */
    const char *input;       /* a file for standard input; NULL: none */
    bool merge_output;       /* standard error goes into `out` as well */
    double timeout;          /* seconds; 0: none */
    size_t max_memory;       /* resident bytes of the whole family; 0: no limit */
    size_t max_output;       /* bytes of both streams; 0: 64 MiB */
    /* If not NULL: once it is nonzero, the group is ended. A signal handler may set it. */
    const volatile sig_atomic_t *cancel;
} dc_process_spec;

typedef enum dc_process_end {
    DC_EXITED,
    DC_SIGNALLED,
    DC_TIMED_OUT,
    DC_OUT_OF_MEMORY,
    DC_TOO_MUCH_OUTPUT,
    DC_CANCELLED
} dc_process_end;

typedef struct dc_process_result {
    dc_process_end end;
    int status;      /* the exit code, or the signal */
    char *out, *err; /* NUL-terminated, never NULL */
    size_t out_size, err_size;
    double seconds;
} dc_process_result;

/* Runs to the end, then kills whatever is left of the group. Safe from several threads.
 * At a limit or on `cancel` its whole family (family.h) gets SIGTERM, and SIGKILL at most two seconds later.
 * False, with nothing to free, if the program could not be started. */
bool dc_process_run(const dc_process_spec *spec, dc_process_result *result, dc_error *error);
void dc_process_result_free(dc_process_result *result);
/* How it ended, to follow the program's name: "exited with 3", "ran out of time after 2.0 s". */
void dc_process_describe(const dc_process_result *result, dc_error *text);

#endif
