#include "oracle/evidence/row.h"

#include <math.h>
#include <stdlib.h>

#include "oracle/evidence/sums.h"
#include "oracle/follow/ids.h"
#include "reference/pick.h"

static float *floats(float **array, size_t count) {
    if (!*array)
        *array = calloc(count, sizeof **array);
    return *array;
}

dc_row_space dc_row_space_for(size_t vocab) {
    return (dc_row_space){.vocab = vocab, .kernels = dc_kernels_at(0)};
}

void dc_row_space_free(dc_row_space *space) {
    dc_law_free(&space->law);
    dc_text_bans_free(&space->text_bans);
    dc_laid_digest_free(&space->digest);
    free(space->survey.raw_at_ids);
    free(space->q);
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

/* Whether the row would have a token left to select if these were banned too. */
static bool has_token_beside(const dc_row *row, dc_ids stops) {
    for (size_t id = 0; id < row->vocab; id++)
        if (!row->banned[id] && dc_is_selectable(dc_row_raw(row, id)) && !dc_ids_hold(stops, (int32_t)id))
            return true;
    return false;
}

static bool find_bans(dc_row *row, const dc_followed *request) {
    const dc_params *params = &request->params;
    const dc_step *step = row->step;
    const size_t ahead = request->latest.output_ahead + dc_round_depth(&request->latest.round, row->index);
    const bool masked = row->index < step->mask_count, allows = masked && step->allowed;
    const dc_ids listed = masked && step->banned ? step->banned[row->index] : (dc_ids){0};
    const bool too_early = (int64_t)ahead < params->min_tokens;
    const dc_ids stops = too_early ? params->stop_tokens : (dc_ids){0};
    dc_lineage path;
    dc_ids by_text;
    if (!dc_find_text_bans(&row->space->text_bans, row->rule.dialect, request,
                           dc_round_drafts_ahead(&request->latest.round, row->index, &path), &by_text))
        return false;
    if (!allows && !listed.count && !by_text.count && !stops.count)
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
    mark(row, by_text, true);
    row->forced = row->banned_count && row->banned_count + 1 == row->vocab;
    if (stops.count && has_token_beside(row, stops)) /* min_tokens yields to every other ban */
        mark(row, stops, true);
    return true;
}

enum { PARTS = 4, SMALLEST_SHARED_ROW = 32768 };

static void share(const dc_row *row, void (*do_part)(void *, size_t), void *task) {
    dc_crew_run(row->vocab < SMALLEST_SHARED_ROW ? NULL : row->space->crew, PARTS, do_part, task);
}

static size_t start_of_part(const dc_row *row, size_t part) {
    return row->vocab * part / PARTS;
}

typedef struct copying {
    const dc_row *row;
    const char *side;
    dc_dtype dtype;
    float *copy;
} copying;

static void copy_part(void *task, size_t part) {
    const copying *self = task;
    const size_t first = start_of_part(self->row, part), end = start_of_part(self->row, part + 1);
    dc_widen(self->row->space->kernels, self->side + first * dc_dtype_size(self->dtype), self->dtype,
             end - first, self->copy + first);
}

/* An f32 copy of one side, with the banned tokens at -inf. */
static float *copy_side(const dc_row *row, const void *side, dc_dtype dtype, float **array) {
    float *copy = floats(array, row->vocab);
    if (!copy)
        return NULL;
    share(row, copy_part, &(copying){row, side, dtype, copy});
    if (!row->banned)
        return copy;
    const uint8_t *end = row->banned + row->vocab;
    for (const uint8_t *at = memchr(row->banned, 1, row->vocab); at; at = memchr(at, 1, (size_t)(end - at)))
        for (; at < end && *at; at++)
            copy[at - row->banned] = -INFINITY;
    return copy;
}

bool dc_row_open(dc_row *row, dc_row_space *space, const dc_dialect *dialect, const dc_followed *request,
                 const dc_step *step, size_t index) {
    const dc_params *params = &request->params;
    const dc_round *round = &request->latest.round;
    const bool captured = index < step->penalized.count;
    *row = (dc_row){.evidence = DC_EVIDENCE_RAW | (captured ? DC_EVIDENCE_PENALIZED : 0),
                    .space = space,
                    .step = step,
                    .index = index,
                    .vocab = space->vocab,
                    .raw = dc_row_at(&step->raw, index),
                    .penalized = captured ? dc_row_at(&step->penalized, index) : NULL,
                    .raw_dtype = step->raw.dtype,
                    .dtype = captured ? step->penalized.dtype : step->raw.dtype,
                    .rule = {dialect, params->repetition_penalty, params->frequency_penalty,
                             params->presence_penalty, captured ? step->penalized.dtype : step->raw.dtype}};
    row->selects = dc_round_selects_at(round, index, &row->position);
    row->token = row->selects ? round->tokens.ids[row->position] : -1;
    if (!find_bans(row, request))
        return false;
    if (row->dtype == row->raw_dtype || row->dtype == DC_F32)
        return true;
    /* The scan has no kernel for a penalized side in a half type that is not the raw side's. */
    row->raw = copy_side(row, row->raw, row->raw_dtype, &space->raw);
    row->penalized = copy_side(row, row->penalized, row->dtype, &space->penalized);
    row->raw_dtype = row->dtype = DC_F32;
    return row->raw && row->penalized;
}

bool dc_row_open_digest(dc_row *row, dc_row_space *space, const dc_dialect *dialect,
                        const dc_followed *request, const dc_step *step, size_t index,
                        const dc_history *history) {
    const dc_params *params = &request->params;
    const dc_rule rule = {dialect, params->repetition_penalty, params->frequency_penalty,
                          params->presence_penalty, step->digests.penalized};
    if (!dc_lay_digest(&space->digest, step, index, history, &rule) ||
        !dc_row_open(row, space, dialect, request, &space->digest.step, index))
        return false;
    row->evidence |= DC_EVIDENCE_DIGEST;
    row->digest = &space->digest;
    row->rule = rule;
    return true;
}

static bool reserve_survey(dc_row_space *space, size_t need) {
    if (need <= space->survey_capacity)
        return true;
    free(space->survey.raw_at_ids);
    float *both = calloc(2 * need, sizeof *both);
    space->survey = (dc_survey){.raw_at_ids = both, .penalized_at_ids = both ? both + need : NULL};
    space->survey_capacity = both ? need : 0;
    return both != NULL;
}

const dc_survey *dc_row_survey(dc_row *row) {
    dc_survey *survey = &row->space->survey;
    if (row->surveyed)
        return survey;
    if (!reserve_survey(row->space, row->history->table_capacity))
        return NULL;
    const dc_scan_job job = {.raw = row->raw,
                             .penalized = row->penalized,
                             .raw_dtype = row->raw_dtype,
                             .dtype = row->dtype,
                             .vocab = row->vocab,
                             .pick =
                                 row->token >= 0 && (size_t)row->token < row->vocab ? (size_t)row->token : 0,
                             .earlier_ties = row->rule.dialect->ties == DC_TIES_LOWEST,
                             .ids = dc_history_column(row->history, DC_ID),
                             .id_count = row->history->touched,
                             .raw_at_ids = survey->raw_at_ids,
                             .penalized_at_ids = survey->penalized_at_ids,
                             .banned = row->banned,
                             .banned_count = row->banned_count,
                             .crew = row->space->crew};
    survey->counts =
        row->digest && !row->banned ? dc_scan_digest(row->digest, &job) : dc_scan(row->space->kernels, &job);
    row->surveyed = true;
    return survey;
}

enum { STRETCH = 64 };

/* Whether both sides hold the same bits in the STRETCH logits from `id` on. */
static bool is_same_stretch(const dc_row *row, size_t id) {
    const size_t size = dc_dtype_size(row->dtype);
    const void *raw = (const char *)row->raw + id * dc_dtype_size(row->raw_dtype);
    float wide[STRETCH];
    if (row->raw_dtype != row->dtype) {
        dc_widen(row->space->kernels, raw, row->raw_dtype, STRETCH, wide);
        raw = wide;
    }
    return memcmp(raw, (const char *)row->penalized + id * size, STRETCH * size) == 0;
}

size_t dc_row_next_change(const dc_row *row, size_t id) {
    while (id < row->vocab) {
        if (id % STRETCH == 0 && id + STRETCH <= row->vocab &&
            (is_same_stretch(row, id) || (row->banned && !memchr(row->banned + id, 0, STRETCH))))
            id += STRETCH;
        else if (dc_row_is_unchanged(row, id))
            id++;
        else
            break;
    }
    return id;
}

/* Whether any of the first `count` logits exceeds `bar`. `banned` may be NULL. */
static bool any_above(const dc_row *row, const void *logits, dc_dtype dtype, const uint8_t *banned,
                      size_t count, float bar) {
    if (dc_count_above(row->space->kernels, logits, dtype, count, bar) == 0)
        return false;
    for (size_t id = 0; banned && id < count; id++)
        if (!banned[id] && dc_row_value(logits, dtype, id) > bar)
            return true;
    return !banned;
}

static bool is_best(const dc_row *row, const void *logits, dc_dtype dtype, const uint8_t *banned,
                    size_t token) {
    const float own = banned && banned[token] ? -INFINITY : dc_row_value(logits, dtype, token);
    return !any_above(row, logits, dtype, banned, row->vocab, own) &&
           (row->rule.dialect->ties == DC_TIES_ANY ||
            !any_above(row, logits, dtype, banned, token, nextafterf(own, -INFINITY)));
}

bool dc_row_is_best(const dc_row *row, dc_evidence side, size_t token) {
    return side == DC_EVIDENCE_RAW ? is_best(row, row->raw, row->raw_dtype, row->banned, token)
                                   : is_best(row, row->penalized, row->dtype, row->banned, token);
}

bool dc_row_is_best_of(const dc_row *row, const float *logits, size_t token) {
    return is_best(row, logits, DC_F32, NULL, token);
}

const float *dc_row_deciding(const dc_row *row) {
    if (!row->penalized)
        return dc_row_reference(row);
    if (row->penalized == row->space->penalized ||
        (!row->banned && !row->space->rows_may_change && row->dtype == DC_F32 &&
         (uintptr_t)row->penalized % sizeof(float) == 0))
        return row->penalized;
    return copy_side(row, row->penalized, row->dtype, &row->space->penalized);
}

typedef struct maxima {
    const dc_row *row;
    const float *logits;
    float of_parts[PARTS];
} maxima;

static void find_maximum(void *task, size_t part) {
    maxima *self = task;
    const size_t first = start_of_part(self->row, part), end = start_of_part(self->row, part + 1);
    self->of_parts[part] = dc_greatest(self->logits + first, end - first, INFINITY);
}

float dc_row_greatest(const dc_row *row, const float *logits) {
    maxima task = {.row = row, .logits = logits};
    share(row, find_maximum, &task);
    return dc_greatest(task.of_parts, PARTS, INFINITY);
}

float *dc_row_reference(const dc_row *row) {
    float *reference = copy_side(row, row->raw, row->raw_dtype, &row->space->reference);
    if (!reference)
        return NULL;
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

/* How far the logits that the engine sampled from may lie from those that we have. */
static double blur_of(const dc_row *row, const float *logits, float best, double temperature) {
    /* Such an engine samples from log-probabilities, which carry the rounding of their logsumexp. */
    const bool logprobs = row->rule.dialect->pick_from == DC_PICK_LOGPROBS;
    double blur = logprobs ? dc_ulp(row->rule.dtype, fabsf(best) + logf((float)row->vocab)) : 0;
    const int32_t *ids = dc_history_column(row->history, DC_ID);
    for (size_t entry = 0; !row->penalized && entry < row->history->touched; entry++) {
        const double logit = logits[ids[entry]];
        if (!(logit > best - 128 * fmax(temperature, 1)))
            continue;
        float least, greatest;
        dc_row_range(row, entry, &least, &greatest);
        blur = fmax(blur, fmax(greatest - logit, logit - least));
    }
    return blur;
}

dc_scale dc_row_scale(const dc_row *row, const float *deciding, float best, double temperature) {
    const dc_dialect *dialect = row->rule.dialect;
    const double unit = row->rule.dtype == DC_F32 ? 0 : dc_ulp(row->rule.dtype, 1) / 2;
    dc_scale scale = {.temperature = 1,
                      .blur = blur_of(row, deciding, best, temperature),
                      .rounding = dialect->half_steps ? unit : 0,
                      .shift_rounding = dialect->pick_from == DC_PICK_LOGPROBS ? unit : 0,
                      .best = best};
    /* What such an engine divides is a log-probability, and the best one may be as low as -ln(vocab). */
    if (scale.shift_rounding > 0 && temperature != 1)
        scale.blur += scale.rounding * fmax(log((double)row->vocab) - fabsf(best), 0);
    return scale;
}

const dc_law *dc_row_law(const dc_row *row, const dc_sampler *sampler, const float *deciding, float best) {
    dc_law *law = &row->space->law;
    law->row.crew = row->space->crew;
    return dc_law_build_on(law, sampler, deciding, row->vocab,
                           dc_row_scale(row, deciding, best, sampler->params->temperature))
               ? law
               : NULL;
}

const float *dc_row_q(const dc_row *row) {
    const dc_rows *rows = &row->step->q;
    float *q = floats(&row->space->q, row->vocab);
    if (q)
        dc_widen(row->space->kernels, dc_row_at(rows, row->index), rows->dtype, row->vocab, q);
    return q;
}

double dc_row_q_rounding(const dc_row *row) {
    return dc_ulp(row->step->q.dtype, 1);
}
