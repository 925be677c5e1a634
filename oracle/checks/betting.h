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

void dc_bet(dc_bettor *bettor, dc_outcome outcome);

#endif
