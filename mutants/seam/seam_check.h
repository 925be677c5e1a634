/* Judging a shim's answers: each against the rule, and all together against p. */
#ifndef DC_MUTANTS_SEAM_SEAM_CHECK_H
#define DC_MUTANTS_SEAM_SEAM_CHECK_H

#include "mutants/seam/answers.h"

/* A probe that stands on exactly one boundary counts for that one, so that a fault shows in its own line. */
typedef enum dc_seam_part {
    DC_PART_GRID,
    DC_PART_SEEDED,
    DC_PART_TIE,
    DC_PART_ZERO_U_ZERO_P,
    DC_PART_ZERO_Q,
    DC_PART_EMPTY_RESIDUAL,
    DC_PART_DRAW_STEP,
    DC_PART_NEAR_EDGE,
    DC_PART_SEVERAL,
    DC_PART_COUNT
} dc_seam_part;

const char *dc_seam_part_name(dc_seam_part part);

/* A round on which two functions disagree. */
typedef struct dc_witness {
    size_t number;
    dc_small_round round;
    dc_answer want, got;
    char failure[256]; /* "" or what happened instead of `got` */
} dc_witness;

/* The first table of p and q whose emitted tokens do not follow p. */
typedef struct dc_tally_fault {
    dc_small_round round; /* for its rows */
    int position;
    bool after_prefix; /* the counts are only of rounds that began with `prefix` */
    int8_t prefix[DC_ROUND_MAX_K];
    int64_t counts[DC_ROUND_MAX_VOCAB],
        total; /* `total` also has answers that gave no token of the vocabulary */
} dc_tally_fault;

typedef struct dc_seam_result {
    dc_seam_rule rule;
    struct dc_seam_part_result {
        size_t rounds, wrong;
        dc_witness smallest; /* if wrong > 0 */
    } parts[DC_PART_COUNT];
    size_t tables, wrong_tables;
    dc_tally_fault tally; /* if wrong_tables > 0 */
    size_t wrong, unanswered;
} dc_seam_result;

/* Why no lossless rule could give this answer, or NULL. */
const char *dc_answer_flaw(const dc_small_round *round, const dc_answer *answer);
void dc_seam_check(const dc_answers *answers, dc_seam_result *result);

static inline bool dc_seam_passed(const dc_seam_result *result) {
    return result->tables && !result->wrong && !result->wrong_tables && !result->unanswered;
}

/* The smallest round on which `changed`, collected with `original` as its baseline, differs. False if none.
 */
bool dc_witness_find(const dc_answers *original, const dc_answers *changed, dc_witness *witness);

#endif
