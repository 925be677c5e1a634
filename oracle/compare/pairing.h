/* The part of a comparison that needs no rows: which requests belong together, and where they part. */
#ifndef DC_ORACLE_COMPARE_PAIRING_H
#define DC_ORACLE_COMPARE_PAIRING_H

#include "oracle/compare/compare.h"

/* Fills the pair's forks and its counts of identical requests, tokens and rounds. A fork with a position is
 * left without class and reason. Fails if no token can be compared. */
bool dc_pair_requests(dc_comparison *comparison, dc_pair *pair, dc_error *error);

#endif
