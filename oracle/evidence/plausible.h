/* Rows that hold something other than what their name says: logits as q, or probabilities as logits. */
#ifndef DC_ORACLE_EVIDENCE_PLAUSIBLE_H
#define DC_ORACLE_EVIDENCE_PLAUSIBLE_H

#include "oracle/evidence/row.h"
#include "oracle/findings.h"

bool dc_q_is_probabilities(dc_row_space *space, const dc_step *step, dc_error *error);

/* Zeroed is a watch that has seen no row. */
typedef struct dc_raw_watch {
    bool saw_logits; /* some raw row is not a probability vector */
    size_t width;    /* until then: the most positive values that one raw row had */
} dc_raw_watch;

void dc_watch_raw_rows(dc_raw_watch *watch, size_t vocab, const dc_step *step);
/* Whether the rows to come could still make the conclusion an error that erases the findings. */
bool dc_raw_watch_may_overrule(const dc_raw_watch *watch, size_t vocab);
/* Warns, or turns the result into an error, if every raw row looked like probabilities. */
void dc_conclude_raw_watch(const dc_raw_watch *watch, dc_findings *findings);

#endif
