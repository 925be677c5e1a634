#include "oracle/checks/explain.h"

#include <math.h>

#include "oracle/diagnose/formulas.h"

static void say_values(const dc_rule *rule, const dc_match *match, dc_finding *finding) {
    dc_finding_say(finding, "raw %.9g   want %.9g (%a)   got %.9g (%a)   ", finding->raw, finding->want,
                   finding->want, finding->got, finding->got);
    const double ulps = match->nearest.bound > 0 ? match->nearest.bound / match->nearest.ulp : 0;
    if (ulps == 0) {
        dc_finding_say(finding, "bound: the same bits");
        return;
    }
    dc_finding_say(finding, "bound %.3g ulp%s", ulps, ulps == 1 ? "" : "s");
    if (rule->dtype != DC_F32)
        dc_finding_say(finding, rule->dialect->half_steps ? " of %s" : ", then rounded to %s",
                       dc_dtype_name(rule->dtype));
}

/* Such as " (output 1, drafts 1)". */
static void say_sources(const dc_view *view, dc_column penalty, dc_finding *finding) {
    static const char *const PARTS[] = {"prompt", "output", "drafts"};
    const dc_history *history = &view->judged->history;
    const int32_t id = (int32_t)finding->token;
    const dc_span span = history->spans[penalty];
    const dc_token token = dc_history_token(history, id);
    const size_t drafts_start = history->prompt_length + view->request->latest.output_ahead;
    size_t counts[] = {dc_history_occurrences(history, id, span, 0, history->prompt_length), 0,
                       dc_history_occurrences(history, id, span, drafts_start, history->length)};
    /* Not counted anew: the output grows, and every row of it may have a finding. */
    counts[1] = (penalty == DC_SEEN ? token.seen : token.count) - counts[0] - counts[2];
    bool any = false;
    for (size_t part = 0; part < DC_COUNT(PARTS); part++) {
        const size_t count = counts[part];
        if (count)
            dc_finding_say(finding, "%s%s %zu", any ? ", " : " (", PARTS[part], count);
        any |= count != 0;
    }
    if (any)
        dc_finding_say(finding, ")");
}

static void say_expected(const dc_view *view, const dc_rule *rule, const dc_token *token,
                         dc_finding *finding) {
    if (dc_is_counted(rule, token)) {
        dc_finding_say(finding, "expected count %u", token->count);
        say_sources(view, DC_FREQUENCY, finding);
        if (token->present != (token->count > 0))
            dc_finding_say(finding, token->present ? " with presence" : " without presence");
    } else if (token->seen && rule->repetition != 1) {
        dc_finding_say(finding, "expected repetition alone");
        say_sources(view, DC_SEEN, finding);
    } else {
        dc_finding_say(finding, "expected no penalty");
    }
    if (token->biased)
        dc_finding_say(finding, " and bias %g", token->bias);
    if (token->dry != 0)
        dc_finding_say(finding, ", then DRY subtracts %g", token->dry);
}

/* Tries the token's other possible histories, first those that agree with ours on whether it was seen. */
static bool say_other_count(const dc_rule *rule, const dc_token *token, dc_finding *finding) {
    const bool counts = (float)rule->frequency != 0 || (float)rule->presence != 0;
    for (int flip = 0; flip <= (rule->repetition != 1); flip++) {
        const dc_token other = {.seen = (token->seen != 0) != flip,
                                .biased = token->biased,
                                .bias = token->bias,
                                .dry = token->dry};
        const char *repetition = !flip ? "" : other.seen ? " with repetition" : " without repetition";
        uint32_t least, most;
        if (dc_formula_right(rule, &other, finding->raw, finding->got))
            dc_finding_say(finding, "; the value fits %s%s", counts ? "count 0" : "a token", repetition);
        else if (counts && dc_fitting_counts(rule, other, finding->raw, finding->got, &least, &most))
            dc_finding_say(finding, "; the value fits count %u%s%s", least, most > least ? " or more" : "",
                           repetition);
        else
            continue;
        return true;
    }
    return false;
}

static bool fits_dialect(dc_rule rule, dc_dialect dialect, const dc_token *token, const dc_finding *finding) {
    rule.dialect = &dialect;
    return dc_formula_right(&rule, token, finding->raw, finding->got);
}

static const char *other_dialect(const dc_rule *rule, const dc_token *token, const dc_finding *finding) {
    dc_dialect other = *rule->dialect;
    other.division_ulps = fmax(other.division_ulps, DC_GPU_DIVISION_ULPS);
    const bool approximate = rule->repetition != 1 && fits_dialect(*rule, other, token, finding);
    other = *rule->dialect;
    other.division = (1u << DC_DIVISION_COUNT) - 1;
    if (fits_dialect(*rule, other, token, finding))
        return approximate ? "another \"division\", or \"division_ulps\": 2" : "another \"division\"";
    if (approximate)
        return "\"division_ulps\": 2, which allows for a GPU's approximate division";
    other.grouping = (1u << DC_GROUPING_COUNT) - 1;
    if (fits_dialect(*rule, other, token, finding))
        return "another \"grouping\"";
    const struct {
        bool *field;
        const char *words;
    } switches[] = {{&other.saturate, "the other value of \"saturate\""},
                    {&other.half_steps, "the other value of \"half_steps\""},
                    {&other.flush_to_zero, "the other value of \"flush_to_zero\""}};
    for (size_t i = 0; i < DC_COUNT(switches); i++) {
        *switches[i].field = !*switches[i].field;
        if (fits_dialect(*rule, other, token, finding))
            return switches[i].words;
        *switches[i].field = !*switches[i].field;
    }
    other.order = other.order == DC_ADDITIVE_FIRST ? DC_REPETITION_FIRST : DC_ADDITIVE_FIRST;
    other.ulps = 0; /* the wider bound of additive-first would fit any near miss */
    return fits_dialect(*rule, other, token, finding) ? "the other \"order\"" : NULL;
}

static const char *other_formula(const dc_rule *rule, const dc_token *token, const dc_finding *finding) {
    static const struct {
        dc_formula *fits;
        const char *words;
    } FORMULAS[] = {{dc_formula_swapped, "frequency and presence exchanged"},
                    {dc_formula_negative_divided, "a negative logit divided"},
                    {dc_formula_per_occurrence, "repetition once per occurrence"},
                    {dc_formula_applied_twice, "the penalties applied twice"}};
    for (size_t i = 0; i < DC_COUNT(FORMULAS); i++)
        if (FORMULAS[i].fits(rule, token, finding->raw, finding->got))
            return FORMULAS[i].words;
    dc_token unbiased = *token;
    unbiased.biased = false;
    if (dc_formula_right(rule, &unbiased, finding->raw, finding->got))
        return "the bias left out";
    if (finding->got == -INFINITY && isfinite(finding->want))
        return "a ban that the step does not list";
    return other_dialect(rule, token, finding);
}

void dc_explain_logit(const dc_view *view, const dc_row *row, size_t wrong, dc_finding *finding) {
    const dc_rule *rule = &row->rule;
    const dc_token token = dc_history_token(row->history, (int32_t)finding->token);
    finding->raw = dc_row_raw(row, (size_t)finding->token);
    finding->got = dc_row_penalized(row, (size_t)finding->token);
    const dc_match match = dc_match_logit(rule, &token, finding->raw, finding->got);
    finding->want = dc_round_to(rule->dtype, match.nearest.value);
    say_values(rule, &match, finding);
    dc_finding_say(finding, "\n");
    say_expected(view, rule, &token, finding);
    if (dc_bits_of(finding->got) == dc_bits_of(finding->raw)) {
        dc_finding_say(finding, "; the value is the raw one, which fits count 0");
    } else if (!say_other_count(rule, &token, finding)) {
        const char *formula = other_formula(rule, &token, finding);
        dc_finding_say(finding, "; the value fits %s", formula ? formula : "no count or known formula");
        if (!formula && isfinite(match.ulps))
            dc_finding_say(finding, " (%.3g ulps away)", match.ulps);
    }
    if (wrong > 1)
        dc_finding_say(finding, "\n%zu logits of this row are wrong", wrong);
}
