/* DRY and the n-gram ban for all tokens of a row at once, in time linear in the text. It may only agree with
 * reference/stages/repeats.h. */
#ifndef DC_ORACLE_FOLLOW_REPEATS_H
#define DC_ORACLE_FOLLOW_REPEATS_H

#include "decodecheck/capture.h"

/* A token, and what DRY subtracts from it. */
typedef struct dc_dry_token {
    int32_t id;
    uint32_t length; /* of the longest repeat that it would continue */
    float amount;
} dc_dry_token;

/* Memory that the functions below reuse. Zeroed is empty. */
typedef struct dc_repeats {
    uint32_t *suffixes; /* [back]: how long a suffix of the text also ends `back` tokens ahead of its end */
    size_t suffix_capacity;
    dc_dry_token *tokens;
    size_t token_count, token_capacity;
    uint32_t *places; /* [vocab]: an index into `tokens` + 1 while they are listed, and otherwise 0 */
    dc_ids *breakers; /* those last seen, in dictionary order */
    dc_words sorted_from;
} dc_repeats;

/* Each is false only without memory. */

/* Lists in `tokens` those of the vocabulary that DRY lowers, by rising id. The request's breakers must stay
 * where they are. */
bool dc_find_dry_tokens(dc_repeats *repeats, const dc_params *params, dc_ids text, size_t vocab);
/* Lists in `banned`, which has room for the text, the tokens that would repeat an n-gram, some several times.
 */
bool dc_find_ngram_bans(dc_repeats *repeats, size_t n, dc_ids text, int32_t *banned, size_t *count);
void dc_repeats_free(dc_repeats *repeats);

#endif
