/* A test of uniformity that may be stopped at any time.
 *
 * An observation is the interval of [0, 1] that an outcome takes up, once all outcomes are laid end to end
 * with their probabilities as lengths. A bet pays more on one side of a threshold than on the other, at odds
 * that are fair if the outcomes follow those probabilities. The wealth of all bets together is then a
 * non-negative supermartingale that starts at 1, and by Ville's inequality it ever reaches 1/a with
 * probability at most a. */
#ifndef DC_ORACLE_CHECKS_BETTING_H
#define DC_ORACLE_CHECKS_BETTING_H

#include <stddef.h>
#include <stdint.h>

enum { DC_THRESHOLDS = 10, DC_ODDS = 12 };

typedef struct dc_outcome {
    double low, high;
    double threshold; /* one more to bet on, known before the outcome: the end of the likeliest one, say */
    double error;     /* how far, in total variation, a correct engine's law may lie from ours */
} dc_outcome;

/* What else a correct engine's law may differ by, beside the outcome's error. Zeroed is nothing. */
typedef struct dc_leeway {
    double spread;   /* the ratio of two probabilities may be off by a factor of 1 + this */
    double cuttable; /* this share of the whole may be cut, and the rest scaled up */
    double safe;     /* none of it lies below this point */
} dc_leeway;

/* The least and the greatest chance that a correct engine's outcome has of lying below a threshold. */
typedef struct dc_chance {
    double least, greatest;
} dc_chance;

/* Zeroed is a fresh test. */
typedef struct dc_bettor {
    double wealth[DC_THRESHOLDS][DC_ODDS];
    uint64_t observations;
    double peak;            /* the most that the bets were ever worth */
    double below, expected; /* outcomes that fell below their own threshold, and how many should have */
} dc_bettor;

/* Where token `id` lies when `weights` are laid end to end, heaviest first and in the order of ids.
 * Returns their sum. The errors are left at 0. */
double dc_place_token(const float *weights, size_t vocab, size_t id, dc_outcome *by_rank, dc_outcome *by_id);

dc_chance dc_chance_below(double threshold, double error, dc_leeway leeway);
void dc_bet_within(dc_bettor *bettor, dc_outcome outcome, dc_leeway leeway);

static inline void dc_bet(dc_bettor *bettor, dc_outcome outcome) {
    dc_bet_within(bettor, outcome, (dc_leeway){0});
}

#endif
