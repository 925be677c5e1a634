/* The `accept` and `draw` checks of a row whose draft was examined by the ratio rule. */
#ifndef DC_ORACLE_CHECKS_RATIO_H
#define DC_ORACLE_CHECKS_RATIO_H

#include "oracle/checks/decision.h"

/* False only without memory. */
bool dc_check_ratio_rule(const dc_decision *decision, int32_t draft);

#endif
