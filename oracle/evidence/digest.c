#include "oracle/evidence/digest.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

void dc_laid_digest_free(dc_laid_digest *laid) {
    free(laid->raw);
    free(laid->penalized);
    free(laid->listed);
    free(laid->tokens);
}

static bool reserve(dc_laid_digest *laid, size_t vocab) {
    if (!laid->raw) {
        laid->raw = calloc(vocab, sizeof *laid->raw);
        laid->penalized = calloc(vocab, sizeof *laid->penalized);
        laid->listed = calloc(vocab, sizeof *laid->listed);
        laid->tokens = calloc(vocab, sizeof *laid->tokens);
    }
    return laid->raw && laid->penalized && laid->listed && laid->tokens;
}

static inline void place(dc_laid_digest laid, dc_digest_record record, bool listed) {
    laid.raw[record.id] = record.raw;
    laid.penalized[record.id] = record.penalized;
    laid.listed[record.id] = listed;
}

/* The next two take a copy, which their stores cannot alias. */

static void clear(dc_laid_digest laid) {
    for (size_t i = 0; i < laid.count + laid.hidden; i++)
        place(laid, (dc_digest_record){laid.tokens[i].id, laid.unlisted, laid.unlisted}, false);
}

static size_t place_listed(dc_laid_digest laid) {
    size_t count = 0;
    for (size_t i = 0; i < laid.digest.head.count; i++) {
        const dc_digest_record record = dc_digest_record_at(&laid.digest, i);
        if (laid.listed[record.id])
            continue;
        laid.tokens[count++] = record;
        place(laid, record, true);
    }
    return count;
}

static bool is_touched(const dc_rule *rule, dc_token token) {
    return dc_is_counted(rule, &token) || (token.seen && rule->repetition != 1) || token.biased ||
           token.dry != 0;
}

bool dc_lay_digest(dc_laid_digest *laid, const dc_step *step, size_t index, const dc_history *history,
                   const dc_rule *rule) {
    if (!reserve(laid, history->vocab))
        return false;
    laid->digest = dc_digest_at(&step->digests, index);
    clear(*laid);
    /* Unlisted tokens stay selectable if any may be, since min_tokens yields only where none is. */
    const float unlisted = laid->digest.head.rest > -FLT_MAX ? -FLT_MAX : -INFINITY;
    for (size_t id = 0; unlisted != laid->unlisted && id < history->vocab; id++)
        laid->raw[id] = laid->penalized[id] = unlisted;
    laid->unlisted = unlisted;
    laid->count = place_listed(*laid);
    laid->hidden = 0;
    const int32_t *ids = dc_history_column(history, DC_ID);
    const uint8_t *listed = laid->listed;
    for (size_t entry = 0, count = history->touched; entry < count; entry++) {
        if (listed[ids[entry]] || !is_touched(rule, dc_history_entry(history, entry)))
            continue;
        const dc_digest_record hidden = {(uint32_t)ids[entry], NAN, NAN};
        place(*laid, laid->tokens[laid->count + laid->hidden++] = hidden, false);
    }
    laid->step = *step;
    laid->step.raw = (dc_rows){.data = laid->raw, .dtype = DC_F32, .count = step->digests.count};
    laid->step.penalized = laid->step.raw;
    laid->step.penalized.data = laid->penalized;
    return true;
}

dc_scan_counts dc_scan_digest(const dc_laid_digest *laid, const dc_scan_job *job) {
    const float raw = laid->raw[job->pick], penalized = laid->penalized[job->pick];
    const bool raw_ties = job->earlier_ties && raw > -INFINITY;
    dc_scan_counts counts = {0};
    for (const dc_digest_record *token = laid->tokens; token < laid->tokens + laid->count; token++) {
        counts.differing += dc_bits_of(token->raw) != dc_bits_of(token->penalized);
        if (token->raw >= raw)
            counts.raw_rivals += token->raw > raw || (raw_ties && token->id < job->pick);
        if (token->penalized >= penalized)
            counts.penalized_rivals += token->penalized > -INFINITY;
    }
    for (size_t i = 0; i < job->id_count; i++) {
        job->raw_at_ids[i] = laid->raw[job->ids[i]];
        job->penalized_at_ids[i] = laid->penalized[job->ids[i]];
    }
    return counts;
}
