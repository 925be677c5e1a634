#include "reference/stages/penalty.h"

#include <float.h>
#include <math.h>

/* The tests on bits, and the volatile in rounded(), keep every result the same under any compiler flag:
 * -ffast-math assumes that there is no NaN, and -march=native fuses a multiplication with an addition. */
static uint32_t size_bits(float value) {
    return dc_bits_of(value) & 0x7fffffff;
}

static bool is_finite(float value) {
    return size_bits(value) < 0x7f800000;
}

static bool is_nan(float value) {
    return size_bits(value) > 0x7f800000;
}

bool dc_is_selectable(float logit) {
    return !is_nan(logit) && dc_bits_of(logit) != 0xff800000;
}

double dc_ulp(dc_dtype dtype, float value) {
    const int fraction_bits = dtype == DC_F32 ? 23 : dtype == DC_F16 ? 10 : 7;
    const int least_exponent = dtype == DC_F16 ? -14 : -126;
    const int exponent = (int)(size_bits(value) >> 23) - 127;
    return ldexp(1, (int)fmax(fmin(exponent, 127), least_exponent) - fraction_bits);
}

size_t dc_forms(const dc_dialect *dialect, dc_form forms[DC_MAX_FORMS]) {
    size_t count = 0;
    for (int flush = 0; flush <= dialect->flush_to_zero; flush++)
        for (unsigned divisions = dialect->division; divisions; divisions &= divisions - 1)
            for (unsigned groupings = dialect->grouping; groupings; groupings &= groupings - 1)
                forms[count++] = (dc_form){__builtin_ctz(divisions), __builtin_ctz(groupings), flush};
    return count;
}

bool dc_is_counted(const dc_rule *rule, const dc_token *token) {
    return (token->count && (float)rule->frequency != 0) || (token->present && (float)rule->presence != 0);
}

/* One logit on its way through the steps. */
typedef struct work {
    const dc_rule *rule;
    const dc_token *token;
    dc_form form;
    dc_dtype precision; /* of every operation */
    float magnitude;    /* M */
    double slack;       /* what an approximate division may add */
} work;

static float flushed(const work *w, float value) {
    return w->form.flush && size_bits(value) < dc_bits_of(FLT_MIN) ? value * 0 : value;
}

static float rounded(const work *w, float value) {
    const volatile float stored = value;
    return dc_round_to(w->precision, flushed(w, stored));
}

/* An operand or result of the additive step: it is rounded, and takes part in M. */
static float noted(work *w, float value) {
    value = rounded(w, value);
    w->magnitude = fmaxf(w->magnitude, fabsf(value));
    return value;
}

static float add_bias(const work *w, float x) {
    return w->token->biased ? rounded(w, x + rounded(w, (float)w->token->bias)) : x;
}

static float repeat(work *w, float x) {
    if (!w->token->seen)
        return x;
    const float r = rounded(w, (float)w->rule->repetition);
    if (x <= 0)
        return rounded(w, x * r);
    const float inverse = w->form.division == DC_RECIPROCAL ? 1 / r : (float)(1 / w->rule->repetition);
    const float y =
        rounded(w, w->form.division == DC_DIVIDE ? x / r : x * fminf(rounded(w, inverse), FLT_MAX));
    /* The half is y's own distance from the true quotient. */
    if (w->rule->dialect->division_ulps > 0)
        w->slack = (w->rule->dialect->division_ulps + 0.5) * dc_ulp(w->precision, y);
    return y;
}

static float subtract_counts(work *w, float y) {
    const uint32_t count = w->token->count;
    const float f = rounded(w, (float)w->rule->frequency);
    const float p = noted(w, w->token->present ? (float)w->rule->presence : 0);
    const float product = noted(w, f * rounded(w, (float)count));
    w->magnitude = fmaxf(w->magnitude, fabsf(y));
    if (w->form.grouping == DC_GROUPED)
        return noted(w, y - noted(w, product + p));
    if (w->form.grouping == DC_SEQUENTIAL)
        return noted(w, noted(w, y - product) - p);
    if (w->form.grouping == DC_RUNNING_SUM) {
        float sum = 0;
        for (uint32_t i = 0; i < count; i++)
            sum = noted(w, sum + f);
        return noted(w, y - noted(w, sum + p));
    }
    y = noted(w, y - p);
    for (uint32_t i = 0; i < count; i++)
        y = noted(w, y - f);
    return y;
}

/* Here the additive step's error passes through the repetition step, which scales it, and a kernel may fuse
 * that step with the bias. */
static float additive_first(work *w, bool counted, float x) {
    const float e = add_bias(w, repeat(w, counted ? subtract_counts(w, x) : x));
    if (counted || w->precision == DC_F32) { /* half steps take M as 0 if it is not counted */
        const double r = (float)w->rule->repetition;
        const float scaled = (float)(w->magnitude * 2.0 * fmax(r, 1 / r)); /* 0 if it is not counted */
        w->magnitude = fmaxf(fmaxf(scaled, fabsf(e)), w->token->biased ? fabsf((float)w->token->bias) : 0);
    }
    return e;
}

static float repetition_first(work *w, bool counted, float x) {
    const float y = repeat(w, add_bias(w, x));
    return counted ? subtract_counts(w, y) : y;
}

static dc_expected apply_penalties(const dc_rule *rule, dc_form form, const dc_token *token, float raw) {
    const dc_dialect *dialect = rule->dialect;
    const bool counted = dc_is_counted(rule, token), additive = dialect->order == DC_ADDITIVE_FIRST;
    work w = {
        .rule = rule, .token = token, .form = form, .precision = dialect->half_steps ? rule->dtype : DC_F32};
    const float x = flushed(&w, raw);
    const float e = additive ? additive_first(&w, counted, x) : repetition_first(&w, counted, x);
    if (!is_finite(e)) {
        const bool clamped = dialect->saturate && (token->seen || counted) && !is_nan(e);
        return (dc_expected){.value = clamped ? copysignf(FLT_MAX, e) : e};
    }
    /* The bounds. A correct f32 kernel differs from the reference only where it fuses two operations. */
    const double ulp = dc_ulp(w.precision, fmaxf(w.magnitude, fabsf(e)));
    double ulps = counted || (additive && token->seen && token->biased) ? dialect->ulps : 0;
    if (w.precision != DC_F32)
        ulps = counted || token->seen || token->biased;
    return (dc_expected){e, ulps * ulp + w.slack, ulp};
}

/* The bound grows because an engine works the amount out with a pow() of its own. */
static dc_expected subtract_dry(const dc_rule *rule, float amount, dc_expected before) {
    const dc_dtype precision = rule->dialect->half_steps ? rule->dtype : DC_F32;
    const float e = dc_round_to(precision, before.value - amount);
    if (!is_finite(e))
        return (dc_expected){.value = e};
    const double ulp = dc_ulp(precision, fmaxf(fmaxf(fabsf(before.value), fabsf(amount)), fabsf(e)));
    return (dc_expected){e, before.bound + rule->dialect->ulps * ulp, ulp};
}

dc_expected dc_penalize(const dc_rule *rule, dc_form form, const dc_token *token, float raw) {
    if (!dc_is_selectable(raw))
        return (dc_expected){.value = raw};
    const dc_expected penalized = apply_penalties(rule, form, token, raw);
    return token->dry != 0 ? subtract_dry(rule, token->dry, penalized) : penalized;
}

/* The f32 farthest from `value` within `reach` of it, on the side of reach's sign. */
static float farthest(float value, double reach) {
    const float end = (float)(value + reach);
    return fabs((double)end - value) > fabs(reach) ? nextafterf(end, value) : end;
}

void dc_admitted(const dc_rule *rule, dc_expected expected, float *least, float *greatest) {
    *least = farthest(expected.value, -expected.bound);
    *greatest = farthest(expected.value, expected.bound);
    /* With half steps the bound is already in the row's type. Rounding its ends outward would widen it. */
    if (!rule->dialect->half_steps || expected.bound == 0) {
        *least = dc_round_to(rule->dtype, *least);
        *greatest = dc_round_to(rule->dtype, *greatest);
    }
}

static bool is_same(const dc_rule *rule, float want, float got) {
    const bool strict = rule->dialect->strict_bits;
    if (is_nan(want)) /* a conversion to a half type may change a NaN's payload */
        return strict && rule->dtype == DC_F32 ? dc_bits_of(want) == dc_bits_of(got) : is_nan(got);
    return dc_bits_of(want) == dc_bits_of(got) || (!strict && (size_bits(want) | size_bits(got)) == 0);
}

static dc_match match_form(const dc_rule *rule, dc_expected expected, float got) {
    const float want = dc_round_to(rule->dtype, expected.value);
    if (is_same(rule, want, got))
        return (dc_match){true, expected, 0};
    float least, greatest;
    dc_admitted(rule, expected, &least, &greatest);
    const bool ok = expected.bound > 0 && !is_nan(got) && least <= got && got <= greatest;
    if (!is_finite(want) || !is_finite(got))
        return (dc_match){ok, expected, ok ? expected.bound / expected.ulp : HUGE_VAL};
    /* A row rounded once shows only that the kernel's f32 value lay past the midpoint of the two. */
    const bool rounded_once = rule->dtype != DC_F32 && !rule->dialect->half_steps;
    const double reached = rounded_once ? ((double)want + got) / 2 : got;
    const double ulp = expected.ulp > 0 ? expected.ulp : dc_ulp(DC_F32, want);
    return (dc_match){ok, expected, fabs(reached - expected.value) / ulp};
}

dc_match dc_match_logit(const dc_rule *rule, const dc_token *token, float raw, float got) {
    dc_form forms[DC_MAX_FORMS];
    const size_t count = dc_forms(rule->dialect, forms);
    dc_match best = {0};
    for (size_t i = 0; i < count; i++) {
        const dc_match match = match_form(rule, dc_penalize(rule, forms[i], token, raw), got);
        if (i == 0 || (match.ok == best.ok ? match.ulps < best.ulps : match.ok))
            best = match;
        if (best.ok && best.ulps == 0) /* no other form can come nearer */
            break;
    }
    return best;
}
