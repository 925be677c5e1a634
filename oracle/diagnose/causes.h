/* The known mistakes. Each is a changed history or formula that can be replayed against a request's rows. */
#ifndef DC_ORACLE_DIAGNOSE_CAUSES_H
#define DC_ORACLE_DIAGNOSE_CAUSES_H

#include "oracle/diagnose/formulas.h"
#include "oracle/follow/history.h"

/* What a request has done so far, as each mistake would have kept it. */
typedef struct dc_past {
    dc_ids prompt;
    dc_ids last_tokens; /* of each step */
    dc_ids
        with_rejected[2]; /* the output with each round's unaccepted drafts ahead of its last token; behind */
    dc_ids inherited[2];  /* what the slot's previous request selected; what it delivered */
    size_t resumed_at[2]; /* the output's length at the last resume; at the last one that was not a swap */
} dc_past;

/* What one row is held to. It starts as the truth, and a cause changes it. */
typedef struct dc_assumptions {
    const dc_past *past;
    int variant;
    dc_ids prompt, earlier, output, drafts; /* the history, in this order */
    bool earlier_is_prompt;
    dc_dialect dialect;
    dc_params params;
    bool oldest_window;
    dc_formula *formula;
    /* Causes with an unknown, which the rows narrow down. */
    bool padded;       /* one id, counted n more times: as prompt in variant 0, as output in variant 1 */
    bool skipped_tail; /* the first id that is left as it was */
} dc_assumptions;

#define DC_MOST_VARIANTS 2

typedef struct dc_cause {
    const char *name;
    const char *meaning; /* follows "the engine" */
    int variants;        /* ways of making the mistake; one must reproduce every row */
    void (*change)(dc_assumptions *assumed);
} dc_cause;

/* NULL past the last. */
const dc_cause *dc_cause_at(size_t index);

#endif
