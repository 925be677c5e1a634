/* The reference against exact arithmetic, and its bound against the kernels that compilers really make. */
#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

#include <mpfr.h>

#include "reference/stages/penalty.h"
#include "support/rng.h"

enum { SEED = 20240607 };

typedef struct inputs {
    float x, bias;
    double r, f, p;
    uint32_t count;
} inputs;

static float any_size(dc_rng *rng, int least_exponent, int exponents) {
    return ldexpf(2 * dc_rng_float(rng) - 1, least_exponent + (int)dc_rng_below(rng, (uint32_t)exponents));
}

/* In one case of three, P nearly cancels F c. In one of eight, the logit is of any size at all. */
static inputs draw(dc_rng *rng) {
    inputs in = {.r = 0.5 + 1.5 * dc_rng_double(rng),
                 .f = 4 * dc_rng_double(rng) - 2,
                 .p = 4 * dc_rng_double(rng) - 2};
    in.x = dc_rng_below(rng, 8) ? any_size(rng, -4, 12) : any_size(rng, -149, 270);
    in.bias = dc_rng_below(rng, 2) ? any_size(rng, -2, 8) : 0;
    in.count = 1 + dc_rng_below(rng, dc_rng_below(rng, 8) ? 5 : 60);
    if (dc_rng_below(rng, 3) == 0)
        in.p = -in.f * in.count * (1 + 1e-6 * dc_rng_double(rng));
    return in;
}

static dc_token token_of(inputs in) {
    return (dc_token){.seen = 1, .count = in.count, .present = true, .biased = in.bias != 0, .bias = in.bias};
}

/* The operation to 400 bits, which holds any sum or product of floats exactly, then rounded once. */
static float exactly(int (*operation)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t), double a, double b) {
    MPFR_DECL_INIT(x, 400);
    MPFR_DECL_INIT(y, 400);
    mpfr_set_d(x, a, MPFR_RNDN);
    mpfr_set_d(y, b, MPFR_RNDN);
    operation(x, x, y, MPFR_RNDN);
    return mpfr_get_flt(x, MPFR_RNDN);
}

static float exact_repetition(inputs in, dc_division division, float x) {
    const float r = (float)in.r;
    if (x <= 0 || division == DC_DIVIDE)
        return exactly(x <= 0 ? mpfr_mul : mpfr_div, x, r);
    return exactly(mpfr_mul, x, exactly(mpfr_div, 1, division == DC_RECIPROCAL ? r : in.r));
}

static float exact_counts(inputs in, dc_grouping grouping, float y) {
    const float f = (float)in.f, p = (float)in.p;
    float sum = grouping == DC_RUNNING_SUM ? 0 : exactly(mpfr_mul, f, in.count);
    if (grouping == DC_SEQUENTIAL)
        return exactly(mpfr_sub, exactly(mpfr_sub, y, sum), p);
    for (uint32_t i = 0; grouping == DC_RUNNING_SUM && i < in.count; i++)
        sum = exactly(mpfr_add, sum, f);
    if (grouping != DC_REPEATED)
        return exactly(mpfr_sub, y, exactly(mpfr_add, sum, p));
    y = exactly(mpfr_sub, y, p);
    for (uint32_t i = 0; i < in.count; i++)
        y = exactly(mpfr_sub, y, f);
    return y;
}

static float exact_bias(inputs in, float x) {
    return in.bias != 0 ? exactly(mpfr_add, x, in.bias) : x;
}

Test(exact, every_form_has_the_bits_of_exact_arithmetic_rounded_at_each_step) {
    dc_rng rng = {SEED};
    for (int trial = 0; trial < 60000; trial++) {
        const inputs in = draw(&rng);
        const dc_form form = {trial % DC_DIVISION_COUNT, trial / 3 % DC_GROUPING_COUNT, false};
        const dc_dialect dialect = {.order = trial / 12 % 2};
        const float want =
            dialect.order == DC_REPETITION_FIRST
                ? exact_counts(in, form.grouping, exact_repetition(in, form.division, exact_bias(in, in.x)))
                : exact_bias(in, exact_repetition(in, form.division, exact_counts(in, form.grouping, in.x)));
        const dc_token token = token_of(in);
        const float got =
            dc_penalize(&(dc_rule){&dialect, in.r, in.f, in.p, DC_F32}, form, &token, in.x).value;
        if (dc_bits_of(got) != dc_bits_of(want))
            cr_assert_fail("seed %d, trial %d: x %a gives %a, want %a", SEED, trial, in.x, got, want);
    }
    cr_assert_neq(exactly(mpfr_div, 5, 3), exactly(mpfr_mul, 5, exactly(mpfr_div, 1, 3)),
                  "the forms must differ");
}

/* Bit 0 of `fusions` fuses F c into its sum; bit 1 fuses the repetition's product into what follows it. */
static float kernel(inputs in, dc_form form, dc_order order, unsigned fusions) {
    const float r = (float)in.r, f = (float)in.f, p = (float)in.p, c = (float)in.count;
    const float product = f * c, sum = fusions & 1 ? fmaf(f, c, p) : product + p;
    float x = order == DC_REPETITION_FIRST ? in.x + in.bias : in.x;
    if (order == DC_ADDITIVE_FIRST)
        x = form.grouping == DC_GROUPED ? x - sum : (fusions & 1 ? fmaf(-f, c, x) : x - product) - p;
    const bool divides = x > 0 && form.division == DC_DIVIDE, fused = !divides && (fusions & 2);
    const float factor = x > 0 ? 1 / r : r, y = divides ? x / r : x * factor;
    if (order == DC_ADDITIVE_FIRST)
        return fused ? fmaf(x, factor, in.bias) : y + in.bias;
    if (form.grouping == DC_GROUPED)
        return fused ? fmaf(x, factor, -sum) : y - sum;
    return (fused ? fmaf(x, factor, -product) : fusions & 1 ? fmaf(-f, c, y) : y - product) - p;
}

Test(exact, the_bound_admits_fused_and_unfused_kernels_but_not_a_wrong_count) {
    dc_rng rng = {SEED};
    double worst = 0;
    for (int trial = 0; trial < 600000; trial++) {
        inputs in = draw(&rng);
        const dc_form form = {trial % 2, trial / 2 % 2, false};
        const dc_dialect dialect = {.division = 1u << form.division,
                                    .grouping = 1u << form.grouping,
                                    .order = trial / 4 % 2,
                                    .ulps = 2};
        const dc_rule rule = {&dialect, in.r, in.f, in.p, DC_F32};
        const dc_token token = token_of(in);
        const unsigned fusions = trial / 8 % 4;
        const dc_match match = dc_match_logit(&rule, &token, in.x, kernel(in, form, dialect.order, fusions));
        if (!match.ok || (fusions == 0 && match.ulps != 0))
            cr_assert_fail("seed %d, trial %d: a correct kernel is %g ulps away", SEED, trial, match.ulps);
        worst = fmax(worst, match.ulps);
        in.count++;
        if (fabsf(in.x) < 256 && fabs(in.f) > 0.01 &&
            dc_match_logit(&rule, &token, in.x, kernel(in, form, dialect.order, fusions)).ok)
            cr_assert_fail("seed %d, trial %d: a wrong count passes", SEED, trial);
    }
    cr_assert_gt(worst, 1, "the search must reach cases that need the second ulp; it found %g", worst);
}

Test(exact, every_half_survives_the_way_to_f32_and_back_and_rounds_at_its_midpoints) {
    for (dc_dtype dtype = DC_F16; dtype <= DC_BF16; dtype++) {
        const unsigned fraction_bits = dtype == DC_F16 ? 10 : 7,
                       infinity = 0x7fff >> fraction_bits << fraction_bits;
        const int bias = dtype == DC_F16 ? 15 : 127;
        int wrong = 0;
        for (unsigned bits = 0; bits < infinity; bits++) {
            const int exponent = (int)(bits >> fraction_bits);
            const double ulp = ldexp(1, (exponent ? exponent : 1) - bias - (int)fraction_bits);
            const double value =
                ulp * ((bits & ((1u << fraction_bits) - 1)) + (exponent ? 1u << fraction_bits : 0));
            const float middle = (float)(value + ulp / 2);
            wrong +=
                dc_half_to_float(dtype, bits) != value || dc_half_to_float(dtype, bits | 0x8000) != -value;
            wrong += dc_half_from_float(dtype, (float)-value) != (bits | 0x8000);
            wrong += dc_half_from_float(dtype, nextafterf(middle, 0)) != bits;
            wrong += dc_half_from_float(dtype, middle) != bits + bits % 2;
            wrong += dc_half_from_float(dtype, nextafterf(middle, INFINITY)) != bits + 1;
        }
        cr_assert_eq(wrong, 0);
        cr_assert_eq(dc_round_to(dtype, -INFINITY), -INFINITY);
        cr_assert(isnan(dc_round_to(dtype, dc_float_of(0x7f800001))));
    }
}
