#include "oracle/evidence/row.h"

#include <math.h>
#include <stdlib.h>

static float *floats(float **array, size_t count) {
    if (!*array)
        *array = calloc(count, sizeof **array);
    return *array;
}

void dc_row_space_free(dc_row_space *space) {
    free(space->raw);
    free(space->penalized);
    free(space->reference);
    free(space->banned);
}

/* Sets banned[id] for each id of the list, and keeps the count of banned tokens. */
static void mark(dc_row *row, dc_ids list, bool banned) {
    for (size_t i = 0; i < list.count; i++) {
        const int32_t id = list.ids[i];
        if (id < 0 || (size_t)id >= row->vocab)
            continue;
        row->banned_count += (size_t)banned - row->space->banned[id];
        row->space->banned[id] = banned;
    }
}

static bool find_bans(dc_row *row, const dc_params *params, const dc_step *step, size_t output_length) {
    const bool masked = row->index < step->mask_count, allows = masked && step->allowed;
    const dc_ids listed = masked && step->banned ? step->banned[row->index] : (dc_ids){0};
    const bool too_early = (int64_t)(output_length + row->index) < params->min_tokens;
    const dc_ids stops = too_early ? params->stop_tokens : (dc_ids){0};
    if (!allows && !listed.count && !stops.count)
        return true;
    if (!row->space->banned)
        row->space->banned = malloc(row->vocab);
    if (!row->space->banned)
        return false;
    row->banned = memset(row->space->banned, allows, row->vocab);
    if (allows) {
        row->banned_count = row->vocab;
        mark(row, step->allowed[row->index], false);
    }
    mark(row, listed, true);
    mark(row, stops, true);
    return true;
}

/* An f32 copy of one side, with the banned tokens at -inf. */
static const float *copy_side(const dc_row *row, const dc_rows *rows, float **array) {
    float *copy = floats(array, row->vocab);
    if (!copy)
        return NULL;
    dc_widen(row->space->kernels, dc_row_at(rows, row->index), rows->dtype, row->vocab, copy);
    if (!row->banned)
        return copy;
    const uint8_t *end = row->banned + row->vocab;
    for (const uint8_t *at = memchr(row->banned, 1, row->vocab); at; at = memchr(at, 1, (size_t)(end - at)))
        for (; at < end && *at; at++)
            copy[at - row->banned] = -INFINITY;
    return copy;
}

bool dc_row_open(dc_row *row, dc_row_space *space, const dc_dialect *dialect, const dc_params *params,
                 const dc_step *step, size_t index, size_t output_length) {
    const bool captured = index < step->penalized.count;
    *row = (dc_row){.space = space,
                    .index = index,
                    .vocab = space->vocab,
                    .raw = dc_row_at(&step->raw, index),
                    .penalized = captured ? dc_row_at(&step->penalized, index) : NULL,
                    .dtype = step->raw.dtype,
                    .rule = {dialect, params->repetition_penalty, params->frequency_penalty,
                             params->presence_penalty, captured ? step->penalized.dtype : step->raw.dtype}};
    if (!find_bans(row, params, step, output_length))
        return false;
    if (!row->banned && row->rule.dtype == row->dtype)
        return true;
    row->dtype = DC_F32;
    row->raw = copy_side(row, &step->raw, &space->raw);
    if (captured)
        row->penalized = copy_side(row, &step->penalized, &space->penalized);
    return row->raw && (!captured || row->penalized);
}

const float *dc_row_penalized_floats(const dc_row *row) {
    if (row->dtype == DC_F32 && (uintptr_t)row->penalized % sizeof(float) == 0)
        return row->penalized;
    float *copy = floats(&row->space->penalized, row->vocab);
    if (copy)
        dc_widen(row->space->kernels, row->penalized, row->dtype, row->vocab, copy);
    return copy;
}

float *dc_row_reference(const dc_row *row) {
    float *reference = floats(&row->space->reference, row->vocab);
    if (!reference)
        return NULL;
    dc_widen(row->space->kernels, row->raw, row->dtype, row->vocab, reference);
    dc_rule rule = row->rule;
    rule.dtype = DC_F32;
    dc_form forms[DC_MAX_FORMS];
    dc_forms(rule.dialect, forms);
    const int32_t *ids = dc_history_column(row->history, DC_ID);
    for (size_t entry = 0; entry < row->history->touched; entry++) {
        const dc_token token = dc_history_entry(row->history, entry);
        reference[ids[entry]] = dc_penalize(&rule, forms[0], &token, reference[ids[entry]]).value;
    }
    return reference;
}

void dc_row_range(const dc_row *row, size_t entry, float *least, float *greatest) {
    const dc_token token = dc_history_entry(row->history, entry);
    const float raw = dc_row_raw(row, (size_t)dc_history_column(row->history, DC_ID)[entry]);
    dc_form forms[DC_MAX_FORMS];
    const size_t count = dc_forms(row->rule.dialect, forms);
    dc_rule rules[] = {row->rule, row->rule};
    rules[0].dtype = DC_F32;
    *least = INFINITY;
    *greatest = -INFINITY;
    for (size_t i = 0; i < (row->rule.dtype == DC_F32 ? 1 : 2); i++)
        for (size_t form = 0; form < count; form++) {
            float low, high;
            dc_admitted(&rules[i], dc_penalize(&rules[i], forms[form], &token, raw), &low, &high);
            *least = fminf(*least, isnan(low) ? -INFINITY : low);
            *greatest = fmaxf(*greatest, high);
        }
}
