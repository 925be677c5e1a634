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
    DC_UNIFORMS,
    DC_UNIFORM_GAPS,
    DC_UNIFORM_REPEATS,
    DC_TEST_COUNT
} dc_test;

typedef struct dc_tests dc_tests;

/* NULL without memory. */
dc_tests *dc_tests_new(void);
void dc_tests_free(dc_tests *tests);
/* An outcome whose law is too uncertain to bet on is left out. */
void dc_tests_observe(dc_tests *tests, dc_test test, dc_outcome outcome);
/* `value` is in [0, 1). False only without memory. */
bool dc_tests_observe_uniform(dc_tests *tests, double value);
/* Call after each sampled step, with the rows checked so far. */
void dc_tests_end_step(dc_tests *tests, uint64_t rows);
bool dc_tests_failed(const dc_tests *tests);
/* Fills `summary`. If the trace fails, fills `finding` too and returns true. */
bool dc_tests_conclude(const dc_tests *tests, dc_distribution *summary, dc_finding *finding);

#endif
