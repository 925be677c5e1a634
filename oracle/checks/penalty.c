/* The `penalty` check. Nearly all of a row must be unchanged, so the scan counts the logits that differ, and
 * that count must be used up by the tokens that the history touches. */
#include <math.h>
#include <stdlib.h>

#include "oracle/checks/explain.h"

typedef struct prover {
    int32_t *proven; /* one for each entry of a history's table */
    size_t capacity;
    size_t form; /* the form that the engine seems to use, tried first */
} prover;

/* What one row has shown so far. */
typedef struct tally {
    dc_coverage *coverage;
    size_t touched;      /* logits put in a class other than "untouched" */
    size_t wrong;        /* logits that do not match */
    size_t lowest_wrong; /* the lowest id among them */
} tally;

static void note_wrong(tally *sum, size_t id) {
    if (sum->wrong++ == 0 || id < sum->lowest_wrong)
        sum->lowest_wrong = id;
}

/* Whether one occurrence more or fewer would move the logit by no more than its bound. */
static bool hides_a_count(const dc_rule *rule, const dc_token *token, double bound) {
    const bool one_more = rule->frequency != 0 && fabs(rule->frequency) <= bound;
    const bool one_fewer = token->count <= 1 && fabs(rule->frequency + rule->presence) <= bound;
    return one_more || one_fewer;
}

static void note_class(tally *sum, const dc_rule *rule, const dc_token *token, const dc_match *match) {
    dc_coverage *coverage = sum->coverage;
    const bool counted = dc_is_counted(rule, token),
               repeated = (token->seen && rule->repetition != 1) || token->dry != 0;
    coverage->counted_logits += counted;
    coverage->repeated_logits += !counted && repeated;
    coverage->biased_logits += !counted && !repeated && token->biased;
    sum->touched += counted || repeated || token->biased;
    if (match->ok)
        coverage->worst_ulps = fmax(coverage->worst_ulps, match->ulps);
    if (!counted)
        return;
    size_t bin = match->ulps != 0 || !match->ok;
    while (bin && bin < DC_ULP_BINS - 1 && !(match->ulps <= ldexp(1, (int)bin - 2)))
        bin++;
    coverage->ulp_histogram[bin]++;
    if (rule->dialect->half_steps && rule->dtype != DC_F32 && match->nearest.bound > 0) {
        coverage->half_step_bounds++;
        coverage->bounds_hiding_a_count += hides_a_count(rule, token, match->nearest.bound);
    }
}

static void match_unproven(const prover *state, const dc_row *row, const dc_survey *survey, tally *sum) {
    const int32_t *ids = dc_history_column(row->history, DC_ID);
    for (size_t entry = 0; entry < row->history->touched; entry++) {
        if (state->proven[entry] || dc_row_bans(row, (size_t)ids[entry]))
            continue;
        if (!dc_row_shows(row, (size_t)ids[entry]))
            continue;
        const dc_token token = dc_history_entry(row->history, entry);
        const dc_match match =
            dc_match_logit(&row->rule, &token, survey->raw_at_ids[entry], survey->penalized_at_ids[entry]);
        note_class(sum, &row->rule, &token, &match);
        if (!match.ok)
            note_wrong(sum, (size_t)ids[entry]);
    }
}

static void match_untouched(const dc_row *row, tally *sum) {
    const int32_t *ids = dc_history_column(row->history, DC_ID);
    size_t entry = 0;
    for (size_t id = dc_row_next_change(row, 0); id < row->vocab; id = dc_row_next_change(row, id + 1)) {
        while (entry < row->history->touched && (size_t)ids[entry] < id)
            entry++;
        if (entry == row->history->touched || (size_t)ids[entry] != id)
            note_wrong(sum, id);
    }
}

static dc_proof prove_touched(prover *state, const dc_row *row, const dc_survey *survey) {
    dc_form forms[DC_MAX_FORMS];
    const size_t form_count = dc_forms(row->rule.dialect, forms);
    const dc_proof_job job = dc_row_proof_job(row, survey, state->proven);
    dc_proof proof = dc_prove(&job, forms[state->form % form_count]);
    /* The form changes no verdict, only how much is left for the plain reference. */
    if (row->history->touched - proof.proven >
        row->history->bias_count + row->history->dry_count + proof.proven / 32)
        state->form++;
    dc_prove_near(&job, &proof);
    if (row->rule.repetition == 1)
        proof.repeated = 0;
    return proof;
}

static bool check_row(const dc_view *view, dc_row *row) {
    prover *state = view->state;
    dc_coverage *coverage = view->coverage;
    coverage->banned_logits += row->banned_count;
    if (row->forced)
        return true;
    const dc_survey *survey = dc_row_survey(row);
    if (!survey || !DC_RESERVE(state->proven, state->capacity, row->history->table_capacity))
        return false;
    const dc_proof proof = prove_touched(state, row, survey);
    tally sum = {.coverage = coverage, .touched = proof.counted + proof.repeated};
    if (proof.proven < row->history->touched)
        match_unproven(state, row, survey, &sum);
    /* An f32 logit that a half row holds unchanged was exact in that type, so equal bits are always right. */
    if (survey->counts.differing != proof.differing)
        match_untouched(row, &sum);

    coverage->counted_logits += proof.counted;
    coverage->worst_ulps = fmax(coverage->worst_ulps, proof.worst_ulps);
    for (size_t bin = 0; bin < DC_ULP_BINS; bin++)
        coverage->ulp_histogram[bin] +=
            (bin ? proof.beyond[bin - 1] : proof.counted) - (bin < DC_ULP_BINS - 1 ? proof.beyond[bin] : 0);
    coverage->repeated_logits += proof.repeated;
    const size_t settled = row->vocab - row->banned_count - sum.touched,
                 hidden = row->digest ? row->digest->hidden : 0;
    coverage->untouched_logits += settled > hidden ? settled - hidden : 0;
    if (sum.wrong) {
        dc_finding finding =
            dc_row_finding(view, DC_CHECK_PENALTY, "wrong-logit", row, (int64_t)sum.lowest_wrong);
        dc_explain_logit(view, row, sum.wrong, &finding);
        dc_findings_hold(view->findings, &finding);
    }
    return true;
}

static void release(void *state) {
    free(((prover *)state)->proven);
}

const dc_check_rule dc_penalty_check = {.state_size = sizeof(prover),
                                        .needs = DC_EVIDENCE_RAW | DC_EVIDENCE_PENALIZED,
                                        .reads_digests = true,
                                        .row = check_row,
                                        .release = release};
