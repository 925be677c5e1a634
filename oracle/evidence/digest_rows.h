/* Between digests and whole rows: the audit of a digest, and rows that could have given one. */
#ifndef DC_ORACLE_EVIDENCE_DIGEST_ROWS_H
#define DC_ORACLE_EVIDENCE_DIGEST_ROWS_H

#include "reference/digest.h"
#include "support/arena.h"

/* Whether the digests of a valid step describe its rows, if it has both. */
bool dc_audit_digests(size_t vocab, const dc_step *step, dc_error *error);

/* Replaces a step's digests by whole rows that could have given them, for a tool that reads every logit. The
 * listed tokens have their own values, and the others share what the sums leave. False only without memory.
 */
bool dc_expand_digests(size_t vocab, dc_step *step, dc_arena *arena);

#endif
