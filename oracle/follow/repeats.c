#include "oracle/follow/repeats.h"

#include <stdlib.h>
#include <string.h>

#include "oracle/follow/ids.h"
#include "reference/stages/repeats.h"
#include "support/arena.h"

void dc_repeats_free(dc_repeats *repeats) {
    free(repeats->suffixes);
    free(repeats->tokens);
    free(repeats->places);
    free(repeats->breakers);
    *repeats = (dc_repeats){0};
}

/* Gusfield's Z algorithm, on the text read backwards. A match that reaches `reach` tokens back repeats the
 * suffix, so the places within it start from what is known of their twins in the suffix. */
static bool match_suffixes(dc_repeats *repeats, dc_ids text) {
    if (!DC_RESERVE(repeats->suffixes, repeats->suffix_capacity, text.count + 1))
        return false;
    uint32_t *suffixes = repeats->suffixes;
    for (size_t back = 1, start = 0, reach = 0; back <= text.count; back++) {
        size_t length = back < reach ? suffixes[back - start] : 0;
        if (back < reach && length > reach - back)
            length = reach - back;
        while (back + length < text.count &&
               text.ids[text.count - 1 - length] == text.ids[text.count - 1 - back - length])
            length++;
        suffixes[back] = (uint32_t)length;
        if (back + length > reach) {
            start = back;
            reach = back + length;
        }
    }
    return true;
}

bool dc_find_ngram_bans(dc_repeats *repeats, size_t n, dc_ids text, int32_t *banned, size_t *count) {
    *count = 0;
    if (!match_suffixes(repeats, text))
        return false;
    for (size_t back = 1; back <= text.count; back++)
        if (repeats->suffixes[back] + (size_t)1 >= n)
            banned[(*count)++] = text.ids[text.count - back];
    return true;
}

/* ---- Breakers ---- */

static int in_dictionary_order(const void *left, const void *right) {
    const dc_ids *a = left, *b = right;
    const size_t same = dc_common_prefix(*a, *b);
    if (same == a->count || same == b->count)
        return (a->count > b->count) - (a->count < b->count);
    return a->ids[same] > b->ids[same] ? 1 : -1;
}

static bool sort_breakers(dc_repeats *repeats, dc_words breakers) {
    if (repeats->sorted_from.words == breakers.words && repeats->sorted_from.count == breakers.count)
        return true;
    free(repeats->breakers);
    repeats->sorted_from = (dc_words){0};
    repeats->breakers = calloc(breakers.count + 1, sizeof *repeats->breakers);
    if (!repeats->breakers)
        return false;
    if (breakers.count)
        memcpy(repeats->breakers, breakers.words, breakers.count * sizeof *breakers.words);
    qsort(repeats->breakers, breakers.count, sizeof *repeats->breakers, in_dictionary_order);
    repeats->sorted_from = breakers;
    return true;
}

/* The length of the longest breaker that `text` starts with, or 0. If the last breaker that does not come
 * after the text is no prefix of it, only a prefix of what those two share can be one. */
static size_t longest_breaker(const dc_repeats *repeats, dc_ids text) {
    for (size_t end = repeats->sorted_from.count; text.count > 0;) {
        for (size_t low = 0; low < end;) {
            const size_t middle = (low + end) / 2;
            if (in_dictionary_order(&repeats->breakers[middle], &text) <= 0)
                low = middle + 1;
            else
                end = middle;
        }
        if (end == 0)
            break;
        const dc_ids nearest = repeats->breakers[end - 1];
        text.count = dc_common_prefix(nearest, text);
        if (text.count == nearest.count)
            return nearest.count;
    }
    return 0;
}

/* A breaker further back than the longest repeat and the longest breaker together caps nothing. */
static size_t behind_last_breaker(const dc_repeats *repeats, dc_ids window, size_t longest_repeat) {
    for (size_t tokens = 1; tokens <= window.count && tokens <= longest_repeat + DC_LONGEST_WORD; tokens++) {
        const size_t length = longest_breaker(repeats, (dc_ids){window.ids + window.count - tokens, tokens});
        if (length)
            return tokens - length;
    }
    return window.count;
}

/* ---- DRY ---- */

static int by_id(const void *left, const void *right) {
    return ((const dc_dry_token *)left)->id - ((const dc_dry_token *)right)->id;
}

/* Lists each token that continues a long enough repeat once, with the longest. Gives the longest of all. */
static size_t list_continuations(dc_repeats *repeats, size_t allowed, dc_ids window, size_t vocab) {
    uint32_t *places = repeats->places;
    size_t longest = 0;
    for (size_t back = 1; back < window.count; back++) {
        const int32_t id = window.ids[window.count - back];
        const size_t length = repeats->suffixes[back];
        if (length < allowed || id < 0 || (size_t)id >= vocab)
            continue;
        if (!places[id]) {
            repeats->tokens[repeats->token_count++] = (dc_dry_token){.id = id};
            places[id] = (uint32_t)repeats->token_count;
        }
        uint32_t *own = &repeats->tokens[places[id] - 1].length;
        *own = length > *own ? (uint32_t)length : *own;
        longest = length > longest ? length : longest;
    }
    return longest;
}

bool dc_find_dry_tokens(dc_repeats *repeats, const dc_params *params, dc_ids text, size_t vocab) {
    const dc_ids window = dc_dry_window(params, text);
    repeats->token_count = 0;
    if (!repeats->places)
        repeats->places = calloc(vocab, sizeof *repeats->places);
    if (!repeats->places || !match_suffixes(repeats, window) ||
        !sort_breakers(repeats, params->dry_breakers) ||
        !DC_RESERVE(repeats->tokens, repeats->token_capacity,
                    (window.count < vocab ? window.count : vocab) + 1))
        return false;
    const size_t longest = list_continuations(repeats, (size_t)params->dry_allowed_length, window, vocab);
    const size_t cap = behind_last_breaker(repeats, window, longest), listed = repeats->token_count;
    repeats->token_count = 0;
    for (size_t i = 0; i < listed; i++) {
        dc_dry_token token = repeats->tokens[i];
        repeats->places[token.id] = 0;
        token.amount = dc_dry_amount(params, token.length < cap ? token.length : cap);
        if (token.amount != 0 && !longest_breaker(repeats, (dc_ids){&token.id, 1}))
            repeats->tokens[repeats->token_count++] = token;
    }
    qsort(repeats->tokens, repeats->token_count, sizeof *repeats->tokens, by_id);
    return true;
}
