#include "bench/speed/floor.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Plain loops over LANES independent values, which bench.mk has compiled for this very processor. */
enum { LANES = 64 };

bool floor_differ(const char *a, const char *b, size_t size) {
    uint32_t lanes[LANES] = {0}, any = 0;
    for (size_t at = 0; at < size; at += sizeof lanes)
        for (size_t i = 0; i < LANES; i++) {
            uint32_t x, y;
            memcpy(&x, a + at + i * sizeof x, sizeof x);
            memcpy(&y, b + at + i * sizeof y, sizeof y);
            lanes[i] |= x ^ y;
        }
    for (size_t i = 0; i < LANES; i++)
        any |= lanes[i];
    return any != 0;
}

/* 2^z for z <= 0, to about 3e-6. */
static inline float power_of_two(float z) {
    const float rounder = 0x1.8p23f, clamped = z > -125 ? z : -125, shifted = clamped + rounder;
    const float r = clamped - (shifted - rounder);
    float value =
        1 + r * (0.69314718f + r * (0.24022651f + r * (0.05550411f + r * (0.00961813f + r * 0.00133336f))));
    uint32_t bits, exponent;
    memcpy(&bits, &value, sizeof bits);
    memcpy(&exponent, &shifted, sizeof exponent);
    bits += exponent << 23;
    memcpy(&value, &bits, sizeof value);
    return value;
}

float floor_softmax_total(const float *logits, size_t count, float temperature) {
    float greatest[LANES], sums[LANES] = {0}, best = -INFINITY, total = 0;
    memcpy(greatest, logits, sizeof greatest);
    for (size_t at = 0; at < count; at += LANES)
        for (size_t i = 0; i < LANES; i++)
            greatest[i] = logits[at + i] > greatest[i] ? logits[at + i] : greatest[i];
    for (size_t i = 0; i < LANES; i++)
        best = fmaxf(best, greatest[i]);
    const float scale = (float)M_LOG2E / temperature, shift = best * scale;
    for (size_t at = 0; at < count; at += LANES)
        for (size_t i = 0; i < LANES; i++)
            sums[i] += power_of_two(logits[at + i] * scale - shift);
    for (size_t i = 0; i < LANES; i++)
        total += sums[i];
    return total;
}
