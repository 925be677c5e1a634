/* From raw rows to penalized ones: what each row has ahead of it, its bans, and the backend's orders. */
#include <math.h>
#include <string.h>

#include "runners/subjects/engine/phases.h"
#include "runners/subjects/engine/text_rules.h"

/* Rows that the backend takes at once: each follows one draft more than the one before it. */
typedef struct span {
    size_t first, rows;
} span;

/* The prompt, the output and the row's drafts. Those borrow the room of the tokens that are yet to come. */
static dc_ids text_of(const dc_engine_round *round, size_t row) {
    const dc_sequence *sequence = round->sequence;
    const size_t depth = dc_drafts_ahead(round, row, sequence->tokens + sequence->length);
    return (dc_ids){sequence->tokens, sequence->length + depth};
}

void dc_mask_rows(dc_engine *engine, dc_engine_round *round, const dc_params *params, dc_ids banned) {
    const bool reads_prompt = engine->workload->dialect.bad_words_read == DC_WORDS_READ_ALL;
    const size_t skipped = reads_prompt ? 0 : round->sequence->entry->request.prompt.count;
    for (size_t row = 0; row < round->rows; row++) {
        float *logits = round->logits + row * engine->vocab;
        const dc_ids text = text_of(round, row), spoken = {text.ids + skipped, text.count - skipped};
        engine->transcript->reached |= dc_ban_repeated_ngrams(text, params->no_repeat_ngram_size, logits);
        engine->transcript->reached |= dc_ban_words(spoken, params->bad_words, logits);
        for (size_t i = 0; i < banned.count; i++)
            logits[banned.ids[i]] = -INFINITY;
    }
}

size_t dc_stop_bans_left(const dc_engine_round *round, size_t row, const dc_params *params) {
    int32_t drafts[DC_ENGINE_MAX_K];
    const size_t length = dc_sequence_output(round->sequence).count + dc_drafts_ahead(round, row, drafts);
    return (uint64_t)params->min_tokens > length ? (size_t)params->min_tokens - length : 0;
}

size_t dc_counted_drafts(const dc_engine *engine, const dc_engine_round *round) {
    return engine->workload->dialect.drafts_counted ? round->draft.count : 0;
}

static const float *dry_amounts(dc_engine *engine, const dc_engine_round *round, span rows,
                                const dc_params *params) {
    memset(engine->dry, 0, rows.rows * engine->vocab * sizeof *engine->dry);
    for (size_t i = 0; i < rows.rows; i++)
        engine->transcript->reached |=
            dc_dry_amounts(text_of(round, rows.first + i), params, engine->dry + i * engine->vocab);
    return engine->dry;
}

static bool rewrite_span(dc_engine *engine, dc_engine_round *round, span rows, const dc_params *params,
                         size_t counted_drafts) {
    dc_ledger *ledger = &round->sequence->ledger;
    const dc_windows windows = ledger->windows;
    int32_t drafts[DC_ENGINE_MAX_K];
    const size_t depth = engine->phases->drafts_read(round, rows.first + rows.rows - 1, drafts);

    /* The drafts stand in the ledger only for as long as it takes to read off their changes. */
    const size_t settled = ledger->count;
    if (!dc_remember(engine, round->sequence, (dc_ids){drafts, depth}, DC_ALL_READERS))
        return false;
    dc_count_change prefix[DC_MOST_CHANGES * DC_ENGINE_MAX_K];
    size_t prefix_ends[DC_ENGINE_MAX_ROWS], end = 0, read = 0;
    for (size_t i = 0; i < rows.rows; i++) {
        while (read < counted_drafts && read + rows.rows - 1 - i < depth)
            end += dc_ledger_changes(ledger, settled + read++, prefix + end);
        prefix_ends[i] = end;
        if (windows.presence != windows.frequency)
            dc_ledger_presence(ledger, settled + read, engine->present + i * engine->vocab, engine->vocab);
    }
    ledger->count = settled;

    const size_t bans_left = dc_stop_bans_left(round, rows.first, params);
    dc_rewrite rewrite = {.slot = round->slot->index,
                          .logits = round->logits + rows.first * engine->vocab,
                          .rows = rows.rows,
                          .params = params,
                          .prefix = prefix,
                          .prefix_ends = prefix_ends,
                          .banned = params->stop_tokens,
                          .banned_rows = bans_left < rows.rows ? bans_left : rows.rows,
                          .picks = round->picks + rows.first,
                          .present = windows.presence != windows.frequency ? engine->present : NULL};
    if (params->dry_multiplier != 0)
        rewrite.dry = dry_amounts(engine, round, rows, params);
    if (rewrite.present && params->presence_penalty != 0 && params->frequency_penalty != 0)
        engine->transcript->reached |= DC_FEATURE(own_windows);
    return engine->workload->backend->rewrite(engine->tables, &rewrite, engine->error);
}

bool dc_rewrite_rows(dc_engine *engine, dc_engine_round *round, const dc_params *params,
                     size_t counted_drafts) {
    if (!dc_ledger_flush(&round->sequence->ledger, engine->workload->backend, engine->tables,
                         round->slot->index, engine->error))
        return false;
    const size_t at_once = round->is_tree ? 1 : round->rows;
    for (size_t first = 0; first < round->rows; first += at_once)
        if (!rewrite_span(engine, round, (span){first, at_once}, params, counted_drafts))
            return false;
    return true;
}
