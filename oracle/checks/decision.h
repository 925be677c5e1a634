/* One token of a sampled request, with its law. The checks of each accept rule start from this. */
#ifndef DC_ORACLE_CHECKS_DECISION_H
#define DC_ORACLE_CHECKS_DECISION_H

#include "oracle/checks/check.h"

/* What a token was drawn from, laid out in the order of ids. */
typedef struct dc_drawn_from {
    bool is_residual;          /* or else p */
    double before, own, total; /* the weight of lower ids, of the token, and of all */
    double error;              /* of any of those sums */
} dc_drawn_from;

typedef struct dc_decision {
    const dc_view *view;
    const dc_row *row;
    const dc_law *law;
    size_t token; /* its p is not 0 */
    dc_drawn_from in_p;
} dc_decision;

/* Whether it was recorded and lies in [0, 1). */
bool dc_is_uniform(dc_uniform u);
/* Whether the token is the last of its round, the only one that can have been drawn with u_sample. */
bool dc_is_last_token(const dc_decision *decision);
/* Bets on the outcome, unless the request is left out of `distribution`. */
void dc_observe(const dc_decision *decision, dc_test test, dc_outcome outcome, double error);
/* Bets on the token's place among the likeliest, in a request that is not left out. */
void dc_bet_by_rank(const dc_view *view, const dc_row *row, dc_outcome outcome, dc_leeway leeway);
/* The start of a finding on a token with p = 0. `stage` is NULL if it underflows. */
dc_finding dc_cut_off_finding(const dc_view *view, const dc_row *row, const dc_known_stage *stage);
/* The `draw` check: the token is where u_sample points. */
void dc_check_inverse_cdf(const dc_decision *decision, dc_drawn_from from);

#endif
