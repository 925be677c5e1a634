/* The `logprobs` check: each log-probability that the client was told is that of its token's row. */
#include <math.h>

#include "oracle/checks/check.h"
#include "oracle/evidence/logprob.h"
#include "oracle/evidence/sums.h"

static bool admits(dc_logprob_range range, double told) {
    return told >= range.least && told <= range.greatest;
}

/* Leaves *range alone where p is not known, or where the pick itself is a finding. False without memory. */
static bool find_processed(const dc_view *view, const dc_row *row, double told, dc_logprob_range *range) {
    if (!dc_picks_are_modelled(view) || row->digest)
        return true;
    const float *logits = dc_row_deciding(row);
    if (!logits)
        return false;
    const float best = dc_greatest(logits, row->vocab, INFINITY);
    if (!isfinite(best) || !isfinite(logits[row->token]))
        return true;
    const double temperature = view->request->params.temperature;
    const bool tempered = view->dialect->logprobs_from == DC_LOGPROBS_TEMPERED;
    /* A greedy token's p is 1. Some engines say so, and others report the row that it was the best of. */
    if (temperature == 0) {
        *range = told == 0 && !tempered ? (dc_logprob_range){0} : dc_row_deciding_logprob(row, logits, 1);
        return true;
    }
    if (tempered) {
        *range = dc_row_deciding_logprob(row, logits, temperature);
        return true;
    }
    const dc_law *law = dc_row_law(row, &view->judged->sampler, logits, best);
    if (law && dc_law_may_keep(law, (size_t)row->token))
        *range = dc_row_law_logprob(row, law);
    return law != NULL;
}

static bool find_range(const dc_view *view, const dc_row *row, bool raw, double told,
                       dc_logprob_range *range) {
    *range = raw && dc_row_shows(row, (size_t)row->token) ? dc_row_raw_logprob(row)
                                                          : (dc_logprob_range){.value = NAN};
    return raw || find_processed(view, row, told, range);
}

static bool report(const dc_view *view, const dc_row *row, bool raw, double told, dc_logprob_range range) {
    static const char *const meanings[] = {[DC_LOGPROBS_RAW] = "the raw row's log-softmax",
                                           [DC_LOGPROBS_PROCESSED] = "the log of p",
                                           [DC_LOGPROBS_TEMPERED] = "the log of p before any truncation"};
    dc_finding finding = dc_row_finding(view, DC_CHECK_LOGPROBS, "wrong-logprob", row, row->token);
    finding.want = (float)range.value;
    finding.got = (float)told;
    dc_finding_say(&finding, "the client was told %.7g   want %s%.7g, %s\n%s allows %.7g to %.7g", told,
                   range.is_wide ? "at most " : "", range.value, meanings[view->dialect->logprobs_from],
                   row->digest ? "the digest" : "rounding", range.least, range.greatest);
    dc_logprob_range other;
    if (!find_range(view, row, !raw, told, &other))
        return false;
    if (told == 0)
        dc_finding_say(&finding,
                       "\n0 says that the token was certain, and may be a value that was never filled in");
    else if (!isnan(other.value) && !other.is_wide && admits(other, told))
        dc_finding_say(&finding, "\nthe value would be right with \"logprobs_from\": \"%s\" in the dialect",
                       raw ? "processed" : "raw");
    dc_findings_hold(view->findings, &finding);
    return true;
}

static bool check_row(const dc_view *view, dc_row *row) {
    const dc_step *step = view->step;
    if (!row->selects || !step->logprob_count || !step->logprobs[row->position].given || row->token < 0 ||
        (size_t)row->token >= row->vocab)
        return true;
    const double told = step->logprobs[row->position].value;
    const bool raw = view->dialect->logprobs_from == DC_LOGPROBS_RAW;
    dc_logprob_range range;
    if (!find_range(view, row, raw, told, &range))
        return false;
    const bool unknown = isnan(range.value) || (range.is_wide && admits(range, told));
    row->logprob_is_open = unknown;
    if (unknown)
        return true;
    view->coverage->logprobs++;
    return admits(range, told) || report(view, row, raw, told, range);
}

const dc_check_rule dc_logprobs_check = {.needs = DC_EVIDENCE_RAW, .reads_digests = true, .row = check_row};
