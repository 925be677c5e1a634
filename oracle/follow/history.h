/* A request's tokens, and the penalty counts rebuilt from them. No engine's count table is ever read. */
#ifndef DC_ORACLE_FOLLOW_HISTORY_H
#define DC_ORACLE_FOLLOW_HISTORY_H

#include "oracle/follow/repeats.h"
#include "reference/stages/penalty.h"

typedef enum dc_column {
    DC_SEEN, /* these three count occurrences, each within its penalty's span */
    DC_FREQUENCY,
    DC_PRESENCE,
    DC_BIAS, /* an index into `bias` + 1, or 0 */
    DC_DRY,  /* the bits of what DRY subtracts */
    DC_ID,
    DC_COLUMNS
} dc_column;

#define DC_PENALTIES 3
/* A column can be read in whole vectors of up to this many values; those past `touched` mean nothing. */
#define DC_COLUMN_LANES 16

/* Positions [begin, end) of the tokens. */
typedef struct dc_span {
    size_t begin, end;
} dc_span;

typedef struct dc_history {
    size_t vocab;
    int32_t *tokens; /* the prompt, the output, then any drafts */
    size_t length, token_capacity, prompt_length;
    dc_bias *bias;
    size_t bias_count;
    dc_span spans[DC_PENALTIES]; /* what the table counts at present */
    /* One entry for each token with a count or a bias, sorted by id and stored by column. */
    int32_t *table;
    size_t touched, table_capacity;
    size_t dry_count; /* entries that DRY lowers */
    dc_repeats repeats;
    bool stale; /* the table must be built anew */
} dc_history;

/* Every function that returns bool fails only without memory. */
bool dc_history_open(dc_history *history, size_t vocab, dc_ids prompt, const dc_params *params);
void dc_history_free(dc_history *history);
/* Keeps the first `length` tokens and puts `more` behind them. */
bool dc_history_replace(dc_history *history, size_t length, dc_ids more);
/* The span that each penalty reads, for a row that follows the first `length` tokens. */
void dc_history_spans(const dc_dialect *dialect, const dc_params *params, size_t prompt_length, size_t length,
                      dc_span spans[DC_PENALTIES]);
/* The window of one penalty: its own, or else the shared one. */
int64_t dc_window_of(const dc_params *params, dc_column penalty);
/* Makes the table count `spans`, at a cost in proportion to how far they moved. */
bool dc_history_count(dc_history *history, const dc_span spans[DC_PENALTIES]);
/* After that: enters what DRY subtracts in a row that follows all of the tokens. */
bool dc_history_find_repeats(dc_history *history, const dc_params *params);

static inline int32_t *dc_history_column(const dc_history *history, dc_column column) {
    return history->table + column * history->table_capacity;
}

/* Entry number `entry` of the table. */
dc_token dc_history_entry(const dc_history *history, size_t entry);
/* Any token of the vocabulary. */
dc_token dc_history_token(const dc_history *history, int32_t id);
/* How often `id` stands in the part of `span` that lies in [begin, end). */
size_t dc_history_occurrences(const dc_history *history, int32_t id, dc_span span, size_t begin, size_t end);

#endif
