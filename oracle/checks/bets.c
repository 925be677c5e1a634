#include "oracle/checks/bets.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/findings.h"

#define FALSE_ALARM_RATE 1e-6
/* The tests see the same draws in different ways, so the rate is split among them: a union bound. Nine tests
 * have a large share. Three have a small one each, two share one, and so do all tests apart together. */
#define LARGE_SHARE 0.1
#define SMALL_SHARE 0.02

/* Repeats are counted among 2^23 cells, not 2^24: generators that fill an f32's fraction give 23 bits.
 * The cells are cleared when an eighth are full, so that a repeat stays rare enough to bet on. */
enum { CELLS = 1 << 23, MOST_CELLS_FULL = CELLS / 8 };

struct dc_tests {
    dc_bettor bettors[DC_TEST_COUNT];
    bool apart;
    double share; /* of the rate; each test has its own share of this */
    dc_power power;
    uint8_t *cells; /* one bit each */
    size_t cells_full;
    double last_uniform;
    uint64_t failed_at_step, failed_at_row;
    dc_test failed_first;
};

static const struct {
    const char *reason, *failure;
    const char *below; /* what an outcome below its own threshold means */
    double share;
} TESTS[DC_TEST_COUNT] = {
    [DC_TOKENS_BY_RANK] = {"tokens-by-rank", "the tokens do not follow p", "the likeliest token",
                           LARGE_SHARE},
    [DC_LATER_ROWS_BY_RANK] = {"later-rows-by-rank", "the tokens behind an accepted draft do not follow p",
                               "the likeliest token", LARGE_SHARE},
    [DC_TOKENS_BY_ID] = {"tokens-by-id", "the tokens do not follow p in the order of ids",
                         "in its lower half", LARGE_SHARE},
    [DC_DRAFTS_BY_RANK] = {"drafts-by-rank", "the drafts do not follow q", "its likeliest token",
                           LARGE_SHARE},
    [DC_ACCEPTANCES] = {"acceptances", "drafts are not accepted as often as p and q say", "accepted",
                        LARGE_SHARE},
    [DC_CORRECTIONS_BY_ID] = {"corrections-by-id", "the corrections do not follow the residual",
                              "in its lower half by id", LARGE_SHARE},
    [DC_FIRST_TOKENS_BY_RANK] = {"first-tokens-by-rank", "the requests' first tokens do not follow p",
                                 "the likeliest token", SMALL_SHARE},
    [DC_CORRECTIONS_BY_RATIO] =
        {"corrections-by-ratio",
         "the corrections depend on q beyond the residual, as if drawn with the draft's noise",
         "in the half with most residual for its q", SMALL_SHARE},
    [DC_AGREEMENT] = {"agreement", "requests with the same history and no common seed are not independent",
                      "the earlier request's token", SMALL_SHARE},
    [DC_SIBLING_AGREEMENT] = {"sibling-agreement", "the samples of one parent are not independent",
                              "a sibling's token after the same history", SMALL_SHARE / 2},
    [DC_SPARED_TOKENS] = {"xtc-probability", "XTC does not act as often as xtc_probability says",
                          "a token that it cuts when it acts", SMALL_SHARE / 2},
    [DC_UNIFORMS] = {"uniforms", "the uniforms are not uniform", "below 0.5", LARGE_SHARE},
    [DC_UNIFORM_GAPS] = {"uniform-gaps", "each uniform depends on the one before", "less than 0.001 above it",
                         LARGE_SHARE},
    [DC_UNIFORM_REPEATS] = {"uniform-repeats", "the uniforms repeat", "repeats", LARGE_SHARE},
};

static dc_tests *with_share(double share, bool apart) {
    dc_tests *tests = calloc(1, sizeof *tests);
    if (!tests)
        return NULL;
    tests->apart = apart;
    tests->share = share;
    tests->power.needed = log(DC_THRESHOLDS * DC_ODDS / (share * LARGE_SHARE * FALSE_ALARM_RATE));
    return tests;
}

dc_tests *dc_tests_new(void) {
    return with_share(1, false);
}

/* The differences of 1 / ln(n + e) add up to 1, and fall so slowly that a late request still has a chance. */
dc_tests *dc_tests_new_apart(uint64_t number) {
    const double n = (double)number + exp(1);
    return with_share(SMALL_SHARE * log1p(1 / n) / (log(n) * log(n + 1)), true);
}

void dc_tests_free(dc_tests *tests) {
    if (tests)
        free(tests->cells);
    free(tests);
}

static bool too_vague(dc_chance chance) {
    return !(chance.greatest - chance.least < 0.75);
}

/* Rounding is blamed for what it would hide by itself, and ties for the rest. */
static void count_power(dc_power *power, dc_outcome outcome, dc_leeway leeway, double greatest) {
    const dc_chance rounded =
        dc_chance_below(outcome.threshold, outcome.error, (dc_leeway){.spread = leeway.spread});
    const double by_rounding = too_vague(rounded) ? 1 : rounded.greatest;
    power->picks++;
    power->due += 1 - outcome.threshold;
    power->lost_to_rounding += by_rounding - outcome.threshold;
    power->lost_to_ties += greatest - by_rounding;
}

void dc_tests_observe_within(dc_tests *tests, dc_test test, dc_outcome outcome, dc_leeway leeway) {
    if (!(outcome.low <= outcome.high && outcome.error >= 0))
        return;
    const dc_chance chance = dc_chance_below(outcome.threshold, outcome.error, leeway);
    const bool left_out = outcome.error >= 0.25 || too_vague(chance);
    if (test == DC_TOKENS_BY_RANK)
        count_power(&tests->power, outcome, leeway, left_out ? 1 : chance.greatest);
    if (!left_out)
        dc_bet_within(&tests->bettors[test], outcome, leeway);
}

void dc_tests_observe(dc_tests *tests, dc_test test, dc_outcome outcome) {
    dc_tests_observe_within(tests, test, outcome, (dc_leeway){0});
}

static bool observe_repeat(dc_tests *tests, double value) {
    if (!tests->cells)
        tests->cells = calloc(CELLS / 8, 1);
    if (!tests->cells)
        return false;
    const size_t cell = (size_t)(value * CELLS);
    const bool repeat = tests->cells[cell / 8] >> cell % 8 & 1;
    const double chance = (double)tests->cells_full / CELLS;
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

bool dc_tests_observe_uniform(dc_tests *tests, double value) {
    const double grain = 1.0 / CELLS;
    if (tests->bettors[DC_UNIFORMS].observations) {
        const double gap = value - tests->last_uniform + (value < tests->last_uniform);
        dc_tests_observe(tests, DC_UNIFORM_GAPS, (dc_outcome){gap, gap, 0.001, 2 * grain});
    }
    dc_tests_observe(tests, DC_UNIFORMS, (dc_outcome){value, value, 0.5, 2 * grain});
    tests->last_uniform = value;
    return tests->apart ||
           observe_repeat(tests, value); /* the cells are too large to have for each request */
}

static double evidence(const dc_tests *tests, dc_test test) {
    return tests->bettors[test].peak * tests->share * TESTS[test].share;
}

static double p_value(const dc_tests *tests, dc_test test) {
    return evidence(tests, test) > 1 ? 1 / evidence(tests, test) : 1;
}

static dc_test strongest(const dc_tests *tests) {
    dc_test best = 0;
    for (dc_test test = 1; test < DC_TEST_COUNT; test++)
        if (evidence(tests, test) > evidence(tests, best))
            best = test;
    return best;
}

double dc_tests_p_value(const dc_tests *tests) {
    return p_value(tests, strongest(tests));
}

dc_power dc_tests_power(const dc_tests *tests) {
    return tests->power;
}

void dc_tests_end_step(dc_tests *tests, uint64_t steps, uint64_t rows) {
    if (tests->failed_at_step || dc_tests_p_value(tests) > FALSE_ALARM_RATE)
        return;
    tests->failed_at_step = steps;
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
                   bettor->expected, p_value(tests, test));
}

bool dc_tests_conclude(const dc_tests *tests, dc_distribution *summary, dc_finding *finding) {
    *summary = (dc_distribution){.tokens = tests->bettors[DC_TOKENS_BY_RANK].observations,
                                 .drafts = tests->bettors[DC_DRAFTS_BY_RANK].observations,
                                 .uniforms = tests->bettors[DC_UNIFORMS].observations,
                                 .p_value = dc_tests_p_value(tests),
                                 .too_short = !dc_tests_failed(tests) && !dc_power_suffices(tests->power),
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
        if (test != tests->failed_first && p_value(tests, test) <= FALSE_ALARM_RATE) {
            describe(tests, test, finding);
            shown++;
        }
    dc_finding_say(finding, "p fell below 1e-6 after %" PRIu64 " sampled steps", tests->failed_at_step);
    return true;
}
