/* The bets behind the `distribution` check: one betting test for each law that a sampled trace must follow.
 */
#ifndef DC_ORACLE_CHECKS_BETS_H
#define DC_ORACLE_CHECKS_BETS_H

#include "decodecheck/check.h"
#include "oracle/checks/betting.h"

typedef enum dc_test {
    DC_TOKENS_BY_RANK,
    DC_LATER_ROWS_BY_RANK, /* rows from 1 on, which only a verify forward has */
    DC_TOKENS_BY_ID,
    DC_DRAFTS_BY_RANK,
    DC_ACCEPTANCES,
    DC_CORRECTIONS_BY_ID,
    DC_FIRST_TOKENS_BY_RANK,
    DC_CORRECTIONS_BY_RATIO,
    DC_AGREEMENT,         /* with an earlier request that had the same history */
    DC_SIBLING_AGREEMENT, /* the same, where both have one parent */
    DC_SPARED_TOKENS,     /* those that XTC cuts whenever it acts */
    DC_UNIFORMS,
    DC_UNIFORM_GAPS,
    DC_UNIFORM_REPEATS,
    DC_TEST_COUNT
} dc_test;

typedef struct dc_tests dc_tests;

/* How much a pass shows. An engine that always takes the likeliest token is the crudest fault, and the bets
 * gain about one nat on it for each other token that should have come. */
typedef struct dc_power {
    double needed;           /* the nats at which the tests fail */
    double due;              /* the other tokens to be expected under p */
    double lost_to_rounding; /* those of them that a correct engine need not give */
    double lost_to_ties;
    uint64_t picks;
} dc_power;

static inline bool dc_power_suffices(dc_power power) {
    return power.due - power.lost_to_rounding - power.lost_to_ties >= power.needed;
}

/* Whether a pass shows anything about the distribution. It is true of a trace that samples nothing. */
static inline bool dc_distribution_has_power(const dc_distribution *distribution) {
    return !distribution->too_short;
}

/* The tests that all independent requests share. NULL without memory. */
dc_tests *dc_tests_new(void);
/* Tests for one request alone, the `number`th such from 0. All of these together have a small share of the
 * false-alarm rate. */
dc_tests *dc_tests_new_apart(uint64_t number);
void dc_tests_free(dc_tests *tests);
/* An outcome whose law is too uncertain to bet on is left out. */
void dc_tests_observe_within(dc_tests *tests, dc_test test, dc_outcome outcome, dc_leeway leeway);
void dc_tests_observe(dc_tests *tests, dc_test test, dc_outcome outcome);
/* `value` is in [0, 1). False only without memory. */
bool dc_tests_observe_uniform(dc_tests *tests, double value);
/* Call after each sampled step, with the trace's sampled steps and rows so far. */
void dc_tests_end_step(dc_tests *tests, uint64_t steps, uint64_t rows);
bool dc_tests_failed(const dc_tests *tests);
double dc_tests_p_value(const dc_tests *tests);
dc_power dc_tests_power(const dc_tests *tests);
/* Fills `summary`. If the tests fail, fills `finding` too and returns true. */
bool dc_tests_conclude(const dc_tests *tests, dc_distribution *summary, dc_finding *finding);

#endif
