/* Replaying every known cause against the rows of one request, and dropping each that fails on one. */
#ifndef DC_ORACLE_DIAGNOSE_REPLAY_H
#define DC_ORACLE_DIAGNOSE_REPLAY_H

#include "oracle/diagnose/causes.h"
#include "oracle/evidence/row.h"

typedef struct dc_replay dc_replay;

/* What the rows of a request come to. */
typedef struct dc_replayed {
    dc_causes causes;
    const char *confined_to; /* as in a dc_finding */
    uint64_t rows;           /* that the causes reproduce */
    bool by_picks;           /* they explain a wrong pick from a row with no penalized side */
} dc_replayed;

/* `wrong_token` is the id of the request's first wrong logit. NULL without memory. */
dc_replay *dc_replay_new(int32_t wrong_token);
void dc_replay_free(dc_replay *replay);
/* `truth` is what holds for a correct engine for this row. False only without memory. */
bool dc_replay_row(dc_replay *replay, const dc_assumptions *truth, const dc_row *row, const dc_latest *step);
void dc_replay_resume(dc_replay *replay);
/* Whether any cause has reproduced every row so far, or still may. */
bool dc_replay_is_live(const dc_replay *replay);
/* What the rows showed of the causes' unknowns is appended to the message of `details`. */
dc_replayed dc_replay_answer(const dc_replay *replay, dc_finding *details);
/* The kind of row that a dc_finding's `confined_to` names, in words that follow "the rows". */
const char *dc_confinement_words(const char *confined_to);

#endif
