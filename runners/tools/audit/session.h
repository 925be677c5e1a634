/* Sending an audit's requests. Each returns false once the audit has stopped; a refusal is an answer. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_SESSION_H
#define DC_RUNNERS_TOOLS_AUDIT_SESSION_H

#include <cjson/cJSON.h>

#include "runners/tools/audit/audit.h"

/* Side by side. */
bool dc_send(dc_audit *audit, dc_ask *asks, size_t count);
/* Wave by wave. */
bool dc_send_experiment(dc_audit *audit, dc_experiment *experiment);
/* The JSON at a path that the server need not have, or NULL. The caller deletes it. */
cJSON *dc_fetch(dc_audit *audit, const char *path, const char *body);

#endif
