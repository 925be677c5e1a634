/* The kernels of sums.c, built for each width by widths.h. */

#define VECTORS (STRIDE / LANES)
#define EACH_VECTOR(v) _Pragma("GCC unroll 4") for (size_t v = 0; (v) < VECTORS; (v)++)

INLINE FLOATS NAME(load)(const float *at) {
    return *(const FLOATS *)at;
}

/* `count` is in whole blocks, here and in the next two. */
TARGET static float NAME(greatest)(const float *values, size_t count, float ceiling) {
    const FLOATS none = (FLOATS){0} - INFINITY;
    FLOATS best[4] = {none, none, none, none};
    for (size_t at = 0; at < count; at += 4 * LANES)
#pragma GCC unroll 4
        for (size_t v = 0; v < 4; v++) {
            const FLOATS next = NAME(load)(values + at + v * LANES);
            const FLOATS admitted = ceiling == INFINITY ? next : SELECT(next <= ceiling, next, none);
            best[v] = GREATER(admitted, best[v]);
        }
    const FLOATS first = GREATER(best[0], best[1]), second = GREATER(best[2], best[3]);
    return NAME(greatest_lane)(GREATER(first, second));
}

TARGET static double NAME(sum_above)(const float *amounts, const float *keys, size_t count, float bar) {
    double sum = 0;
    for (size_t block = 0; block < count; block += BLOCK) {
        FLOATS sums[VECTORS] = {{0}};
#pragma GCC unroll 4
        for (size_t at = block; at < block + BLOCK; at += STRIDE)
            EACH_VECTOR(v) {
                sums[v] += (FLOATS)((NAME(load)(keys + at + v * LANES) > bar) &
                                    (INTS)NAME(load)(amounts + at + v * LANES));
            }
        sum += add_stride(sums);
    }
    return sum;
}

/* Sets a bit for each value above `bar`. */
TARGET static void NAME(mark_above)(const float *values, size_t count, float bar, uint64_t *marks) {
    for (size_t word = 0; word < count / 64; word++) {
        uint64_t bits = 0;
#pragma GCC unroll 16
        for (size_t at = 0; at < 64; at += LANES) {
            const INTS above = NAME(load)(values + 64 * word + at) > bar;
            bits |= (uint64_t)LANE_BITS(above) << at;
        }
        marks[word] = bits;
    }
}

/* exp(z) = 2^n exp(r), with n the integer nearest z / ln 2, and a Taylor series for |r| <= ln 2 / 2. */
INLINE FLOATS NAME(weigh)(FLOATS logits, float best, float scale, float bar) {
    const float ln2_high = 0x1.62e4p-1f, ln2_low = 0x1.7f7d1cp-20f;
    FLOATS z = (logits - best) * scale;
    const INTS kept = (logits > bar) & (z > -86.0f);
    z = (FLOATS)((INTS)z & kept);
    const FLOATS n = (z * LOG2_E + ROUNDER) - ROUNDER, r = (z - n * ln2_high) - n * ln2_low, r2 = r * r;
    const FLOATS tail =
        (1 / 2.0f + r * (1 / 6.0f)) + r2 * ((1 / 24.0f + r * (1 / 120.0f)) + r2 * (1 / 720.0f));
    const FLOATS power = (FLOATS)((__builtin_convertvector(n, INTS) + 127) << 23);
    return (FLOATS)((INTS)((1.0f + (r + r2 * tail)) * power) & kept);
}

TARGET static void NAME(exponentiate)(const float *logits, size_t count, float best, float scale, float bar,
                                      float *weights) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        *(FLOATS *)(weights + at) = NAME(weigh)(NAME(load)(logits + at), best, scale, bar);
    FLOATS rest = {0};
    memcpy(&rest, logits + at, (count - at) * sizeof(float));
    rest = NAME(weigh)(rest, best, scale, bar);
    memcpy(weights + at, &rest, (count - at) * sizeof(float));
}

/* 2^z = 2^n 2^r, with a polynomial that is within 3e-6 of the second. A NaN weighs next to nothing. */
INLINE FLOATS NAME(weigh_roughly)(FLOATS z) {
    const FLOATS least = (FLOATS){0} - 120, bounded = GREATER(z, least), shifted = bounded + ROUNDER;
    const FLOATS r = bounded - (shifted - ROUNDER);
    const FLOATS value =
        0.99999926f + r * (0.69312181f + r * (0.24024745f + r * (0.055917863f + r * 0.0095701021f)));
    return (FLOATS)((WORDS)value + ((WORDS)shifted << 23));
}

/* `count` is in whole blocks. */
TARGET static double NAME(weigh_tail)(const float *logits, size_t count, float best, float scale,
                                      float ceiling) {
    const float binary_scale = scale * LOG2_E;
    double sum = 0;
    for (size_t block = 0; block < count; block += BLOCK) {
        FLOATS sums[VECTORS] = {{0}};
#pragma GCC unroll 2
        for (size_t at = block; at < block + BLOCK; at += STRIDE)
            EACH_VECTOR(v) {
                const FLOATS next = NAME(load)(logits + at + v * LANES);
                sums[v] +=
                    (FLOATS)((next <= ceiling) & (INTS)NAME(weigh_roughly)((next - best) * binary_scale));
            }
        sum += add_stride(sums);
    }
    return sum;
}

static const dc_summers NAME(summers) = {NAME(greatest), NAME(sum_above), NAME(mark_above),
                                         NAME(exponentiate), NAME(weigh_tail)};

#undef VECTORS
#undef EACH_VECTOR
