#include "oracle/scan.h"

#include <float.h>
#include <math.h>

enum {
    LINE = 64,    /* bytes that the kernels take at a time */
    BLOCK = 8192, /* bytes of each row; still in the first-level cache when the touched logits are read */
    PREFETCH = 1024
};

/* Part of a pair of rows, and the values that a rival must exceed. */
typedef struct stretch {
    const char *raw, *penalized;
    size_t bytes;
    dc_dtype dtype;
    float raw_bar, penalized_bar;
    int16_t raw_rank, penalized_rank; /* the same for half rows */
} stretch;

/* One form of one rule, as the kernel needs it. */
typedef struct formula {
    float repetition, inverse, frequency, presence;
    bool divides, additive_first;
    dc_grouping grouping;
    int32_t largest_count;                      /* above it the kernel's closed form is not the dialect's */
    uint32_t dropped_bits, round_up, odd, kept; /* rounding to the row's type */
} formula;

struct dc_kernels {
    const char *name;
    void (*count_f32)(const stretch *, dc_scan_counts *);
    void (*count_half)(const stretch *, dc_scan_counts *);
    size_t (*widen)(const char *, dc_dtype, size_t, float *);
    dc_proof (*prove)(formula, const dc_history *, const float *, const float *, int32_t *);
};

/* An address to prefetch. It may lie past the row, so it is not formed by pointer arithmetic. */
static inline const void *ahead(const char *at) {
    return (const void *)((uintptr_t)at + PREFETCH); // NOLINT(performance-no-int-to-ptr)
}

/* The NaNs of each sign that a half type has. */
static uint16_t nan_count(dc_dtype dtype) {
    return dtype == DC_F16 ? 0x3ff : 0x7f;
}

/* Orders halves as integers. The offset wraps the positive NaNs round to below -inf, beside the negative. */
static int16_t half_rank(dc_dtype dtype, uint16_t bits) {
    return (int16_t)(uint16_t)((bits ^ (bits & 0x8000 ? 0x7fff : 0)) + nan_count(dtype));
}

/* The rank of the greatest half that does not exceed `bar`. */
static int16_t rank_of_bar(dc_dtype dtype, float bar) {
    if (dtype == DC_F32 || isnan(bar))
        return INT16_MAX;
    const uint16_t nearest = dc_half_from_float(dtype, bar == 0 ? 0 : bar);
    return (int16_t)(half_rank(dtype, nearest) - (dc_half_to_float(dtype, nearest) > bar));
}

#define BYTES 16
#define TARGET
#define NAME(name) name##_portable
#define LABEL "128-bit"
#include "oracle/scan_kernels.h"

#if defined(__x86_64__)
#define BYTES 32
#define TARGET __attribute__((target("avx2")))
#define NAME(name) name##_avx2
#define LABEL "AVX2"
#include "oracle/scan_kernels.h"
#endif

const dc_kernels *dc_kernels_at(size_t index) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && index-- == 0)
        return &kernels_avx2;
#endif
    return index == 0 ? &kernels_portable : NULL;
}

const char *dc_kernels_name(const dc_kernels *kernels) {
    return kernels->name;
}

/* `job` has at most BLOCK bytes, so that no lane's count overflows. */
static void count_stretch(const dc_kernels *kernels, stretch job, dc_scan_counts *counts) {
    const size_t size = dc_dtype_size(job.dtype), bytes = job.bytes;
    job.bytes -= bytes % LINE;
    (job.dtype == DC_F32 ? kernels->count_f32 : kernels->count_half)(&job, counts);
    for (size_t at = job.bytes; at < bytes; at += size) {
        const float raw = dc_row_value(job.raw + at, job.dtype, 0);
        const float penalized = dc_row_value(job.penalized + at, job.dtype, 0);
        counts->differing += dc_bits_of(raw) != dc_bits_of(penalized);
        counts->raw_rivals += raw > job.raw_bar;
        counts->penalized_rivals += penalized > job.penalized_bar;
    }
}

/* Copies out the values at the ids, from number `next` on, that are below `end`. Returns the next one left.
 * Inlined with `dtype` as a constant, which leaves two loads and two stores for each id. */
static inline size_t gather(dc_scan_job job, dc_dtype dtype, size_t next, size_t end) {
    for (; next < job.id_count && (size_t)job.ids[next] < end; next++) {
        job.raw_at_ids[next] = dc_row_value(job.raw, dtype, (size_t)job.ids[next]);
        job.penalized_at_ids[next] = dc_row_value(job.penalized, dtype, (size_t)job.ids[next]);
    }
    return next;
}

static void set_raw_bar(stretch *part, float bar) {
    part->raw_bar = bar;
    part->raw_rank = rank_of_bar(part->dtype, bar);
}

dc_scan_counts dc_scan(const dc_kernels *kernels, const dc_scan_job *job) {
    const size_t size = dc_dtype_size(job->dtype), block = BLOCK / size;
    const float raw_pick = dc_row_value(job->raw, job->dtype, job->pick);
    stretch part = {.dtype = job->dtype};
    part.penalized_bar = nextafterf(dc_row_value(job->penalized, job->dtype, job->pick), -INFINITY);
    part.penalized_rank = rank_of_bar(job->dtype, part.penalized_bar);
    set_raw_bar(&part, job->earlier_ties ? nextafterf(raw_pick, -INFINITY) : raw_pick);
    dc_scan_counts counts = {0};
    size_t gathered = 0;
    for (size_t begin = 0, end; begin < job->vocab; begin = end) {
        const size_t stop = begin < job->pick ? job->pick : job->vocab;
        end = (begin & ~(block - 1)) + block;
        end = end < stop ? end : stop;
        if (begin == job->pick)
            set_raw_bar(&part, raw_pick);
        part.raw = (const char *)job->raw + begin * size;
        part.penalized = (const char *)job->penalized + begin * size;
        part.bytes = (end - begin) * size;
        count_stretch(kernels, part, &counts);
        gathered = job->dtype == DC_F32 ? gather(*job, DC_F32, gathered, end)
                                        : gather(*job, job->dtype, gathered, end);
    }
    return counts;
}

size_t dc_count_above(const dc_kernels *kernels, const void *row, dc_dtype dtype, size_t count, float bar) {
    const size_t bytes = count * dc_dtype_size(dtype);
    stretch part = {.dtype = dtype};
    set_raw_bar(&part, bar);
    dc_scan_counts counts = {0};
    for (size_t at = 0; at < bytes; at += BLOCK) {
        part.raw = part.penalized = (const char *)row + at;
        part.bytes = bytes - at < BLOCK ? bytes - at : BLOCK;
        count_stretch(kernels, part, &counts);
    }
    return counts.raw_rivals;
}

void dc_widen(const dc_kernels *kernels, const void *row, dc_dtype dtype, size_t count, float *out) {
    const size_t done = dtype == DC_F32 ? 0 : kernels->widen(row, dtype, count, out);
    dc_row_widen((const char *)row + done * dc_dtype_size(dtype), dtype, count - done, out + done);
}

dc_proof dc_prove(const dc_kernels *kernels, const dc_rule *rule, dc_form form, const dc_history *history,
                  const float *raw, const float *penalized, int32_t *proven) {
    const float repetition = (float)rule->repetition;
    const float inverse = form.division == DC_RECIPROCAL ? 1 / repetition : (float)(1 / rule->repetition);
    const bool sums = form.grouping == DC_RUNNING_SUM || form.grouping == DC_REPEATED;
    const bool half = rule->dtype != DC_F32;
    /* Rounding by dropping bits is wrong outside f16's normal range, but then gives no value that an f16
     * holds, or the one that true rounding gives too. */
    const uint32_t dropped = !half ? 0 : rule->dtype == DC_F16 ? 13 : 16;
    formula f = {.repetition = repetition,
                 .inverse = fminf(inverse, FLT_MAX),
                 .frequency = (float)rule->frequency,
                 .presence = (float)rule->presence,
                 .divides = form.division == DC_DIVIDE,
                 .additive_first = rule->dialect->order == DC_ADDITIVE_FIRST,
                 .grouping = form.grouping,
                 .largest_count = sums ? 1 : INT32_MAX,
                 .dropped_bits = dropped,
                 .round_up = half ? (1u << (dropped - 1)) - 1 : 0,
                 .odd = half,
                 .kept = ~0u << dropped};
    /* The kernel has no half steps, and its closed form of a sum may give the other zero. */
    if ((half && rule->dialect->half_steps) || (sums && rule->dialect->strict_bits))
        f.largest_count = -1;
    return kernels->prove(f, history, raw, penalized, proven);
}
