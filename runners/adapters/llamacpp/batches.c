#include "runners/adapters/llamacpp/batches.h"

#include <stdlib.h>
#include <string.h>

static struct dc_batch_sequence *find_sequence(const dc_batches *batches, int32_t id) {
    for (size_t i = 0; i < batches->sequence_count; i++)
        if (batches->sequences[i].id == id)
            return &batches->sequences[i];
    return NULL;
}

bool dc_batches_next(dc_batches *batches, const dc_journal_token *tokens, size_t count) {
    for (size_t i = 0; i < batches->count; i++) {
        struct dc_batch_sequence *sequence = find_sequence(batches, batches->tokens[i].sequence);
        sequence->unread = !sequence->picked;
    }
    for (size_t i = 0; i < batches->sequence_count; i++)
        batches->sequences[i].picked = false;
    batches->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (find_sequence(batches, tokens[i].sequence))
            continue;
        if (!DC_RESERVE(batches->sequences, batches->sequence_capacity, batches->sequence_count + 1))
            return false;
        batches->sequences[batches->sequence_count++] = (struct dc_batch_sequence){.id = tokens[i].sequence};
    }
    batches->tokens = tokens;
    batches->count = count;
    batches->forward++;
    return true;
}

int64_t dc_batches_find_row(const dc_batches *batches, int32_t row) {
    if (row >= 0)
        return (size_t)row < batches->count ? row : -1;
    for (size_t i = batches->count; i-- > 0;) /* a negative row counts the outputs from the end */
        if (batches->tokens[i].has_output && ++row == 0)
            return (int64_t)i;
    return -1;
}

bool dc_batches_pick(dc_batches *batches, size_t index) {
    struct dc_batch_sequence *sequence = find_sequence(batches, batches->tokens[index].sequence);
    sequence->picked = true;
    for (size_t i = 0; i < index; i++)
        if (batches->tokens[i].sequence == sequence->id)
            return true;
    return sequence->unread;
}

static bool continues(const dc_journal_token *before, const dc_journal_token *next) {
    return next->sequence == before->sequence && next->token >= 0 && next->has_output &&
           (before->position < 0 || next->position - 1 == before->position);
}

bool dc_batches_drafts(const dc_batches *batches, size_t index, dc_arena *arena, dc_ids *drafts) {
    const dc_journal_token *anchor = &batches->tokens[index];
    size_t count = 0;
    while (index + count + 1 < batches->count && continues(&anchor[count], &anchor[count + 1]))
        count++;
    *drafts = (dc_ids){0};
    if (count == 0)
        return true;
    int32_t *ids = dc_arena_alloc(arena, count, sizeof *ids);
    if (!ids)
        return false;
    for (size_t i = 0; i < count; i++)
        ids[i] = anchor[i + 1].token;
    *drafts = (dc_ids){ids, count};
    return true;
}

bool dc_batches_prompt(const dc_batches *batches, size_t index, dc_ids told, dc_arena *arena,
                       dc_ids *prompt) {
    const dc_journal_token *last = &batches->tokens[index];
    *prompt = (dc_ids){0};
    if (last->position < 0 || (size_t)last->position >= told.count + batches->count)
        return true;
    const size_t count = (size_t)last->position + 1;
    int32_t *ids = dc_arena_alloc(arena, count, sizeof *ids);
    if (!ids)
        return false;
    size_t missing = count;
    for (size_t i = index + 1; i-- > 0 && missing > 0;) {
        const dc_journal_token *fed = &batches->tokens[i];
        if (fed->sequence == last->sequence && fed->token >= 0 && (size_t)fed->position == missing - 1)
            ids[--missing] = fed->token;
    }
    if (missing > 0 && told.count < count)
        return true;
    if (missing > 0)
        memcpy(ids, told.ids + told.count - count, missing * sizeof *ids);
    *prompt = (dc_ids){ids, count};
    return true;
}

void dc_batches_free(dc_batches *batches) {
    free(batches->sequences);
    *batches = (dc_batches){0};
}
