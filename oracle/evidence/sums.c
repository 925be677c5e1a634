#include "oracle/evidence/sums.h"

#include <math.h>
#include <string.h>

#include "oracle/evidence/scan.h"
#include "reference/stages/stage.h"

/* A sum has STRIDE lanes at every width, so that every processor gives the same bits. */
enum { STRIDE = 16, BLOCK = DC_SUM_BLOCK };

#define LOG2_E 0x1.715476p0f
#define ROUNDER 0x1.8p23f /* added to a value, it leaves the nearest integer in the lowest bits */

__attribute__((always_inline)) static inline float add_stride(const void *lanes) {
    typedef float four __attribute__((vector_size(16)));
    four parts[STRIDE / 4];
    memcpy(parts, lanes, sizeof parts);
    const four all = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    return (all[0] + all[1]) + (all[2] + all[3]);
}

#define KERNELS "oracle/evidence/sums_kernels.h"
#include "oracle/evidence/widths.h"

const dc_summers *dc_summers_at(size_t index) {
    return TABLE_AT(summers, index);
}

float dc_greatest(const float *values, size_t count, float ceiling) {
    size_t at = count - count % BLOCK;
    float greatest = at ? dc_summers_at(0)->greatest(values, at, ceiling) : -INFINITY;
    for (; at < count; at++)
        greatest = values[at] > greatest && values[at] <= ceiling ? values[at] : greatest;
    return greatest;
}

double dc_sum_above(const float *amounts, const float *keys, size_t count, float bar) {
    if (!amounts)
        return (double)dc_count_above(dc_kernels_at(0), keys, DC_F32, count, bar);
    size_t at = count - count % BLOCK;
    double sum = dc_summers_at(0)->sum_above(amounts, keys, at, bar);
    for (; at < count; at++)
        sum += keys[at] > bar ? amounts[at] : 0;
    return sum;
}

double dc_sum_error_of(const float *weights, size_t count, double total) {
    const float grain = (float)(total * DC_SUM_GRAIN);
    return dc_running_sum_error(fmax(1 - dc_sum_above(weights, weights, count, grain) / total, 0),
                                dc_sum_above(NULL, weights, count, grain));
}

void dc_exponentiate(const float *logits, size_t count, float best, float scale, float bar, float *weights) {
    dc_summers_at(0)->exponentiate(logits, count, best, scale, bar, weights);
}

double dc_weigh_tail(const float *logits, size_t count, float best, float scale, float ceiling) {
    const size_t whole = count - count % BLOCK;
    const double sum = dc_summers_at(0)->weigh_tail(logits, whole, best, scale, ceiling);
    if (whole == count)
        return sum;
    float rest[BLOCK];
    for (size_t i = 0; i < BLOCK; i++)
        rest[i] = whole + i < count ? logits[whole + i] : NAN;
    return sum + dc_summers_at(0)->weigh_tail(rest, BLOCK, best, scale, ceiling);
}

/* Which words have a mark cannot be foreseen, so they are sorted out first, with no branch. */
static size_t list_marks(const uint64_t *marks, size_t words, size_t first, int32_t *ids) {
    uint8_t marked[DC_LIST_SLACK / 64];
    size_t marked_count = 0, count = 0;
    for (size_t word = 0; word < words; word++) {
        marked[marked_count] = (uint8_t)word;
        marked_count += marks[word] != 0;
    }
    for (size_t i = 0; i < marked_count; i++)
        for (uint64_t bits = marks[marked[i]]; bits; bits &= bits - 1)
            ids[count++] = (int32_t)(first + 64 * (size_t)marked[i] + (size_t)__builtin_ctzll(bits));
    return count;
}

size_t dc_list_above(const float *values, size_t count, float bar, int32_t *ids, size_t most) {
    uint64_t marks[DC_LIST_SLACK / 64];
    size_t listed = 0, at = 0;
    for (size_t length; count - at >= 64 && listed <= most; at += length) {
        length = count - at < DC_LIST_SLACK ? (count - at) / 64 * 64 : DC_LIST_SLACK;
        dc_summers_at(0)->mark_above(values + at, length, bar, marks);
        listed += list_marks(marks, length / 64, at, ids + listed);
    }
    for (; at < count && listed <= most; at++)
        if (values[at] > bar)
            ids[listed++] = (int32_t)at;
    return listed;
}
