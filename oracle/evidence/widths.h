/* Builds one source for each width of vector: 128 bits everywhere (SSE2, NEON), and on x86 AVX2 and AVX-512.
 * Define KERNELS as that source's path and include this file, once. vectors.h says what the source may use.
 */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BYTES 16
#define TARGET
#define NAME(name) name##_portable
#define LABEL "128-bit"
#define LANE_BITS(mask) (unsigned)(((mask)[0] & 1) | ((mask)[1] & 2) | ((mask)[2] & 4) | ((mask)[3] & 8))
#define WIDEN_HALVES(halves) __builtin_convertvector(halves, WORDS)
#define GREATER(a, b) SELECT((a) > (b), a, b)
#define GREATER_SHORTS(a, b) ((((a) > (b)) & (a)) | (((a) <= (b)) & (b)))
#define IN_REGISTERS(a, b) (void)0
#include "oracle/evidence/vectors.h"

#if defined(__x86_64__)
#include <immintrin.h>

#undef IN_REGISTERS
#define IN_REGISTERS(a, b) __asm__("" : "+v"(a), "+v"(b))

#define BYTES 32
#define TARGET __attribute__((target("avx2")))
#define NAME(name) name##_avx2
#define LABEL "AVX2"
#define LANE_BITS(mask) (unsigned)_mm256_movemask_ps((__m256)(mask))
#define WIDEN_HALVES(halves) (WORDS) _mm256_cvtepu16_epi32((__m128i)(halves))
#define GREATER _mm256_max_ps
#define GREATER_SHORTS(a, b) (SHORTS) _mm256_max_epi16((__m256i)(a), (__m256i)(b))
#include "oracle/evidence/vectors.h"

#define BYTES 64
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq")))
#define NAME(name) name##_avx512
#define LABEL "AVX-512"
#define LANE_BITS(mask) (unsigned)_mm512_movepi32_mask((__m512i)(mask))
#define WIDEN_HALVES(halves) (WORDS) _mm512_cvtepu16_epi32((__m256i)(halves))
#define GREATER _mm512_max_ps
#define GREATER_SHORTS(a, b) (SHORTS) _mm512_max_epi16((__m512i)(a), (__m512i)(b))
#include "oracle/evidence/vectors.h"
#endif

/* The address of NAME(table) number `index` of those that this processor can run, widest first, or NULL. */
#if defined(__x86_64__)
#define TABLE_AT(table, index) \
    ((const void *[]){NULL, &table##_portable, &table##_avx2, &table##_avx512}[widths_from(index)])

static inline size_t widths_from(size_t index) {
    const bool avx2 = __builtin_cpu_supports("avx2"),
               avx512 = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    const size_t count = 1u + avx2 + avx512;
    return index < count ? count - index : 0;
}
#else
#define TABLE_AT(table, index) ((index) == 0 ? &table##_portable : NULL)
#endif
