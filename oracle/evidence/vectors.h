/* The types of one width, and KERNELS built with them. widths.h has defined:
 *
 *   BYTES, LABEL       the width and its name
 *   TARGET, NAME(x)    the attribute and the name of a function of this width
 *   LANE_BITS(mask)    one bit for each lane of a comparison, the first lane lowest
 *   WIDEN_HALVES(x)    LANES values of 16 bits, each in a lane of WORDS
 *   GREATER(a, b)      a > b ? a : b, in each lane of FLOATS; and GREATER_SHORTS
 *   IN_REGISTERS(a, b) keeps the compiler from loading the two anew for each use
 *
 * A comparison of vectors gives -1 or 0 in each lane, so subtracting it counts. */
#define FLOATS NAME(floats)
#define INTS NAME(ints)
#define WORDS NAME(words)
#define SHORTS NAME(shorts)
#define HALVES NAME(halves)
#define LANES (BYTES / 4)
#define SELECT(mask, yes, no) (FLOATS)(((mask) & (INTS)(yes)) | (~(mask) & (INTS)(no)))
#define INLINE TARGET __attribute__((always_inline)) static inline
typedef float FLOATS __attribute__((vector_size(BYTES), aligned(1), may_alias));
typedef int32_t INTS __attribute__((vector_size(BYTES), aligned(1), may_alias));
typedef uint32_t WORDS __attribute__((vector_size(BYTES), aligned(1), may_alias));
typedef int16_t SHORTS __attribute__((vector_size(BYTES), aligned(1), may_alias));
typedef uint16_t HALVES __attribute__((vector_size(BYTES), aligned(1), may_alias));

INLINE size_t NAME(total)(INTS lanes) {
    int32_t total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    return (size_t)total;
}

INLINE float NAME(greatest_lane)(FLOATS lanes) {
    float greatest = lanes[0];
    for (int lane = 1; lane < LANES; lane++)
        greatest = lanes[lane] > greatest ? lanes[lane] : greatest;
    return greatest;
}

#include KERNELS

#undef FLOATS
#undef INTS
#undef WORDS
#undef SHORTS
#undef HALVES
#undef LANES
#undef SELECT
#undef INLINE
#undef BYTES
#undef TARGET
#undef NAME
#undef LABEL
#undef LANE_BITS
#undef WIDEN_HALVES
#undef GREATER
#undef GREATER_SHORTS
