/* The `penalty` check. Nearly all of a row must be unchanged, so the scan counts the logits that differ, and
 * that count must be used up by the tokens that the history touches. */
#include <math.h>
#include <stdlib.h>

#include "oracle/judge.h"

/* What one row has shown so far. */
typedef struct tally {
    dc_coverage *coverage;
    size_t touched;      /* logits put in a class other than "untouched" */
    size_t wrong;        /* logits that do not match */
    size_t lowest_wrong; /* the lowest id among them */
} tally;

static bool reserve_entries(dc_checker *checker, size_t need) {
    if (need <= checker->entry_capacity)
        return true;
    free(checker->raw_at_ids);
    free(checker->penalized_at_ids);
    free(checker->proven);
    checker->raw_at_ids = calloc(need, sizeof(float));
    checker->penalized_at_ids = calloc(need, sizeof(float));
    checker->proven = calloc(need, sizeof(int32_t));
    checker->entry_capacity = checker->raw_at_ids && checker->penalized_at_ids && checker->proven ? need : 0;
    return checker->entry_capacity != 0;
}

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
    const bool counted = dc_is_counted(rule, token), repeated = token->seen && rule->repetition != 1;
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

static void match_unproven(const dc_checker *checker, const dc_row *row, tally *sum) {
    const int32_t *ids = dc_history_column(row->history, DC_ID);
    for (size_t entry = 0; entry < row->history->touched; entry++) {
        if (checker->proven[entry] || dc_row_bans(row, (size_t)ids[entry]))
            continue;
        const dc_token token = dc_history_entry(row->history, entry);
        const dc_match match =
            dc_match_logit(&row->rule, &token, checker->raw_at_ids[entry], checker->penalized_at_ids[entry]);
        note_class(sum, &row->rule, &token, &match);
        if (!match.ok)
            note_wrong(sum, (size_t)ids[entry]);
    }
}

/* An untouched logit may differ in its bits and yet be right: another zero or NaN, or a rounding. */
static void match_untouched(const dc_row *row, tally *sum) {
    const int32_t *ids = dc_history_column(row->history, DC_ID);
    for (size_t id = 0, entry = 0; id < row->vocab; id++) {
        if (entry < row->history->touched && (size_t)ids[entry] == id)
            entry++;
        else if (!dc_row_is_unchanged(row, id))
            note_wrong(sum, id);
    }
}

static dc_proof prove_touched(dc_checker *checker, const dc_row *row) {
    dc_form forms[DC_MAX_FORMS];
    const size_t form_count = dc_forms(&checker->dialect, forms);
    dc_proof proof = dc_prove(checker->space.kernels, &row->rule, forms[checker->form % form_count],
                              row->history, checker->raw_at_ids, checker->penalized_at_ids, checker->proven);
    /* The form changes no verdict, only how much is left for the plain reference. */
    if (row->history->touched - proof.proven > row->history->bias_count + proof.proven / 32)
        checker->form++;
    if (row->rule.repetition == 1)
        proof.repeated = 0;
    return proof;
}

bool dc_check_logits(const dc_judged *round, const dc_row *row, size_t pick, dc_scan_counts *counts) {
    dc_checker *checker = round->checker;
    dc_coverage *coverage = checker->coverage;
    const dc_history *history = row->history;
    if (!reserve_entries(checker, history->table_capacity))
        return false;
    const dc_scan_job job = {.raw = row->raw,
                             .penalized = row->penalized,
                             .dtype = row->dtype,
                             .vocab = row->vocab,
                             .pick = pick,
                             .earlier_ties = checker->dialect.ties == DC_TIES_LOWEST,
                             .ids = dc_history_column(history, DC_ID),
                             .id_count = history->touched,
                             .raw_at_ids = checker->raw_at_ids,
                             .penalized_at_ids = checker->penalized_at_ids};
    *counts = dc_scan(checker->space.kernels, &job);
    const dc_proof proof = prove_touched(checker, row);
    tally sum = {.coverage = coverage, .touched = proof.counted + proof.repeated};
    if (proof.proven < history->touched)
        match_unproven(checker, row, &sum);
    /* An f32 logit that a half row holds unchanged was exact in that type, so equal bits are always right. */
    if (counts->differing != proof.differing)
        match_untouched(row, &sum);

    coverage->counted_logits += proof.counted;
    coverage->ulp_histogram[0] += proof.counted;
    coverage->repeated_logits += proof.repeated;
    coverage->banned_logits += row->banned_count;
    coverage->untouched_logits += row->vocab - sum.touched - row->banned_count;
    if (sum.wrong) {
        dc_finding finding =
            dc_step_finding(round, DC_CHECK_PENALTY, (int64_t)row->index, (int64_t)sum.lowest_wrong);
        dc_explain_logit(round, row, sum.wrong, &finding);
        dc_docket_hold(checker->docket, &finding);
    }
    return true;
}
