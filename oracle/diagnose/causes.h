/* The known mistakes. Each is a changed history or formula that can be replayed against a request's rows. */
#ifndef DC_ORACLE_DIAGNOSE_CAUSES_H
#define DC_ORACLE_DIAGNOSE_CAUSES_H

#include "decodecheck/check.h"
#include "oracle/diagnose/formulas.h"
#include "oracle/follow/history.h"
#include "oracle/follow/round.h"

/* The ways in which a mistake may record each round in its copy of the output. */
typedef enum dc_recorded_as {
    DC_LAST_TOKENS,
    DC_REJECTED_AHEAD,  /* the unaccepted drafts stand ahead of the round's last token */
    DC_REJECTED_BEHIND, /* or behind it */
    DC_DRAFTS_AND_TOKENS,
    DC_ACCEPTED_AND_TOKENS,
    DC_RECORDS
} dc_recorded_as;

/* What a request has done so far, as each mistake would have kept it. */
typedef struct dc_past {
    dc_ids prompt;
    dc_ids records[DC_RECORDS];
    dc_ids inherited[2];  /* what the slot's previous request selected; what it delivered */
    size_t resumed_at[2]; /* the output's length at the last resume; at the last one that was not a swap */
    /* What the first and the last row of that request's last mask banned: [vocab], or NULL. */
    const uint8_t *inherited_bans[2];
} dc_past;

/* A number that a cause leaves open, and that the rows narrow down. */
typedef enum dc_unknown {
    DC_NO_UNKNOWN,
    DC_PADDING,       /* one id, counted n more times: as prompt in variant 0, as output in variant 1 */
    DC_SKIPPED_TAIL,  /* the first id that is left as it was */
    DC_WINDOW_FILLER, /* the id that takes up what the history leaves of a window */
    DC_CACHED_PREFIX  /* how many leading tokens of the prompt are left out */
} dc_unknown;

typedef enum dc_normalized { DC_NOT_NORMALIZED, DC_AHEAD_OF_BANS, DC_BEHIND_BANS } dc_normalized;

/* What one row is held to. It starts as the truth, and a cause changes it. */
typedef struct dc_assumptions {
    const dc_past *past;
    const dc_round *round;
    size_t row;
    dc_lineage *room; /* for `drafts`, if a cause has to list them anew */
    /* The history, in this order. From one row to the next the first three may only grow at their ends,
     * except at a resume. */
    dc_ids prompt, earlier, output, drafts;
    bool earlier_is_prompt;
    dc_dialect dialect;
    dc_params params;
    bool oldest_window;
    dc_formula *formula;
    dc_normalized normalized; /* where a log-softmax stands ahead of the formula */
    const uint8_t *more_bans; /* [vocab], or NULL */
} dc_assumptions;

typedef struct dc_cause {
    const char *name;
    const char *meaning; /* follows "the engine" */
    int variants;        /* ways of making the mistake; one must reproduce every row */
    dc_unknown unknown;
    void (*change)(dc_assumptions *assumed, int variant); /* NULL if the unknown says it all */
    const char *yields_to; /* a simpler cause that is named alone where both fit, or NULL */
} dc_cause;

/* NULL past the last. */
const dc_cause *dc_cause_at(size_t index);
/* The set that holds this cause alone. */
dc_causes dc_cause_named(const char *name);

#endif
