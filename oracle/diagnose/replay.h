/* Replaying every known cause against the rows of one request, and dropping each that fails on one. */
#ifndef DC_ORACLE_DIAGNOSE_REPLAY_H
#define DC_ORACLE_DIAGNOSE_REPLAY_H

#include "decodecheck/check.h"
#include "oracle/diagnose/causes.h"
#include "oracle/evidence/row.h"

typedef struct dc_replay dc_replay;

/* `wrong_token` is the id of the request's first wrong logit. NULL without memory. */
dc_replay *dc_replay_new(int32_t wrong_token);
void dc_replay_free(dc_replay *replay);
/* `truth` is what holds for a correct engine for this row. False only without memory. */
bool dc_replay_row(dc_replay *replay, const dc_assumptions *truth, const dc_row *row);
/* Whether any cause has reproduced every row so far, or still may. */
bool dc_replay_is_live(const dc_replay *replay);
dc_causes dc_replay_causes(const dc_replay *replay);

#endif
