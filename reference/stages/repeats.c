#include "reference/stages/repeats.h"

#include <math.h>

/* The natural logarithm of the largest f32. */
#define LOG_FLT_MAX 88.7228391f

dc_ids dc_dry_window(const dc_params *params, dc_ids text) {
    if (params->dry_window < 0 || (uint64_t)params->dry_window >= text.count)
        return text;
    return (dc_ids){text.ids + (text.count - (size_t)params->dry_window), (size_t)params->dry_window};
}

float dc_dry_amount(const dc_params *params, size_t length) {
    const float base = (float)params->dry_base;
    const double excess = (double)length - (double)params->dry_allowed_length;
    if (excess < 0)
        return 0;
    const double most = base > 1 ? floorf(LOG_FLT_MAX / logf(base)) : INFINITY;
    return (float)((float)params->dry_multiplier * pow(base, fmin(excess, most)));
}

static bool stands_at(dc_ids text, size_t at, const int32_t *ids, size_t count) {
    if (at + count > text.count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (text.ids[at + i] != ids[i])
            return false;
    return true;
}

/* The length of the longest suffix of the text that also stands directly ahead of place `at`. */
static size_t suffix_ahead_of(dc_ids text, size_t at) {
    size_t length = 0;
    while (length < at && text.ids[at - 1 - length] == text.ids[text.count - 1 - length])
        length++;
    return length;
}

/* The number of tokens behind the breaker that starts latest, and is the longest there. */
static size_t behind_last_breaker(dc_words breakers, dc_ids window) {
    for (size_t at = window.count; at-- > 0;) {
        size_t longest = 0;
        for (size_t i = 0; i < breakers.count; i++)
            if (breakers.words[i].count > longest &&
                stands_at(window, at, breakers.words[i].ids, breakers.words[i].count))
                longest = breakers.words[i].count;
        if (longest)
            return window.count - at - longest;
    }
    return window.count;
}

float dc_dry_of_token(const dc_params *params, dc_ids text, int32_t token) {
    const dc_words breakers = params->dry_breakers;
    for (size_t i = 0; i < breakers.count; i++)
        if (breakers.words[i].count == 1 && breakers.words[i].ids[0] == token)
            return 0;
    const dc_ids window = dc_dry_window(params, text);
    bool follows_something = false;
    size_t longest = 0;
    for (size_t at = 1; at < window.count; at++)
        if (window.ids[at] == token) {
            const size_t length = suffix_ahead_of(window, at);
            follows_something = true;
            longest = length > longest ? length : longest;
        }
    const size_t cap = behind_last_breaker(breakers, window);
    return follows_something ? dc_dry_amount(params, longest < cap ? longest : cap) : 0;
}

bool dc_repeats_ngram(size_t n, dc_ids text, int32_t token) {
    for (size_t at = 0; at < text.count; at++)
        if (text.ids[at] == token && suffix_ahead_of(text, at) + 1 >= n)
            return true;
    return false;
}

bool dc_awaits_last_token(dc_ids word, dc_ids text) {
    const size_t rest = word.count - 1;
    return rest <= text.count && stands_at(text, text.count - rest, word.ids, rest);
}
