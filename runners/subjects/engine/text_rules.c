#include "runners/subjects/engine/text_rules.h"

#include <math.h>
#include <string.h>

/* ln(FLT_MAX) */
#define LARGEST_EXPONENT 88.7228391

/* How many of the tokens ahead of position `at` are also the last of the text, up to `most`. */
static size_t echo_length(dc_ids text, size_t at, size_t most) {
    size_t length = 0;
    while (length < at && length < most && text.ids[at - 1 - length] == text.ids[text.count - 1 - length])
        length++;
    return length;
}

static bool stands_at(dc_ids text, size_t at, const int32_t *ids, size_t count) {
    return at + count <= text.count && (count == 0 || memcmp(text.ids + at, ids, count * sizeof *ids) == 0);
}

dc_features dc_ban_repeated_ngrams(dc_ids text, int64_t size, float *logits) {
    dc_features reached = 0;
    const size_t lead = (size_t)size - 1;
    for (size_t at = lead; size > 0 && at < text.count; at++)
        if (echo_length(text, at, lead) == lead) {
            logits[text.ids[at]] = -INFINITY;
            reached = DC_FEATURE(no_repeat_ngram);
        }
    return reached;
}

dc_features dc_ban_words(dc_ids text, dc_words words, float *logits) {
    dc_features reached = 0;
    for (size_t i = 0; i < words.count; i++) {
        const dc_ids word = words.words[i];
        const size_t lead = word.count - 1;
        if (lead <= text.count && stands_at(text, text.count - lead, word.ids, lead)) {
            logits[word.ids[lead]] = -INFINITY;
            reached |= lead > 0 ? DC_FEATURE(bad_words) : 0;
        }
    }
    return reached;
}

/* The tokens behind the breaker that starts last, or all of them. */
static size_t unbroken_length(dc_ids text, dc_words breakers) {
    for (size_t at = text.count; at-- > 0;) {
        size_t longest = 0;
        for (size_t i = 0; i < breakers.count; i++)
            if (breakers.words[i].count > longest &&
                stands_at(text, at, breakers.words[i].ids, breakers.words[i].count))
                longest = breakers.words[i].count;
        if (longest)
            return text.count - at - longest;
    }
    return text.count;
}

static bool is_breaker(int32_t token, dc_words breakers) {
    for (size_t i = 0; i < breakers.count; i++)
        if (breakers.words[i].count == 1 && breakers.words[i].ids[0] == token)
            return true;
    return false;
}

static float dry_amount(const dc_params *params, size_t excess) {
    const double base = (float)params->dry_base;
    const double exponent = base > 1 ? fmin((double)excess, floor(LARGEST_EXPONENT / log(base))) : 0;
    return (float)((float)params->dry_multiplier * pow(base, exponent));
}

dc_features dc_dry_amounts(dc_ids text, const dc_params *params, float *amounts) {
    if (params->dry_window >= 0 && (uint64_t)params->dry_window < text.count)
        text = (dc_ids){text.ids + text.count - params->dry_window, (size_t)params->dry_window};
    const size_t unbroken = unbroken_length(text, params->dry_breakers);
    const size_t allowed = (size_t)params->dry_allowed_length;
    dc_features reached = 0;
    for (size_t at = 1; at < text.count; at++) {
        const int32_t token = text.ids[at];
        const size_t echo = echo_length(text, at, text.count), length = echo < unbroken ? echo : unbroken;
        reached |= echo >= allowed && length < echo ? DC_FEATURE(dry_breakers) : 0;
        if (length < allowed || is_breaker(token, params->dry_breakers))
            continue;
        const float amount = dry_amount(params, length - allowed);
        amounts[token] = fabsf(amount) > fabsf(amounts[token]) ? amount : amounts[token];
        reached |= DC_FEATURE(dry);
    }
    return reached;
}
