/* Naming causes: a second reading of the events, for the requests with a wrong logit or greedy pick. */
#ifndef DC_ORACLE_DIAGNOSE_DIAGNOSIS_H
#define DC_ORACLE_DIAGNOSE_DIAGNOSIS_H

#include "oracle/findings.h"

typedef struct dc_diagnosis dc_diagnosis;

/* Whether the result has a finding that a cause could explain. */
bool dc_diagnosis_is_wanted(const dc_result *result);
/* NULL without memory. */
dc_diagnosis *dc_diagnosis_new(size_t vocab, const dc_dialect *dialect, const dc_result *result);
/* Takes the events that the checker took, in the same order. False only without memory. */
bool dc_diagnosis_event(dc_diagnosis *diagnosis, const dc_event *event);
/* Whether more events could change the answer. */
bool dc_diagnosis_is_open(const dc_diagnosis *diagnosis);
/* Enters the causes in the findings, unless `findings` is NULL, and frees the diagnosis. */
void dc_diagnosis_end(dc_diagnosis *diagnosis, dc_findings *findings);

#endif
