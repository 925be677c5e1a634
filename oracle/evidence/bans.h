/* The bans that the oracle works out itself from a request's text: repeated n-grams and bad words. */
#ifndef DC_ORACLE_EVIDENCE_BANS_H
#define DC_ORACLE_EVIDENCE_BANS_H

#include "decodecheck/dialect.h"
#include "oracle/follow/follower.h"
#include "oracle/follow/repeats.h"

/* Memory that is reused from row to row. Zeroed is empty. */
typedef struct dc_text_bans {
    int32_t *text, *banned;
    size_t text_capacity, banned_capacity;
    dc_repeats repeats;
} dc_text_bans;

/* The tokens banned in the row that follows `drafts` in the request's latest step. An id may stand several
 * times, or lie outside the vocabulary. The list holds until the next call. False only without memory. */
bool dc_find_text_bans(dc_text_bans *bans, const dc_dialect *dialect, const dc_followed *request,
                       dc_ids drafts, dc_ids *banned);
void dc_text_bans_free(dc_text_bans *bans);

#endif
