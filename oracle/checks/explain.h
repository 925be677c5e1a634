/* The words of a `penalty` finding: the values, what was expected, and what would explain the one value. */
#ifndef DC_ORACLE_CHECKS_EXPLAIN_H
#define DC_ORACLE_CHECKS_EXPLAIN_H

#include "oracle/checks/check.h"

/* `wrong` is the number of wrong logits in the row. */
void dc_explain_logit(const dc_view *view, const dc_row *row, size_t wrong, dc_finding *finding);

#endif
