/* One row of one step, made ready for judging: both sides in one type, with the banned tokens at -inf. */
#ifndef DC_ORACLE_EVIDENCE_ROW_H
#define DC_ORACLE_EVIDENCE_ROW_H

#include "oracle/evidence/scan.h"

/* Memory that a row borrows. Start from {vocab, kernels}; the arrays are made when first needed. */
typedef struct dc_row_space {
    size_t vocab;
    const dc_kernels *kernels;
    float *raw, *penalized, *reference; /* [vocab] */
    uint8_t *banned;                    /* [vocab] */
} dc_row_space;

typedef struct dc_row {
    dc_row_space *space;
    size_t index, vocab;
    const void *raw, *penalized; /* `penalized` is NULL if it was not captured */
    dc_dtype dtype;              /* in which those two are held here */
    dc_rule rule;                /* its dtype: the penalized row's own, or without one the raw row's */
    const dc_history *history;   /* counted for this row; the caller sets it */
    const uint8_t *banned;       /* NULL if no token is */
    size_t banned_count;
} dc_row;

/* `output_length` is the number of tokens that earlier steps selected. False only without memory. */
bool dc_row_open(dc_row *row, dc_row_space *space, const dc_dialect *dialect, const dc_params *params,
                 const dc_step *step, size_t index, size_t output_length);
void dc_row_space_free(dc_row_space *space);

static inline bool dc_row_bans(const dc_row *row, size_t id) {
    return row->banned && row->banned[id];
}

static inline float dc_row_raw(const dc_row *row, size_t id) {
    return dc_row_value(row->raw, row->dtype, id);
}

static inline float dc_row_penalized(const dc_row *row, size_t id) {
    return dc_row_value(row->penalized, row->dtype, id);
}

/* Whether the token's logit is right if nothing touches it. */
static inline bool dc_row_is_unchanged(const dc_row *row, size_t id) {
    const float raw = dc_row_raw(row, id), got = dc_row_penalized(row, id);
    return dc_bits_of(raw) == dc_bits_of(got) || dc_match_logit(&row->rule, &(dc_token){0}, raw, got).ok;
}

/* These two give [vocab] floats that hold until the next row is opened, or NULL without memory. */
const float *dc_row_penalized_floats(const dc_row *row);
/* What the first form of the dialect makes of the raw row, in f32 steps. */
float *dc_row_reference(const dc_row *row);
/* The least and greatest value that a correct engine could give a touched token, in f32 or the row's type. */
void dc_row_range(const dc_row *row, size_t entry, float *least, float *greatest);

#endif
