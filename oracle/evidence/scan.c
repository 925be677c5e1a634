#include "oracle/evidence/scan.h"

#include <float.h>
#include <math.h>

#include "oracle/follow/ids.h"

/* One core reads memory fastest when it follows several streams, so each row is read at WAYS places at once.
 */
enum {
    WAYS = 4,
    LINE = 64,    /* bytes that the kernels take at a time */
    BLOCK = 8192, /* bytes of each way; still in a near cache when the touched logits are read */
    PREFETCH = 768
};

/* WAYS equal parts of a pair of rows, and the values that a rival must exceed. */
typedef struct stretch {
    const char *raw, *penalized;
    size_t bytes, gap; /* of each part, in whole lines; from the start of one part to that of the next */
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

/* Asks for the lines that come later, and gives `at` back. They may lie past the rows, so their addresses are
 * not formed by pointer arithmetic. */
__attribute__((always_inline)) static inline size_t prefetched(const stretch *job, size_t at) {
    __builtin_prefetch(
        (const void *)((uintptr_t)job->raw + at + PREFETCH)); // NOLINT(performance-no-int-to-ptr)
    __builtin_prefetch(
        (const void *)((uintptr_t)job->penalized + at + PREFETCH)); // NOLINT(performance-no-int-to-ptr)
    return at;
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
#include "oracle/evidence/scan_kernels.h"

#if defined(__x86_64__)
#define BYTES 32
#define TARGET __attribute__((target("avx2")))
#define NAME(name) name##_avx2
#define LABEL "AVX2"
#include "oracle/evidence/scan_kernels.h"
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

/* Copies out the values at the ids, from number `next` on, that are below `end`. Returns the next one left.
 * Inlined with `dtype` as a constant, which leaves two loads and two stores for each id. */
static inline size_t gather(dc_scan_job job, dc_dtype dtype, size_t next, size_t end) {
    for (; next < job.id_count && (size_t)job.ids[next] < end; next++) {
        job.raw_at_ids[next] = dc_row_value(job.raw, dtype, (size_t)job.ids[next]);
        job.penalized_at_ids[next] = dc_row_value(job.penalized, dtype, (size_t)job.ids[next]);
    }
    return next;
}

static size_t gather_any(const dc_scan_job *job, size_t next, size_t end) {
    return job->dtype == DC_F32    ? gather(*job, DC_F32, next, end)
           : job->dtype == DC_BF16 ? gather(*job, DC_BF16, next, end)
                                   : gather(*job, DC_F16, next, end);
}

/* Counts the logits [begin, end) of the job against two bars, and gathers those of its ids. */
static void scan_range(const dc_kernels *kernels, const dc_scan_job *job, size_t begin, size_t end,
                       float raw_bar, float penalized_bar, dc_scan_counts *counts) {
    const size_t size = dc_dtype_size(job->dtype), per_line = LINE / size, block = BLOCK / size;
    const size_t way_length = (end - begin) / (WAYS * per_line) * per_line;
    stretch part = {.gap = way_length * size,
                    .dtype = job->dtype,
                    .raw_bar = raw_bar,
                    .penalized_bar = penalized_bar,
                    .raw_rank = rank_of_bar(job->dtype, raw_bar),
                    .penalized_rank = rank_of_bar(job->dtype, penalized_bar)};
    size_t next_id[WAYS];
    for (size_t way = 0; way < WAYS; way++)
        next_id[way] =
            dc_first_not_below((dc_ids){job->ids, job->id_count}, (int64_t)(begin + way * way_length));
    for (size_t done = 0; done < way_length; done += block) {
        const size_t length = way_length - done < block ? way_length - done : block;
        part.raw = (const char *)job->raw + (begin + done) * size;
        part.penalized = (const char *)job->penalized + (begin + done) * size;
        part.bytes = length * size;
        (job->dtype == DC_F32 ? kernels->count_f32 : kernels->count_half)(&part, counts);
        for (size_t way = 0; way < WAYS; way++)
            next_id[way] = gather_any(job, next_id[way], begin + way * way_length + done + length);
    }
    for (size_t id = begin + WAYS * way_length; id < end; id++) {
        const float raw = dc_row_value(job->raw, job->dtype, id),
                    penalized = dc_row_value(job->penalized, job->dtype, id);
        counts->differing += dc_bits_of(raw) != dc_bits_of(penalized);
        counts->raw_rivals += raw > raw_bar;
        counts->penalized_rivals += penalized > penalized_bar;
    }
    gather_any(job, next_id[WAYS - 1], end);
}

dc_scan_counts dc_scan(const dc_kernels *kernels, const dc_scan_job *job) {
    const float raw_pick = dc_row_value(job->raw, job->dtype, job->pick);
    const float penalized_bar = nextafterf(dc_row_value(job->penalized, job->dtype, job->pick), -INFINITY);
    const size_t per_line = LINE / dc_dtype_size(job->dtype);
    /* The range behind the pick starts on a whole line, so that aligned rows are read aligned. */
    const size_t line_end = (job->pick / per_line + 1) * per_line,
                 resume = line_end < job->vocab ? line_end : job->vocab;
    dc_scan_counts counts = {0};
    scan_range(kernels, job, 0, job->pick, job->earlier_ties ? nextafterf(raw_pick, -INFINITY) : raw_pick,
               penalized_bar, &counts);
    scan_range(kernels, job, job->pick, resume, raw_pick, penalized_bar, &counts);
    scan_range(kernels, job, resume, job->vocab, raw_pick, penalized_bar, &counts);
    return counts;
}

size_t dc_count_above(const dc_kernels *kernels, const void *row, dc_dtype dtype, size_t count, float bar) {
    dc_scan_counts counts = {0};
    scan_range(kernels, &(dc_scan_job){.raw = row, .penalized = row, .dtype = dtype}, 0, count, bar, bar,
               &counts);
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
