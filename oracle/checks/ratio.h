/* The `accept` and `draw` checks of a row whose draft was examined by the ratio rule. */
#ifndef DC_ORACLE_CHECKS_RATIO_H
#define DC_ORACLE_CHECKS_RATIO_H

#include "oracle/checks/decision.h"
#include "reference/accept/block.h"

/* False only without memory. */
bool dc_check_ratio_rule(const dc_decision *decision, int32_t draft);

/* The parts that block verification shares. `q` is NULL if it is one-hot. */

/* Bets that the draft follows q, which is not NULL. The decision needs no law or token. */
void dc_observe_draft(const dc_decision *decision, int32_t draft, const float *q);
/* The decision's token must follow the residual of weight * p over q. */
void dc_check_weighted_correction(const dc_decision *decision, int32_t draft, const float *q,
                                  dc_bounded weight);

#endif
