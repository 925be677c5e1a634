/* The audit of a server that it starts: from outside, and under capture with `check` on every logit as well.
 */
#ifndef DC_RUNNERS_TOOLS_AUDIT_CAPTURED_H
#define DC_RUNNERS_TOOLS_AUDIT_CAPTURED_H

#include "runners/tools/audit/audit.h"

/* audit->http is open, and gets its base here. The server has ended when this returns. */
void dc_audit_program(dc_audit *audit);

#endif
