/* A round: the drafts of one step, the path that its tokens walked through them, and the rule that accepted.
 *
 * Row 0 follows the anchor, and row i + 1 follows draft i and its ancestors. A token's `position` is its
 * index in the step's tokens. Nothing else in the oracle may assume how rows, drafts and positions line up.
 */
#ifndef DC_ORACLE_FOLLOW_ROUND_H
#define DC_ORACLE_FOLLOW_ROUND_H

#include "fixtures/trace/trace_limits.h"
#include "reference/accept/tree.h"

/* A round as counts. A plain step is one with no drafts. */
typedef struct dc_shape {
    uint32_t drafts;
    uint32_t accepted; /* leading tokens that equal their drafts */
    uint32_t tokens;
    uint32_t depth;  /* the drafts on the longest branch */
    uint32_t beside; /* the drafts of a tree that are not on the path of dc_shape_path */
} dc_shape;

/* How many drafts lie on the walked path and the longest branch that leads on from it. In a chain, all. */
static inline uint32_t dc_shape_path(dc_shape shape) {
    return shape.drafts - shape.beside;
}

static inline bool dc_shape_rejected(dc_shape shape) {
    return shape.accepted < dc_shape_path(shape) && shape.accepted < shape.tokens;
}

static inline bool dc_shape_has_bonus(dc_shape shape) {
    return shape.drafts > 0 && shape.accepted == dc_shape_path(shape) && shape.tokens > shape.accepted;
}

typedef enum dc_accept_rule {
    DC_ACCEPT_BY_MATCH, /* each row selects a token as a plain step would; a draft that equals it stands */
    DC_ACCEPT_BY_RATIO, /* reference/accept/ratio.h; a step declares it by recording q */
    DC_ACCEPT_BY_BLOCK  /* reference/accept/block.h */
} dc_accept_rule;

/* It borrows the step's ids. */
typedef struct dc_round {
    dc_ids drafts, tokens;
    dc_ids parents; /* empty for a chain */
    dc_shape shape;
    size_t end_row; /* the row that follows the accepted drafts */
    dc_accept_rule rule;
    /* The last token equals its draft, yet is a correction. Only the rows can show that, so a check sets it.
     */
    bool last_was_drawn;
} dc_round;

/* Room for the drafts that lead to a row of a tree. */
typedef struct dc_lineage {
    int32_t ids[DC_MAX_DRAFTS];
} dc_lineage;

static inline dc_draft_tree dc_round_tree(const dc_round *round) {
    return (dc_draft_tree){round->drafts, round->parents};
}

dc_round dc_round_of(const dc_step *step);
/* The round's shape, with a correction that equals its draft counted as the rejection that it is. */
dc_shape dc_round_true_shape(const dc_round *round);

/* The drafts that lead from the anchor to a row; they may lie in `room`. And how many they are. */
dc_ids dc_round_drafts_ahead(const dc_round *round, size_t row, dc_lineage *room);
size_t dc_round_depth(const dc_round *round, size_t row);
/* Whether every draft that leads to the row was accepted. */
bool dc_round_reaches(const dc_round *round, size_t row);
/* Whether the walk selected a token from this row, and at which position. */
bool dc_round_selects_at(const dc_round *round, size_t row, size_t *position);
/* Whether the token at this position was selected from a row, and from which. */
bool dc_round_row_of(const dc_round *round, size_t position, size_t *row);
/* Whether a draft was proposed for this row, and which: of several, the one that the walk took, or the first.
 */
bool dc_round_draft_at(const dc_round *round, size_t row, int32_t *draft);

#endif
