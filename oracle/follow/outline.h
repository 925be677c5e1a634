/* What one request selected and delivered, without its rows. Checks, statistics, comparison and the HTML page
 * all read a request through this, so they agree on where an output ends. It judges nothing. */
#ifndef DC_ORACLE_FOLLOW_OUTLINE_H
#define DC_ORACLE_FOLLOW_OUTLINE_H

#include "oracle/follow/round.h"

/* The counts that an engine reports in a finish's `stats`. */
typedef struct dc_round_totals {
    int64_t rounds, proposed, accepted;
} dc_round_totals;

/* Zeroed is a request with no step yet. */
typedef struct dc_outline {
    int32_t *selected; /* the tokens of every step */
    size_t selected_count, selected_capacity;
    dc_shape *steps;
    size_t step_count, step_capacity;
    dc_round_totals totals;
    size_t kept;  /* how many of `selected` lie within max_tokens, up to and with the first stop token */
    bool stopped; /* the last kept token is a stop token */
    bool full;    /* max_tokens leaves room for no more */
    bool finished, cut;
    /* What the client received: the finish's `output`, or else the kept tokens. A stop token that it
     * omits counts as received. Read it with dc_outline_output. */
    size_t delivered;
    size_t stated;       /* the length of the finish's `output` as it stands; 0 without one */
    int32_t *odd_output; /* NULL if the output is a prefix of the kept tokens, as it should be */
} dc_outline;

/* Each is false only without memory. */
bool dc_outline_step(dc_outline *outline, const dc_params *params, const dc_round *round);
bool dc_outline_finish(dc_outline *outline, const dc_finish *finish);
void dc_outline_free(dc_outline *outline);
void dc_round_totals_add(dc_round_totals *totals, dc_shape shape);

static inline dc_ids dc_outline_selected(const dc_outline *outline) {
    return (dc_ids){outline->selected, outline->selected_count};
}

static inline dc_ids dc_outline_output(const dc_outline *outline) {
    return (dc_ids){outline->odd_output ? outline->odd_output : outline->selected, outline->delivered};
}

#endif
