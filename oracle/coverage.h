/* Counting what kinds of steps and rows a trace had. Each check counts what it settled itself. */
#ifndef DC_ORACLE_COVERAGE_H
#define DC_ORACLE_COVERAGE_H

#include "decodecheck/check.h"
#include "oracle/follow/follower.h"

/* Before the rows of a request's latest step are judged, and after. */
void dc_count_rows(dc_coverage *coverage, const dc_latest *latest, const dc_step *step);
void dc_count_round(dc_coverage *coverage, const dc_latest *latest, const dc_step *step);
/* Whether any logit or pick was found right. */
bool dc_settled_anything(const dc_coverage *coverage);

#endif
