/* The evidence of a digest. It is laid out as a row in which every unlisted token has the least logit, so
 * that the checks of logits and greedy picks read it like any other. A finding there holds for the true row.
 */
#ifndef DC_ORACLE_EVIDENCE_DIGEST_H
#define DC_ORACLE_EVIDENCE_DIGEST_H

#include "oracle/evidence/scan.h"
#include "oracle/follow/history.h"
#include "reference/digest.h"

/* Zeroed is empty. One serves rows of one vocabulary size, each at a cost in proportion to its list. */
typedef struct dc_laid_digest {
    dc_digest digest;
    float *raw, *penalized; /* [vocab] */
    uint8_t *listed;        /* [vocab] */
    /* The listed tokens, once each. Behind them come the hidden ones: those that a penalty or bias touches,
     * but that the digest leaves out. Both their logits are NaN here. */
    dc_digest_record *tokens;
    size_t count, hidden;
    float unlisted;
    dc_step step; /* with that layout as each of its rows */
} dc_laid_digest;

/* `history` is counted for the row. False only without memory. */
bool dc_lay_digest(dc_laid_digest *laid, const dc_step *step, size_t index, const dc_history *history,
                   const dc_rule *rule);
void dc_laid_digest_free(dc_laid_digest *laid);
/* As dc_scan, for a row without bans. */
dc_scan_counts dc_scan_digest(const dc_laid_digest *laid, const dc_scan_job *job);

#endif
