#include "oracle/diagnose/formulas.h"

#include <math.h>

bool dc_formula_right(const dc_rule *rule, const dc_token *token, float raw, float got) {
    return dc_match_logit(rule, token, raw, got).ok;
}

bool dc_formula_applied_twice(const dc_rule *rule, const dc_token *token, float raw, float got) {
    dc_form forms[DC_MAX_FORMS];
    const size_t count = dc_forms(rule->dialect, forms);
    for (size_t i = 0; i < count; i++) {
        const dc_expected once = dc_penalize(rule, forms[i], token, raw);
        /* The first pass may have been stored in the row's type, and may have been fused. */
        float between[4] = {once.value, dc_round_to(rule->dtype, once.value)};
        dc_admitted(rule, once, &between[2], &between[3]);
        for (size_t j = 0; j < 4; j++)
            if (dc_formula_right(rule, token, between[j], got))
                return true;
    }
    return false;
}

/* The token with only the steps that come before repetition, or only those after it. */
static dc_token steps_beside_repetition(const dc_rule *rule, const dc_token *token, bool before) {
    if (before == (rule->dialect->order == DC_REPETITION_FIRST))
        return (dc_token){.biased = token->biased, .bias = token->bias};
    return (dc_token){.count = token->count, .present = token->present};
}

bool dc_formula_per_occurrence(const dc_rule *rule, const dc_token *token, float raw, float got) {
    if (token->seen <= 1)
        return dc_formula_right(rule, token, raw, got);
    dc_rule power = *rule;
    power.repetition = powf((float)rule->repetition, (float)token->seen);
    if (dc_formula_right(&power, token, raw, got))
        return true;
    const dc_token first = steps_beside_repetition(rule, token, true), again = {.seen = 1};
    dc_token last = steps_beside_repetition(rule, token, false);
    last.seen = 1;
    dc_form forms[DC_MAX_FORMS];
    const size_t count = dc_forms(rule->dialect, forms);
    for (size_t i = 0; i < count; i++) {
        float x = dc_penalize(rule, forms[i], &first, raw).value;
        for (uint32_t done = 1; done < token->seen; done++)
            x = dc_penalize(rule, forms[i], &again, x).value;
        if (dc_formula_right(rule, &last, x, got))
            return true;
    }
    return false;
}

bool dc_formula_negative_divided(const dc_rule *rule, const dc_token *token, float raw, float got) {
    dc_form forms[DC_MAX_FORMS];
    dc_forms(rule->dialect, forms);
    const dc_token first = steps_beside_repetition(rule, token, true);
    const float x = dc_penalize(rule, forms[0], &first, raw).value;
    if (!token->seen || !(x < 0) || isinf(x))
        return dc_formula_right(rule, token, raw, got);
    /* Rounding is symmetric, so the mirror image of this logit goes through the reference's division. */
    dc_dialect mirrored_dialect = *rule->dialect;
    mirrored_dialect.strict_bits = false;
    mirrored_dialect.division |= 1u << DC_DIVIDE;
    const dc_rule mirror = {&mirrored_dialect, rule->repetition, -rule->frequency, -rule->presence,
                            rule->dtype};
    dc_token mirrored = *token;
    mirrored.bias = -token->bias;
    return dc_formula_right(&mirror, &mirrored, -raw, -got);
}

bool dc_formula_swapped(const dc_rule *rule, const dc_token *token, float raw, float got) {
    dc_rule swapped = *rule;
    swapped.frequency = rule->presence;
    swapped.presence = rule->frequency;
    return dc_formula_right(&swapped, token, raw, got);
}

dc_expected dc_formula_estimate(dc_formula *formula, const dc_rule *rule, const dc_token *token, float raw) {
    dc_form forms[DC_MAX_FORMS];
    dc_forms(rule->dialect, forms);
    dc_rule changed = *rule;
    if (formula == dc_formula_applied_twice) {
        raw = dc_penalize(rule, forms[0], token, raw).value;
    } else if (formula == dc_formula_per_occurrence) {
        changed.repetition = pow(rule->repetition, token->seen);
    } else if (formula == dc_formula_negative_divided) {
        const dc_token first = steps_beside_repetition(rule, token, true);
        if (dc_penalize(rule, forms[0], &first, raw).value < 0)
            changed.repetition = 1 / rule->repetition;
    } else if (formula == dc_formula_swapped) {
        changed.frequency = rule->presence;
        changed.presence = rule->frequency;
    }
    return dc_penalize(&changed, forms[0], token, raw);
}

/* One logit whose count is sought. */
typedef struct search {
    const dc_rule *rule;
    dc_token token;
    float raw, got;
} search;

/* 0 if `count` gives the logit; else -1 if it is too small and 1 if it is too large. */
static int side_of(search s, uint32_t count) {
    s.token.count = count;
    const dc_match match = dc_match_logit(s.rule, &s.token, s.raw, s.got);
    return match.ok ? 0 : (match.nearest.value > s.got) == (s.rule->frequency > 0) ? -1 : 1;
}

/* The first count from `low` on whose side is at least `side`. The logit moves one way as the count grows.
 * It gallops before it bisects, because a running sum costs as many additions as its count. */
static uint32_t first_on_side(search s, uint32_t low, int side) {
    uint32_t high = low;
    for (uint32_t stride = 1; high <= DC_LARGEST_COUNT && side_of(s, high) < side; stride *= 2) {
        low = high + 1;
        high = high + stride > DC_LARGEST_COUNT ? DC_LARGEST_COUNT + 1 : high + stride;
    }
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (side_of(s, middle) < side)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool dc_fitting_counts(const dc_rule *rule, dc_token token, float raw, float got, uint32_t *least,
                       uint32_t *most) {
    token.present = true;
    token.count = 1;
    const search s = {rule, token, raw, got};
    const dc_match first = dc_match_logit(rule, &token, raw, got);
    const double step = fabs(rule->frequency), gap = fabs((double)first.nearest.value - got);
    *least = 1;
    *most = DC_LARGEST_COUNT;
    /* No search helps if counts do not move this logit, or if it lies beyond their reach. */
    if (!(step > first.nearest.ulp / 2 && gap < step * DC_LARGEST_COUNT))
        return first.ok;
    *least = first_on_side(s, 1, 0);
    *most = first_on_side(s, *least, 1) - 1;
    return *least <= *most;
}
