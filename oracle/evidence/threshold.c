#include "oracle/evidence/threshold.h"

#include <float.h>
#include <math.h>

#include "oracle/evidence/sums.h"

/* exp() of anything lower is 0, even in f64. */
#define F64_UNDERFLOW (-746.0)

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

void dc_threshold_drop_underflow(dc_threshold *row, float best) {
    narrow(row, NULL, -INFINITY,
           best + F64_UNDERFLOW * row->scale.temperature - dc_tie_width(row->scale, best));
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

void dc_threshold_weigh(dc_threshold *row) {
    const float *weights = row->weights;
    dc_exponentiate(row->logits, row->vocab, row->best, (float)fmin(1 / row->scale.temperature, FLT_MAX),
                    lowest_bar(row), row->weights);
    const double total = dc_sum_above(weights, weights, row->vocab, 0);
    const double lost = 1 - dc_sum_above(weights, weights, row->vocab, (float)total * 0x1p-24f) / total;
    row->mass = (dc_mass){
        .total = total,
        .sure_total =
            isinf(row->sure) ? total : dc_sum_above(weights, row->logits, row->vocab, float_below(row->sure)),
        .tolerance = dc_p_tolerance(row->scale, row->best, lost)};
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

/* The logit after `last`, or -inf. If `last` ties with a token beyond the goal, that is `last` again. */
static float first_dropped(const dc_threshold *row, const float *amounts, double goal, float last) {
    if (isinf(last))
        return last;
    const float below = nextafterf(last, -INFINITY);
    const double ahead = dc_sum_above(amounts, row->logits, row->vocab, last);
    const double tied = dc_sum_above(NULL, row->logits, row->vocab, below) -
                        dc_sum_above(NULL, row->logits, row->vocab, last);
    const double each = (dc_sum_above(amounts, row->logits, row->vocab, below) - ahead) / tied;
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
    keep_from(row, stage, latest, first_dropped(row, amounts, least_goal, earliest));
}

static void keep_top_k(dc_threshold *row, const dc_known_stage *stage, int64_t k) {
    if ((uint64_t)k < row->vocab)
        keep_until(row, stage, NULL, (double)k, (double)k);
}

static void keep_top_p(dc_threshold *row, const dc_known_stage *stage, double p) {
    dc_threshold_weigh(row);
    const dc_mass mass = row->mass;
    keep_until(row, stage, row->weights, (p - mass.tolerance) * mass.sure_total,
               (p + mass.tolerance) * mass.total);
}

static void keep_min_p(dc_threshold *row, const dc_known_stage *stage, double fraction) {
    const double edge = row->best + row->scale.temperature * log(fraction);
    keep_from(row, stage, edge, edge);
}

bool dc_threshold_apply(dc_threshold *row, const dc_known_stage *stage, const dc_params *params) {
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
