/* Included by scan.c once for each width, with BYTES, TARGET, LABEL and NAME(x) defined.
 * A comparison of vectors gives -1 or 0 in each lane, so subtracting it counts. */

#define FLOATS NAME(floats)
#define INTS NAME(ints)
#define WORDS NAME(words)
#define SHORTS NAME(shorts)
#define HALVES NAME(halves)
#define LANES (BYTES / 4)
#define SELECT(mask, yes, no) (FLOATS)(((mask) & (INTS)(yes)) | (~(mask) & (INTS)(no)))
/* Runs the block with the offset of every vector of a stretch, one cache line from each way in turn. */
#define EACH_VECTOR(job, at)                                                                         \
    for (size_t line = 0; line < (job)->bytes; line += LINE)                                         \
    _Pragma("GCC unroll 4") for (size_t way = 0; way < WAYS; way++)                                  \
        _Pragma("GCC unroll 4") for (size_t at = prefetched(job, line + way * (job)->gap), part = 0; \
                                     part < LINE / BYTES; part++, (at) += BYTES)
typedef float FLOATS __attribute__((vector_size(BYTES), aligned(1), may_alias));
typedef int32_t INTS __attribute__((vector_size(BYTES), aligned(1), may_alias));
typedef uint32_t WORDS __attribute__((vector_size(BYTES), aligned(1), may_alias));
typedef int16_t SHORTS __attribute__((vector_size(BYTES), aligned(1), may_alias));
typedef uint16_t HALVES __attribute__((vector_size(BYTES), aligned(1), may_alias));
typedef uint16_t NAME(few_halves) __attribute__((vector_size(BYTES / 2), aligned(1), may_alias));

TARGET static inline size_t NAME(total)(INTS lanes) {
    int32_t total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    return (size_t)total;
}

TARGET static inline size_t NAME(total_shorts)(SHORTS lanes) {
    return NAME(total)(((INTS)lanes & 0xffff) + ((INTS)lanes >> 16));
}

TARGET static void NAME(count_f32)(const stretch *job, dc_scan_counts *counts) {
    const float raw_bar = job->raw_bar, penalized_bar = job->penalized_bar;
    INTS same = {0}, raw_rivals = {0}, penalized_rivals = {0};
    EACH_VECTOR(job, at) {
        const FLOATS raw = *(const FLOATS *)(job->raw + at),
                     penalized = *(const FLOATS *)(job->penalized + at);
        same -= (INTS)raw == (INTS)penalized;
        raw_rivals -= raw > raw_bar;
        penalized_rivals -= penalized > penalized_bar;
    }
    counts->differing += WAYS * job->bytes / 4 - NAME(total)(same);
    counts->raw_rivals += NAME(total)(raw_rivals);
    counts->penalized_rivals += NAME(total)(penalized_rivals);
}

/* half_rank(), for a vector. */
TARGET static inline SHORTS NAME(ranks)(SHORTS bits, uint16_t nans) {
    return (SHORTS)(((HALVES)bits ^ ((HALVES)(bits >> 15) >> 1)) + nans);
}

TARGET static void NAME(count_half)(const stretch *job, dc_scan_counts *counts) {
    const uint16_t nans = nan_count(job->dtype);
    const int16_t raw_bar = job->raw_rank, penalized_bar = job->penalized_rank;
    SHORTS same = {0}, raw_rivals = {0}, penalized_rivals = {0};
    EACH_VECTOR(job, at) {
        const SHORTS raw = *(const SHORTS *)(job->raw + at),
                     penalized = *(const SHORTS *)(job->penalized + at);
        same -= raw == penalized;
        raw_rivals -= NAME(ranks)(raw, nans) > raw_bar;
        penalized_rivals -= NAME(ranks)(penalized, nans) > penalized_bar;
    }
    counts->differing += WAYS * job->bytes / 2 - NAME(total_shorts)(same);
    counts->raw_rivals += NAME(total_shorts)(raw_rivals);
    counts->penalized_rivals += NAME(total_shorts)(penalized_rivals);
}

/* Returns how many values it did; the caller does the rest. */
TARGET static size_t NAME(widen)(const char *row, dc_dtype dtype, size_t count, float *out) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        const WORDS bits = __builtin_convertvector(*(const NAME(few_halves) *)(row + 2 * at), WORDS);
        WORDS wide = bits << 16;
        if (dtype == DC_F16) {
            const INTS size = (INTS)(bits & 0x7fff);
            const INTS normal = ((size << 13) + ((127 - 15) << 23)) | ((size >= 0x7c00) & 0x7f800000);
            const FLOATS tiny = __builtin_convertvector(size, FLOATS) * 0x1p-24f;
            wide = (wide & 0x80000000u) | (WORDS)SELECT(size < 0x0400, tiny, normal);
        }
        *(WORDS *)(out + at) = wide;
    }
    return at;
}

TARGET static inline FLOATS NAME(repeat)(const formula *f, INTS seen, FLOATS x) {
    const FLOATS quotient = f->divides ? x / f->repetition : x * f->inverse;
    return SELECT(seen, SELECT(x > 0, quotient, x * f->repetition), x);
}

TARGET static inline FLOATS NAME(subtract)(const formula *f, INTS counted, INTS count, INTS present,
                                           FLOATS y) {
    const FLOATS product = __builtin_convertvector(count, FLOATS) * f->frequency;
    const FLOATS presence = (FLOATS)(present & (int32_t)dc_bits_of(f->presence));
    const FLOATS e = f->grouping == DC_SEQUENTIAL ? (y - product) - presence
                     : f->grouping == DC_REPEATED ? (y - presence) - product
                                                  : y - (product + presence);
    return SELECT(counted, e, y);
}

TARGET static dc_proof NAME(prove)(formula f, const dc_history *history, const float *raw,
                                   const float *penalized, int32_t *proven) {
    const int32_t *seens = dc_history_column(history, DC_SEEN);
    const int32_t *counts = dc_history_column(history, DC_FREQUENCY);
    const int32_t *presents = dc_history_column(history, DC_PRESENCE);
    const int32_t *biases = dc_history_column(history, DC_BIAS);
    const int32_t *drys = dc_history_column(history, DC_DRY);
    const int32_t touched = (int32_t)history->touched;
    const int32_t has_frequency = -(f.frequency != 0), has_presence = -(f.presence != 0);
    INTS entry = {0}, differing = {0}, all_proven = {0}, all_counted = {0}, all_repeated = {0};
    for (int lane = 0; lane < LANES; lane++)
        entry[lane] = lane;
    for (int32_t at = 0; at < touched; at += LANES, entry += LANES) {
        const FLOATS x = *(const FLOATS *)(raw + at);
        const INTS got = *(const INTS *)(penalized + at), count = *(const INTS *)(counts + at);
        const INTS seen = *(const INTS *)(seens + at) > 0, present = *(const INTS *)(presents + at) > 0;
        const INTS counted = ((count > 0) & has_frequency) | (present & has_presence);
        const FLOATS e = f.additive_first
                             ? NAME(repeat)(&f, seen, NAME(subtract)(&f, counted, count, present, x))
                             : NAME(subtract)(&f, counted, count, present, NAME(repeat)(&f, seen, x));
        const WORDS stored = ((WORDS)e + f.round_up + ((WORDS)e >> f.dropped_bits & f.odd)) & f.kept;
        /* A finite e comes only from a finite x, and needs no saturation. */
        const INTS ok = (entry < touched) & ((INTS)stored == got) & (((INTS)e & 0x7fffffff) < 0x7f800000) &
                        (count <= f.largest_count) &
                        ((*(const INTS *)(biases + at) | *(const INTS *)(drys + at)) == 0);
        *(INTS *)(proven + at) = ok;
        differing -= (entry < touched) & ((INTS)x != got);
        all_proven -= ok;
        all_counted -= ok & counted;
        all_repeated -= ok & seen & ~counted;
    }
    return (dc_proof){NAME(total)(differing), NAME(total)(all_proven), NAME(total)(all_counted),
                      NAME(total)(all_repeated)};
}

static const dc_kernels NAME(kernels) = {LABEL, NAME(count_f32), NAME(count_half), NAME(widen), NAME(prove)};

#undef FLOATS
#undef INTS
#undef WORDS
#undef SHORTS
#undef HALVES
#undef LANES
#undef SELECT
#undef EACH_VECTOR
#undef BYTES
#undef TARGET
#undef NAME
#undef LABEL
