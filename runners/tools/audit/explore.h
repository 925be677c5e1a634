/* The audit from outside: it plays the scene of whichever feature is least covered, until all are settled or
 * the budget is gone. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_EXPLORE_H
#define DC_RUNNERS_TOOLS_AUDIT_EXPLORE_H

#include "runners/tools/audit/audit.h"

/* audit->http is open. */
void dc_explore(dc_audit *audit);

#endif
