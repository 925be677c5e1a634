/* The rules that read a text in order, where the penalties only count its tokens. Each searches plainly,
 * since a context is short. Each returns the features that made a difference. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_TEXT_RULES_H
#define DC_RUNNERS_SUBJECTS_ENGINE_TEXT_RULES_H

#include "decodecheck/capture.h"
#include "runners/subjects/engine/reach.h"

/* Sets the logit of each token that would repeat an n-gram of this size to -inf. */
dc_features dc_ban_repeated_ngrams(dc_ids text, int64_t size, float *logits);
/* The same for each token that would complete one of the words. */
dc_features dc_ban_words(dc_ids text, dc_words words, float *logits);
/* Writes what DRY subtracts from each token into amounts[vocab], which is zeroed. */
dc_features dc_dry_amounts(dc_ids text, const dc_params *params, float *amounts);

#endif
