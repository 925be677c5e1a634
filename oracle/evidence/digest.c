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

/* Unlisted tokens stay selectable if any may be, since min_tokens yields only where none is. */
static void clear(dc_laid_digest *laid, size_t vocab) {
    const float unlisted = laid->digest.head.rest > -FLT_MAX ? -FLT_MAX : -INFINITY;
    for (size_t id = 0; unlisted != laid->unlisted && id < vocab; id++)
        laid->raw[id] = laid->penalized[id] = unlisted;
    for (size_t i = 0; i < laid->count + laid->hidden; i++) {
        const uint32_t id = laid->tokens[i].id;
        laid->raw[id] = laid->penalized[id] = unlisted;
        laid->listed[id] = false;
    }
    laid->unlisted = unlisted;
    laid->count = laid->hidden = 0;
}

static void place(dc_laid_digest *laid, dc_digest_record record, size_t at) {
    laid->raw[record.id] = record.raw;
    laid->penalized[record.id] = record.penalized;
    laid->tokens[at] = record;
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
    clear(laid, history->vocab);
    for (size_t i = 0; i < laid->digest.head.count; i++) {
        const dc_digest_record record = dc_digest_record_at(&laid->digest, i);
        if (!laid->listed[record.id])
            place(laid, record, laid->count++);
        laid->listed[record.id] = true;
    }
    const int32_t *ids = dc_history_column(history, DC_ID);
    for (size_t entry = 0; entry < history->touched; entry++)
        if (!laid->listed[ids[entry]] && is_touched(rule, dc_history_entry(history, entry)))
            place(laid, (dc_digest_record){(uint32_t)ids[entry], NAN, NAN}, laid->count + laid->hidden++);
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
        counts.raw_rivals += token->raw > raw || (token->raw == raw && raw_ties && token->id < job->pick);
        counts.penalized_rivals += token->penalized >= penalized && token->penalized > -INFINITY;
    }
    for (size_t i = 0; i < job->id_count; i++) {
        job->raw_at_ids[i] = laid->raw[job->ids[i]];
        job->penalized_at_ids[i] = laid->penalized[job->ids[i]];
    }
    return counts;
}
