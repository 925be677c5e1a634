/* From logits to a token. A stage works in place, and sets what it cuts to -inf. */
#include <math.h>
#include <stdlib.h>

#include "tests/soak/program/engine.h"

static float rounded(const soak_sampler *sampler, float value) {
    return sampler->dialect.half_steps ? soak_bf16(value) : value;
}

static float best_of(const soak_sampler *sampler, const float *row) {
    float best = -INFINITY;
    for (size_t id = 0; id < sampler->vocab; id++)
        best = row[id] > best ? row[id] : best;
    return best;
}

/* `p` may be `row`. */
static void softmax(const soak_sampler *sampler, const float *row, float *p) {
    const float best = best_of(sampler, row);
    float sum = 0;
    for (size_t id = 0; id < sampler->vocab; id++)
        sum += p[id] = expf(row[id] - best);
    for (size_t id = 0; id < sampler->vocab; id++)
        p[id] /= sum;
}

static void to_logprobs(const soak_sampler *sampler, float *row) {
    const float best = best_of(sampler, row);
    float sum = 0;
    for (size_t id = 0; id < sampler->vocab; id++)
        sum += expf(row[id] - best);
    const float shift = rounded(sampler, best + logf(sum));
    for (size_t id = 0; id < sampler->vocab; id++)
        row[id] = rounded(sampler, row[id] - shift);
}

static int falling(const void *left, const void *right) {
    const soak_token *a = left, *b = right;
    return a->logit != b->logit ? (a->logit < b->logit) - (a->logit > b->logit) : a->id - b->id;
}

/* Sorts the tokens that are left, best first, and gives their number. Negated ids turn the order of ties. */
static size_t sort_row(const soak_sampler *sampler, const float *row) {
    const int32_t sign = sampler->ties == SOAK_HIGHEST_IDS ? -1 : 1;
    size_t count = 0;
    for (size_t id = 0; id < sampler->vocab; id++)
        if (row[id] > -INFINITY)
            sampler->sorted[count++] = (soak_token){row[id], sign * (int32_t)id};
    qsort(sampler->sorted, count, sizeof *sampler->sorted, falling);
    for (size_t i = 0; i < count; i++)
        sampler->sorted[i].id *= sign;
    return count;
}

static void keep_first(const soak_sampler *sampler, float *row, size_t kept, size_t count) {
    for (size_t i = kept; i < count; i++)
        if (sampler->ties != SOAK_ALL_KEPT || sampler->sorted[i].logit < sampler->sorted[kept - 1].logit)
            row[sampler->sorted[i].id] = -INFINITY;
}

static void choose_temperature(dc_params *params, soak_rng *rng) {
    params->temperature = (const double[]){0.2, 0.6, 0.7, 0.9, 1, 1, 1.3, 2}[soak_below(rng, 8)];
}

static void temperature(const soak_sampler *sampler, float *row, soak_rng *rng) {
    (void)rng;
    const float divisor = (float)sampler->params.temperature, factor = rounded(sampler, 1 / divisor);
    for (size_t id = 0; id < sampler->vocab; id++)
        row[id] = rounded(sampler, sampler->reciprocal ? row[id] * factor : row[id] / divisor);
}

static void choose_top_k(dc_params *params, soak_rng *rng) {
    params->top_k = soak_below(rng, 2) ? 0 : 1 + soak_below(rng, 50);
}

static void top_k(const soak_sampler *sampler, float *row, soak_rng *rng) {
    (void)rng;
    if (sampler->params.top_k)
        keep_first(sampler, row, (size_t)sampler->params.top_k, sort_row(sampler, row));
}

static void choose_top_p(dc_params *params, soak_rng *rng) {
    params->top_p = (const double[]){1, 1, 1, 1, 0.5, 0.9, 0.95, 0.99}[soak_below(rng, 8)];
}

static void top_p(const soak_sampler *sampler, float *row, soak_rng *rng) {
    (void)rng;
    if (sampler->params.top_p == 1)
        return;
    softmax(sampler, row, sampler->scratch);
    const size_t count = sort_row(sampler, row);
    size_t kept = 0;
    for (float sum = 0; kept < count && rounded(sampler, sum) < (float)sampler->params.top_p; kept++)
        sum += rounded(sampler, sampler->scratch[sampler->sorted[kept].id]);
    keep_first(sampler, row, kept, count);
}

static void choose_min_p(dc_params *params, soak_rng *rng) {
    params->min_p = soak_below(rng, 4) ? 0 : 0.01 * (1 + soak_below(rng, 20));
}

static void min_p(const soak_sampler *sampler, float *row, soak_rng *rng) {
    (void)rng;
    if (sampler->params.min_p == 0)
        return;
    float *p = sampler->scratch;
    softmax(sampler, row, p);
    const float bar = rounded(sampler, rounded(sampler, best_of(sampler, p)) * (float)sampler->params.min_p);
    for (size_t id = 0; id < sampler->vocab; id++)
        row[id] = rounded(sampler, p[id]) < bar ? -INFINITY : row[id];
}

/* The dialect orders the first four. Any others run behind them, in the order of this table. */
static const struct {
    void (*choose)(dc_params *params, soak_rng *rng);
    void (*apply)(const soak_sampler *sampler, float *row, soak_rng *rng);
} STAGES[] = {[DC_TEMPERATURE] = {choose_temperature, temperature},
              [DC_TOP_K] = {choose_top_k, top_k},
              [DC_TOP_P] = {choose_top_p, top_p},
              [DC_MIN_P] = {choose_min_p, min_p}};

enum { STAGE_COUNT = sizeof STAGES / sizeof *STAGES };

void soak_choose_settings(dc_params *params, soak_rng *rng) {
    for (size_t i = 0; i < STAGE_COUNT; i++)
        STAGES[i].choose(params, rng);
}

void soak_to_probabilities(const soak_sampler *sampler, float *row, soak_rng *rng) {
    if (sampler->dialect.pick_from == DC_PICK_LOGPROBS)
        to_logprobs(sampler, row);
    for (size_t i = 0; i < STAGE_COUNT; i++)
        STAGES[i < DC_STAGE_COUNT ? (size_t)sampler->dialect.sampler_order[i] : i].apply(sampler, row, rng);
    softmax(sampler, row, row);
}

static int32_t by_running_sum(const soak_sampler *sampler, const float *weights, float u) {
    float total = 0, sum = 0;
    for (size_t id = 0; id < sampler->vocab; id++)
        total += weights[id];
    int32_t last = 0;
    for (size_t id = 0; id < sampler->vocab && !(sum > u * total); id++) {
        sum += weights[id];
        last = weights[id] > 0 ? (int32_t)id : last;
    }
    return last;
}

int32_t soak_draw_token(const soak_sampler *sampler, const float *weights, soak_rng *rng, dc_uniform *u) {
    if (sampler->draw == SOAK_RUNNING_SUM) {
        *u = (dc_uniform){true, soak_uniform(rng)};
        return by_running_sum(sampler, weights, (float)u->value);
    }
    int32_t winner = 0;
    float record = -INFINITY;
    for (size_t id = 0; id < sampler->vocab; id++) {
        const float uniform = soak_uniform(rng);
        if (!(weights[id] > 0))
            continue;
        const float wait = -logf(fmaxf(uniform, 0x1p-25f));
        const float score =
            sampler->draw == SOAK_GUMBEL ? logf(weights[id]) - logf(wait) : weights[id] / wait;
        if (score > record) {
            record = score;
            winner = (int32_t)id;
        }
    }
    return winner;
}
