/* A round: the drafts of one step, the path that its tokens walked through them, and the rule that accepted.
 *
 * Row 0 follows the anchor, and row i + 1 follows draft i. A token's `position` is its index in the step's
 * tokens. Nothing else in the oracle may assume how rows, drafts and positions line up. */
#ifndef DC_ORACLE_FOLLOW_ROUND_H
#define DC_ORACLE_FOLLOW_ROUND_H

#include "decodecheck/capture.h"

/* A round as counts. A plain step is one with no drafts. */
typedef struct dc_shape {
    uint32_t drafts;
    uint32_t accepted; /* leading tokens that equal their drafts */
    uint32_t tokens;
} dc_shape;

static inline bool dc_shape_rejected(dc_shape shape) {
    return shape.accepted < shape.drafts && shape.accepted < shape.tokens;
}

static inline bool dc_shape_has_bonus(dc_shape shape) {
    return shape.drafts > 0 && shape.accepted == shape.drafts && shape.tokens > shape.drafts;
}

typedef enum dc_accept_rule {
    DC_ACCEPT_BY_MATCH, /* each row selects a token as a plain step would; a draft that equals it stands */
    DC_ACCEPT_BY_RATIO  /* reference/accept/ratio.h; a step declares it by recording q */
} dc_accept_rule;

/* It borrows the step's ids. */
typedef struct dc_round {
    dc_ids drafts, tokens;
    dc_shape shape;
    dc_accept_rule rule;
    /* The last token equals its draft, yet is a correction. Only the rows can show that, so a check sets it.
     */
    bool last_was_drawn;
} dc_round;

dc_round dc_round_of(const dc_step *step);
/* The round's shape, with a correction that equals its draft counted as the rejection that it is. */
dc_shape dc_round_true_shape(const dc_round *round);

/* The drafts that lead from the anchor to a row. */
dc_ids dc_round_drafts_ahead(const dc_round *round, size_t row);
/* Whether the walk selected a token from this row, and at which position. */
bool dc_round_selects_at(const dc_round *round, size_t row, size_t *position);
/* Whether a draft was proposed for this row, and which. */
bool dc_round_draft_at(const dc_round *round, size_t row, int32_t *draft);

#endif
