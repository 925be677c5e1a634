#include "oracle/follow/history.h"

#include <stdlib.h>

#include "oracle/follow/ids.h"
#include "support/arena.h"

/* Spans that move by more tokens than this are counted anew, since each insertion shifts the table. */
enum { LONGEST_SLIDE = 96 };

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static bool in_vocabulary(const dc_history *history, int32_t id) {
    return id >= 0 && (size_t)id < history->vocab;
}

/* The first entry whose id is not below `id`. */
static size_t entry_for(const dc_history *history, int32_t id) {
    return dc_first_not_below((dc_ids){dc_history_column(history, DC_ID), history->touched}, id);
}

static bool holds(const dc_history *history, size_t entry, int32_t id) {
    return entry < history->touched && dc_history_column(history, DC_ID)[entry] == id;
}

static bool reserve_entries(dc_history *history, size_t need) {
    if (history->table && need <= history->table_capacity)
        return true;
    const size_t capacity = (need + need / 4 + DC_COLUMN_LANES) / DC_COLUMN_LANES * DC_COLUMN_LANES;
    int32_t *table = calloc(capacity * DC_COLUMNS, sizeof *table);
    if (!table)
        return false;
    for (dc_column column = 0; history->table && column < DC_COLUMNS; column++)
        memcpy(table + column * capacity, dc_history_column(history, column),
               history->touched * sizeof *table);
    free(history->table);
    history->table = table;
    history->table_capacity = capacity;
    return true;
}

/* Moves the entries from `from` on, so that they start at `to`. */
static void shift_entries(dc_history *history, size_t from, size_t to) {
    for (dc_column column = 0; column < DC_COLUMNS; column++) {
        int32_t *values = dc_history_column(history, column);
        if ((column == DC_BIAS && !history->bias_count) || (column == DC_DRY && !history->dry_count))
            values[history->touched + to - from - (to > from)] = 0; /* so are all the others */
        else
            memmove(values + to, values + from, (history->touched - from) * sizeof *values);
    }
    history->touched = history->touched + to - from;
}

static void clear_entry(dc_history *history, size_t entry, int32_t id) {
    for (dc_column column = 0; column < DC_COLUMNS; column++)
        dc_history_column(history, column)[entry] = column == DC_ID ? id : 0;
}

static bool is_in_use(const dc_history *history, size_t entry) {
    int32_t any = 0;
    for (dc_column column = 0; column < DC_ID; column++)
        any |= dc_history_column(history, column)[entry];
    return any != 0;
}

/* Adds `change` to one count of each token at [begin, end). The table has room. */
static void count_positions(dc_history *history, dc_column penalty, size_t begin, size_t end, int change) {
    for (size_t at = begin; at < end; at++) {
        const int32_t id = history->tokens[at];
        if (!in_vocabulary(history, id))
            continue;
        const size_t entry = entry_for(history, id);
        if (!holds(history, entry, id)) {
            shift_entries(history, entry, entry + 1);
            clear_entry(history, entry, id);
        }
        dc_history_column(history, penalty)[entry] += change;
        if (!is_in_use(history, entry))
            shift_entries(history, entry + 1, entry);
    }
}

/* Counts the positions that are in `span` but not in `other`. */
static void count_outside(dc_history *history, dc_column penalty, dc_span span, dc_span other, int change) {
    count_positions(history, penalty, span.begin, smaller(span.end, other.begin), change);
    count_positions(history, penalty, larger(span.begin, other.end), span.end, change);
}

static size_t distance(dc_span a, dc_span b) {
    const size_t begin = larger(a.begin, b.begin), end = smaller(a.end, b.end);
    return (a.end - a.begin) + (b.end - b.begin) - 2 * (end > begin ? end - begin : 0);
}

/* A radix sort by the id in each key's upper half. Returns whichever of the two arrays ends up sorted. */
static uint64_t *sort_keys(uint64_t *keys, uint64_t *spare, size_t count, size_t vocab) {
    for (unsigned shift = 32; (vocab - 1) >> (shift - 32); shift += 8) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(keys[i] >> shift & 0xff) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[keys[i] >> shift & 0xff]++] = keys[i];
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}

/* A key holds an id, a bias index + 1, and a bit for each penalty that reads the position. */
static size_t list_keys(const dc_history *history, const dc_span spans[DC_PENALTIES], dc_span all,
                        uint64_t *keys) {
    size_t count = 0;
    for (size_t at = all.begin; at < all.end; at++) {
        uint64_t readers = 0;
        for (dc_column penalty = 0; penalty < DC_PENALTIES; penalty++)
            readers |= (uint64_t)(spans[penalty].begin <= at && at < spans[penalty].end) << penalty;
        if (readers && in_vocabulary(history, history->tokens[at]))
            keys[count++] = (uint64_t)history->tokens[at] << 32 | readers;
    }
    for (size_t i = 0; i < history->bias_count; i++)
        keys[count++] = (uint64_t)history->bias[i].token << 32 | (i + 1) << DC_PENALTIES;
    return count;
}

static bool count_anew(dc_history *history, const dc_span spans[DC_PENALTIES]) {
    dc_span all = spans[0];
    for (dc_column penalty = 1; penalty < DC_PENALTIES; penalty++)
        all = (dc_span){smaller(all.begin, spans[penalty].begin), larger(all.end, spans[penalty].end)};
    const size_t most = all.end - all.begin + history->bias_count;
    uint64_t *memory = calloc(2 * most + 1, sizeof *memory);
    history->touched = 0;
    if (!memory || !reserve_entries(history, smaller(most, history->vocab))) {
        free(memory);
        return false;
    }
    const size_t count = list_keys(history, spans, all, memory);
    const uint64_t *keys = sort_keys(memory, memory + most, count, history->vocab);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || keys[i] >> 32 != keys[i - 1] >> 32)
            clear_entry(history, history->touched++, (int32_t)(keys[i] >> 32));
        const size_t entry = history->touched - 1;
        for (dc_column penalty = 0; penalty < DC_PENALTIES; penalty++)
            dc_history_column(history, penalty)[entry] += (int32_t)(keys[i] >> penalty & 1);
        if ((uint32_t)keys[i] >> DC_PENALTIES)
            dc_history_column(history, DC_BIAS)[entry] = (int32_t)((uint32_t)keys[i] >> DC_PENALTIES);
    }
    free(memory);
    return true;
}

bool dc_history_count(dc_history *history, const dc_span spans[DC_PENALTIES]) {
    size_t moved = 0;
    for (dc_column penalty = 0; penalty < DC_PENALTIES; penalty++)
        moved += distance(history->spans[penalty], spans[penalty]);
    if (history->stale || moved > LONGEST_SLIDE) {
        history->stale = !count_anew(history, spans);
    } else {
        if (!reserve_entries(history, history->touched + moved))
            return false;
        for (dc_column penalty = 0; penalty < DC_PENALTIES; penalty++) {
            count_outside(history, penalty, spans[penalty], history->spans[penalty], 1);
            count_outside(history, penalty, history->spans[penalty], spans[penalty], -1);
        }
    }
    memcpy(history->spans, spans, sizeof history->spans);
    return !history->stale;
}

static void copy_entry(dc_history *history, size_t from, size_t to) {
    for (dc_column column = 0; column < DC_COLUMNS; column++)
        dc_history_column(history, column)[to] = dc_history_column(history, column)[from];
}

static void forget_dry(dc_history *history) {
    size_t kept = 0;
    for (size_t entry = 0; entry < history->touched; entry++) {
        dc_history_column(history, DC_DRY)[entry] = 0;
        if (is_in_use(history, entry))
            copy_entry(history, entry, kept++);
    }
    history->touched = kept;
}

/* Merges the tokens, which are sorted, into the table from its end. */
static bool enter_dry(dc_history *history, const dc_dry_token *tokens, size_t count) {
    size_t added = 0;
    for (size_t i = 0; i < count; i++)
        added += !holds(history, entry_for(history, tokens[i].id), tokens[i].id);
    if (!reserve_entries(history, history->touched + added))
        return false;
    const int32_t *ids = dc_history_column(history, DC_ID);
    size_t from = history->touched, to = from + added;
    for (size_t i = count; i-- > 0;) {
        while (from > 0 && ids[from - 1] >= tokens[i].id)
            copy_entry(history, --from, --to);
        if (to == history->touched + added || ids[to] != tokens[i].id)
            clear_entry(history, --to, tokens[i].id);
        dc_history_column(history, DC_DRY)[to] = (int32_t)dc_bits_of(tokens[i].amount);
    }
    history->touched += added;
    history->dry_count = count;
    return true;
}

bool dc_history_find_repeats(dc_history *history, const dc_params *params) {
    if (params->dry_multiplier == 0)
        return true;
    dc_repeats *repeats = &history->repeats;
    if (history->dry_count)
        forget_dry(history);
    return dc_find_dry_tokens(repeats, params, (dc_ids){history->tokens, history->length}, history->vocab) &&
           enter_dry(history, repeats->tokens, repeats->token_count);
}

bool dc_history_replace(dc_history *history, size_t length, dc_ids more) {
    size_t same = length; /* tokens that stay as they are, accepted drafts for one, keep their counts */
    while (same < smaller(history->length, length + more.count) &&
           history->tokens[same] == more.ids[same - length])
        same++;
    for (dc_column penalty = 0; penalty < DC_PENALTIES && !history->stale; penalty++) {
        dc_span *span = &history->spans[penalty];
        const dc_span kept = {smaller(span->begin, same), smaller(span->end, same)};
        history->stale = distance(*span, kept) > LONGEST_SLIDE;
        if (!history->stale)
            count_outside(history, penalty, *span, kept, -1);
        *span = kept;
    }
    if (!DC_RESERVE(history->tokens, history->token_capacity, length + more.count))
        return false;
    if (more.count)
        memcpy(history->tokens + length, more.ids, more.count * sizeof *more.ids);
    history->length = length + more.count;
    return true;
}

bool dc_history_open(dc_history *history, size_t vocab, dc_ids prompt, const dc_params *params) {
    *history = (dc_history){.vocab = vocab, .prompt_length = prompt.count, .stale = true};
    if (params->logit_bias_count) {
        history->bias = calloc(params->logit_bias_count, sizeof *history->bias);
        if (!history->bias)
            return false;
        history->bias_count = params->logit_bias_count;
        memcpy(history->bias, params->logit_bias, history->bias_count * sizeof *history->bias);
    }
    return DC_RESERVE(history->tokens, history->token_capacity, prompt.count + 8) &&
           dc_history_replace(history, 0, prompt);
}

void dc_history_free(dc_history *history) {
    free(history->tokens);
    dc_repeats_free(&history->repeats);
    free(history->bias);
    free(history->table);
    *history = (dc_history){0};
}

int64_t dc_window_of(const dc_params *params, dc_column penalty) {
    const int64_t own = penalty == DC_SEEN        ? params->repetition_window
                        : penalty == DC_FREQUENCY ? params->frequency_window
                                                  : params->presence_window;
    return own == DC_SHARED_WINDOW ? params->penalty_window : own;
}

void dc_history_spans(const dc_dialect *dialect, const dc_params *params, size_t prompt_length, size_t length,
                      dc_span spans[DC_PENALTIES]) {
    const bool late = dialect->history_start == DC_FROM_LAST_PROMPT_TOKEN && prompt_length;
    const size_t start = late ? prompt_length - 1 : 0;
    for (dc_column penalty = 0; penalty < DC_PENALTIES; penalty++) {
        const dc_reads reads = penalty == DC_SEEN ? dialect->repetition_reads : dialect->counts_read;
        const int64_t window = dc_window_of(params, penalty);
        const size_t oldest = window == DC_UNLIMITED ? 0 : length - smaller(length, (size_t)window);
        spans[penalty] = (dc_span){larger(oldest, reads == DC_READS_ALL ? start : prompt_length), length};
    }
}

dc_token dc_history_entry(const dc_history *history, size_t entry) {
    const int32_t bias = dc_history_column(history, DC_BIAS)[entry];
    return (dc_token){.seen = (uint32_t)dc_history_column(history, DC_SEEN)[entry],
                      .count = (uint32_t)dc_history_column(history, DC_FREQUENCY)[entry],
                      .present = dc_history_column(history, DC_PRESENCE)[entry] != 0,
                      .biased = bias != 0,
                      .bias = bias ? history->bias[bias - 1].value : 0,
                      .dry = dc_float_of((uint32_t)dc_history_column(history, DC_DRY)[entry])};
}

dc_token dc_history_token(const dc_history *history, int32_t id) {
    const size_t entry = entry_for(history, id);
    return holds(history, entry, id) ? dc_history_entry(history, entry) : (dc_token){0};
}

size_t dc_history_occurrences(const dc_history *history, int32_t id, dc_span span, size_t begin, size_t end) {
    size_t count = 0;
    for (size_t at = larger(span.begin, begin); at < smaller(span.end, end); at++)
        count += history->tokens[at] == id;
    return count;
}
