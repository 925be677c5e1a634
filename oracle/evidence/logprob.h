/* The log-probability that a correct engine could report for a row's token. docs/rules.md gives the bound. */
#ifndef DC_ORACLE_EVIDENCE_LOGPROB_H
#define DC_ORACLE_EVIDENCE_LOGPROB_H

#include "oracle/evidence/row.h"

typedef struct dc_logprob_range {
    double value; /* NaN if the row has no softmax */
    double least, greatest;
    bool is_wide; /* a digest leaves more open than rounding does, and `value` is only an upper bound */
} dc_logprob_range;

/* The row's token is in the vocabulary. The first is the log-softmax of the raw row, with no ban applied; the
 * second that of what dc_row_deciding gave, over a temperature above 0; the third log p, for a token that
 * `law` may keep. Only the first takes a digest, which lists the token. */
dc_logprob_range dc_row_raw_logprob(const dc_row *row);
dc_logprob_range dc_row_deciding_logprob(const dc_row *row, const float *deciding, double temperature);
dc_logprob_range dc_row_law_logprob(const dc_row *row, const dc_law *law);

#endif
