/* A row of which only the top log-probabilities are known, as an API gives them. They are the raw logits less
 * a constant, which a bias and the additive penalties do not notice. Every answer is a range that holds for
 * each row with this top. */
#ifndef DC_ORACLE_EVIDENCE_TOP_H
#define DC_ORACLE_EVIDENCE_TOP_H

#include "oracle/follow/history.h"

typedef struct dc_top_evidence {
    const dc_top_row *row;
    const dc_history *history; /* counted for this row */
    const dc_params *params;
} dc_top_evidence;

typedef struct dc_top_range {
    double least, most;
} dc_top_range;

/* What the bias and the penalties add to the token's logit. */
double dc_top_rewrite(const dc_top_evidence *top, int32_t token);
/* The token's penalized logit. That of an unlisted token has no lower bound. */
dc_top_range dc_top_logit(const dc_top_evidence *top, int32_t token);
/* The most that any unlisted token but `except` can have. */
double dc_top_best_unlisted(const dc_top_evidence *top, int32_t except);
/* How many listed tokens surely have more than `logit`. */
size_t dc_top_count_above(const dc_top_evidence *top, double logit);
/* The least probability that those tokens can have together at this temperature. */
double dc_top_mass_above(const dc_top_evidence *top, double logit, double temperature);

#endif
