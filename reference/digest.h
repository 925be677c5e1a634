/* A digest: a few kilobytes that stand for a raw and a penalized row. docs/trace-format.md gives its bytes.
 * The plain loops here define it, and device code may only agree with them. */
#ifndef DC_REFERENCE_DIGEST_H
#define DC_REFERENCE_DIGEST_H

#include "reference/half.h"

/* How far a digest's two sums may be off, as a share of the row's whole mass. */
#define DC_DIGEST_ERROR 1e-4

typedef struct dc_digest_head {
    uint32_t count; /* of the records behind it */
    float rest;     /* no unlisted token has a greater logit */
    float temperature, log_sum;
    int32_t token;
    float mass_above;
    uint32_t count_above, zero;
} dc_digest_head;

typedef struct dc_digest_record {
    uint32_t id;
    float raw, penalized;
} dc_digest_record;

/* It borrows bytes of any alignment. */
typedef struct dc_digest {
    dc_digest_head head;
    const char *records;
} dc_digest;

static inline uint64_t dc_digest_size(uint64_t records) {
    return sizeof(dc_digest_head) + records * sizeof(dc_digest_record);
}

static inline dc_digest_record dc_digest_record_at(const dc_digest *digest, size_t index) {
    const char *at = digest->records + index * sizeof(dc_digest_record);
    uint32_t id; /* field by field, which keeps the record in registers */
    memcpy(&id, at, sizeof id);
    return (dc_digest_record){id, dc_row_value(at, DC_F32, 1), dc_row_value(at, DC_F32, 2)};
}

/* How many rows of a step are known, whole or as digests. */
static inline size_t dc_step_row_count(const dc_step *step) {
    return step->raw.count ? step->raw.count : step->digests.count;
}

static inline bool dc_step_is_digested(const dc_step *step) {
    return !step->uncaptured && !step->raw.count && step->digests.count;
}

/* The digest of one row of a valid step. */
dc_digest dc_digest_at(const dc_digests *digests, size_t index);

/* Both sides of a row in f32. */
typedef struct dc_row_pair {
    const float *raw, *penalized;
    size_t vocab;
} dc_row_pair;

/* Whether every digest of the row must list the token. */
bool dc_digest_must_list(dc_row_pair row, size_t id);
/* Fills the sums of a head that has its temperature and token. */
void dc_digest_sum(dc_row_pair row, dc_digest_head *head);
/* Writes the digest that lists the tokens marked in `listed`, which it adds to, and the `best` best of the
 * others. `head` has the temperature and the token, and `out` room for all tokens. Returns its size. */
size_t dc_digest_make(dc_row_pair row, uint8_t *listed, size_t best, dc_digest_head head, char *out);

#endif
