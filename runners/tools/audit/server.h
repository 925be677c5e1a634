/* A server that the audit starts and ends, in a process group of its own, with its output in a file. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_SERVER_H
#define DC_RUNNERS_TOOLS_AUDIT_SERVER_H

#include "runners/tools/audit/audit.h"
#include "support/family.h"

/* Fill the paths. With a trace it runs under `decodecheck record`. */
typedef struct dc_started_server {
    const char *log;
    const char *trace, *client_log; /* each may be NULL */

    const char *url;
    dc_family family; /* its leader is 0 unless it runs */
} dc_started_server;

/* Runs audit->options.argv and waits until it answers. On failure the audit is broken; stop it either way. */
bool dc_server_start(dc_audit *audit, dc_started_server *server);
/* Whether it has ended by itself. */
bool dc_server_has_ended(const dc_started_server *server);
/* Ends it and all that it started. False if it had to be killed, or if `record` failed. */
bool dc_server_stop(dc_audit *audit, dc_started_server *server);
/* The last line that it printed. */
const char *dc_server_last_words(dc_audit *audit, const dc_started_server *server);
/* Copies all that it printed, less the key, into the folder for results. Returns the path, or NULL. */
const char *dc_server_keep_log(dc_audit *audit, const dc_started_server *server);

#endif
