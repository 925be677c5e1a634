/* Judging an experiment whole, and turning a sign into a fault: replayed, then reduced. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_CONFIRM_H
#define DC_RUNNERS_TOOLS_AUDIT_CONFIRM_H

#include "runners/tools/audit/audit.h"

/* Calls every judge on reading->experiment, which has been sent. */
void dc_judge(dc_audit *audit, dc_reading *reading);
/* Adds a fault if a replay shows the sign again. Otherwise its feature cannot be held. */
void dc_confirm(dc_audit *audit, const dc_experiment *experiment, dc_sign sign);
/* A copy, not yet sent, without the requests [begin, end). A request whose twin is gone has none. */
dc_experiment *dc_experiment_without(dc_audit *audit, const dc_experiment *experiment, size_t begin,
                                     size_t end);
void dc_add_fault(dc_audit *audit, dc_audit_fault fault);

#endif
