/* One variant of one cause, held against one row after another. */
#ifndef DC_ORACLE_DIAGNOSE_ATTEMPT_H
#define DC_ORACLE_DIAGNOSE_ATTEMPT_H

#include "oracle/diagnose/causes.h"
#include "oracle/evidence/row.h"

/* Start from dc_attempt_of. */
typedef struct dc_attempt {
    dc_unknown unknown;
    int variant;
    uint64_t rows;      /* that it has been held against */
    dc_history history; /* as the mistake would have built it */
    size_t settled[3];  /* how much of the prompt, the earlier tokens and the output that history holds */
    size_t form;        /* the one that the engine seems to use */
    /* What the rows so far leave of the unknown. */
    int32_t extra_id; /* the padding, or the window's filler */
    uint32_t fewest_pads, most_pads;
    int64_t last_changed, first_wrong;
    size_t prefix;
} dc_attempt;

typedef enum dc_attempted { DC_REFUTED, DC_REPRODUCED, DC_NO_MEMORY } dc_attempted;

/* `wrong_token` is the id of the request's first wrong logit. */
dc_attempt dc_attempt_of(dc_unknown unknown, int variant, int32_t wrong_token);
/* Holds the attempt against the penalized row or, without one, against the row's greedy pick. */
dc_attempted dc_attempt_row(dc_attempt *attempt, const dc_assumptions *assumed, const dc_row *row);
/* To be called at a resume, where the assumed history may change anywhere. */
void dc_attempt_resume(dc_attempt *attempt);
/* Appends a line with what the rows have shown of the unknown, if there is one. */
void dc_attempt_describe(const dc_attempt *attempt, dc_finding *finding);

#endif
