/* The mistaken formulas, against plain kernels that make each mistake, on values that round. */
#include "oracle/diagnose/formulas.h"

#include <criterion/criterion.h>
#include <math.h>

#include "support/fail.h"
#include "support/rng.h"

typedef enum mistake { NONE, PER_OCCURRENCE, AS_A_POWER, NEGATIVE_DIVIDED, TWICE, TWICE_FUSED } mistake;

static float repeat(const dc_rule *rule, const dc_token *token, mistake made, float x) {
    const float r =
        made == AS_A_POWER ? powf((float)rule->repetition, (float)token->seen) : (float)rule->repetition;
    for (uint32_t i = 0; i < (made == PER_OCCURRENCE ? token->seen : token->seen != 0); i++)
        x = x > 0 || made == NEGATIVE_DIVIDED ? x / r : x * r;
    return x;
}

static float kernel(const dc_rule *rule, const dc_token *token, mistake made, float x) {
    const float frequency = (float)rule->frequency, count = (float)token->count;
    const bool additive_first = rule->dialect->order != DC_REPETITION_FIRST;
    for (int pass = 0; pass < (made >= TWICE ? 2 : 1); pass++) {
        if (!additive_first)
            x = repeat(rule, token, made, x + token->bias);
        if (token->count)
            x = (made == TWICE_FUSED ? fmaf(-frequency, count, x) : x - frequency * count) -
                (float)rule->presence;
        if (additive_first)
            x = repeat(rule, token, made, x) + token->bias;
    }
    return x;
}

static void expect_told_apart(dc_formula *formula, mistake made) {
    enum { TRIALS = 2000 };
    dc_rng rng = {7};
    int missed = 0, accused = 0, differing = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        dc_dialect dialect = *dc_dialect_preset("vllm");
        dialect.order = trial % 2 ? DC_ADDITIVE_FIRST : DC_REPETITION_FIRST;
        const dc_rule rule = {&dialect, 1.1 + dc_rng_double(&rng), 0.3, 0.7, DC_F32};
        const uint32_t seen = dc_rng_below(&rng, 9), count = dc_rng_below(&rng, seen + 1);
        const bool biased = trial % 3 == 0;
        const dc_token token = {
            .seen = seen, .count = count, .present = count != 0, .biased = biased, .bias = biased ? 2.3f : 0};
        const float raw = 16 * dc_rng_float(&rng) - 8;
        const float wrong = kernel(&rule, &token, made, raw), right = kernel(&rule, &token, NONE, raw);
        missed += !formula(&rule, &token, raw, wrong);
        differing += fabsf(wrong - right) > 1e-3f;
        accused += fabsf(wrong - right) > 1e-3f && formula(&rule, &token, raw, right);
    }
    cr_expect(missed == 0 && accused == 0 && differing > TRIALS / 4, "%d missed, %d accused, %d differ",
              missed, accused, differing);
}

Test(oracle_formulas, repetition_per_occurrence_in_a_loop) {
    expect_told_apart(dc_formula_per_occurrence, PER_OCCURRENCE);
}

Test(oracle_formulas, repetition_per_occurrence_as_a_power) {
    expect_told_apart(dc_formula_per_occurrence, AS_A_POWER);
}

Test(oracle_formulas, negative_logits_divided) {
    expect_told_apart(dc_formula_negative_divided, NEGATIVE_DIVIDED);
}

Test(oracle_formulas, applied_twice) {
    expect_told_apart(dc_formula_applied_twice, TWICE);
}

Test(oracle_formulas, applied_twice_by_a_kernel_that_fuses) {
    expect_told_apart(dc_formula_applied_twice, TWICE_FUSED);
}

Test(oracle_formulas, a_negative_logit_may_be_divided_by_an_engine_that_multiplies_the_others) {
    const dc_rule rule = {dc_dialect_preset("splash"), 3, 0, 0, DC_F32};
    cr_expect(dc_formula_negative_divided(&rule, &(dc_token){.seen = 1}, -5, -5.0f / 3));
    cr_expect(dc_formula_negative_divided(&rule, &(dc_token){.seen = 1}, -INFINITY, -INFINITY));
}

Test(oracle_formulas, the_search_finds_every_count_that_fits_and_no_other) {
    static const uint32_t COUNTS[] = {1, 2, 3, 4, 5, 1000, DC_LARGEST_COUNT};
    uint32_t least, most;
    for (size_t i = 0; i < DC_COUNT(COUNTS); i++)
        for (int sign = -1; sign <= 1; sign += 2) {
            const dc_rule rule = {dc_dialect_preset("vllm"), 1, sign * 0.5, 0, DC_F32};
            cr_expect(dc_fitting_counts(&rule, (dc_token){0}, 8, 8 - (float)sign * 0.5f * (float)COUNTS[i],
                                        &least, &most));
            cr_expect(least <= COUNTS[i] && COUNTS[i] <= most && most - least <= (COUNTS[i] > 1000 ? 4 : 0),
                      "count %u", COUNTS[i]);
        }
    const dc_rule rule = {dc_dialect_preset("vllm"), 1, 0.5, 0, DC_F32},
                  flat = {rule.dialect, 1, 0, 1, DC_F32};
    cr_expect_not(dc_fitting_counts(&rule, (dc_token){0}, 8, 7.25f, &least, &most));
    cr_expect_not(dc_fitting_counts(&rule, (dc_token){0}, 8, 9, &least, &most));
    cr_expect(dc_fitting_counts(&flat, (dc_token){0}, 8, 7, &least, &most) && least == 1 &&
              most == DC_LARGEST_COUNT);
}
