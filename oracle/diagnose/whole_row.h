/* The tests of a cause that must look at every logit of a row. The row's history is the assumed one. */
#ifndef DC_ORACLE_DIAGNOSE_WHOLE_ROW_H
#define DC_ORACLE_DIAGNOSE_WHOLE_ROW_H

#include "oracle/diagnose/causes.h"
#include "oracle/evidence/row.h"

/* For assumptions that also change tokens outside the history. */
bool dc_reproduces_each_logit(const dc_assumptions *assumed, const dc_row *row);
/* Whether the row's token would be the best. `logits` is what dc_row_reference gave, and is overwritten. */
bool dc_reproduces_pick(const dc_assumptions *assumed, const dc_row *row, float *logits);

#endif
