/* A check: some private state, the evidence that it needs, and a hook for each thing that it looks at.
 * To add one, write a file here with its dc_check_rule, and give it a row in checks.def. */
#ifndef DC_ORACLE_CHECKS_CHECK_H
#define DC_ORACLE_CHECKS_CHECK_H

#include "oracle/checks/bets.h"
#include "oracle/checks/echoes.h"
#include "oracle/evidence/row.h"
#include "oracle/findings.h"

/* What all checks share of one request, beside what the follower knows. */
typedef struct dc_judged {
    dc_history
        history; /* during a row: up to that row; during a step hook: up to the step's anchor at least */
    dc_sampler sampler;
    dc_tests *tests;  /* what its draws are bet on; NULL if it is left out of `distribution` */
    dc_echo_key echo; /* how its tokens are compared with those of other requests */
} dc_judged;

/* Where the checker stands. */
typedef struct dc_view {
    const dc_dialect *dialect;
    size_t vocab;
    dc_findings *findings;
    dc_coverage *coverage; /* that of `findings` */
    size_t line;
    const dc_followed *request; /* with the current event taken in; NULL at the conclusion */
    dc_judged *judged;
    const dc_step *step; /* NULL outside a step, and so is `round` */
    dc_round *round;
    /* The running check's own memory, zeroed at first: for the whole trace, and for this request. */
    void *state, *request_state;
} dc_view;

/* Whether the oracle knows every stage between the request's penalized rows and its picks. */
static inline bool dc_picks_are_modelled(const dc_view *view) {
    return !view->request->params.unmodelled.count;
}

/* Any hook may be NULL. One that returns bool fails only without memory. */
typedef struct dc_check_rule {
    size_t state_size, request_state_size;
    unsigned needs;     /* the set of dc_evidence without which `row` is not called */
    bool reads_digests; /* nor is it called on a digest without this */
    bool (*start)(const dc_view *view);
    bool (*row)(const dc_view *view, dc_row *row);
    bool (*step)(const dc_view *view); /* after its rows, if it has any */
    void (*finish)(const dc_view *view, const dc_finish *finish);
    void (*conclude)(const dc_view *view);
    void (*release)(void *state);
    void (*release_request)(void *request_state);
} dc_check_rule;

#define DC_CHECK_RULE(name) extern const dc_check_rule dc_##name##_check;
#include "oracle/checks/checks.def"

/* A finding on the current event, or on one token of one row, with an empty message. `reason` is a literal:
 * programs rely on it, so a released one never changes. docs/rules.md lists them. */
dc_finding dc_event_finding(const dc_view *view, dc_check check, const char *reason);
dc_finding dc_row_finding(const dc_view *view, dc_check check, const char *reason, const dc_row *row,
                          int64_t token);
/* Each makes such a finding, the second on the row's own token, and holds it. */
DC_PRINTF(4, 5)
void dc_report_event(const dc_view *view, dc_check check, const char *reason, const char *format, ...);
DC_PRINTF(5, 6)
void dc_report_token(const dc_view *view, dc_check check, const char *reason, const dc_row *row,
                     const char *format, ...);

#endif
