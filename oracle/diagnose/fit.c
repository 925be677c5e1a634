/* The search has two parts. Some fields change what is computed, so that no value of one makes up for
 * another: all their combinations are tried, with every other field at its most lenient. Those other fields
 * are then varied one at a time. */
#include "oracle/diagnose/fit.h"

#include <stdlib.h>
#include <string.h>

#include "oracle/diagnose/formulas.h"
#include "reference/sampler.h"
#include "reference/settings.h"

enum {
#define DC_FIELD(key, kind, type, search, ...) \
    +(DC_SEARCH_##search == DC_SEARCH_TOGETHER) // NOLINT(bugprone-macro-parentheses)
    COMBINED_FIELDS = 0
#include "reference/dialect_fields.def"
};

enum { COMBINATIONS = 1 << COMBINED_FIELDS, ORDERS = 24 };

#define DECISION_CHECKS (DC_DIALECT_CHECKS & ~(1u << DC_CHECK_LOGPROBS))

/* Permutation number `index` of the stages. */
static void set_order(unsigned order[DC_STAGE_COUNT], size_t index) {
    dc_stage left[DC_STAGE_COUNT] = {DC_TEMPERATURE, DC_TOP_K, DC_TOP_P, DC_MIN_P};
    for (size_t count = DC_STAGE_COUNT, block = ORDERS; count > 0; count--) {
        block /= count;
        const size_t chosen = index / block % count;
        order[DC_STAGE_COUNT - count] = left[chosen];
        memmove(left + chosen, left + chosen + 1, (count - chosen - 1) * sizeof *left);
    }
}

static size_t value_count(const dc_dialect_field *field) {
    return field->kind == DC_FIELD_SEQUENCE ? ORDERS : field->kind == DC_FIELD_FLAG ? 2 : field->word_count;
}

/* Value 0 of a choice or a flag is the usual one. */
static dc_dialect with(dc_dialect dialect, const dc_dialect_field *field, size_t number) {
    dc_field_value value = dc_field_get(field, dc_dialect_preset(DC_DEFAULT_PRESET));
    if (field->kind == DC_FIELD_SEQUENCE)
        set_order(value.words, number);
    else if (field->kind == DC_FIELD_SET)
        value.words[0] = 1u << number;
    else if (field->kind == DC_FIELD_FLAG)
        value.flag ^= number != 0;
    else
        value.words[0] = (unsigned)((value.words[0] + number) % field->word_count);
    dc_field_set(field, &dialect, value);
    return dialect;
}

static dc_dialect with_forms(dc_dialect dialect, const dc_dialect_field *field, unsigned forms) {
    dc_field_set(field, &dialect, (dc_field_value){.words = {forms}});
    return dialect;
}

/* `combination` has a bit for each combined field, and `placing` a digit for each that orders stages. */
static dc_dialect lenient_combination(size_t combination, size_t placing) {
    dc_dialect dialect = *dc_dialect_preset(DC_DEFAULT_PRESET);
    for (const dc_dialect_field *field = DC_FIELDS; field < DC_FIELDS + DC_FIELD_COUNT; field++)
        if (field->search == DC_SEARCH_TOGETHER) {
            dialect = with(dialect, field, combination & 1);
            combination >>= 1;
        } else if (field->search == DC_SEARCH_PLACES) {
            dialect = with(dialect, field, placing % value_count(field));
            placing /= value_count(field);
        } else if (field->search == DC_SEARCH_FORMS) {
            dialect = with_forms(dialect, field, (1u << field->word_count) - 1);
        } else if (field->search == DC_SEARCH_LOOSENS) {
            dialect = with(dialect, field, 1);
        }
    return dialect;
}

typedef struct search {
    dc_trace *trace;
    size_t placings; /* worth trying: 1 for a trace with no truncation */
    double division_ulps;
    dc_trial combinations[COMBINATIONS];
    dc_error *error;
} search;

static const dc_trial *first_fit(const dc_trial *trials, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (trials[i].fits)
            return &trials[i];
    return NULL;
}

static bool logits_fit(const search *s) {
    for (size_t i = 0; i < COMBINATIONS; i++)
        if (!(s->combinations[i].failed & DC_PENALTY_CHECKS))
            return true;
    return false;
}

/* Marks the combinations that fit, under the first sampler order with which any does. */
static bool try_combinations(search *s) {
    for (size_t placing = 0; placing < s->placings; placing++) {
        for (size_t i = 0; i < COMBINATIONS; i++) {
            s->combinations[i].dialect = lenient_combination(i, placing);
            s->combinations[i].dialect.division_ulps = s->division_ulps;
        }
        if (!dc_run_trials(s->trace, DECISION_CHECKS, s->combinations, COMBINATIONS, s->error))
            return false;
        /* No order mends a wrong logit. */
        if (first_fit(s->combinations, COMBINATIONS) || !logits_fit(s))
            break;
    }
    return true;
}

/* The bound is widened only if no exact division gives the logits. */
static bool try_approximate_division(search *s) {
    if (logits_fit(s))
        return true;
    s->division_ulps = DC_GPU_DIVISION_ULPS;
    return try_combinations(s);
}

static bool try_field(search *s, dc_dialect base, const dc_dialect_field *field, dc_field_fit *fit) {
    const unsigned checks = field->search == DC_SEARCH_TOLD ? DC_DIALECT_CHECKS : DECISION_CHECKS;
    const bool combined = field->search == DC_SEARCH_TOGETHER;
    *fit = (dc_field_fit){.name = field->name, .count = value_count(field)};
    for (size_t number = 0; number < fit->count; number++)
        fit->values[number] = (dc_trial){.dialect = with(base, field, number), .fits = !combined};
    if (!combined)
        return (field->search == DC_SEARCH_PLACES && s->placings == 1) ||
               dc_run_trials(s->trace, checks, fit->values, fit->count, s->error);
    const size_t index = (size_t)(field - DC_FIELDS);
    for (size_t i = 0; i < COMBINATIONS; i++) {
        const bool usual =
            dc_fields_equal(&s->combinations[i].dialect, &fit->values[0].dialect, index, index + 1);
        fit->values[!usual].fits |= s->combinations[i].fits;
    }
    return true;
}

/* A list keeps each form that fits by itself: choosing among them would refuse a correct engine later. */
static dc_dialect narrowed(dc_dialect base, const dc_dialect_field *field, const dc_field_fit *fit) {
    unsigned fitting = 0;
    for (size_t number = 0; number < fit->count; number++)
        fitting |= (unsigned)fit->values[number].fits << number;
    if (!fitting || field->search == DC_SEARCH_TOGETHER)
        return base;
    return field->search == DC_SEARCH_FORMS ? with_forms(base, field, fitting)
                                            : first_fit(fit->values, fit->count)->dialect;
}

static bool try_fields(search *s, dc_fit *fit) {
    const dc_trial *found = first_fit(s->combinations, COMBINATIONS);
    if (!found)
        return true;
    dc_dialect dialect = found->dialect;
    /* The allowances go first, the widest of them last in the table, so that they cannot make a wrong form or
     * order seem to fit. */
    for (dc_field_search kind = 0; kind < DC_SEARCH_NEVER; kind++)
        for (size_t i = 0; i < DC_FIELD_COUNT; i++) {
            const dc_dialect_field *field =
                &DC_FIELDS[kind == DC_SEARCH_LOOSENS ? DC_FIELD_COUNT - 1 - i : i];
            if (field->search != kind)
                continue;
            dc_field_fit *values = &fit->fields[fit->field_count++];
            if (!try_field(s, dialect, field, values))
                return false;
            dialect = narrowed(dialect, field, values);
        }
    fit->proposal.dialect = dialect;
    return dc_run_trials(s->trace, DC_DIALECT_CHECKS, &fit->proposal, 1, s->error);
}

static void note_stages(void *user, const dc_event *event) {
    search *s = user;
    const dc_params *params = event->type == DC_EVENT_REQUEST ? event->request.params : NULL;
    for (size_t i = 0; params && (dc_may_draw(params) || dc_may_cut_best(params)) && i < DC_SETTING_COUNT;
         i++) {
        const dc_setting *setting = &DC_SETTINGS[i];
        if (!setting->stage || i == DC_SETTING_temperature || !dc_setting_is_on(setting, params))
            continue;
        const size_t placings =
            ORDERS * (dc_setting_is_added(setting) ? DC_FIELDS[DC_FIELD_added_stages].word_count : 1);
        if (placings > s->placings)
            s->placings = placings;
    }
}

static bool survey(search *s, dc_fit *fit) {
    const dc_check_options options = {.no_diagnosis = true, .on_event = note_stages, .user = s};
    dc_result *result = dc_check_trace(s->trace, &options);
    const bool ok =
        result ? !result->error || dc_fail(s->error, "%s", result->error) : dc_fail_memory(s->error);
    if (ok) {
        fit->failed_anyway = dc_failed_checks(result) & ~DC_DIALECT_CHECKS;
        fit->rows = result->coverage.rows;
    }
    dc_result_free(result);
    return ok;
}

bool dc_fit_dialects(dc_trace *trace, dc_fit *fit, dc_error *error) {
    memset(fit, 0, sizeof *fit);
    for (size_t i = 0; i < DC_FIT_MOST_PRESETS && dc_dialect_preset_name(i); i++)
        fit->presets[fit->preset_count++].dialect = *dc_dialect_preset(dc_dialect_preset_name(i));
    search s = {.trace = trace, .placings = 1, .error = error};
    return survey(&s, fit) &&
           dc_run_trials(trace, DC_DIALECT_CHECKS, fit->presets, fit->preset_count, error) &&
           try_combinations(&s) && try_approximate_division(&s) && try_fields(&s, fit);
}
