/* The kernels of proof.c, built for each width by widths.h: the penalties, step by step as the reference. */

#define ENTRIES NAME(entries)
#define EXPECTED NAME(expected)

/* LANES entries of a history's table. All but `count` are masks. */
typedef struct {
    INTS count, seen, present, counted;
    INTS covered; /* the entry exists, and has neither a bias nor DRY */
} ENTRIES;

/* As dc_expected, with what its bound is made from. */
typedef struct {
    FLOATS value, magnitude;
    FLOATS quotient; /* 0 where nothing was divided */
} EXPECTED;

INLINE INTS NAME(column)(const table *history, dc_column column, size_t at) {
    return *(const INTS *)(history->columns[column] + at);
}

INLINE INTS NAME(exist)(const table *history, size_t at) {
    static const int32_t NUMBERS[DC_COLUMN_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return *(const INTS *)NUMBERS < (int32_t)(history->touched - at);
}

INLINE ENTRIES NAME(entries_at)(const formula *f, const table *history, size_t at) {
    ENTRIES e = {.count = NAME(column)(history, DC_FREQUENCY, at),
                 .seen = NAME(column)(history, DC_SEEN, at) > 0,
                 .present = NAME(column)(history, DC_PRESENCE, at) > 0,
                 .covered = NAME(exist)(history, at)};
    e.counted = ((e.count > 0) & -(f->frequency != 0)) | (e.present & -(f->presence != 0));
    if (history->has_extras)
        e.covered &= (NAME(column)(history, DC_BIAS, at) | NAME(column)(history, DC_DRY, at)) == 0;
    return e;
}

INLINE FLOATS NAME(size)(FLOATS x) {
    return (FLOATS)((INTS)x & 0x7fffffff);
}

INLINE FLOATS NAME(noted)(EXPECTED *e, FLOATS x) {
    const FLOATS size = NAME(size)(x);
    e->magnitude = GREATER(size, e->magnitude);
    return x;
}

INLINE void NAME(repeat)(const formula *f, const ENTRIES *of, EXPECTED *e) {
    const FLOATS x = e->value, quotient = f->divides ? x / f->repetition : x * f->inverse;
    const INTS positive = x > 0;
    e->quotient = (FLOATS)(of->seen & positive & (INTS)quotient);
    e->value = SELECT(of->seen, SELECT(positive, quotient, x * f->repetition), x);
}

INLINE void NAME(subtract)(const formula *f, const ENTRIES *of, EXPECTED *e) {
    const FLOATS y = NAME(noted)(e, e->value);
    const FLOATS product = NAME(noted)(e, __builtin_convertvector(of->count, FLOATS) * f->frequency);
    const FLOATS presence = NAME(noted)(e, (FLOATS)(of->present & (int32_t)dc_bits_of(f->presence)));
    const FLOATS result = f->grouping == DC_SEQUENTIAL ? NAME(noted)(e, y - product) - presence
                          : f->grouping == DC_REPEATED ? NAME(noted)(e, y - presence) - product
                                                       : y - NAME(noted)(e, product + presence);
    e->value = SELECT(of->counted, NAME(noted)(e, result), y);
    e->magnitude = (FLOATS)(of->counted & (INTS)e->magnitude);
}

INLINE EXPECTED NAME(penalize)(const formula *f, const ENTRIES *of, FLOATS raw) {
    EXPECTED e = {.value = raw};
    if (f->additive_first) {
        NAME(subtract)(f, of, &e);
        NAME(repeat)(f, of, &e);
    } else {
        NAME(repeat)(f, of, &e);
        NAME(subtract)(f, of, &e);
    }
    return e;
}

INLINE dc_proof NAME(prove_all)(formula f, table history, const float *raw, const float *penalized,
                                int32_t *proven) {
    INTS differing = {0}, all_proven = {0}, all_counted = {0}, all_repeated = {0};
    for (size_t at = 0; at < history.touched; at += LANES) {
        const FLOATS x = *(const FLOATS *)(raw + at);
        const INTS got = *(const INTS *)(penalized + at);
        const ENTRIES of = NAME(entries_at)(&f, &history, at);
        const WORDS e = (WORDS)NAME(penalize)(&f, &of, x).value;
        const WORDS stored = (e + f.round_up + (e >> f.dropped_bits & f.odd)) & f.kept;
        /* A finite e comes only from a finite x, and needs no saturation. */
        const INTS ok = of.covered & ((INTS)stored == got) & (((INTS)e & 0x7fffffff) < 0x7f800000) &
                        (of.count <= f.largest_count);
        *(INTS *)(proven + at) = ok;
        differing -= NAME(exist)(&history, at) & ((INTS)x != got);
        all_proven -= ok;
        all_counted -= ok & of.counted;
        all_repeated -= ok & of.seen & ~of.counted;
    }
    return (dc_proof){.differing = NAME(total)(differing),
                      .proven = NAME(total)(all_proven),
                      .counted = NAME(total)(all_counted),
                      .repeated = NAME(total)(all_repeated)};
}

/* The usual f32 row has a loop of its own, in which the compiler knows these values. */
TARGET static dc_proof NAME(prove)(formula f, table history, const float *raw, const float *penalized,
                                   int32_t *proven) {
    if (f.dropped_bits || f.additive_first || f.largest_count != INT32_MAX || history.has_extras)
        return NAME(prove_all)(f, history, raw, penalized, proven);
    f.round_up = f.odd = 0;
    f.kept = ~0u;
    return NAME(prove_all)(f, history, raw, penalized, proven);
}

/* dc_ulp, and 0 for 0. */
INLINE FLOATS NAME(ulp)(FLOATS x) {
    return (FLOATS)((INTS)x & 0x7f800000) * 0x1p-23f;
}

/* Sets *ulps to the distance of `got` from one form, as the reference gives it. Returns the lanes where that
 * is sure, and sets *ok to those of them that the bound surely admits. */
INLINE INTS NAME(measure)(const formula *f, const bounds *within, const ENTRIES *of, FLOATS raw, FLOATS got,
                          FLOATS *ulps, INTS *ok) {
    const EXPECTED e = NAME(penalize)(f, of, raw);
    const FLOATS size = NAME(size)(e.value), low = e.magnitude * within->least_gain,
                 high = e.magnitude * within->greatest_gain;
    const FLOATS ulp = NAME(ulp)(GREATER(low, size)), gap = got - e.value, distance = NAME(size)(gap);
    const FLOATS bound =
        (FLOATS)(of->counted & (INTS)(ulp * within->ulps)) + NAME(ulp)(e.quotient) * within->division_ulps;
    *ulps = distance / ulp;
    *ok = ((INTS)got == (INTS)e.value) | (distance < bound * (1 - 0x1p-20f));
    return (ulp > 0) & (ulp == NAME(ulp)(GREATER(high, size))) & (e.value + gap == got) &
           (got - gap == e.value) & (of->count <= f->largest_count);
}

INLINE INTS NAME(is_ordinary)(FLOATS x) {
    return (NAME(size)(x) > LEAST_ORDINARY) & (NAME(size)(x) < 1 / LEAST_ORDINARY);
}

/* The reference reports the nearest of the forms that admit a logit. If the nearest of all does, that is it.
 */
TARGET static void NAME(prove_near)(const bounds *within, table history, const float *raw,
                                    const float *penalized, int32_t *proven, dc_proof *proof) {
    INTS all_proven = {0}, all_counted = {0}, all_repeated = {0}, beyond[DC_ULP_BINS - 1] = {{0}};
    FLOATS worst = {0};
    for (size_t at = 0; at < history.touched; at += LANES) {
        const FLOATS x = *(const FLOATS *)(raw + at), got = *(const FLOATS *)(penalized + at);
        const ENTRIES of = NAME(entries_at)(within->forms, &history, at);
        INTS sure =
            of.covered & ~*(const INTS *)(proven + at) & NAME(is_ordinary)(x) & NAME(is_ordinary)(got);
        if (!LANE_BITS(sure))
            continue;
        FLOATS nearest = (FLOATS){0} + INFINITY;
        INTS ok = {0};
        for (size_t form = 0; form < within->form_count; form++) {
            FLOATS ulps;
            INTS admitted;
            sure &= NAME(measure)(&within->forms[form], within, &of, x, got, &ulps, &admitted);
            ok = (admitted & (ulps <= nearest)) | (ok & (ulps >= nearest));
            nearest = SELECT(ulps < nearest, ulps, nearest);
        }
        ok &= sure;
        nearest = (FLOATS)(ok & (INTS)nearest);
        worst = GREATER(nearest, worst);
        *(INTS *)(proven + at) |= ok;
        all_proven -= ok;
        all_counted -= ok & of.counted;
        all_repeated -= ok & of.seen & ~of.counted;
#pragma GCC unroll 8
        for (int bin = 0; bin < DC_ULP_BINS - 1; bin++)
            beyond[bin] -= of.counted & (nearest > (bin ? (float)(1 << bin) / 4 : 0));
    }
    proof->proven += NAME(total)(all_proven);
    proof->counted += NAME(total)(all_counted);
    proof->repeated += NAME(total)(all_repeated);
    proof->worst_ulps = NAME(greatest_lane)(worst);
    for (int bin = 0; bin < DC_ULP_BINS - 1; bin++)
        proof->beyond[bin] = NAME(total)(beyond[bin]);
}

static const provers NAME(provers) = {NAME(prove), NAME(prove_near)};

#undef ENTRIES
#undef EXPECTED
