/* The checker's state, and the checks that it runs. Each file of checks names its functions here. */
#ifndef DC_ORACLE_JUDGE_H
#define DC_ORACLE_JUDGE_H

#include "oracle/checks/distribution.h"
#include "oracle/evidence/law.h"
#include "oracle/evidence/row.h"
#include "oracle/findings.h"
#include "oracle/follow/pause.h"
#include "support/map.h"

typedef struct dc_open_request {
    const char *id;
    dc_params params; /* owns its stop tokens; its bias is the history's */
    dc_history history;
    size_t output_length;
    int64_t steps, rounds, proposed, accepted;
    int64_t corrections_like_drafts; /* counted in `accepted` by their value, though they were drawn */
    dc_request_groups groups;
    dc_resumed paused;  /* the mode of a pause that has not ended */
    dc_resumed resumed; /* since its last step */
    bool rejected;      /* its last step ended on a rejection */
    bool stopped;       /* it has selected a stop token */
    bool independent;   /* no earlier sampled request had its seed */
} dc_open_request;

struct dc_checker {
    dc_dialect dialect;
    dc_docket *docket;
    dc_coverage *coverage; /* the docket's */
    dc_map requests;       /* a finished request's value is NULL */
    dc_map seeds;
    size_t line;
    dc_row_space space;
    /* One value for each entry of a history's table. */
    float *raw_at_ids, *penalized_at_ids;
    int32_t *proven;
    size_t entry_capacity;
    size_t form; /* the form that the engine seems to use, tried first */
    dc_law law;
    float *q; /* [vocab] */
    dc_tests *tests;
    bool saw_logits;          /* some raw row is not a probability vector */
    size_t probability_width; /* until then: the most positive values that one raw row had */
    dc_finding first_rounded; /* where rounding first changed a pick */
};

/* One step being judged. */
typedef struct dc_judged {
    dc_checker *checker;
    dc_open_request *request;
    const dc_step *step;
    bool last_was_drawn; /* its last token equals its draft, yet is a correction */
} dc_judged;

/* A finding of the current step, with an empty message. */
dc_finding dc_step_finding(const dc_judged *round, dc_check check, int64_t row, int64_t token);
DC_PRINTF(5, 6)
void dc_step_report(const dc_judged *round, dc_check check, int64_t row, int64_t token, const char *format,
                    ...);

/* Unless it says otherwise, a check that returns bool fails only without memory. */

/* logits.c: every logit of a penalized row. Also measures the others against token `pick`. */
bool dc_check_logits(const dc_judged *round, const dc_row *row, size_t pick, dc_scan_counts *counts);
/* explain.c: the message of a `penalty` finding. `wrong` is the number of wrong logits in the row. */
void dc_explain_logit(const dc_judged *round, const dc_row *row, size_t wrong, dc_finding *finding);

/* greedy.c. `counts` comes from dc_check_logits, if the row has a penalized side. */
bool dc_check_greedy_pick(const dc_judged *round, const dc_row *row, const dc_scan_counts *counts);
/* Reports a token that is out of range; with `row`, one that is banned too. False if it did. */
bool dc_check_token_allowed(const dc_judged *round, size_t index, const dc_row *row);
/* Reports a token whose logit is NaN or -inf. False if it did. */
bool dc_check_token_selectable(const dc_judged *round, size_t index, float logit);

/* sampled.c: the pick, the accept test and the draw of a row that selected a token. */
bool dc_check_sampled_row(dc_judged *round, const dc_row *row);
bool dc_check_uniforms(const dc_judged *round);

/* round.c */
void dc_check_anchor(const dc_judged *round);
void dc_check_round_shape(const dc_judged *round);
/* Adds the step to the request's counters, once it has been judged. */
void dc_count_round(const dc_judged *round);
void dc_check_finish(dc_checker *checker, const dc_open_request *request, const dc_finish *finish);

/* plausible.c: rows that hold something other than what their name says. */
bool dc_check_q_is_probabilities(dc_checker *checker, const dc_step *step, dc_error *error);
void dc_watch_for_probabilities(dc_checker *checker, const dc_step *step);
void dc_conclude_probabilities(dc_checker *checker);

#endif
