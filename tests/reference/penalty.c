/* Arms for the penalty reference, with values worked out on paper. `make mutants` runs them. */
#include <criterion/criterion.h>
#include <float.h>
#include <math.h>

#include "reference/stages/penalty.h"

static dc_dialect dialect;

static dc_rule rule_of(dc_division division, dc_grouping grouping, double r, double f, double p) {
    dialect = (dc_dialect){.division = 1u << division, .grouping = 1u << grouping, .ulps = 2};
    return (dc_rule){&dialect, r, f, p, DC_F32};
}

static dc_token counted(uint32_t count) {
    return (dc_token){.seen = count, .count = count, .present = true};
}

static const dc_token UNTOUCHED = {0}, SEEN = {.seen = 1};

static dc_expected expect(dc_rule rule, dc_token token, float raw) {
    dc_form forms[DC_MAX_FORMS];
    dc_forms(rule.dialect, forms);
    return dc_penalize(&rule, forms[0], &token, raw);
}

static bool matches(dc_rule rule, dc_token token, float raw, float got) {
    return dc_match_logit(&rule, &token, raw, got).ok;
}

static float ulps_from(float value, int ulps) {
    return dc_float_of(dc_bits_of(value) + (uint32_t)ulps);
}

Test(penalty, repetition_divides_positive_and_multiplies_negative_logits) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0.5, 0.25);
    cr_assert_eq(expect(rule, SEEN, 8).value, 4);
    cr_assert_eq(expect(rule, SEEN, 0.5f).value, 0.25f);
    cr_assert_eq(expect(rule, SEEN, -8).value, -16);
    cr_assert_eq(expect(rule, UNTOUCHED, 8).value, 8);
}

Test(penalty, bias_comes_before_repetition_and_counts_after) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0.5, 0.25);
    dc_token token = counted(2);
    cr_assert_eq(expect(rule, token, 8).value, 2.75f);
    token.biased = true;
    token.bias = -9;
    cr_assert_eq(expect(rule, token, 8).value, -3.25f);
}

Test(penalty, the_three_divisions_round_differently) {
    /* 1.1f's reciprocal is 0x1.d1745cp-1, but 1.1's is 0x1.d1745ep-1. */
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_GROUPED, 3, 0, 0), SEEN, 5).value, 0x1.aaaaaap+0f);
    cr_assert_eq(expect(rule_of(DC_RECIPROCAL, DC_GROUPED, 3, 0, 0), SEEN, 5).value, 0x1.aaaaacp+0f);
    cr_assert_eq(expect(rule_of(DC_RECIPROCAL, DC_GROUPED, 1.1, 0, 0), SEEN, 1).value, 0x1.d1745cp-1f);
    cr_assert_eq(expect(rule_of(DC_RECIPROCAL_F64, DC_GROUPED, 1.1, 0, 0), SEEN, 1).value, 0x1.d1745ep-1f);
}

Test(penalty, an_exact_form_is_preferred_to_an_earlier_one_within_the_bound) {
    const dc_token token = counted(1);
    int one_ulp_apart = 0;
    for (int i = 0; i < 64; i++) {
        const float raw = 1.5f + (float)i / 128;
        const float got = expect(rule_of(DC_RECIPROCAL, DC_GROUPED, 1.1, 0.25, 0), token, raw).value;
        const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1.1, 0.25, 0);
        one_ulp_apart += dc_match_logit(&rule, &token, raw, got).ulps == 1;
        dialect.division |= 1u << DC_RECIPROCAL;
        cr_assert_eq(dc_match_logit(&rule, &token, raw, got).ulps, 0);
    }
    cr_assert_gt(one_ulp_apart, 0);
}

Test(penalty, a_reciprocal_that_overflows_is_the_largest_float) {
    cr_assert_eq(expect(rule_of(DC_RECIPROCAL, DC_GROUPED, 0x1p-140, 0, 0), SEEN, 0.5f).value, FLT_MAX / 2);
}

Test(penalty, the_four_groupings_round_differently) {
    /* At 2^24 the floats are 1 apart below and 2 apart above. */
    const float y = 0x1p24f;
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_GROUPED, 1, -0.5, -1), counted(2), y).value, y + 2);
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_SEQUENTIAL, 1, -0.5, -1), counted(2), y).value, y);
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_SEQUENTIAL, 1, -1, -4), counted(2), y).value, y + 6);
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_REPEATED, 1, -1, -4), counted(2), y).value, y + 4);
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_REPEATED, 1, 0.5, 4), counted(3), 8).value, 2.5f);
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_RUNNING_SUM, 1, 0.1, 0), counted(1000), 0).value, -99.9990463f);
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_RUNNING_SUM, 1, 0.5, 4), counted(3), 8).value, 2.5f);
}

Test(penalty, frequency_and_presence_may_read_different_windows) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1, 0.5, 4);
    cr_assert_eq(expect(rule, (dc_token){.count = 3}, 8).value, 6.5f);
    cr_assert_eq(expect(rule, (dc_token){.present = true}, 8).value, 4);
}

Test(penalty, a_logit_that_is_not_counted_needs_the_same_bits) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0.5, 0.25);
    cr_assert(matches(rule, SEEN, 6, 3));
    cr_assert_not(matches(rule, SEEN, 6, ulps_from(3, 1)));
    cr_assert_not(matches(rule, UNTOUCHED, 6, ulps_from(6, -1)));
    cr_assert_not(matches(rule, (dc_token){.seen = 1, .biased = true, .bias = 2}, 4, ulps_from(3, 1)));
    cr_assert_not(matches(rule_of(DC_DIVIDE, DC_GROUPED, 2, 0, 0), counted(1), 6, ulps_from(3, 1)));
}

Test(penalty, a_counted_logit_gets_two_ulps_and_not_three) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1, 0.5, 0.5);
    for (int ulps = -3; ulps <= 3; ulps++) {
        const dc_token token = counted(1);
        const dc_match match = dc_match_logit(&rule, &token, 7, ulps_from(6, ulps));
        cr_assert_eq(match.ok, abs(ulps) <= 2);
        cr_assert_eq(match.ulps, abs(ulps));
    }
    cr_assert_not(matches(rule, counted(1), 7, NAN));
    cr_assert_not(matches(rule, counted(1), 7, INFINITY));
}

Test(penalty, the_bound_follows_the_largest_magnitude) {
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_GROUPED, 1, 0, 15), counted(1), 16).bound, 0x1p-18);  /* y */
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_GROUPED, 1, 0, 9), counted(1), -9).bound, 0x1p-18);   /* e */
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_GROUPED, 1, 1, -15), counted(16), 2).bound, 0x1p-18); /* F c */
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_GROUPED, 1, 1, -16), counted(15), 2).bound, 0x1p-18); /* P */
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_GROUPED, 1, 8, 8), counted(1), 15).bound, 0x1p-18);   /* sum */
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_SEQUENTIAL, 1, -8, 8), counted(1), 9).bound,
                 0x1p-18); /* y - F c */
}

Test(penalty, the_ulp_is_the_gap_above) {
    cr_assert_eq(dc_ulp(DC_F32, -1), 0x1p-23);
    cr_assert_eq(dc_ulp(DC_F32, 0), 0x1p-149);
    cr_assert_eq(dc_ulp(DC_F32, INFINITY), 0x1p104);
    cr_assert_eq(dc_ulp(DC_BF16, 3), 0x1p-6);
    cr_assert_eq(dc_ulp(DC_F16, 3), 0x1p-9);
    cr_assert_eq(dc_ulp(DC_F16, 0), 0x1p-24);
}

Test(penalty, unselectable_logits_stay_as_they_are) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0.5, 0.25);
    dialect.saturate = true;
    cr_assert(matches(rule, counted(1), -INFINITY, -INFINITY));
    cr_assert_not(matches(rule, counted(1), -INFINITY, -FLT_MAX));
    cr_assert(matches(rule, counted(1), NAN, NAN));
    cr_assert_not(matches(rule, counted(1), NAN, 0));
    cr_assert_not(matches(rule, counted(1), NAN, INFINITY));
}

Test(penalty, saturation_clamps_only_touched_logits_and_leaves_no_bound) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0.5, 0.25);
    cr_assert(matches(rule, SEEN, -FLT_MAX, -INFINITY));
    dialect.saturate = true;
    cr_assert(matches(rule, SEEN, -FLT_MAX, -FLT_MAX));
    cr_assert(matches(rule, (dc_token){.count = 1}, INFINITY, FLT_MAX));
    cr_assert_not(matches(rule, counted(1), INFINITY, ulps_from(FLT_MAX, -1)));
    cr_assert(matches(rule, UNTOUCHED, INFINITY, INFINITY));
    cr_assert(matches(rule, (dc_token){.seen = 1, .biased = true, .bias = -INFINITY}, INFINITY, NAN));
}

Test(penalty, strict_bits_tell_zeros_and_nans_apart) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1, 0, 0);
    const float nan = dc_float_of(0x7fc00001), other_nan = dc_float_of(0x7fc00000);
    cr_assert(matches(rule, UNTOUCHED, -0.0f, 0));
    cr_assert(matches(rule, UNTOUCHED, nan, other_nan));
    dialect.strict_bits = true;
    cr_assert_not(matches(rule, UNTOUCHED, -0.0f, 0));
    cr_assert_not(matches(rule, UNTOUCHED, nan, other_nan));
    cr_assert(matches(rule, UNTOUCHED, nan, nan));
    rule.dtype = DC_BF16;
    cr_assert(matches(rule, UNTOUCHED, nan, dc_float_of(0x7fff0000)));
}

Test(penalty, any_one_form_of_the_dialect_is_enough) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 3, 0, 0);
    cr_assert_not(matches(rule, SEEN, 5, 0x1.aaaaacp+0f));
    dialect.division |= 1u << DC_RECIPROCAL;
    cr_assert(matches(rule, SEEN, 5, 0x1.aaaaacp+0f));
    cr_assert(matches(rule, SEEN, 5, 0x1.aaaaaap+0f));
    cr_assert_eq(dc_match_logit(&rule, &SEEN, 5, 2).nearest.value, 0x1.aaaaacp+0f);
    cr_assert_eq(dc_match_logit(&rule, &SEEN, 5, 1).nearest.value, 0x1.aaaaaap+0f);
}

Test(penalty, additive_first_reverses_the_steps_and_scales_the_bound) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 4, 1, 2);
    dialect.order = DC_ADDITIVE_FIRST;
    const dc_token token = {.seen = 1, .count = 1, .present = true, .biased = true, .bias = 1};
    cr_assert_eq(expect(rule, token, 2).value, -3);      /* (2 - 3) * 4 + 1 */
    cr_assert_eq(expect(rule, token, 2).bound, 0x1p-18); /* 3 * 2 * 4 = 24 */
    cr_assert_eq(expect(rule, (dc_token){.seen = 1, .biased = true, .bias = -64}, 4).bound, 0x1p-16);
    cr_assert_eq(expect(rule, SEEN, 4).bound, 0);
    cr_assert_eq(expect(rule, (dc_token){.biased = true, .bias = 1}, 4).bound, 0);
}

Test(penalty, a_half_row_holds_the_rounding_of_a_matching_value) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1, 0.3, 0);
    rule.dtype = DC_BF16;
    cr_assert(matches(rule, counted(1), 4, 3.703125f));
    cr_assert_not(matches(rule, counted(1), 4, 3.6875f));
    rule.frequency = 0x1p-7; /* the midpoint of 3.984375 and 4: two ulps reach either side */
    cr_assert(matches(rule, counted(1), 4, 4));
    cr_assert(matches(rule, counted(1), 4, 3.984375f));
    cr_assert_not(matches(rule, counted(1), 4, 3.96875f));
}

Test(penalty, half_steps_round_every_operation_and_get_one_ulp) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_REPEATED, 1, 0.125, 0);
    dialect.half_steps = true;
    cr_assert_eq(expect(rule, counted(8), 100).value, 99);
    rule.dtype = DC_BF16; /* whose values are 0.5 apart at 100, so that each subtraction is lost */
    cr_assert_eq(expect(rule, counted(8), 100).value, 100);
    cr_assert(matches(rule, counted(8), 100, 99.5f));
    cr_assert_not(matches(rule, counted(8), 100, 99));
    cr_assert(matches(rule, SEEN, 100, 100.5f));
    cr_assert(matches(rule, (dc_token){.biased = true, .bias = 1}, 100, 100.5f));
    cr_assert_not(matches(rule, UNTOUCHED, 100, 100.5f));
}

Test(penalty, denormals_may_flush_only_where_the_dialect_says_so) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0, 0);
    cr_assert_not(matches(rule, SEEN, FLT_MIN, 0));
    dialect.flush_to_zero = true;
    cr_assert(matches(rule, SEEN, FLT_MIN, 0));
    cr_assert(matches(rule, SEEN, FLT_MIN, FLT_MIN / 2));
    cr_assert(matches(rule, SEEN, -FLT_MIN / 2, 0));
    cr_assert_not(matches(rule, UNTOUCHED, FLT_MIN, 0));
}

Test(penalty, an_approximate_division_widens_only_quotients) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0, 0);
    dialect.division_ulps = 2.5;
    cr_assert(matches(rule, SEEN, 6, ulps_from(3, 3)));
    cr_assert_not(matches(rule, SEEN, 6, ulps_from(3, 4)));
    cr_assert_not(matches(rule, SEEN, -6, ulps_from(-12, 1)));
}

Test(penalty, no_nan_is_selectable) {
    cr_assert_not(dc_is_selectable(NAN));
    cr_assert_not(dc_is_selectable(dc_float_of(0x7f800001)));
    cr_assert(dc_is_selectable(INFINITY));
}

Test(penalty, an_approximate_division_may_be_of_one_ulp_and_spares_zero) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0, 0);
    dialect.division_ulps = 1;
    cr_assert(matches(rule, SEEN, 6, ulps_from(3, 1)));
    cr_assert_eq(expect(rule, SEEN, 0).bound, 0);
}

Test(penalty, a_running_sum_is_subtracted_once) {
    /* Added one at a time, each 1 would be lost at 2^24. */
    cr_assert_eq(expect(rule_of(DC_DIVIDE, DC_RUNNING_SUM, 1, -1, 0), counted(2), 0x1p24f).value,
                 0x1p24f + 2);
}

Test(penalty, nothing_is_subtracted_from_a_logit_that_is_not_counted) {
    /* Even a count of 0 would show: -0 - (-1 * 0) is +0. */
    const dc_rule rule = rule_of(DC_DIVIDE, DC_SEQUENTIAL, 1, -1, 0);
    cr_assert(signbit(expect(rule, UNTOUCHED, -0.0f).value));
    dialect.order = DC_ADDITIVE_FIRST;
    cr_assert(signbit(expect(rule, UNTOUCHED, -0.0f).value));
}

Test(penalty, additive_first_scales_by_the_larger_of_r_and_its_reciprocal) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 4, 1, 2);
    dialect.order = DC_ADDITIVE_FIRST;
    cr_assert_eq(expect(rule, counted(1), 0.25f).bound, 0x1p-18); /* 3 * 2 * 4 = 24 */
    rule.repetition = 0.25;
    cr_assert_eq(expect(rule, counted(1), 2).bound, 0x1p-18);
    rule = (dc_rule){&dialect, 1, 0x1p-10, 0, DC_F32};
    const dc_token unbiased = {.count = 1, .bias = 1024};
    cr_assert_eq(expect(rule, unbiased, 0x1p-10f).bound, 0x1p-31); /* 2^-10 * 2, and no bias in it */
}

Test(penalty, additive_first_scales_nothing_for_a_logit_that_is_not_counted) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 4, 0, 0);
    dialect.order = DC_ADDITIVE_FIRST;
    const dc_token token = {.seen = 1, .biased = true, .bias = 0.5};
    cr_assert(dc_match_logit(&rule, &token, 4, 1.5f + 2 * 0x1p-23f).ok); /* 4 / 4 + 0.5 */
    cr_assert_not(dc_match_logit(&rule, &token, 4, 1.5f + 3 * 0x1p-23f).ok);
}

Test(penalty, additive_first_leaves_other_logits_their_own_ulp) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 4, 0, 0);
    dialect.order = DC_ADDITIVE_FIRST;
    cr_assert_eq(expect(rule, SEEN, 4).ulp, 0x1p-23);
    cr_assert_eq(expect(rule, (dc_token){.biased = true, .bias = 1}, 4).ulp, 0x1p-21);
    dialect.half_steps = true;
    rule.dtype = DC_BF16;
    cr_assert_eq(expect(rule, (dc_token){.seen = 1, .biased = true, .bias = 1}, 4).bound, 0x1p-6);
}

Test(penalty, half_steps_give_a_counted_logit_one_ulp_though_it_is_not_seen) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1, 1, 0);
    dialect.half_steps = true;
    rule.dtype = DC_BF16;
    const dc_match match = dc_match_logit(&rule, &(dc_token){.count = 1}, 101, 100.5f);
    cr_assert(match.ok && match.ulps == 1);
}

Test(penalty, the_admitted_range_never_passes_the_bound) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1, 0, 0);
    float least, greatest;
    dc_admitted(&rule, (dc_expected){.value = 1.5f, .bound = 0x1.cp-23}, &least, &greatest); /* 1.75 ulps */
    cr_assert(least == ulps_from(1.5f, -1) && greatest == ulps_from(1.5f, 1));
    dialect.half_steps = true;
    rule.dtype = DC_BF16;
    dc_admitted(&rule, (dc_expected){.value = 1, .bound = 0x1.8p-8}, &least, &greatest); /* 0.75 ulps */
    cr_assert_eq(greatest, 1 + 0x1.8p-8f);
    dc_admitted(&rule, (dc_expected){.value = 1 + 0x1p-10f}, &least, &greatest);
    cr_assert(least == 1 && greatest == 1);
}

static double distance(dc_rule rule, dc_token token, float raw, float got) {
    return dc_match_logit(&rule, &token, raw, got).ulps;
}

Test(penalty, the_distance_from_a_nan_is_infinite) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1, 1, 0);
    cr_assert_eq(distance(rule, counted(1), 4, NAN), HUGE_VAL);
    cr_assert_eq(distance(rule, counted(1), NAN, 4), HUGE_VAL);
}

Test(penalty, a_match_at_the_edge_of_overflow_reports_its_whole_bound) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1, 16, 0);
    rule.dtype = DC_F16; /* in which 65520 rounds to infinity, and anything less to 65504 */
    cr_assert(matches(rule, counted(1), 65536, 65504));
    cr_assert_eq(distance(rule, counted(1), 65536, 65504), 2);
}

Test(penalty, the_distance_of_a_half_row_ends_at_the_midpoint) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1, 0x1p-7, 0);
    rule.dtype = DC_BF16;
    cr_assert_eq(distance(rule, counted(1), 4, 3.984375f), 0);
}

Test(penalty, the_distance_is_in_the_ulps_of_the_bound) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0, 7);
    cr_assert_eq(distance(rule, counted(1), 16, 1 + 0x1p-20f), 1); /* M is 8 */
    dialect.saturate = true;
    cr_assert_eq(distance(rule, SEEN, INFINITY, ulps_from(FLT_MAX, -1)), 1);
}

Test(penalty, a_form_that_matches_beats_one_as_near_that_does_not) {
    /* The denormal ends as -0. Flushed first, it meets the bias as -0 + 0, which is +0. */
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 0.25, 0, 0);
    dialect.strict_bits = dialect.flush_to_zero = true;
    cr_assert(matches(rule, (dc_token){.seen = 1, .biased = true}, -0x1p-149f, 0));
}

Test(penalty, of_forms_equally_near_the_first_is_quoted) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0, 0);
    dialect.flush_to_zero = true;
    cr_assert_eq(dc_match_logit(&rule, &SEEN, FLT_MIN, FLT_MIN / 4).nearest.value, FLT_MIN / 2);
}

Test(penalty, a_dialect_with_no_form_matches_nothing) {
    const dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 1, 0, 0);
    dialect.division = 0;
    cr_assert_not(matches(rule, UNTOUCHED, 1, 1));
}

Test(penalty, additive_first_in_half_steps_bounds_an_uncounted_logit_by_its_result) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0, 0);
    dialect.order = DC_ADDITIVE_FIRST;
    dialect.half_steps = true;
    rule.dtype = DC_BF16;
    /* 130 / 2 - 64 = 1 */
    cr_assert_eq(expect(rule, (dc_token){.seen = 1, .biased = true, .bias = -64}, 130).bound, 0x1p-7);
    rule.frequency = 1; /* a counted one keeps the scaled M: 4 * 2 * 2 */
    cr_assert_eq(expect(rule, counted(1), 4).bound, 0x1p-3);
}

Test(penalty, dry_comes_last_and_adds_its_own_ulps_to_the_bound) {
    dc_rule rule = rule_of(DC_DIVIDE, DC_GROUPED, 2, 0.5, 0.25);
    dc_token token = counted(1);
    token.dry = 0.25f;
    cr_assert_eq(expect(rule, token, 8).value, 3);
    cr_assert_eq(expect(rule, token, 8).bound, 2 * 0x1p-21 + 2 * 0x1p-22);
    /* The ulp is that of the largest of the logit, the amount and the result. */
    cr_assert_eq(expect(rule, (dc_token){.dry = 3}, 4).bound, 2 * 0x1p-21);
    cr_assert_eq(expect(rule, (dc_token){.dry = 4}, 3).bound, 2 * 0x1p-21);
    cr_assert_eq(expect(rule, (dc_token){.dry = 3}, -3).bound, 2 * 0x1p-21);
    cr_assert_eq(expect(rule, (dc_token){.dry = FLT_MAX}, -FLT_MAX).bound, 0);
    rule.dtype = DC_BF16;
    cr_assert_eq(expect(rule, (dc_token){.dry = 0.25f}, 256).value, 255.75f);
    dialect.half_steps = true;
    cr_assert_eq(expect(rule, (dc_token){.dry = 0.25f}, 256).value, 256);
}
