/* Judging the set of tokens that an engine's truncation left in one row. docs/rules.md states the rule. */
#ifndef DC_ORACLE_CHECKS_KEPT_SET_H
#define DC_ORACLE_CHECKS_KEPT_SET_H

#include "decodecheck/check.h"
#include "oracle/evidence/law.h"

typedef struct dc_kept_set {
    const uint8_t *holds; /* [vocab]: 1 for a token that the engine kept */
    size_t count;
} dc_kept_set;

/* True only for a right set. It sorts nothing, and leaves all that is unusual to the next function. */
bool dc_kept_set_is_plainly_right(const dc_law *law, dc_kept_set set);
/* Runs the reference's stages on the law's row. If the set is wrong, it gives `finding` a reason, a token and
 * a message. False only without memory. */
bool dc_judge_kept_set(const dc_law *law, const dc_dialect *dialect, dc_kept_set set, dc_finding *finding);

#endif
