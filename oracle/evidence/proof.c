#include "oracle/evidence/proof.h"

#include <float.h>
#include <math.h>

/* From logits and settings between this and its inverse, no step overflows or gives a denormal, and no ulp is
 * a denormal. So it does not matter whether a form flushes or saturates. */
#define LEAST_ORDINARY 0x1p-20f

/* One form of one rule, as the kernel needs it. */
typedef struct formula {
    float repetition, inverse, frequency, presence;
    bool divides, additive_first;
    dc_grouping grouping;
    int32_t largest_count;                      /* above it the kernel's closed form is not the dialect's */
    uint32_t dropped_bits, round_up, odd, kept; /* rounding to the row's type */
} formula;

/* Every form of a rule, and their bounds. */
typedef struct bounds {
    formula forms[DC_MAX_FORMS];
    size_t form_count;
    float ulps, division_ulps;
    float least_gain, greatest_gain; /* around the factor by which a later repetition step scales M */
} bounds;

/* A history's table, in values that no store of a kernel can change. */
typedef struct table {
    const int32_t *columns[DC_COLUMNS];
    size_t touched;
    bool has_extras; /* biases or DRY */
} table;

typedef struct provers {
    dc_proof (*exact)(formula, table, const float *, const float *, int32_t *);
    void (*near)(const bounds *, table, const float *, const float *, int32_t *, dc_proof *);
} provers;

#define KERNELS "oracle/evidence/proof_kernels.h"
#include "oracle/evidence/widths.h"

static table table_of(const dc_history *history) {
    table view = {.touched = history->touched, .has_extras = history->bias_count || history->dry_count};
    for (dc_column column = 0; column < DC_COLUMNS; column++)
        view.columns[column] = dc_history_column(history, column);
    return view;
}

static formula formula_of(const dc_rule *rule, dc_form form) {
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
    return f;
}

dc_proof dc_prove(const dc_proof_job *job, dc_form form) {
    const provers *kernels = TABLE_AT(provers, job->width);
    return kernels->exact(formula_of(job->rule, form), table_of(job->history), job->raw, job->penalized,
                          job->proven);
}

static bool is_ordinary(double setting) {
    return fabs(setting) > LEAST_ORDINARY && fabs(setting) < 1 / LEAST_ORDINARY;
}

void dc_prove_near(const dc_proof_job *job, dc_proof *proof) {
    const dc_rule *rule = job->rule;
    const dc_dialect *dialect = rule->dialect;
    if (proof->proven == job->history->touched || rule->dtype != DC_F32 || !is_ordinary(rule->repetition) ||
        (rule->frequency != 0 && !is_ordinary(rule->frequency)) ||
        (rule->presence != 0 && !is_ordinary(rule->presence)))
        return;
    const double r = (float)rule->repetition, gain = 2 * fmax(r, 1 / r);
    const bool scaled = dialect->order == DC_ADDITIVE_FIRST;
    bounds within = {.ulps = (float)dialect->ulps,
                     .division_ulps = dialect->division_ulps > 0 ? (float)(dialect->division_ulps + 0.5) : 0,
                     .least_gain = scaled ? (float)(gain * (1 - 0x1p-21)) : 1,
                     .greatest_gain = scaled ? (float)(gain * (1 + 0x1p-21)) : 1};
    dc_form forms[DC_MAX_FORMS];
    const size_t count = dc_forms(dialect, forms);
    for (size_t i = 0; i < count; i++)
        if (!forms[i].flush)
            within.forms[within.form_count++] = formula_of(rule, forms[i]);
    const provers *kernels = TABLE_AT(provers, job->width);
    kernels->near(&within, table_of(job->history), job->raw, job->penalized, job->proven, proof);
}
