/* What one request selected and delivered, without its rows. Statistics, comparison and the HTML page all
 * read a request through this, so they agree on what a round is and where an output ends. It judges nothing.
 */
#ifndef DC_ORACLE_FOLLOW_OUTLINE_H
#define DC_ORACLE_FOLLOW_OUTLINE_H

#include "decodecheck/trace.h"

/* One step, as counts. It is a round if it has a draft. */
typedef struct dc_shape {
    uint32_t drafts;
    uint32_t accepted; /* leading tokens that equal their drafts */
    uint32_t tokens;
} dc_shape;

static inline bool dc_shape_rejected(dc_shape shape) {
    return shape.accepted < shape.drafts && shape.accepted < shape.tokens;
}

static inline bool dc_shape_has_bonus(dc_shape shape) {
    return shape.drafts > 0 && shape.accepted == shape.drafts && shape.tokens > shape.drafts;
}

typedef struct dc_outline {
    int32_t *selected; /* the tokens of every step */
    size_t selected_count, selected_capacity;
    dc_shape *steps;
    size_t step_count, step_capacity;
    size_t kept;  /* how many of `selected` lie within max_tokens, up to and with the first stop token */
    bool stopped; /* the last kept token is a stop token */
    bool finished, cut;
    /* What the client received: the finish's `output`, or else the kept tokens. A stop token that it
     * omits counts as received. Read it with dc_outline_output. */
    size_t delivered;
    int32_t *odd_output; /* NULL if the output is a prefix of the kept tokens, as it should be */
    int32_t *stop_tokens;
    size_t stop_count;
    int64_t max_tokens;
} dc_outline;

/* Takes the request's next event; a `request` event starts the outline. False without memory. */
bool dc_outline_event(dc_outline *outline, const dc_event *event);
void dc_outline_free(dc_outline *outline);

static inline dc_ids dc_outline_output(const dc_outline *outline) {
    return (dc_ids){outline->odd_output ? outline->odd_output : outline->selected, outline->delivered};
}

#endif
