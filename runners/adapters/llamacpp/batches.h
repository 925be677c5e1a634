/* What the batches handed to llama_decode say about a row: its anchor, its drafts and the text before it. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_BATCHES_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_BATCHES_H

#include "decodecheck/capture.h"
#include "runners/adapters/llamacpp/journal.h"
#include "support/arena.h"

/* Zeroed is empty. */
typedef struct dc_batches {
    const dc_journal_token *tokens; /* the last batch */
    size_t count;
    uint64_t forward; /* counts batches from 1 */
    struct dc_batch_sequence {
        int32_t id;
        bool picked; /* a pick was made from it in the last batch */
        bool unread; /* an earlier batch fed it text, and no pick has been made since */
    } * sequences;
    size_t sequence_count, sequence_capacity;
} dc_batches;

/* `tokens` must outlive the next batch. False without memory, as for the others that return bool. */
bool dc_batches_next(dc_batches *batches, const dc_journal_token *tokens, size_t count);
/* The index in the last batch of a row named as llama_get_logits_ith names it, or -1. */
int64_t dc_batches_find_row(const dc_batches *batches, int32_t row);
/* Notes a pick from this row. Returns whether new text was fed ahead of its anchor since the last one. */
bool dc_batches_pick(dc_batches *batches, size_t index);
/* The tokens that continue this row's sequence and have rows of their own. */
bool dc_batches_drafts(const dc_batches *batches, size_t index, dc_arena *arena, dc_ids *drafts);
/* The whole sequence up to this row, or nothing if that is not known. The batch gives its end; a cached
 * start has to come from `told`, the tokens that the sampler was told about. */
bool dc_batches_prompt(const dc_batches *batches, size_t index, dc_ids told, dc_arena *arena, dc_ids *prompt);
void dc_batches_free(dc_batches *batches);

#endif
