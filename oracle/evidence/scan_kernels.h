/* The kernels of scan.c, built for each width by widths.h. */

typedef uint16_t NAME(few_halves) __attribute__((vector_size(BYTES / 2), aligned(1), may_alias));

/* Each f16 stands in the upper half of its lane. Unlike a processor's own conversion, this keeps a NaN's
 * bits.
 */
INLINE FLOATS NAME(from_f16)(WORDS bits) {
    const INTS size = (INTS)(bits >> 16 & 0x7fff);
    const INTS normal = ((size << 13) + ((127 - 15) << 23)) | ((size >= 0x7c00) & 0x7f800000);
    const FLOATS tiny = __builtin_convertvector(size, FLOATS) * 0x1p-24f;
    return (FLOATS)((bits & 0x80000000u) | (WORDS)SELECT(size < 0x0400, tiny, normal));
}

INLINE FLOATS NAME(load)(const char *row, dc_dtype dtype, size_t at) {
    if (dtype == DC_F32)
        return *(const FLOATS *)(row + 4 * at);
    const WORDS bits = WIDEN_HALVES(*(const NAME(few_halves) *)(row + 2 * at)) << 16;
    return dtype == DC_F16 ? NAME(from_f16)(bits) : (FLOATS)bits;
}

/* These two return how many values they did; the caller does the rest. */
TARGET static size_t NAME(widen)(const char *row, dc_dtype dtype, size_t count, float *out) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        *(FLOATS *)(out + at) = NAME(load)(row, dtype, at);
    return at;
}

TARGET static size_t NAME(widen_gathered)(float *values, size_t count) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        *(FLOATS *)(values + at) = NAME(from_f16)(*(const WORDS *)(values + at));
    return at;
}

INLINE size_t NAME(total_shorts)(SHORTS lanes) {
    return NAME(total)(((INTS)lanes & 0xffff) + ((INTS)lanes >> 16));
}

/* `count` is in whole lines, and at most a block. */
TARGET static size_t NAME(count_above)(const char *row, dc_dtype dtype, size_t count, hurdle limit) {
    if (dtype == DC_F32) {
        INTS above = {0};
#pragma GCC unroll 4
        for (size_t at = 0; at < 4 * count; at += BYTES)
            above -= *(const FLOATS *)(row + at) > limit.value;
        return NAME(total)(above);
    }
    const uint16_t nans = nan_count(dtype);
    SHORTS above = {0};
    for (size_t at = 0; at < 2 * count; at += BYTES) {
        const SHORTS bits = *(const SHORTS *)(row + at);
        above -= (SHORTS)(((HALVES)bits ^ ((HALVES)(bits >> 15) >> 1)) + nans) > limit.rank; /* half_rank */
    }
    return NAME(total_shorts)(above);
}

/* Both comparisons work on a copy of the pass, which no store can change. */
INLINE comparison NAME(compare_floats)(pass *shared, dc_dtype raw_dtype, size_t begin, size_t end,
                                       hurdle raw_limit) {
    pass self = *shared;
    const char *raws = self.job.raw, *penalizeds = self.job.penalized;
    INTS same = {0};
    FLOATS raw_best = (FLOATS){0} - INFINITY, penalized_best = raw_best;
    for (size_t front = begin; front < end; front += STRIDE / 4) {
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            const size_t first = front + half * self.half;
            prefetch_stride(&self, raw_dtype, DC_F32, first);
#pragma GCC unroll 8
            for (size_t at = 0; at < STRIDE / 4; at += LANES) {
                FLOATS raw = NAME(load)(raws, raw_dtype, first + at),
                       penalized = NAME(load)(penalizeds, DC_F32, first + at);
                IN_REGISTERS(raw, penalized);
                same -= (INTS)raw == (INTS)penalized;
                raw_best = GREATER(raw, raw_best);
                penalized_best = GREATER(penalized, penalized_best);
            }
        }
        gather_behind(&self, raw_dtype, DC_F32, front);
    }
    shared->due = self.due;
    shared->waiting = self.waiting;
    return (comparison){NAME(total)(same), LANE_BITS(raw_best > raw_limit.value) != 0,
                        LANE_BITS(penalized_best > self.penalized.value) != 0};
}

INLINE bool NAME(any_short)(SHORTS mask) {
    const INTS pairs = (INTS)mask != 0;
    return LANE_BITS(pairs) != 0;
}

/* As integers, halves are in order above a positive bar, and after a flip of their bits above a negative. */
INLINE comparison NAME(compare_halves)(pass *shared, bool flips, size_t begin, size_t end, hurdle raw_limit) {
    pass self = *shared;
    const char *raws = self.job.raw, *penalizeds = self.job.penalized;
    const int16_t raw_bar = (int16_t)(raw_limit.rank - nan_count(self.job.dtype)),
                  penalized_bar = (int16_t)(self.penalized.rank - nan_count(self.job.dtype));
    const int16_t raw_flip = flips && raw_bar < 0 ? INT16_MAX : 0,
                  penalized_flip = flips && penalized_bar < 0 ? INT16_MAX : 0;
    SHORTS same = {0}, raw_best = same + INT16_MIN, penalized_best = raw_best;
    for (size_t front = begin; front < end; front += STRIDE / 2) {
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            const size_t first = front + half * self.half;
            prefetch_stride(&self, DC_BF16, DC_BF16, first);
#pragma GCC unroll 8
            for (size_t byte = 0; byte < STRIDE; byte += BYTES) {
                SHORTS raw = *(const SHORTS *)(raws + 2 * first + byte),
                       penalized = *(const SHORTS *)(penalizeds + 2 * first + byte);
                IN_REGISTERS(raw, penalized);
                const SHORTS raw_key = raw ^ raw_flip, penalized_key = penalized ^ penalized_flip;
                same -= raw == penalized;
                raw_best = GREATER_SHORTS(raw_key, raw_best);
                penalized_best = GREATER_SHORTS(penalized_key, penalized_best);
            }
        }
        gather_behind(&self, DC_BF16, DC_BF16, front);
    }
    shared->due = self.due;
    shared->waiting = self.waiting;
    return (comparison){NAME(total_shorts)(same), NAME(any_short)(raw_best > raw_bar),
                        NAME(any_short)(penalized_best > penalized_bar)};
}

/* Each case has its choices as constants, so that its loops do not ask for them. */
TARGET static comparison NAME(compare)(pass *self, size_t begin, size_t end, hurdle raw) {
    if (self->job.dtype != DC_F32)
        return raw.value >= 0 && self->penalized.value >= 0
                   ? NAME(compare_halves)(self, false, begin, end, raw)
                   : NAME(compare_halves)(self, true, begin, end, raw);
    return self->job.raw_dtype == DC_F32    ? NAME(compare_floats)(self, DC_F32, begin, end, raw)
           : self->job.raw_dtype == DC_BF16 ? NAME(compare_floats)(self, DC_BF16, begin, end, raw)
                                            : NAME(compare_floats)(self, DC_F16, begin, end, raw);
}

static const dc_kernels NAME(kernels) = {LABEL, NAME(compare), NAME(count_above), NAME(widen),
                                         NAME(widen_gathered)};
