#include "oracle/law.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "support/arena.h"

/* Sides of a comparison that lie this close, relatively, are undecided. */
#define TOLERANCE 1e-4
/* exp() of anything lower is 0 in f32, and in f64. */
#define F32_UNDERFLOW (-104.0)
#define F64_UNDERFLOW (-746.0)
/* An engine's p below this may be 0, or anything up to it. */
#define TINY_P 1e-36

struct dc_ranked {
    float logit, amount;
};

enum { BUCKET_SHIFT = 19, BUCKETS = 1 << (31 - BUCKET_SHIFT), SMALL_VOCAB = 256 };

/* A law on its way through the stages. */
typedef struct build {
    dc_law *law;
    double temperature; /* 1 until that stage */
    double blur;
    double weighed_at; /* the temperature that law->weights hold, or 0 */
} build;

void dc_law_free(dc_law *law) {
    free(law->weights);
    free(law->ranked);
    free(law->buckets);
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

/* Brings the weights, their totals and the tolerance up to date with the stages so far. */
static void weigh(build *b) {
    dc_law *law = b->law;
    const float *logits = law->logits;
    float *weights = law->weights;
    const double scale = 1 / b->temperature, floor = fmax(law->possible, law->best + F32_UNDERFLOW / scale);
    const bool fresh = b->weighed_at == b->temperature;
    double total = 0, sure_total = 0;
    for (size_t id = 0; id < law->vocab; id++) {
        if (!(logits[id] >= floor)) {
            weights[id] = 0;
            continue;
        }
        if (!fresh)
            weights[id] = expf((float)(((double)logits[id] - law->best) * scale));
        total += weights[id];
        sure_total += logits[id] > law->sure ? weights[id] : 0;
    }
    /* An engine that adds the weights up in f32 loses those below half an ulp of the sum. */
    const float negligible = (float)total * 0x1p-24f;
    double lost = 0;
    for (size_t id = 0; id < law->vocab; id++)
        lost += weights[id] < negligible ? weights[id] : 0;
    b->weighed_at = b->temperature;
    law->total = total;
    law->sure_total = sure_total;
    law->tolerance = expm1(fmin(tie_width(b, law->best) * scale, 50)) + lost / total;
}

/* Rises as the logit falls: 16 buckets for each doubling of the distance from the best. */
static size_t bucket_of(const dc_law *law, float logit) {
    return law->vocab <= SMALL_VOCAB ? 0 : (dc_bits_of(law->best - logit) & 0x7fffffff) >> BUCKET_SHIFT;
}

static int by_falling_logit(const void *a, const void *b) {
    const float x = ((const struct dc_ranked *)a)->logit, y = ((const struct dc_ranked *)b)->logit;
    return (x < y) - (x > y);
}

/* Goes down the tokens that may be kept, adding up their `amounts` (NULL: 1 each). Gives the logit with which
 * the sum reaches `goal` and the one after it, or -inf. Only the bucket where that happens is sorted. */
static bool descend(dc_law *law, const float *amounts, double goal, float *last, float *next) {
    const size_t bucket_count = law->vocab <= SMALL_VOCAB ? 1 : BUCKETS;
    memset(law->buckets, 0, bucket_count * sizeof *law->buckets);
    for (size_t id = 0; id < law->vocab; id++)
        if (dc_law_may_keep(law, id))
            law->buckets[bucket_of(law, law->logits[id])] += amounts ? amounts[id] : 1;
    double sum = 0;
    size_t bucket = 0, count = 0;
    while (bucket < bucket_count && sum + law->buckets[bucket] < goal)
        sum += law->buckets[bucket++];
    *last = *next = -INFINITY;
    for (size_t id = 0; bucket < bucket_count && id < law->vocab; id++) {
        const float logit = law->logits[id];
        if (!dc_law_may_keep(law, id) || bucket_of(law, logit) < bucket)
            continue;
        if (bucket_of(law, logit) > bucket)
            *next = logit > *next ? logit : *next;
        else if (DC_RESERVE(law->ranked, law->ranked_capacity, count + 1))
            law->ranked[count++] = (struct dc_ranked){logit, amounts ? amounts[id] : 1};
        else
            return false;
    }
    if (!count)
        return true;
    qsort(law->ranked, count, sizeof *law->ranked, by_falling_logit);
    size_t at = 0;
    for (; at + 1 < count && sum + law->ranked[at].amount < goal; at++)
        sum += law->ranked[at].amount;
    *last = law->ranked[at].logit;
    *next = at + 1 < count ? law->ranked[at + 1].logit : *next;
    return true;
}

/* Every correct engine keeps the tokens above `first_dropped`, and none keeps those below `last_kept`. */
static void cut(build *b, dc_stage stage, float first_dropped, float last_kept) {
    narrow(b->law, stage, first_dropped + tie_width(b, first_dropped), last_kept - tie_width(b, last_kept));
}

static bool keep_top_k(build *b, int64_t k) {
    float last, next;
    if (k <= 0 || (uint64_t)k >= b->law->vocab)
        return true;
    if (!descend(b->law, NULL, (double)k, &last, &next))
        return false;
    cut(b, DC_TOP_K, next, last);
    return true;
}

static bool keep_top_p(build *b, double p) {
    dc_law *law = b->law;
    if (p >= 1)
        return true;
    weigh(b);
    float last, next, unused;
    if (!descend(law, law->weights, (p - law->tolerance) * law->sure_total, &unused, &next) ||
        !descend(law, law->weights, (p + law->tolerance) * law->total, &last, &unused))
        return false;
    cut(b, DC_TOP_P, next, last);
    return true;
}

static void keep_min_p(build *b, double fraction) {
    if (fraction <= 0)
        return;
    const double edge = b->law->best + b->temperature * log(fraction), width = tie_width(b, (float)edge);
    narrow(b->law, DC_MIN_P, edge + width, edge - width);
}

bool dc_law_build(dc_law *law, const dc_dialect *dialect, const dc_params *params, const float *logits,
                  size_t vocab, float best, double blur) {
    if (!law->weights) {
        law->weights = calloc(vocab, sizeof *law->weights);
        law->buckets = calloc(BUCKETS, sizeof *law->buckets);
    }
    law->logits = logits;
    law->vocab = vocab;
    law->best = best;
    law->sure = -INFINITY;
    law->possible = -FLT_MAX;
    build b = {.law = law, .temperature = 1, .blur = blur};
    bool ok = law->weights && law->buckets;
    for (size_t i = 0; ok && i < DC_STAGE_COUNT; i++) {
        const dc_stage stage = dialect->sampler_order[i];
        if (stage == DC_TEMPERATURE)
            b.temperature = params->temperature;
        else if (stage == DC_MIN_P)
            keep_min_p(&b, params->min_p);
        else
            ok = stage == DC_TOP_K ? keep_top_k(&b, params->top_k) : keep_top_p(&b, params->top_p);
    }
    if (!ok)
        return false;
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
    const float own = weights[id];
    double total = 0, before = 0, heavier = 0, equal = 0, heaviest_total = 0;
    float heaviest = 0;
    for (size_t other = 0; other < vocab; other++) {
        const float weight = weights[other];
        if (other == id)
            before = total;
        total += weight;
        heavier += weight > own ? weight : 0;
        equal += weight == own ? weight : 0;
        if (weight >= heaviest) {
            heaviest_total = weight > heaviest ? weight : heaviest_total + weight;
            heaviest = weight;
        }
    }
    *by_rank = (dc_outcome){heavier / total, (heavier + equal) / total, heaviest_total / total, 0};
    *by_id = (dc_outcome){before / total, (before + own) / total, 0.5, 0};
    return total;
}
