#include "oracle/evidence/law.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "oracle/evidence/sums.h"

/* Sides of a comparison that lie this close, relatively, are undecided. */
#define TOLERANCE 1e-4
/* exp() of anything lower is 0, even in f64. */
#define F64_UNDERFLOW (-746.0)
/* An engine's p below this may be 0, or anything up to it. */
#define TINY_P 1e-36

/* A law on its way through the stages. */
typedef struct build {
    dc_law *law;
    double temperature; /* 1 until that stage */
    double blur;
} build;

void dc_law_free(dc_law *law) {
    free(law->weights);
}

/* How close to `logit` another must be for the two to count as tied. Beyond the stated tolerance it allows
 * for the engine's rounding of logit / temperature, which matters only when that quotient is in the hundreds.
 */
static double tie_width(const build *b, float logit) {
    return fmax(TOLERANCE * b->temperature, 2 * (b->blur + 2 * dc_ulp(DC_F32, logit)));
}

static void narrow(dc_law *law, dc_stage stage, double sure, double possible) {
    law->sure = fmax(law->sure, sure);
    if (possible > law->possible) {
        law->possible = possible;
        law->cut_by = stage;
    }
}

/* The greatest float that does not exceed `limit`. A float exceeds the one if and only if it exceeds the
 * other. */
static float float_below(double limit) {
    const float nearest = (float)limit;
    return nearest > limit ? nextafterf(nearest, -INFINITY) : nearest;
}

/* The tokens that may be kept are those above this. */
static float lowest_bar(const dc_law *law) {
    return float_below(nextafter(law->possible, -INFINITY));
}

/* Brings the weights, their totals and the tolerance up to date with the stages so far. */
static void weigh(build *b) {
    dc_law *law = b->law;
    const float *weights = law->weights;
    const double scale = 1 / b->temperature;
    dc_exponentiate(law->logits, law->vocab, law->best, (float)fmin(scale, FLT_MAX), lowest_bar(law),
                    law->weights);
    law->total = dc_sum_above(weights, weights, law->vocab, 0);
    law->sure_total = isinf(law->sure)
                          ? law->total
                          : dc_sum_above(weights, law->logits, law->vocab, float_below(law->sure));
    /* An engine that adds the weights up in f32 loses those below half an ulp of the sum. */
    const double lost =
        1 - dc_sum_above(weights, weights, law->vocab, (float)law->total * 0x1p-24f) / law->total;
    law->tolerance = expm1(fmin(tie_width(b, law->best) * scale, 50)) + lost;
}

/* Goes down the tokens that may be kept, adding up their `amounts` (NULL: 1 each). Gives the logit with which
 * the sum reaches `goal`, or -inf. It bisects the logits until one value is left between its ends, and sorts
 * nothing. */
static float descend(const dc_law *law, const float *amounts, double goal) {
    float low = lowest_bar(law), high = law->best; /* the answer is in (low, high], and `high` is a logit */
    if (dc_sum_above(amounts, law->logits, law->vocab, low) < goal)
        return -INFINITY;
    double reach = 4; /* the answer is mostly near the best, and `low` may be very far from it */
    for (float next; (next = dc_greatest(law->logits, law->vocab, nextafterf(high, -INFINITY))) > low;
         reach *= 2) {
        const float middle = fminf(next, (float)fmax(high - reach, low / 2.0 + high / 2.0));
        const float bar = middle > low ? middle : next;
        if (dc_sum_above(amounts, law->logits, law->vocab, bar) >= goal)
            low = bar;
        else
            high = bar == next ? next : dc_greatest(law->logits, law->vocab, bar);
    }
    return high;
}

/* The logit after `last`, or -inf. If `last` ties with a token beyond the goal, that is `last` again. */
static float first_dropped(const dc_law *law, const float *amounts, double goal, float last) {
    if (isinf(last))
        return last;
    const float below = nextafterf(last, -INFINITY);
    const double ahead = dc_sum_above(amounts, law->logits, law->vocab, last);
    const double tied = dc_sum_above(NULL, law->logits, law->vocab, below) -
                        dc_sum_above(NULL, law->logits, law->vocab, last);
    const double each = (dc_sum_above(amounts, law->logits, law->vocab, below) - ahead) / tied;
    return tied > 1 && ahead + each * (tied - 1) >= goal ? last : dc_greatest(law->logits, law->vocab, below);
}

/* Keeps the likeliest tokens until their amounts reach a goal, which rounding leaves between two values. */
static void keep_until(build *b, dc_stage stage, const float *amounts, double least_goal,
                       double greatest_goal) {
    const float earliest = descend(b->law, amounts, least_goal);
    const float dropped = first_dropped(b->law, amounts, least_goal, earliest);
    const float latest = greatest_goal == least_goal ? earliest : descend(b->law, amounts, greatest_goal);
    narrow(b->law, stage, dropped + tie_width(b, dropped), latest - tie_width(b, latest));
}

static void keep_top_k(build *b, int64_t k) {
    if (k > 0 && (uint64_t)k < b->law->vocab)
        keep_until(b, DC_TOP_K, NULL, (double)k, (double)k);
}

static void keep_top_p(build *b, double p) {
    const dc_law *law = b->law;
    if (p >= 1)
        return;
    weigh(b);
    keep_until(b, DC_TOP_P, law->weights, (p - law->tolerance) * law->sure_total,
               (p + law->tolerance) * law->total);
}

static void keep_min_p(build *b, double fraction) {
    if (fraction <= 0)
        return;
    const double edge = b->law->best + b->temperature * log(fraction), width = tie_width(b, (float)edge);
    narrow(b->law, DC_MIN_P, edge + width, edge - width);
}

bool dc_law_build(dc_law *law, const dc_dialect *dialect, const dc_params *params, const float *logits,
                  size_t vocab, float best, double blur) {
    if (!law->weights)
        law->weights = calloc(vocab, sizeof *law->weights);
    if (!law->weights)
        return false;
    law->logits = logits;
    law->vocab = vocab;
    law->best = best;
    law->sure = -INFINITY;
    law->possible = -FLT_MAX;
    build b = {.law = law, .temperature = 1, .blur = blur};
    for (size_t i = 0; i < DC_STAGE_COUNT; i++) {
        const dc_stage stage = dialect->sampler_order[i];
        if (stage == DC_TEMPERATURE)
            b.temperature = params->temperature;
        else if (stage == DC_TOP_K)
            keep_top_k(&b, params->top_k);
        else if (stage == DC_TOP_P)
            keep_top_p(&b, params->top_p);
        else
            keep_min_p(&b, params->min_p);
    }
    narrow(law, DC_TEMPERATURE, -INFINITY, best + F64_UNDERFLOW * b.temperature - tie_width(&b, best));
    weigh(&b);
    return true;
}

double dc_law_least(const dc_law *law, size_t id) {
    const double p = dc_law_keeps_surely(law, id) ? dc_law_p(law, id) / (1 + law->tolerance) : 0;
    return p < TINY_P ? 0 : p;
}

double dc_law_greatest(const dc_law *law, size_t id) {
    if (!dc_law_may_keep(law, id))
        return 0;
    /* The best token, whose weight is 1, is kept whatever else is. */
    const double weight = law->weights[id];
    const double total = fmax(law->sure_total + (dc_law_keeps_surely(law, id) ? 0 : weight), 1);
    return fmax(weight / total, TINY_P) * (1 + law->tolerance);
}

double dc_law_doubt(const dc_law *law) {
    return 1 - law->sure_total / law->total;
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
