/* The stages that look for repeated text: DRY, the n-gram ban and bad words. `text` is the prompt, the output
 * and the drafts ahead of the row. These loops are the definitions, and take time quadratic in it;
 * oracle/follow/repeats.h is the linear way. */
#ifndef DC_REFERENCE_STAGES_REPEATS_H
#define DC_REFERENCE_STAGES_REPEATS_H

#include "decodecheck/capture.h"

/* The part of the text that DRY reads. */
dc_ids dc_dry_window(const dc_params *params, dc_ids text);
/* What DRY subtracts from a token that would continue a repeat of this length; 0 if it is short enough. */
float dc_dry_amount(const dc_params *params, size_t length);
/* What DRY subtracts from `token`. */
float dc_dry_of_token(const dc_params *params, dc_ids text, int32_t token);

/* Whether `token` would complete an n-gram that the text holds. */
bool dc_repeats_ngram(size_t n, dc_ids text, int32_t token);
/* Whether the text ends with all of the word but its last token. */
bool dc_awaits_last_token(dc_ids word, dc_ids text);

#endif
