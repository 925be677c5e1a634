#include "oracle/evidence/threshold.h"

#include <float.h>
#include <math.h>

#include "oracle/evidence/sums.h"

static void narrow(dc_threshold *row, const dc_known_stage *stage, double sure, double possible) {
    row->sure = fmax(row->sure, sure);
    if (possible > row->possible) {
        row->possible = possible;
        row->cut_by = stage;
    }
}

/* As dc_keep_from. */
static void keep_from(dc_threshold *row, const dc_known_stage *stage, double lowest, double highest) {
    narrow(row, stage, highest + dc_tie_width(row->scale, (float)highest),
           lowest - dc_tie_width(row->scale, (float)lowest));
}

void dc_threshold_drop_underflow(dc_threshold *row) {
    narrow(row, NULL, -INFINITY, dc_underflow_edge(row->scale, row->best));
}

/* The greatest float that does not exceed `limit`. A float exceeds the one if and only if it exceeds the
 * other. */
static float float_below(double limit) {
    const float nearest = (float)limit;
    return nearest > limit ? nextafterf(nearest, -INFINITY) : nearest;
}

/* The tokens that may be kept are those above this. */
static float lowest_bar(const dc_threshold *row) {
    return float_below(nextafter(row->possible, -INFINITY));
}

static double mean_depth_error(const dc_threshold *row, double total) {
    if (row->scale.rounding == 0 && row->scale.shift_rounding == 0)
        return 0;
    double sum = 0;
    for (size_t id = 0; id < row->vocab; id++)
        sum += row->weights[id] > 0 ? row->weights[id] * dc_depth_error(row->scale, row->logits[id]) : 0;
    return sum / total;
}

static double count_above(const dc_threshold *row, float bar) {
    return dc_sum_above(NULL, row->logits, row->vocab, bar);
}

/* The undecided tokens that a correct engine keeps at the least, taken to be as light as the lightest. */
static void weigh_owed(dc_threshold *row) {
    row->mass.least_total = row->mass.sure_total;
    if (!(row->mass.sure_total < row->mass.total))
        return;
    const float bar = lowest_bar(row);
    float lightest = 1;
    for (size_t id = 0; id < row->vocab; id++)
        lightest = row->logits[id] > bar && row->weights[id] < lightest ? row->weights[id] : lightest;
    const double kept = fmin((double)row->fewest, count_above(row, bar));
    dc_set_least_total(&row->mass, kept - count_above(row, float_below(row->sure)), lightest);
}

void dc_threshold_weigh(dc_threshold *row) {
    const float *weights = row->weights;
    dc_exponentiate(row->logits, row->vocab, row->best, (float)fmin(1 / row->scale.temperature, FLT_MAX),
                    lowest_bar(row), row->weights);
    const double total = dc_sum_above(weights, weights, row->vocab, 0);
    row->mass = (dc_mass){.total = total,
                          .sure_total = isinf(row->sure) ? total
                                                         : dc_sum_above(weights, row->logits, row->vocab,
                                                                        float_below(row->sure))};
    weigh_owed(row);
    dc_set_tolerance(&row->mass, row->scale, row->best, dc_sum_error_of(weights, row->vocab, total),
                     mean_depth_error(row, total));
}

static void owe_at_most(dc_threshold *row, double count) {
    if (count < (double)row->fewest)
        row->fewest = (size_t)count;
}

/* Goes down the tokens that may be kept, adding up their `amounts` (NULL: 1 each). Gives the logit with which
 * the sum reaches `goal`, or -inf. It bisects the logits until one value is left between its ends. */
static float descend(const dc_threshold *row, const float *amounts, double goal) {
    float low = lowest_bar(row), high = row->best; /* the answer is in (low, high], and `high` is a logit */
    if (dc_sum_above(amounts, row->logits, row->vocab, low) < goal)
        return -INFINITY;
    double reach = 4; /* the answer is mostly near the best, and `low` may be very far from it */
    for (;;) {
        const float next = dc_greatest(row->logits, row->vocab, nextafterf(high, -INFINITY));
        if (!(next > low))
            return high;
        const float middle = fminf(next, (float)fmax(high - reach, low / 2.0 + high / 2.0));
        const float bar = middle > low ? middle : next;
        if (dc_sum_above(amounts, row->logits, row->vocab, bar) >= goal)
            low = bar;
        else
            high = bar == next ? next : dc_greatest(row->logits, row->vocab, bar);
        reach *= 2;
    }
}

/* The logit after `last`, or -inf. If `last` ties with a token beyond the goal, that is `last` again.
 * `needed` is set to the number of tokens that reach the goal, if any do. */
static float first_dropped(const dc_threshold *row, const float *amounts, double goal, float last,
                           double *needed) {
    if (isinf(last))
        return last;
    const float below = nextafterf(last, -INFINITY);
    const double ahead = dc_sum_above(amounts, row->logits, row->vocab, last);
    const double better = count_above(row, last), tied = count_above(row, below) - better;
    const double each = (dc_sum_above(amounts, row->logits, row->vocab, below) - ahead) / tied;
    *needed = better + fmin(fmax(ceil((goal - ahead) / each), 1), tied);
    if (tied > 1 && ahead + each * (tied - 1) >= goal)
        return last;
    const float next = dc_greatest(row->logits, row->vocab, below);
    return next >= row->possible ? next : -INFINITY;
}

/* As dc_keep_until. */
static void keep_until(dc_threshold *row, const dc_known_stage *stage, const float *amounts,
                       double least_goal, double greatest_goal) {
    const float earliest = descend(row, amounts, least_goal);
    const float latest = greatest_goal == least_goal ? earliest : descend(row, amounts, greatest_goal);
    double needed = INFINITY;
    keep_from(row, stage, latest, first_dropped(row, amounts, least_goal, earliest, &needed));
    owe_at_most(row, needed);
}

static void keep_top_k(dc_threshold *row, const dc_known_stage *stage, int64_t k) {
    if ((uint64_t)k < row->vocab)
        keep_until(row, stage, NULL, (double)k, (double)k);
}

static void keep_top_p(dc_threshold *row, const dc_known_stage *stage, double p) {
    dc_threshold_weigh(row);
    const dc_mass mass = row->mass;
    keep_until(row, stage, row->weights, (p - mass.tolerance) * mass.least_total,
               (p + mass.tolerance) * mass.total);
}

static void keep_min_p(dc_threshold *row, const dc_known_stage *stage, double fraction) {
    const double edge = row->best + row->scale.temperature * log(fraction);
    keep_from(row, stage, edge, edge);
    owe_at_most(row, count_above(row, float_below(edge + dc_tie_width(row->scale, (float)edge))));
}

bool dc_threshold_apply(dc_threshold *row, const dc_known_stage *stage, const dc_params *params) {
    /* These two need to know how many tokens are left. */
    if (params->dynatemp_range != 0 || params->min_keep > 1)
        return false;
    if (stage->rule == &dc_temperature_stage)
        row->scale.temperature = params->temperature;
    else if (stage->rule == &dc_top_k_stage)
        keep_top_k(row, stage, params->top_k);
    else if (stage->rule == &dc_top_p_stage)
        keep_top_p(row, stage, params->top_p);
    else if (stage->rule == &dc_min_p_stage)
        keep_min_p(row, stage, params->min_p);
    else
        return false;
    return true;
}
