/* The one pass over a pair of rows, at the speed of memory. It only counts and copies out; proof.h takes up
 * what it has copied. */
#ifndef DC_ORACLE_EVIDENCE_SCAN_H
#define DC_ORACLE_EVIDENCE_SCAN_H

#include "reference/half.h"
#include "support/crew.h"

/* The same source, built for one width of vector. */
typedef struct dc_kernels dc_kernels;

/* Set number `index` of those that this processor can run, fastest first; NULL past the last. */
const dc_kernels *dc_kernels_at(size_t index);
const char *dc_kernels_name(const dc_kernels *kernels);

typedef struct dc_scan_job {
    const void *raw, *penalized; /* [vocab] each, of any alignment */
    dc_dtype raw_dtype, dtype;   /* the second is that of `penalized`: the same as the first, or f32 */
    size_t vocab;
    size_t pick;       /* the token that the others are measured against */
    bool earlier_ties; /* in the raw row, an equal logit at a lower id beats the pick */
    /* The values at `ids` (ascending) are copied out while they are in cache. */
    const int32_t *ids;
    size_t id_count;
    float *raw_at_ids, *penalized_at_ids;
    const uint8_t *banned; /* [vocab] or NULL: where it holds 1 and not 0, both rows are read as -inf */
    size_t banned_count;
    dc_crew *crew; /* shares a large row out; may be NULL */
} dc_scan_job;

typedef struct dc_scan_counts {
    size_t differing;        /* logits whose bits differ between the rows */
    size_t raw_rivals;       /* raw logits that beat the pick's */
    size_t penalized_rivals; /* penalized logits at or above the pick's, itself included */
} dc_scan_counts;

/* One pass over both rows. A NaN is nobody's rival and has none; nor does -inf count as one. */
dc_scan_counts dc_scan(const dc_kernels *kernels, const dc_scan_job *job);
/* How many of row[0..count) exceed `bar`. */
size_t dc_count_above(const dc_kernels *kernels, const void *row, dc_dtype dtype, size_t count, float bar);
/* As dc_row_widen. */
void dc_widen(const dc_kernels *kernels, const void *row, dc_dtype dtype, size_t count, float *out);

#endif
