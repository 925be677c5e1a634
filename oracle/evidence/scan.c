#include "oracle/evidence/scan.h"

#include <math.h>

#include "oracle/follow/ids.h"

/* In bytes of the wider side. */
enum {
    LINE = 64,
    PREFETCH = 1024,
    SMALLEST_PART = 32768, /* that is worth handing to another thread */
    STRIDE = 128,          /* what the kernels take at a time from each half */
    GROUP = 2 * STRIDE,
    BLOCK = 16384 /* of each half: still in a near cache if its rivals must be counted */
};

enum { PARTS_EACH = 2, MOST_PARTS = 32 };

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

/* What a rival must exceed. */
typedef struct hurdle {
    float value;
    int16_t rank; /* the same for a half row */
} hurdle;

/* How far the touched logits of one half have been copied out. */
typedef struct cursor {
    size_t next_id;
    size_t shift; /* of its half from the front one */
} cursor;

/* One pass over a range of a pair of rows. It walks the range's front and back halves side by side, since
 * memory delivers four streams faster than two. It still waits most of the time, so with each group it
 * copies out `pace` of the touched logits that it has just passed, for each half in turn. */
typedef struct pass {
    dc_scan_job job;
    hurdle earlier_raw, raw, penalized; /* the first is for the ids below the pick */
    size_t half, pace;
    cursor due, waiting;
} pass;

/* Rivals are rare, and a maximum is cheaper than a count. So a block is counted only if it may have one. */
typedef struct comparison {
    size_t same;
    bool raw_may_exceed, penalized_may_exceed;
} comparison;

struct dc_kernels {
    const char *name;
    comparison (*compare)(pass *, size_t, size_t, hurdle);
    size_t (*count_above)(const char *, dc_dtype, size_t, hurdle);
    size_t (*widen)(const char *, dc_dtype, size_t, float *);
    size_t (*widen_gathered)(float *, size_t);
};

/* An f16 is moved as a bf16 would be, and widened afterwards together with the others. */
ALWAYS_INLINE float bits_at(const void *row, dc_dtype dtype, size_t id) {
    return dc_row_value(row, dtype == DC_F32 ? DC_F32 : DC_BF16, id);
}

/* Copies out the values at `count` ids, from number `first` on. */
ALWAYS_INLINE void gather(const dc_scan_job *job, dc_dtype raw_dtype, dc_dtype dtype, size_t first,
                          size_t count) {
    for (size_t i = first; i < first + count; i++) {
        const size_t id = (size_t)job->ids[i];
        job->raw_at_ids[i] = bits_at(job->raw, raw_dtype, id);
        job->penalized_at_ids[i] = bits_at(job->penalized, dtype, id);
    }
}

/* With the touched logits to copy, the processor does not look far enough ahead by itself. The lines may lie
 * past the row, so their addresses are not formed by pointer arithmetic. */
ALWAYS_INLINE void prefetch(const void *row, size_t size, size_t at, size_t count) {
    const uintptr_t later = (uintptr_t)row + at * size + PREFETCH;
#pragma GCC unroll 4
    for (size_t byte = 0; byte < count * size; byte += LINE)
        __builtin_prefetch((const void *)(later + byte)); // NOLINT(performance-no-int-to-ptr)
}

/* One step, if all of its ids have been passed: to run ahead would be to wait for memory. Otherwise it takes
 * the first step again, which costs less than a branch that cannot be foreseen. */
ALWAYS_INLINE void gather_behind(pass *self, dc_dtype raw_dtype, dc_dtype dtype, size_t front) {
    cursor own = self->due;
    if (own.next_id + self->pace <= self->job.id_count) {
        const size_t last = (size_t)self->job.ids[own.next_id + self->pace - 1];
        const size_t ready = -(size_t)(last < front + own.shift);
        gather(&self->job, raw_dtype, dtype, own.next_id & ready, self->pace);
        own.next_id += self->pace & ready;
    }
    self->due = self->waiting;
    self->waiting = own;
}

ALWAYS_INLINE void prefetch_stride(const pass *self, dc_dtype raw_dtype, dc_dtype dtype, size_t at) {
    prefetch(self->job.raw, dc_dtype_size(raw_dtype), at, STRIDE / dc_dtype_size(dtype));
    prefetch(self->job.penalized, dc_dtype_size(dtype), at, STRIDE / dc_dtype_size(dtype));
}

static void gather_between(dc_scan_job job, size_t first, size_t end) {
    if (job.raw_dtype == DC_F32)
        gather(&job, DC_F32, DC_F32, first, end - first);
    else if (job.dtype == DC_F32)
        gather(&job, DC_BF16, DC_F32, first, end - first);
    else
        gather(&job, DC_BF16, DC_BF16, first, end - first);
}

/* The NaNs of each sign that a half type has. */
static uint16_t nan_count(dc_dtype dtype) {
    return dtype == DC_F16 ? 0x3ff : 0x7f;
}

/* Orders halves as integers. The offset wraps the positive NaNs round to below -inf, beside the negative. */
static int16_t half_rank(dc_dtype dtype, uint16_t bits) {
    return (int16_t)(uint16_t)((bits ^ (bits & 0x8000 ? 0x7fff : 0)) + nan_count(dtype));
}

/* Its rank is that of the greatest half that does not exceed `value`. */
static hurdle hurdle_at(dc_dtype dtype, float value) {
    if (dtype == DC_F32 || isnan(value))
        return (hurdle){value, INT16_MAX};
    const uint16_t nearest = dc_half_from_float(dtype, value == 0 ? 0 : value);
    return (hurdle){value, (int16_t)(half_rank(dtype, nearest) - (dc_half_to_float(dtype, nearest) > value))};
}

#define KERNELS "oracle/evidence/scan_kernels.h"
#include "oracle/evidence/widths.h"

const dc_kernels *dc_kernels_at(size_t index) {
    return TABLE_AT(kernels, index);
}

const char *dc_kernels_name(const dc_kernels *kernels) {
    return kernels->name;
}

static void finish_gathered(const dc_kernels *kernels, const dc_scan_job *job, dc_dtype dtype,
                            float *values) {
    if (dtype == DC_F16)
        for (size_t i = kernels->widen_gathered(values, job->id_count); i < job->id_count; i++)
            values[i] = dc_half_to_float(DC_F16, (uint16_t)(dc_bits_of(values[i]) >> 16));
    for (size_t i = 0; job->banned && i < job->id_count; i++)
        if (job->banned[job->ids[i]])
            values[i] = -INFINITY;
}

/* Counts the logits [begin, end). */
static void count_singly(const pass *self, size_t begin, size_t end, dc_scan_counts *counts) {
    const dc_scan_job *job = &self->job;
    for (size_t id = begin; id < end; id++) {
        const float raw = dc_row_value(job->raw, job->raw_dtype, id),
                    penalized = dc_row_value(job->penalized, job->dtype, id);
        counts->differing += dc_bits_of(raw) != dc_bits_of(penalized);
        counts->raw_rivals += raw > (id < job->pick ? self->earlier_raw : self->raw).value;
        counts->penalized_rivals += penalized > self->penalized.value;
    }
}

static size_t count_above(const dc_kernels *kernels, const void *row, dc_dtype dtype, size_t begin,
                          size_t end, hurdle limit) {
    const size_t size = dc_dtype_size(dtype), block = BLOCK / size,
                 lines = end - (end - begin) % (LINE / size);
    size_t above = 0;
    for (size_t at = begin; at < lines; at += block)
        above += kernels->count_above((const char *)row + at * size, dtype,
                                      lines - at < block ? lines - at : block, limit);
    for (size_t at = lines; at < end; at++)
        above += dc_row_value(row, dtype, at) > limit.value;
    return above;
}

static void count_rivals(const dc_kernels *kernels, const pass *self, comparison found, size_t begin,
                         size_t end, dc_scan_counts *counts) {
    const dc_scan_job *job = &self->job;
    const size_t pick = job->pick < begin ? begin : job->pick < end ? job->pick : end;
    if (found.raw_may_exceed)
        counts->raw_rivals += count_above(kernels, job->raw, job->raw_dtype, begin, pick, self->earlier_raw) +
                              count_above(kernels, job->raw, job->raw_dtype, pick, end, self->raw);
    if (found.penalized_may_exceed)
        counts->penalized_rivals +=
            count_above(kernels, job->penalized, job->dtype, begin, end, self->penalized);
}

/* Counts [begin, end) of the front half, which is in whole strides and at most a block, and as much of the
 * back half. */
static void count_block(const dc_kernels *kernels, pass *self, size_t begin, size_t end,
                        dc_scan_counts *counts) {
    const comparison found =
        kernels->compare(self, begin, end, self->job.pick > begin ? self->earlier_raw : self->raw);
    counts->differing += 2 * (end - begin) - found.same;
    count_rivals(kernels, self, found, begin, end, counts);
    count_rivals(kernels, self, found, begin + self->half, end + self->half, counts);
}

/* Counts the logits from `first`, which starts a group, to `last`, and copies out those of the job's ids. */
static dc_scan_counts scan_range(const dc_kernels *kernels, pass self, size_t first, size_t last) {
    dc_scan_job *job = &self.job;
    const size_t size = dc_dtype_size(job->dtype), stride = STRIDE / size, block = BLOCK / size;
    const size_t groups = (last - first) * size / GROUP, middle = first + groups * stride;
    const dc_ids ids = {job->ids, job->id_count};
    const size_t first_id = dc_first_not_below(ids, (int64_t)first),
                 middle_id = dc_first_not_below(ids, (int64_t)middle) - first_id;
    job->id_count = dc_first_not_below(ids, (int64_t)last) - first_id;
    if (first_id) {
        job->ids += first_id;
        job->raw_at_ids += first_id;
        job->penalized_at_ids += first_id;
    }
    self.half = middle - first;
    self.pace = job->id_count / (groups + 1) + 1;
    self.waiting = (cursor){middle_id, self.half};
    const size_t pick = job->pick < middle ? job->pick : job->pick - self.half, picks = pick - pick % stride;
    dc_scan_counts counts = {0};
    for (size_t begin = first, end; begin < middle; begin = end) {
        /* The pick is sure to be counted, so its stride is a block by itself. */
        end = begin + (begin == picks ? stride : block);
        end = end < middle ? end : middle;
        end = begin < picks && picks < end ? picks : end;
        count_block(kernels, &self, begin, end, &counts);
    }
    count_singly(&self, middle + self.half, last, &counts);
    gather_between(*job, self.due.next_id, self.due.shift ? job->id_count : middle_id);
    gather_between(*job, self.waiting.next_id, self.due.shift ? middle_id : job->id_count);
    return counts;
}

/* A row in equal parts, for a crew. */
typedef struct shared_pass {
    const dc_kernels *kernels;
    const pass *whole;
    size_t parts, length;
    dc_scan_counts counts[MOST_PARTS];
} shared_pass;

static void scan_part(void *task, size_t part) {
    shared_pass *shared = task;
    const size_t first = part * shared->length;
    shared->counts[part] =
        scan_range(shared->kernels, *shared->whole, first,
                   part + 1 < shared->parts ? first + shared->length : shared->whole->job.vocab);
}

static dc_scan_counts scan_whole(const dc_kernels *kernels, const pass *self) {
    const dc_scan_job *job = &self->job;
    const size_t size = dc_dtype_size(job->dtype), most = job->vocab * size / SMALLEST_PART;
    size_t parts = PARTS_EACH * dc_crew_size(job->crew);
    parts = parts < most ? parts : most;
    if (!job->crew || parts < 2)
        return scan_range(kernels, *self, 0, job->vocab);
    shared_pass shared = {
        .kernels = kernels, .whole = self, .parts = parts < MOST_PARTS ? parts : MOST_PARTS};
    shared.length = job->vocab * size / GROUP / shared.parts * GROUP / size;
    dc_crew_run(job->crew, shared.parts, scan_part, &shared);
    dc_scan_counts sum = {0};
    for (size_t part = 0; part < shared.parts; part++) {
        sum.differing += shared.counts[part].differing;
        sum.raw_rivals += shared.counts[part].raw_rivals;
        sum.penalized_rivals += shared.counts[part].penalized_rivals;
    }
    return sum;
}

/* Counts the logits whose place in the mask holds `mark`. */
static dc_scan_counts count_marked(const pass *self, uint8_t mark) {
    dc_scan_counts counts = {0};
    const uint8_t *mask = self->job.banned, *end = mask + self->job.vocab;
    for (const uint8_t *at = mask; (at = memchr(at, mark, (size_t)(end - at)));) {
        const size_t begin = (size_t)(at - mask);
        while (at < end && *at == mark)
            at++;
        count_singly(self, begin, (size_t)(at - mask), &counts);
    }
    return counts;
}

/* A banned logit counts for nothing, so the work is in proportion to the smaller side of the mask. */
static dc_scan_counts scan_masked(const dc_kernels *kernels, const pass *self) {
    if (self->job.banned_count > self->job.vocab / 2) {
        gather_between(self->job, 0, self->job.id_count);
        return count_marked(self, 0);
    }
    const dc_scan_counts all = scan_whole(kernels, self), banned = count_marked(self, 1);
    return (dc_scan_counts){all.differing - banned.differing, all.raw_rivals - banned.raw_rivals,
                            all.penalized_rivals - banned.penalized_rivals};
}

dc_scan_counts dc_scan(const dc_kernels *kernels, const dc_scan_job *job) {
    const bool banned = job->banned && job->banned[job->pick];
    const float raw = banned ? -INFINITY : dc_row_value(job->raw, job->raw_dtype, job->pick),
                penalized = banned ? -INFINITY : dc_row_value(job->penalized, job->dtype, job->pick);
    pass self = {.job = *job,
                 .earlier_raw =
                     hurdle_at(job->raw_dtype, job->earlier_ties ? nextafterf(raw, -INFINITY) : raw),
                 .raw = hurdle_at(job->raw_dtype, raw),
                 .penalized = hurdle_at(job->dtype, nextafterf(penalized, -INFINITY))};
    const dc_scan_counts counts = job->banned ? scan_masked(kernels, &self) : scan_whole(kernels, &self);
    finish_gathered(kernels, job, job->raw_dtype, job->raw_at_ids);
    finish_gathered(kernels, job, job->dtype, job->penalized_at_ids);
    return counts;
}

size_t dc_count_above(const dc_kernels *kernels, const void *row, dc_dtype dtype, size_t count, float bar) {
    return count_above(kernels, row, dtype, 0, count, hurdle_at(dtype, bar));
}

void dc_widen(const dc_kernels *kernels, const void *row, dc_dtype dtype, size_t count, float *out) {
    const size_t done = dtype == DC_F32 ? 0 : kernels->widen(row, dtype, count, out);
    dc_row_widen((const char *)row + done * dc_dtype_size(dtype), dtype, count - done, out + done);
}
