#include "oracle/checks/betting.h"

#include <math.h>

#include "oracle/evidence/sums.h"

/* The first place is the outcome's own threshold. */
static const double THRESHOLDS[DC_THRESHOLDS] = {0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.999};

/* No bet pays more than 16 times its stake, so no handful of unlikely outcomes can fail a trace. */
static const double ODDS[DC_ODDS] = {1 / 16.0, 1 / 4.0, 1 / 2.0, 1 / 1.4, 1 / 1.15, 1 / 1.05,
                                     1.05,     1.15,    1.4,     2,       4,        16};

/* The share of the outcome's interval that lies below the threshold. Paying by share, where a point could be
 * drawn from the interval, keeps the bet fair and the test deterministic. */
static double share_below(dc_outcome outcome, double threshold) {
    if (outcome.low >= threshold)
        return 0;
    return outcome.high <= threshold ? 1 : (threshold - outcome.low) / (outcome.high - outcome.low);
}

double dc_place_token(const float *weights, size_t vocab, size_t id, dc_outcome *by_rank, dc_outcome *by_id) {
    const float own = weights[id], heaviest = dc_greatest(weights, vocab, INFINITY);
    const double before = dc_sum_above(weights, weights, id, 0);
    const double total = before + dc_sum_above(weights + id, weights + id, vocab - id, 0);
    *by_rank = (dc_outcome){dc_sum_above(weights, weights, vocab, own) / total,
                            dc_sum_above(weights, weights, vocab, nextafterf(own, -1)) / total,
                            dc_sum_above(weights, weights, vocab, nextafterf(heaviest, -1)) / total, 0};
    *by_id = (dc_outcome){before / total, (before + own) / total, 0.5, 0};
    return total;
}

/* The chance that results if the odds are multiplied by `factor`. */
static double tilted(double chance, double factor) {
    return chance * factor / (chance * factor + (1 - chance));
}

/* The chance is greatest if all that is cut lies above the threshold and all that stays below it is made
 * heavier, and least the other way round. */
dc_chance dc_chance_below(double threshold, double error, dc_leeway leeway) {
    double least = threshold, greatest = threshold;
    if (leeway.cuttable > 0 && threshold > 0 && threshold < 1) {
        const double below = fmax(threshold - leeway.cuttable, fmin(threshold, leeway.safe));
        least = below / (below + (1 - threshold));
        greatest = threshold / fmax(1 - leeway.cuttable, threshold);
    }
    return (dc_chance){fmax(tilted(least, 1 / (1 + leeway.spread)) - error, 0),
                       fmin(tilted(greatest, 1 + leeway.spread) + error, 1)};
}

void dc_bet_within(dc_bettor *bettor, dc_outcome outcome, dc_leeway leeway) {
    /* Observation n stakes a fresh 1 / (n (n + 1)) of the capital, so that a fault that begins late does not
     * meet bets that have lost everything. These stakes add up to 1; 1 / (n + 1) is still in reserve. */
    const double n = (double)++bettor->observations, fresh = 1 / (n * (n + 1));
    double total = 0;
    for (int i = 0; i < DC_THRESHOLDS; i++) {
        const double threshold = i ? THRESHOLDS[i] : outcome.threshold,
                     below = share_below(outcome, threshold);
        const dc_chance chance = dc_chance_below(threshold, outcome.error, leeway);
        for (int j = 0; j < DC_ODDS; j++) {
            const double edge = ODDS[j] - 1;
            /* The most that the payout can average under any law that a correct engine may have. */
            const double fair = 1 + edge * (edge < 0 ? chance.least : chance.greatest);
            const double wealth = (bettor->wealth[i][j] + fresh) * (1 + edge * below) / fair;
            bettor->wealth[i][j] = wealth < 1e300 ? wealth : 1e300;
            total += bettor->wealth[i][j];
        }
    }
    total = total / (DC_THRESHOLDS * DC_ODDS) + 1 / (n + 1);
    if (total > bettor->peak)
        bettor->peak = total;
    bettor->below += share_below(outcome, outcome.threshold);
    bettor->expected += outcome.threshold;
}
