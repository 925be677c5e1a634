#include "oracle/checks/bets.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/findings.h"

#define FALSE_ALARM_RATE 1e-6

/* Repeats are counted among 2^23 cells, not 2^24: generators that fill an f32's fraction give 23 bits.
 * The cells are cleared when an eighth are full, so that a repeat stays rare enough to bet on. */
enum { CELLS = 1 << 23, MOST_CELLS_FULL = CELLS / 8 };

struct dc_tests {
    dc_bettor bettors[DC_TEST_COUNT];
    uint8_t *cells; /* one bit each */
    size_t cells_full;
    double last_uniform;
    uint64_t steps;
    uint64_t failed_at_step, failed_at_row;
    dc_test failed_first;
};

static const struct {
    const char *reason, *failure;
    const char *below; /* what an outcome below its own threshold means */
} TESTS[DC_TEST_COUNT] = {
    [DC_TOKENS_BY_RANK] = {"tokens-by-rank", "the tokens do not follow p", "the likeliest token"},
    [DC_LATER_ROWS_BY_RANK] = {"later-rows-by-rank", "the tokens behind an accepted draft do not follow p",
                               "the likeliest token"},
    [DC_TOKENS_BY_ID] = {"tokens-by-id", "the tokens do not follow p in the order of ids",
                         "in its lower half"},
    [DC_DRAFTS_BY_RANK] = {"drafts-by-rank", "the drafts do not follow q", "its likeliest token"},
    [DC_ACCEPTANCES] = {"acceptances", "drafts are not accepted as often as p and q say", "accepted"},
    [DC_CORRECTIONS_BY_ID] = {"corrections-by-id", "the corrections do not follow the residual",
                              "in its lower half by id"},
    [DC_UNIFORMS] = {"uniforms", "the uniforms are not uniform", "below 0.5"},
    [DC_UNIFORM_GAPS] = {"uniform-gaps", "each uniform depends on the one before",
                         "less than 0.001 above it"},
    [DC_UNIFORM_REPEATS] = {"uniform-repeats", "the uniforms repeat", "repeats"},
};

dc_tests *dc_tests_new(void) {
    return calloc(1, sizeof(dc_tests));
}

void dc_tests_free(dc_tests *tests) {
    if (tests)
        free(tests->cells);
    free(tests);
}

void dc_tests_observe(dc_tests *tests, dc_test test, dc_outcome outcome) {
    if (outcome.error < 0.25 && outcome.low <= outcome.high)
        dc_bet(&tests->bettors[test], outcome);
}

bool dc_tests_observe_uniform(dc_tests *tests, double value) {
    if (!tests->cells)
        tests->cells = calloc(CELLS / 8, 1);
    if (!tests->cells)
        return false;
    const double grain = 1.0 / CELLS;
    if (tests->bettors[DC_UNIFORMS].observations) {
        const double gap = value - tests->last_uniform + (value < tests->last_uniform);
        dc_tests_observe(tests, DC_UNIFORM_GAPS, (dc_outcome){gap, gap, 0.001, 2 * grain});
    }
    dc_tests_observe(tests, DC_UNIFORMS, (dc_outcome){value, value, 0.5, 2 * grain});
    tests->last_uniform = value;

    const size_t cell = (size_t)(value * CELLS);
    const bool repeat = tests->cells[cell / 8] >> cell % 8 & 1;
    const double chance = (double)tests->cells_full * grain;
    /* The error allows for values printed in decimal on their way here, which fill the cells unevenly. */
    dc_tests_observe(tests, DC_UNIFORM_REPEATS,
                     (dc_outcome){repeat ? 0 : chance, repeat ? chance : 1, chance, chance / 2});
    tests->cells[cell / 8] |= 1 << cell % 8;
    tests->cells_full += !repeat;
    if (tests->cells_full == MOST_CELLS_FULL) {
        memset(tests->cells, 0, CELLS / 8);
        tests->cells_full = 0;
    }
    return true;
}

/* The tests see the same draws in different ways, so the rate is split among them: a union bound. */
static double p_value(const dc_bettor *bettor) {
    return bettor->peak > DC_TEST_COUNT ? DC_TEST_COUNT / bettor->peak : 1;
}

static dc_test strongest(const dc_tests *tests) {
    dc_test best = 0;
    for (dc_test test = 1; test < DC_TEST_COUNT; test++)
        if (tests->bettors[test].peak > tests->bettors[best].peak)
            best = test;
    return best;
}

void dc_tests_end_step(dc_tests *tests, uint64_t rows) {
    tests->steps++;
    if (tests->failed_at_step || p_value(&tests->bettors[strongest(tests)]) > FALSE_ALARM_RATE)
        return;
    tests->failed_at_step = tests->steps;
    tests->failed_at_row = rows;
    tests->failed_first = strongest(tests);
}

bool dc_tests_failed(const dc_tests *tests) {
    return tests->failed_at_step != 0;
}

static void describe(const dc_tests *tests, dc_test test, dc_finding *finding) {
    const dc_bettor *bettor = &tests->bettors[test];
    dc_finding_say(finding, "%s: %.0f of %" PRIu64 " were %s, against %.1f expected (p = %.1e)\n",
                   TESTS[test].failure, bettor->below, bettor->observations, TESTS[test].below,
                   bettor->expected, p_value(bettor));
}

bool dc_tests_conclude(const dc_tests *tests, dc_distribution *summary, dc_finding *finding) {
    const dc_bettor *tokens = &tests->bettors[DC_TOKENS_BY_RANK];
    /* An engine that always takes the likeliest token is the crudest fault. The bets gain about one nat on it
     * for each other token that should have come, and must gain this many. */
    const double needed = log(DC_TEST_COUNT * DC_THRESHOLDS * DC_ODDS / FALSE_ALARM_RATE);
    *summary = (dc_distribution){.tokens = tokens->observations,
                                 .drafts = tests->bettors[DC_DRAFTS_BY_RANK].observations,
                                 .uniforms = tests->bettors[DC_UNIFORMS].observations,
                                 .p_value = p_value(&tests->bettors[strongest(tests)]),
                                 .too_short = !dc_tests_failed(tests) &&
                                              (double)tokens->observations - tokens->expected < needed,
                                 .rounds_to_detect = tests->failed_at_step};
    if (!dc_tests_failed(tests))
        return false;
    *finding = (dc_finding){.check = DC_CHECK_DISTRIBUTION,
                            .step = -1,
                            .row = -1,
                            .token = -1,
                            .rows_checked = tests->failed_at_row,
                            .reason = TESTS[tests->failed_first].reason};
    describe(tests, tests->failed_first, finding);
    int shown = 1;
    for (dc_test test = 0; test < DC_TEST_COUNT && shown < 3; test++)
        if (test != tests->failed_first && p_value(&tests->bettors[test]) <= FALSE_ALARM_RATE) {
            describe(tests, test, finding);
            shown++;
        }
    dc_finding_say(finding, "p fell below 1e-6 after %" PRIu64 " sampled steps", tests->failed_at_step);
    return true;
}
