/* The search has two stages. Some fields change what is computed, so that no value of one makes up for
 * another: all their combinations are tried, with every other field at its most lenient. Those other fields
 * are then varied one at a time. */
#include "oracle/diagnose/fit.h"

#include <stdlib.h>
#include <string.h>

#include "support/fail.h"

typedef enum field {
    REPETITION_READS,
    COUNTS_READ,
    ORDER,
    DRAFTS_COUNTED,
    HISTORY_START,
    SATURATE,
    HALF_STEPS,
    COMBINED_FIELDS, /* those above are searched together */
    DIVISION = COMBINED_FIELDS,
    GROUPING,
    TIES,
    BONUS,
    STRICT_BITS,
    PICK_FROM,
    FLUSH_TO_ZERO,
    SAMPLER_ORDER
} field;

enum { COMBINATIONS = 1 << COMBINED_FIELDS, ORDERS = 24 };

static const struct {
    const char *name;
    size_t values;
} FIELDS[DC_FIT_FIELDS] = {{"repetition_reads", 2},
                           {"counts_read", 2},
                           {"order", 2},
                           {"drafts_counted", 2},
                           {"history_start", 2},
                           {"saturate", 2},
                           {"half_steps", 2},
                           {"division", DC_DIVISION_COUNT},
                           {"grouping", DC_GROUPING_COUNT},
                           {"ties", 2},
                           {"bonus", 2},
                           {"strict_bits", 2},
                           {"pick_from", 2},
                           {"flush_to_zero", 2},
                           {"sampler_order", ORDERS}};

/* Permutation number `index` of the stages. */
static void set_order(dc_stage order[DC_STAGE_COUNT], size_t index) {
    dc_stage left[DC_STAGE_COUNT] = {DC_TEMPERATURE, DC_TOP_K, DC_TOP_P, DC_MIN_P};
    for (size_t count = DC_STAGE_COUNT, block = ORDERS; count > 0; count--) {
        block /= count;
        const size_t chosen = index / block % count;
        order[DC_STAGE_COUNT - count] = left[chosen];
        memmove(left + chosen, left + chosen + 1, (count - chosen - 1) * sizeof *left);
    }
}

/* Value 0 of each field is its default. */
static dc_dialect with(dc_dialect dialect, field which, size_t value) {
    dc_dialect *d = &dialect;
    switch (which) {
    case REPETITION_READS:
        d->repetition_reads = value ? DC_READS_OUTPUT : DC_READS_ALL;
        break;
    case COUNTS_READ:
        d->counts_read = value ? DC_READS_ALL : DC_READS_OUTPUT;
        break;
    case ORDER:
        d->order = (dc_order)value;
        break;
    case DRAFTS_COUNTED:
        d->drafts_counted = !value;
        break;
    case HISTORY_START:
        d->history_start = (dc_history_start)value;
        break;
    case SATURATE:
        d->saturate = value;
        break;
    case HALF_STEPS:
        d->half_steps = value;
        break;
    case DIVISION:
        d->division = 1u << value;
        break;
    case GROUPING:
        d->grouping = 1u << value;
        break;
    case TIES:
        d->ties = (dc_ties)value;
        break;
    case BONUS:
        d->bonus = !value;
        break;
    case STRICT_BITS:
        d->strict_bits = value;
        break;
    case PICK_FROM:
        d->pick_from = (dc_pick_from)value;
        break;
    case FLUSH_TO_ZERO:
        d->flush_to_zero = value;
        break;
    case SAMPLER_ORDER:
        set_order(d->sampler_order, value);
        break;
    }
    return dialect;
}

static dc_dialect lenient_combination(size_t combination) {
    dc_dialect dialect = {.division = (1u << DC_DIVISION_COUNT) - 1,
                          .grouping = (1u << DC_GROUPING_COUNT) - 1,
                          .ties = DC_TIES_ANY,
                          .pick_from = DC_PICK_LOGPROBS,
                          .flush_to_zero = true,
                          .ulps = 2};
    for (field which = 0; which < COMBINED_FIELDS; which++)
        dialect = with(dialect, which, combination >> which & 1);
    return with(dialect, SAMPLER_ORDER, 0);
}

typedef struct search {
    dc_trace *trace;
    size_t orders; /* worth trying: 1 for a greedy trace */
    dc_trial combinations[COMBINATIONS];
    dc_error *error;
} search;

static const dc_trial *first_fit(const dc_trial *trials, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (trials[i].fits)
            return &trials[i];
    return NULL;
}

/* Marks the combinations that fit, under the first sampler order with which any does. */
static bool try_combinations(search *s) {
    for (size_t order = 0; order < s->orders; order++) {
        for (size_t i = 0; i < COMBINATIONS; i++)
            s->combinations[i].dialect = with(lenient_combination(i), SAMPLER_ORDER, order);
        if (!dc_run_trials(s->trace, DC_DIALECT_CHECKS, s->combinations, COMBINATIONS, s->error))
            return false;
        /* No order mends a wrong logit. */
        bool logits_fit = false;
        for (size_t i = 0; i < COMBINATIONS; i++)
            logits_fit |= !(s->combinations[i].failed & DC_PENALTY_CHECKS);
        if (first_fit(s->combinations, COMBINATIONS) || !logits_fit)
            break;
    }
    return true;
}

static bool try_field(search *s, dc_dialect base, field which, dc_field_fit *fit) {
    *fit = (dc_field_fit){.name = FIELDS[which].name, .count = FIELDS[which].values};
    for (size_t value = 0; value < fit->count; value++)
        fit->values[value] =
            (dc_trial){.dialect = with(base, which, value), .fits = which >= COMBINED_FIELDS};
    if (which >= COMBINED_FIELDS)
        return (which == SAMPLER_ORDER && s->orders == 1) ||
               dc_run_trials(s->trace, DC_DIALECT_CHECKS, fit->values, fit->count, s->error);
    for (size_t i = 0; i < COMBINATIONS; i++)
        fit->values[i >> which & 1].fits |= s->combinations[i].fits;
    return true;
}

/* A list keeps each form that fits by itself: choosing among them would refuse a correct engine later. */
static dc_dialect narrowed(dc_dialect base, field which, const dc_field_fit *fit) {
    unsigned fitting = 0;
    for (size_t value = 0; value < fit->count; value++)
        fitting |= (unsigned)fit->values[value].fits << value;
    if (!fitting || which < COMBINED_FIELDS)
        return base;
    if (which != DIVISION && which != GROUPING)
        return first_fit(fit->values, fit->count)->dialect;
    *(which == DIVISION ? &base.division : &base.grouping) = fitting;
    return base;
}

static bool try_fields(search *s, dc_fit *fit) {
    const dc_trial *found = first_fit(s->combinations, COMBINATIONS);
    if (!found)
        return true;
    dc_dialect dialect = found->dialect;
    /* The allowances go first, so that they cannot make a wrong form or order seem to fit. */
    static const field SEQUENCE[] = {FLUSH_TO_ZERO, PICK_FROM, TIES,     BONUS,
                                     STRICT_BITS,   DIVISION,  GROUPING, SAMPLER_ORDER};
    for (size_t i = 0; i < DC_FIT_FIELDS; i++) {
        const field which = i < COMBINED_FIELDS ? (field)i : SEQUENCE[i - COMBINED_FIELDS];
        if (!try_field(s, dialect, which, &fit->fields[which]))
            return false;
        dialect = narrowed(dialect, which, &fit->fields[which]);
    }
    fit->field_count = DC_FIT_FIELDS;
    fit->proposal.dialect = dialect;
    return dc_run_trials(s->trace, DC_DIALECT_CHECKS, &fit->proposal, 1, s->error);
}

static void note_sampling(void *user, const dc_event *event) {
    const dc_params *params = event->type == DC_EVENT_REQUEST ? event->request.params : NULL;
    if (params && params->temperature != 0 && (params->top_k > 0 || params->top_p < 1 || params->min_p > 0))
        ((search *)user)->orders = ORDERS;
}

static bool survey(search *s, dc_fit *fit) {
    const dc_check_options options = {.no_diagnosis = true, .on_event = note_sampling, .user = s};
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
    search s = {.trace = trace, .orders = 1, .error = error};
    return survey(&s, fit) &&
           dc_run_trials(trace, DC_DIALECT_CHECKS, fit->presets, fit->preset_count, error) &&
           try_combinations(&s) && try_fields(&s, fit);
}
