#include "oracle/evidence/sums.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "reference/stages/stage.h"

typedef float floats __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t ints __attribute__((vector_size(16), aligned(4), may_alias));

/* A stride keeps four vectors in flight. A block is short enough to be added up in f32. */
enum { LANES = 4, VECTORS = 4, STRIDE = LANES * VECTORS, BLOCK = 16 * STRIDE };

static inline floats load(const float *at) {
    return *(const floats *)at;
}

float dc_greatest(const float *values, size_t count, float ceiling) {
    float greatest = -INFINITY;
    for (size_t at = 0; at < count; at += STRIDE) {
        /* A new greatest value is rare, so the vectors only look for one. */
        ints found = {at + STRIDE > count};
        for (size_t i = at; at + STRIDE <= count && i < at + STRIDE; i += LANES)
            found |= (load(values + i) > greatest) & (load(values + i) <= ceiling);
        if (!(found[0] | found[1] | found[2] | found[3]))
            continue;
        for (size_t i = at; i < at + STRIDE && i < count; i++)
            greatest = values[i] > greatest && values[i] <= ceiling ? values[i] : greatest;
    }
    return greatest;
}

double dc_sum_above(const float *amounts, const float *keys, size_t count, float bar) {
    const floats ones = {1, 1, 1, 1};
    double sum = 0;
    size_t at = 0;
    for (; at + BLOCK <= count; at += BLOCK) {
        floats sums[VECTORS] = {{0}};
        for (size_t i = at; i < at + BLOCK; i += STRIDE)
#pragma GCC unroll 4
            for (size_t v = 0; v < VECTORS; v++) {
                const floats amount = amounts ? load(amounts + i + v * LANES) : ones;
                sums[v] += (floats)((load(keys + i + v * LANES) > bar) & (ints)amount);
            }
        const floats all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        sum += (all[0] + all[1]) + (all[2] + all[3]);
    }
    for (; at < count; at++)
        sum += !(keys[at] > bar) ? 0 : amounts ? amounts[at] : 1;
    return sum;
}

double dc_sum_error_of(const float *weights, size_t count, double total) {
    const float grain = (float)(total * DC_SUM_GRAIN);
    return dc_running_sum_error(fmax(1 - dc_sum_above(weights, weights, count, grain) / total, 0),
                                dc_sum_above(NULL, weights, count, grain));
}

/* exp(z) = 2^n exp(r), with n the integer nearest z / ln 2, and a Taylor series for |r| <= ln 2 / 2. */
static inline floats weigh(floats logits, float best, float scale, float bar) {
    const float rounder = 0x1.8p23f, ln2_high = 0x1.62e4p-1f, ln2_low = 0x1.7f7d1cp-20f;
    floats z = (logits - best) * scale;
    const ints kept = (logits > bar) & (z > -86.0f);
    z = (floats)((ints)z & kept);
    const floats n = (z * 0x1.715476p0f + rounder) - rounder, r = (z - n * ln2_high) - n * ln2_low,
                 r2 = r * r;
    const floats tail =
        (1 / 2.0f + r * (1 / 6.0f)) + r2 * ((1 / 24.0f + r * (1 / 120.0f)) + r2 * (1 / 720.0f));
    const floats power = (floats)((__builtin_convertvector(n, ints) + 127) << 23);
    return (floats)((ints)((1.0f + (r + r2 * tail)) * power) & kept);
}

void dc_exponentiate(const float *logits, size_t count, float best, float scale, float bar, float *weights) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        *(floats *)(weights + at) = weigh(load(logits + at), best, scale, bar);
    floats rest = {0};
    memcpy(&rest, logits + at, (count - at) * sizeof(float));
    rest = weigh(rest, best, scale, bar);
    memcpy(weights + at, &rest, (count - at) * sizeof(float));
}
