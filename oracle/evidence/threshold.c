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

static float below_best(const dc_threshold *row, double depth) {
    return fminf(float_below(row->best - depth), nextafterf(row->best, -INFINITY));
}

static bool rounds_to_half(const dc_threshold *row) {
    return row->scale.rounding != 0 || row->scale.shift_rounding != 0;
}

static double mean_depth_error(const dc_threshold *row, double total) {
    const dc_pool *pool = &row->pool;
    double sum = 0;
    for (size_t i = 0; rounds_to_half(row) && i < pool->count; i++)
        sum += pool->weights[i] > 0 ? pool->weights[i] * dc_depth_error(row->scale, pool->logits[i]) : 0;
    return sum / total;
}

/* Of the pool's tokens: their weights, or their number. */
static double sum_above(const dc_threshold *row, bool by_weight, float bar) {
    return dc_sum_above(by_weight ? row->pool.weights : NULL, row->pool.logits, row->pool.count, bar);
}

static double count_above(const dc_threshold *row, float bar) {
    return bar >= row->pool.floor ? sum_above(row, false, bar)
                                  : dc_sum_above(NULL, row->logits, row->vocab, bar);
}

static float greatest_up_to(const dc_threshold *row, float ceiling) {
    const float greatest = dc_greatest(row->pool.logits, row->pool.count, ceiling);
    return isinf(greatest) && row->pool.floor > lowest_bar(row)
               ? dc_greatest(row->logits, row->vocab, ceiling)
               : greatest;
}

/* The undecided tokens that a correct engine keeps at the least, taken to be as light as the lightest. */
static void weigh_owed(dc_threshold *row) {
    row->mass.least_total = row->mass.sure_total;
    if (!(row->mass.sure_total < row->mass.total))
        return;
    const dc_pool *pool = &row->pool;
    const float bar = lowest_bar(row);
    float lightest = 1;
    for (size_t i = 0; i < pool->count; i++)
        lightest = pool->logits[i] > bar && pool->weights[i] < lightest ? pool->weights[i] : lightest;
    const double kept = fmin((double)row->fewest, count_above(row, bar));
    dc_set_least_total(&row->mass, kept - count_above(row, float_below(row->sure)), lightest);
}

static float inverse_temperature(const dc_threshold *row) {
    return (float)fmin(1 / row->scale.temperature, FLT_MAX);
}

static void exponentiate(dc_threshold *row) {
    dc_pool *pool = &row->pool;
    dc_exponentiate(pool->logits, pool->count, row->best, inverse_temperature(row), lowest_bar(row),
                    dc_pool_weights_to_set(pool));
}

/* `tail` is the weight of the kept tokens outside the pool, each of them lighter than a sum's grain. */
static void weigh_pool(dc_threshold *row, double tail) {
    const dc_pool *pool = &row->pool;
    exponentiate(row);
    const double total = dc_sum_above(pool->weights, pool->weights, pool->count, 0) + tail;
    row->mass =
        (dc_mass){.total = total,
                  .sure_total = isinf(row->sure) ? total : sum_above(row, true, float_below(row->sure))};
    weigh_owed(row);
    dc_set_tolerance(&row->mass, row->scale, row->best, dc_sum_error_of(pool->weights, pool->count, total),
                     mean_depth_error(row, total));
}

void dc_threshold_weigh(dc_threshold *row) {
    dc_pool_hold(&row->pool, lowest_bar(row));
    weigh_pool(row, 0);
    dc_pool_spread(&row->pool);
}

/* The pieces do not depend on the number of threads, so neither does their sum. */
enum { TAIL_PIECES = 8, SMALLEST_SHARED_ROW = 16384 };

typedef struct parting {
    dc_threshold *row;
    float floor;
    double tails[TAIL_PIECES];
} parting;

/* One part lists the tokens above the floor, and each of the others weighs some of the rest. */
static void do_parting(void *task, size_t part) {
    parting *self = task;
    dc_threshold *row = self->row;
    if (part == TAIL_PIECES) {
        dc_pool_hold(&row->pool, self->floor);
        return;
    }
    const size_t length = row->vocab / TAIL_PIECES / DC_SUM_BLOCK * DC_SUM_BLOCK, first = part * length;
    self->tails[part] =
        dc_weigh_tail(row->logits + first, part + 1 < TAIL_PIECES ? length : row->vocab - first, row->best,
                      inverse_temperature(row), self->floor);
}

/* Sets `mass`. Until something is cut, most tokens are so light that only their sum matters. */
static void weigh_for_top_p(dc_threshold *row) {
    if (!isinf(row->sure) || row->possible != -FLT_MAX || rounds_to_half(row)) {
        dc_pool_hold(&row->pool, lowest_bar(row));
        weigh_pool(row, 0);
        return;
    }
    const double light_depth = 17; /* exp(-17) < DC_SUM_GRAIN */
    parting task = {.row = row, .floor = below_best(row, light_depth * row->scale.temperature)};
    dc_crew_run(row->vocab < SMALLEST_SHARED_ROW ? NULL : row->crew, TAIL_PIECES + 1, do_parting, &task);
    double tail = 0;
    for (size_t piece = 0; row->pool.is_list && piece < TAIL_PIECES; piece++)
        tail += task.tails[piece];
    weigh_pool(row, tail);
}

static void owe_at_most(dc_threshold *row, double count) {
    if (count < (double)row->fewest)
        row->fewest = (size_t)count;
}

/* Leaves in the pool the tokens that reach the goal and not many more; or all, if they do not reach it. */
static void close_in(dc_threshold *row, bool by_weight, double goal) {
    dc_pool *pool = &row->pool;
    const float lowest = lowest_bar(row), last = fmaxf(lowest, pool->floor);
    const double enough = goal * (1 + 1e-5); /* the sum over a shorter list rounds differently */
    const double first_step = by_weight ? 2 * row->scale.temperature : 2;
    float bar = row->best, short_of = bar;
    bool reached = false;
    for (int doublings = 0; !reached && bar > last; doublings++) {
        short_of = bar;
        bar = doublings > 6 ? last : fmaxf(below_best(row, ldexp(first_step, doublings)), last);
        reached = sum_above(row, by_weight, bar) >= enough;
    }
    /* Tokens multiply with depth, and a few more passes may make the list short enough to have. */
    for (int halvings = 0; reached && !pool->is_list && halvings < 3; halvings++) {
        const float middle = bar / 2 + short_of / 2;
        if (sum_above(row, by_weight, middle) >= enough)
            bar = middle;
        else
            short_of = middle;
    }
    const bool was_list = pool->is_list;
    dc_pool_hold(pool, reached ? bar : lowest);
    if (by_weight && (was_list || pool->is_list))
        exponentiate(row);
}

/* Goes down the tokens that may be kept, adding up their weights or their number. Gives the logit with which
 * the sum reaches `goal`, or -inf. It bisects the logits until one value is left between its ends. */
static float descend(const dc_threshold *row, bool by_weight, double goal) {
    const dc_pool *pool = &row->pool;
    /* The answer is in (low, high], and `high` is a logit. */
    float low = fmaxf(lowest_bar(row), pool->floor), high = row->best;
    if (sum_above(row, by_weight, low) < goal)
        return -INFINITY;
    double reach = 4; /* the answer is mostly near the best, and `low` may be very far from it */
    for (;;) {
        const float next = dc_greatest(pool->logits, pool->count, nextafterf(high, -INFINITY));
        if (!(next > low))
            return high;
        const float middle = fminf(next, (float)fmax(high - reach, low / 2.0 + high / 2.0));
        const float bar = middle > low ? middle : next;
        if (sum_above(row, by_weight, bar) >= goal)
            low = bar;
        else
            high = bar == next ? next : dc_greatest(pool->logits, pool->count, bar);
        reach *= 2;
    }
}

/* The logit after `last`, or -inf. If `last` ties with a token beyond the goal, that is `last` again.
 * `needed` is set to the number of tokens that reach the goal, if any do. */
static float first_dropped(const dc_threshold *row, bool by_weight, double goal, float last, double *needed) {
    if (isinf(last))
        return last;
    const float below = nextafterf(last, -INFINITY);
    const double ahead = sum_above(row, by_weight, last);
    const double better = count_above(row, last), tied = count_above(row, below) - better;
    const double each = (sum_above(row, by_weight, below) - ahead) / tied;
    *needed = better + fmin(fmax(ceil((goal - ahead) / each), 1), tied);
    if (tied > 1 && ahead + each * (tied - 1) >= goal)
        return last;
    const float next = greatest_up_to(row, below);
    return next >= row->possible ? next : -INFINITY;
}

/* As dc_keep_until. */
static void keep_until(dc_threshold *row, const dc_known_stage *stage, bool by_weight, double least_goal,
                       double greatest_goal) {
    close_in(row, by_weight, greatest_goal);
    const float earliest = descend(row, by_weight, least_goal);
    const float latest = greatest_goal == least_goal ? earliest : descend(row, by_weight, greatest_goal);
    double needed = INFINITY;
    keep_from(row, stage, latest, first_dropped(row, by_weight, least_goal, earliest, &needed));
    owe_at_most(row, needed);
}

static void keep_top_k(dc_threshold *row, const dc_known_stage *stage, int64_t k) {
    if ((uint64_t)k < row->vocab)
        keep_until(row, stage, false, (double)k, (double)k);
}

static void keep_top_p(dc_threshold *row, const dc_known_stage *stage, double p) {
    weigh_for_top_p(row);
    const dc_mass mass = row->mass;
    keep_until(row, stage, true, (p - mass.tolerance) * mass.least_total, (p + mass.tolerance) * mass.total);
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
