/* The evidence on one row of one step: what is known of it, and the questions that a check may ask. Checks
 * never read a step's arrays themselves, so a new form of row is added here and they stay as they are. */
#ifndef DC_ORACLE_EVIDENCE_ROW_H
#define DC_ORACLE_EVIDENCE_ROW_H

#include <math.h>

#include "oracle/evidence/bans.h"
#include "oracle/evidence/digest.h"
#include "oracle/evidence/law.h"
#include "oracle/evidence/proof.h"
#include "oracle/evidence/scan.h"
#include "oracle/follow/follower.h"

/* What can be known of a row, as a set. */
typedef enum dc_evidence {
    DC_EVIDENCE_RAW = 1,       /* the raw logits */
    DC_EVIDENCE_PENALIZED = 2, /* what the engine's rewrite made of them */
    DC_EVIDENCE_DIGEST = 4     /* of those two, only what a digest lists */
} dc_evidence;

/* One pass over both sides of a row. */
typedef struct dc_survey {
    dc_scan_counts counts;                /* against the row's token, or token 0 if it has no valid one */
    float *raw_at_ids, *penalized_at_ids; /* one value for each entry of the history's table */
} dc_survey;

/* Memory that a row borrows. Start from dc_row_space_for; the arrays are made when first needed. */
typedef struct dc_row_space {
    size_t vocab;
    const dc_kernels *kernels;
    dc_crew *crew;        /* borrowed, or NULL */
    bool rows_may_change; /* beneath a mapping. A law, which reads its row many times, then gets a copy */
    float *raw, *penalized, *reference, *q; /* [vocab] */
    uint8_t *banned;                        /* [vocab] */
    dc_survey survey;
    size_t survey_capacity;
    dc_law law;
    dc_text_bans text_bans;
    dc_laid_digest digest;
} dc_row_space;

typedef struct dc_row {
    unsigned evidence; /* a set of dc_evidence */
    size_t index, vocab;
    bool selects;    /* the round took a token from this row */
    bool forced;     /* a mask leaves one token, so an engine may give it any logit */
    size_t position; /* if it selects, which of the step's tokens */
    int32_t token;
    dc_rule rule;              /* its dtype: the penalized row's own, or without one the raw row's */
    const dc_history *history; /* counted for this row; the caller sets it */
    size_t banned_count;
    const dc_laid_digest *digest;       /* NULL for a whole row */
    bool pick_is_open, logprob_is_open; /* a check found that the digest does not settle these */

    /* The rest is for this folder alone. Banned tokens read as -inf, whatever the sides hold there. */
    dc_row_space *space;
    const dc_step *step;
    const void *raw, *penalized;
    dc_dtype raw_dtype, dtype; /* the second is that of `penalized`: the same as the first, or f32 */
    const uint8_t *banned;     /* NULL if no token is */
    bool surveyed;
} dc_row;

dc_row_space dc_row_space_for(size_t vocab);
void dc_row_space_free(dc_row_space *space);
/* `step` is the request's latest. False only without memory. */
bool dc_row_open(dc_row *row, dc_row_space *space, const dc_dialect *dialect, const dc_followed *request,
                 const dc_step *step, size_t index);
/* The same for a step that has digests alone. `history` is counted for the row. */
bool dc_row_open_digest(dc_row *row, dc_row_space *space, const dc_dialect *dialect,
                        const dc_followed *request, const dc_step *step, size_t index,
                        const dc_history *history);

/* ---- Single logits ---- */

static inline bool dc_row_knows(const dc_row *row, unsigned evidence) {
    return (row->evidence & evidence) == evidence;
}

static inline bool dc_row_bans(const dc_row *row, size_t id) {
    return row->banned && row->banned[id];
}

/* Whether the token's own logits are known. */
static inline bool dc_row_shows(const dc_row *row, size_t id) {
    return !row->digest || row->digest->listed[id];
}

static inline float dc_row_raw(const dc_row *row, size_t id) {
    return dc_row_bans(row, id) ? -INFINITY : dc_row_value(row->raw, row->raw_dtype, id);
}

static inline float dc_row_penalized(const dc_row *row, size_t id) {
    return dc_row_bans(row, id) ? -INFINITY : dc_row_value(row->penalized, row->dtype, id);
}

/* A logit as the engine had it, even if the token is banned. */
static inline float dc_row_captured(const dc_row *row, dc_evidence side, size_t id) {
    const dc_rows *rows = side == DC_EVIDENCE_RAW ? &row->step->raw : &row->step->penalized;
    return dc_row_value(dc_row_at(rows, row->index), rows->dtype, id);
}

/* Whether the token's logit is right if nothing touches it. Its bits may differ even so: another zero or NaN,
 * or a rounding. */
static inline bool dc_row_is_unchanged(const dc_row *row, size_t id) {
    const float raw = dc_row_raw(row, id), got = dc_row_penalized(row, id);
    return dc_bits_of(raw) == dc_bits_of(got) || dc_match_logit(&row->rule, &(dc_token){0}, raw, got).ok;
}

/* The least and greatest value that a correct engine could give a touched token, in f32 or the row's type. */
void dc_row_range(const dc_row *row, size_t entry, float *least, float *greatest);

/* ---- The whole row. What these give holds until the next row is opened, and is NULL without memory. ---- */

/* It needs the penalized side, and is made once for all checks. */
const dc_survey *dc_row_survey(dc_row *row);

static inline dc_proof_job dc_row_proof_job(const dc_row *row, const dc_survey *survey, int32_t *proven) {
    return (dc_proof_job){&row->rule, row->history, survey->raw_at_ids, survey->penalized_at_ids, proven, 0};
}

/* The first token from `id` on that is not unchanged, or the size of the vocabulary. */
size_t dc_row_next_change(const dc_row *row, size_t id);
/* Whether no logit on that side beats the token's, by plain comparison and the dialect's `ties`. */
bool dc_row_is_best(const dc_row *row, dc_evidence side, size_t token);
/* The same for logits that one of the next two gave. */
bool dc_row_is_best_of(const dc_row *row, const float *logits, size_t token);
/* What the first form of the dialect makes of the raw row, in f32 steps. */
float *dc_row_reference(const dc_row *row);
/* What the token was selected from: the penalized row, or without one the reference row. */
const float *dc_row_deciding(const dc_row *row);
/* The greatest of a whole row's `logits`, or -inf. */
float dc_row_greatest(const dc_row *row, const float *logits);
/* How a correct engine may have rounded the deciding logits, whose best is finite. */
dc_scale dc_row_scale(const dc_row *row, const float *deciding, float best, double temperature);
/* p, from the deciding logits, whose best is finite. */
const dc_law *dc_row_law(const dc_row *row, const dc_sampler *sampler, const float *deciding, float best);
/* The drafter's probabilities for this row, in a step that has rows of q. */
const float *dc_row_q(const dc_row *row);
/* How far those may be off in all, because of their type. */
double dc_row_q_rounding(const dc_row *row);

#endif
