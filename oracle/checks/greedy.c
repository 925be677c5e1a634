/* The `pick` check at temperature 0. */
#include <math.h>

#include "oracle/judge.h"
#include "reference/pick.h"

bool dc_check_token_allowed(const dc_judged *round, size_t index, const dc_row *row) {
    const int32_t token = round->step->tokens.ids[index];
    const size_t vocab = round->checker->space.vocab;
    if (token < 0 || (size_t)token >= vocab)
        dc_step_report(round, DC_CHECK_PICK, (int64_t)index, token,
                       "picked %d, which is outside the vocabulary of %zu", token, vocab);
    else if (row && dc_row_bans(row, (size_t)token))
        dc_step_report(round, DC_CHECK_PICK, (int64_t)index, token,
                       "picked %d, which a mask or min_tokens bans here", token);
    else
        return true;
    return false;
}

bool dc_check_token_selectable(const dc_judged *round, size_t index, float logit) {
    const int32_t token = round->step->tokens.ids[index];
    if (!dc_is_selectable(logit))
        dc_step_report(round, DC_CHECK_PICK, (int64_t)index, token,
                       "picked %d, whose logit %s can never be selected", token,
                       isnan(logit) ? "nan" : "-inf");
    return dc_is_selectable(logit);
}

/* Whether no logit beats the token's. Plain comparisons: the dialect's allowances come after. */
static bool is_best(const dc_row *row, const void *logits, dc_dtype dtype, size_t token) {
    const dc_kernels *kernels = row->space->kernels;
    const float own = dc_row_value(logits, dtype, token);
    return dc_count_above(kernels, logits, dtype, row->vocab, own) == 0 &&
           (row->rule.dialect->ties == DC_TIES_ANY ||
            dc_count_above(kernels, logits, dtype, token, nextafterf(own, -INFINITY)) == 0);
}

/* Whether the dialect's rounded log-probabilities could have tied the token with the best. */
static bool is_within_blur(const dc_row *row, const float *logits, size_t token) {
    const double blur = dc_pick_blur(row->rule.dialect, row->rule.dtype, logits, row->vocab);
    const double gap = (double)logits[dc_best_token(logits, row->vocab)] - logits[token];
    return gap > 0 && gap <= blur;
}

static void report_beaten(const dc_judged *round, const dc_row *row, const float *logits, size_t token) {
    const size_t best = (size_t)dc_best_token(logits, row->vocab);
    dc_finding finding = dc_step_finding(round, DC_CHECK_PICK, (int64_t)row->index, (int64_t)token);
    finding.want = logits[best];
    finding.got = logits[token];
    dc_finding_say(&finding, "picked %zu with logit %.9g   want %zu with logit %.9g", token, logits[token],
                   best, logits[best]);
    if (!row->penalized)
        dc_finding_say(&finding, "\nby the reference row, since no penalized row was captured");
    if (logits[best] == logits[token])
        dc_finding_say(&finding, "\nthey tie, and this dialect gives ties to the lowest id");
    else if (is_best(row, row->raw, row->dtype, token))
        dc_finding_say(&finding, "\nthe pick is the best token of the raw row");
    else if (row->index < round->step->drafts.count && round->step->drafts.ids[row->index] == (int32_t)token)
        dc_finding_say(&finding, "\nthe pick is the draft, which should have been rejected");
    dc_docket_hold(round->checker->docket, &finding);
}

/* Counts a right pick that f32 arithmetic on the same raw row would not have made. */
static bool note_rounding(const dc_judged *round, const dc_row *row, size_t token) {
    const float *reference = dc_row_reference(row);
    if (!reference)
        return false;
    if (dc_count_above(row->space->kernels, reference, DC_F32, row->vocab, reference[token]) == 0)
        return true;
    dc_checker *checker = round->checker;
    if (checker->coverage->picks_changed_by_rounding++ == 0) {
        checker->first_rounded = dc_step_finding(round, DC_CHECK_PICK, (int64_t)row->index, (int64_t)token);
        dc_finding_say(&checker->first_rounded, "%s picked %zu where f32 picks %d",
                       dc_dtype_name(row->rule.dtype), token, (int)dc_best_token(reference, row->vocab));
    }
    return true;
}

static bool check_captured(const dc_judged *round, const dc_row *row, size_t token,
                           const dc_scan_counts *counts) {
    dc_coverage *coverage = round->checker->coverage;
    const dc_dialect *dialect = row->rule.dialect;
    const bool alone = counts->penalized_rivals == 1;
    if (!alone && !is_best(row, row->penalized, row->dtype, token)) {
        const float *logits = dc_row_penalized_floats(row);
        if (!logits)
            return false;
        if (!dc_is_right_pick(dialect, logits, row->vocab, token)) {
            if (is_within_blur(row, logits, token))
                coverage->undecided++;
            else
                report_beaten(round, row, logits, token);
            return true;
        }
    }
    coverage->greedy_picks++;
    coverage->picks_changed += counts->raw_rivals != 0;
    /* Rounding once keeps the order of the logits, so it can change a pick only by making a tie. */
    return row->rule.dtype == DC_F32 || (alone && !dialect->half_steps) || note_rounding(round, row, token);
}

/* Whether the token wins once every touched logit has moved as far in its favour as the bounds allow. */
static bool could_be_best(const dc_row *row, float *reference, size_t token) {
    const int32_t *ids = dc_history_column(row->history, DC_ID);
    for (size_t entry = 0; entry < row->history->touched; entry++) {
        float least, greatest;
        dc_row_range(row, entry, &least, &greatest);
        reference[ids[entry]] = (size_t)ids[entry] == token ? greatest : least;
    }
    return dc_is_right_pick(row->rule.dialect, reference, row->vocab, token) ||
           is_within_blur(row, reference, token);
}

static bool check_uncaptured(const dc_judged *round, const dc_row *row, size_t token) {
    dc_coverage *coverage = round->checker->coverage;
    float *reference = dc_row_reference(row);
    if (!reference)
        return false;
    if (!dc_check_token_selectable(round, row->index, reference[token]))
        return true;
    if (is_best(row, reference, DC_F32, token)) {
        coverage->greedy_picks++;
        coverage->picks_changed += !is_best(row, row->raw, row->dtype, token);
    } else if (could_be_best(row, reference, token)) {
        coverage->undecided++;
        return row->rule.dtype == DC_F32 || note_rounding(round, row, token);
    } else {
        report_beaten(round, row, dc_row_reference(row), token);
    }
    return true;
}

bool dc_check_greedy_pick(const dc_judged *round, const dc_row *row, const dc_scan_counts *counts) {
    if (!dc_check_token_allowed(round, row->index, row))
        return true;
    const size_t token = (size_t)round->step->tokens.ids[row->index];
    if (!row->penalized)
        return check_uncaptured(round, row, token);
    return !dc_check_token_selectable(round, row->index, dc_row_penalized(row, token)) ||
           check_captured(round, row, token, counts);
}
