/* Seeded randomness (SplitMix64) and hashing. The integer streams are the same on every host. */
#ifndef DC_SUPPORT_RNG_H
#define DC_SUPPORT_RNG_H

#include <stddef.h>
#include <stdint.h>

/* Any state is a seed: dc_rng rng = {seed}. */
typedef struct dc_rng {
    uint64_t state;
} dc_rng;

static inline uint64_t dc_mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

static inline uint64_t dc_rng_next(dc_rng *rng) {
    return dc_mix(rng->state += 0x9e3779b97f4a7c15u);
}

/* In [0, 1), with 53 bits. Casting it to float can give 1: use dc_rng_float for that. */
static inline double dc_rng_double(dc_rng *rng) {
    return (double)(dc_rng_next(rng) >> 11) * 0x1p-53;
}

/* In [0, 1), with 24 bits. */
static inline float dc_rng_float(dc_rng *rng) {
    return (float)(dc_rng_next(rng) >> 40) * 0x1p-24f;
}

/* In [0, bound). */
static inline uint32_t dc_rng_below(dc_rng *rng, uint32_t bound) {
    return (uint32_t)((dc_rng_next(rng) >> 32) * bound >> 32);
}

/* FNV-1a, then mixed. For tables and fingerprints, not for security. */
static inline uint64_t dc_hash(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325u;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3u;
    return dc_mix(hash);
}

#endif
