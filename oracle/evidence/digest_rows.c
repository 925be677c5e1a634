#include "oracle/evidence/digest_rows.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "reference/pick.h"
#include "support/fail.h"

/* ---- The audit ---- */

static bool is_same(float a, float b) {
    return dc_bits_of(a) == dc_bits_of(b) || (isnan(a) && isnan(b));
}

static bool audit_list(const dc_digest *digest, dc_row_pair row, uint8_t *listed, dc_error *error) {
    for (size_t i = 0; i < digest->head.count; i++) {
        const dc_digest_record said = dc_digest_record_at(digest, i);
        listed[said.id] = true;
        if (!is_same(said.raw, row.raw[said.id]) || !is_same(said.penalized, row.penalized[said.id]))
            return dc_fail(error, "it gives token %" PRIu32 " the values %.9g and %.9g, not %.9g and %.9g",
                           said.id, said.raw, said.penalized, row.raw[said.id], row.penalized[said.id]);
    }
    const int64_t best = dc_best_token(row.penalized, row.vocab);
    for (size_t id = 0; id < row.vocab; id++)
        if (!listed[id] &&
            (dc_digest_must_list(row, id) || row.penalized[id] > digest->head.rest || (int64_t)id == best))
            return dc_fail(error, "it leaves out token %zu, with the values %.9g and %.9g; its rest is %.9g",
                           id, row.raw[id], row.penalized[id], digest->head.rest);
    return true;
}

static bool audit_sums(dc_digest_head said, dc_row_pair row, dc_error *error) {
    dc_digest_head head = said;
    dc_digest_sum(row, &head);
    if (said.temperature == 0 || isnan(head.log_sum)) /* a row with no softmax is not judged by its sums */
        return true;
    if (!(fabsf(said.log_sum - head.log_sum) <= DC_DIGEST_ERROR))
        return dc_fail(error, "its log_sum is %.7g, not %.7g", said.log_sum, head.log_sum);
    return isnan(said.mass_above) || isnan(head.mass_above) ||
           (fabsf(said.mass_above - head.mass_above) <= DC_DIGEST_ERROR &&
            said.count_above == head.count_above) ||
           dc_fail(error, "it has %" PRIu32 " tokens of mass %.7g above the pick, not %" PRIu32 " of %.7g",
                   said.count_above, said.mass_above, head.count_above, head.mass_above);
}

static bool audit_rows(size_t vocab, const dc_step *step, dc_arena *arena, dc_error *error) {
    float *raw = dc_arena_alloc(arena, vocab, sizeof *raw),
          *penalized = dc_arena_alloc(arena, vocab, sizeof *raw);
    uint8_t *listed = dc_arena_alloc(arena, vocab, 1);
    if (!raw || !penalized || !listed)
        return dc_fail_memory(error);
    for (size_t index = 0; index < step->digests.count; index++) {
        const dc_digest digest = dc_digest_at(&step->digests, index);
        const dc_row_pair row = {raw, penalized, vocab};
        dc_row_widen(dc_row_at(&step->raw, index), step->raw.dtype, vocab, raw);
        dc_row_widen(dc_row_at(&step->penalized, index), step->penalized.dtype, vocab, penalized);
        if (!audit_list(&digest, row, memset(listed, 0, vocab), error) ||
            !audit_sums(digest.head, row, error)) {
            dc_error_prefix(error, "the capture is at fault, for the digest of row %zu is not that row's",
                            index);
            return false;
        }
    }
    return true;
}

bool dc_audit_digests(size_t vocab, const dc_step *step, dc_error *error) {
    if (!step->digests.count || !step->raw.count)
        return true;
    dc_arena arena = {0};
    const bool ok = audit_rows(vocab, step, &arena, error);
    dc_arena_free(&arena);
    return ok;
}

/* ---- Expansion ---- */

/* A value that both types hold, at or a little below `limit`. */
static float held_below(const dc_digests *digests, double limit) {
    for (double value = limit, step = 0x1p-24 * fmax(fabs(limit), 1);; step *= 2) {
        const float held = dc_round_to(digests->raw, dc_round_to(digests->penalized, (float)value));
        if (!(held > limit))
            return held;
        value = limit - step;
    }
}

/* The unlisted tokens come in two kinds: so many above the pick, and all others. */
typedef struct filling {
    size_t count_above;
    float above, others;
} filling;

/* `penalized` has the listed tokens, and NaN elsewhere. */
static filling filling_for(const dc_digests *digests, dc_digest_head head, const float *penalized,
                           size_t vocab) {
    const float ceiling = held_below(digests, nextafterf(head.rest, -INFINITY));
    const int64_t best = dc_best_token(penalized, vocab);
    if (best < 0 || !(head.temperature > 0) || !isfinite(head.log_sum))
        return (filling){.others = ceiling};
    const bool has_pick = head.token >= 0 && (size_t)head.token < vocab && !isnan(head.mass_above);
    const float pick = has_pick && penalized[head.token] < head.rest ? penalized[head.token] : INFINITY;
    const double scale = head.temperature, base = penalized[best] + scale * head.log_sum;
    double mass = 1, count = 0, mass_above = head.mass_above, count_above = head.count_above;
    for (size_t id = 0; id < vocab; id++) {
        const double share = isnan(penalized[id]) ? 0 : exp((penalized[id] - base) / scale);
        mass -= share;
        count += isnan(penalized[id]) != 0;
        mass_above -= penalized[id] > pick ? share : 0;
        count_above -= penalized[id] > pick;
    }
    filling fill = {0};
    if (pick < INFINITY && count_above > 0 && mass_above > 0) {
        fill.count_above = (size_t)count_above;
        fill.above = fminf(-held_below(digests, -base - scale * log(mass_above / count_above)), head.rest);
        mass -= mass_above;
        count -= count_above;
    }
    const double level = base + scale * log(fmax(mass, FLT_EPSILON) / fmax(count, 1));
    fill.others = held_below(digests, fmin(level, fminf(ceiling, nextafterf(pick, -INFINITY))));
    return fill;
}

static void store(char *row, dc_dtype dtype, size_t id, float value) {
    const uint16_t half = dtype == DC_F32 ? 0 : dc_half_from_float(dtype, value);
    memcpy(row + id * dc_dtype_size(dtype), dtype == DC_F32 ? (const void *)&value : &half,
           dc_dtype_size(dtype));
}

static void expand_row(const dc_digests *digests, size_t index, size_t vocab, float *values, char *raw,
                       char *penalized) {
    const dc_digest digest = dc_digest_at(digests, index);
    for (size_t id = 0; id < vocab; id++)
        values[id] = NAN;
    for (size_t i = 0; i < digest.head.count; i++)
        values[dc_digest_record_at(&digest, i).id] = dc_digest_record_at(&digest, i).penalized;
    filling fill = filling_for(digests, digest.head, values, vocab);
    for (size_t id = 0; id < vocab; id++) {
        const bool above = isnan(values[id]) && fill.count_above > 0;
        fill.count_above -= above;
        store(raw, digests->raw, id, above ? fill.above : fill.others);
        store(penalized, digests->penalized, id, above ? fill.above : fill.others);
    }
    for (size_t i = 0; i < digest.head.count; i++) {
        const dc_digest_record record = dc_digest_record_at(&digest, i);
        store(raw, digests->raw, record.id, record.raw);
        store(penalized, digests->penalized, record.id, record.penalized);
    }
}

bool dc_expand_digests(size_t vocab, dc_step *step, dc_arena *arena) {
    const dc_digests digests = step->digests;
    const bool digested = dc_step_is_digested(step);
    step->digests = (dc_digests){0};
    if (!digested)
        return true;
    const size_t raw_size = vocab * dc_dtype_size(digests.raw),
                 size = vocab * dc_dtype_size(digests.penalized);
    char *raw = dc_arena_alloc(arena, digests.count, raw_size),
         *penalized = dc_arena_alloc(arena, digests.count, size);
    float *values = dc_arena_alloc(arena, vocab, sizeof *values);
    if (!raw || !penalized || !values)
        return false;
    for (size_t index = 0; index < digests.count; index++)
        expand_row(&digests, index, vocab, values, raw + index * raw_size, penalized + index * size);
    step->raw = (dc_rows){raw, digests.raw, digests.count, vocab};
    step->penalized = (dc_rows){penalized, digests.penalized, digests.count, vocab};
    return true;
}
