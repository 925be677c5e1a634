/* Getting to know a server, before anything is held against it. Each returns false once the audit has
 * stopped. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_DISCOVER_H
#define DC_RUNNERS_TOOLS_AUDIT_DISCOVER_H

#include "runners/tools/audit/audit.h"

/* discover.c: its model, its endpoints and the settings that they take. */
bool dc_discover_endpoints(dc_audit *audit);
/* words.c: tokens that a bias can force. If it takes a bias and none ever works, *ignored shows that. */
bool dc_discover_words(dc_audit *audit, dc_experiment **ignored);
/* conventions.c: what its logprobs are, what it does unasked, and how far it drifts. */
bool dc_discover_conventions(dc_audit *audit);
/* Notes the conventions that the whole run has shown. */
void dc_conclude_conventions(dc_audit *audit);

#endif
