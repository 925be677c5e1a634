/* What a digest shows of p. The tokens above its `rest` are the head, which is known one by one and goes
 * through the reference's stages. The others are the tail, of which only sums are known. */
#ifndef DC_ORACLE_EVIDENCE_DIGEST_LAW_H
#define DC_ORACLE_EVIDENCE_DIGEST_LAW_H

#include "oracle/evidence/row.h"

/* Zeroed is empty. Weights are relative to the best token's. */
typedef struct dc_digest_law {
    bool known; /* false for a sampler or a row that a digest cannot follow; nothing else is then set */
    dc_candidates head; /* those that may be kept */
    size_t capacity;
    dc_mass mass; /* of head and tail; its total has all of the tail that may be kept */
    dc_kept pick; /* surely kept means that a correct engine may keep it, whatever the tail holds */
    const dc_known_stage *cut_by;
} dc_digest_law;

/* The row is a digest, and its token is within the vocabulary and not banned. False only without memory. */
bool dc_digest_law_build(dc_digest_law *law, const dc_row *row, const dc_sampler *sampler);

#endif
