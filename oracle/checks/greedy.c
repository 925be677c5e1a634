/* The `pick` check at temperature 0. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "oracle/checks/token.h"
#include "oracle/evidence/sums.h"
#include "reference/pick.h"

/* Where rounding to a half type first changed a pick. */
typedef struct rounding {
    dc_finding first;
} rounding;

/* A digest has no sum at temperature 1, so it is allowed the blur of the flattest row. */
static double blur_of(const dc_row *row, const float *logits) {
    const dc_dtype dtype = row->rule.dtype;
    if (!row->digest || row->rule.dialect->pick_from != DC_PICK_LOGPROBS)
        return dc_pick_blur(row->rule.dialect, dtype, logits, row->vocab);
    const float flattest = logf((float)row->vocab), best = dc_greatest(logits, row->vocab, INFINITY);
    return dc_ulp(dtype, (float)(flattest + 2 * dc_ulp(dtype, fabsf(best) + flattest)));
}

/* Whether the dialect's rounded log-probabilities could have tied the token with the best. */
static bool is_within_blur(const dc_row *row, const float *logits, size_t token) {
    const double blur = blur_of(row, logits);
    const double gap = (double)logits[dc_best_token(logits, row->vocab)] - logits[token];
    return gap > 0 && gap <= blur;
}

static void report_beaten(const dc_view *view, const dc_row *row, const float *logits, size_t token) {
    const size_t best = (size_t)dc_best_token(logits, row->vocab);
    const bool ties = logits[best] == logits[token];
    int32_t draft;
    const bool has_draft = dc_round_draft_at(view->round, row->index, &draft);
    dc_finding finding =
        dc_row_finding(view, DC_CHECK_PICK, ties ? "wrong-tie-break" : "not-the-best", row, row->token);
    finding.want = logits[best];
    finding.got = logits[token];
    dc_finding_say(&finding, "picked %zu with logit %.9g   want %zu with logit %.9g", token, logits[token],
                   best, logits[best]);
    if (!dc_row_knows(row, DC_EVIDENCE_PENALIZED))
        dc_finding_say(&finding, "\nby the reference row, since no penalized row was captured");
    if (ties)
        dc_finding_say(&finding, "\nthey tie, and this dialect gives ties to the lowest id");
    else if (dc_row_is_best(row, DC_EVIDENCE_RAW, token))
        dc_finding_say(&finding, "\nthe pick is the best token of the raw row");
    else if (has_draft && draft == row->token)
        dc_finding_say(&finding, "\nthe pick is the draft, which should have been rejected");
    dc_findings_hold(view->findings, &finding);
}

/* Counts a right pick that f32 arithmetic on the same raw row would not have made. */
static bool note_rounding(const dc_view *view, const dc_row *row, size_t token) {
    const float *reference = dc_row_reference(row);
    if (!reference)
        return false;
    if (!(dc_greatest(reference, row->vocab, INFINITY) > reference[token]))
        return true;
    dc_finding *first = &((rounding *)view->state)->first;
    if (view->coverage->picks_changed_by_rounding++ == 0) {
        *first = dc_row_finding(view, DC_CHECK_PICK, NULL, row, row->token);
        dc_finding_say(first, "%s picked %zu where f32 picks %d", dc_dtype_name(row->rule.dtype), token,
                       (int)dc_best_token(reference, row->vocab));
    }
    return true;
}

static bool leave_open(const dc_view *view, dc_row *row) {
    view->coverage->undecided++;
    row->pick_is_open = true;
    return true;
}

/* A digest lists the first best token, but a ban can pass that place on to an unlisted one. */
static bool may_have_unlisted_rival(const dc_row *row, size_t token) {
    if (!row->digest)
        return false;
    const float own = dc_row_penalized(row, token), rest = row->digest->digest.head.rest;
    return own < rest || (own == rest && row->banned_count && row->rule.dialect->ties == DC_TIES_LOWEST);
}

static bool check_unlisted(const dc_view *view, dc_row *row) {
    const float *logits = dc_row_deciding(row), rest = row->digest->digest.head.rest;
    if (!logits)
        return false;
    const int64_t best = dc_best_token(logits, row->vocab);
    if (best < 0 || !((double)logits[best] - rest > fmax(blur_of(row, logits), FLT_MIN)))
        return leave_open(view, row);
    dc_report_token(view, DC_CHECK_PICK, "not-the-best", row,
                    "picked %d with a logit of at most %.9g   want %d with logit %.9g", row->token, rest,
                    (int)best, logits[best]);
    return true;
}

/* Whether the logits that equal the token's, its own included, were all left as they were. */
static bool is_untouched_tie(const dc_row *row, const dc_survey *survey, size_t token) {
    return row->step->raw.dtype == row->rule.dtype &&
           dc_greatest(survey->penalized_at_ids, row->history->touched, INFINITY) <
               dc_row_penalized(row, token);
}

static bool check_against_penalized(const dc_view *view, dc_row *row, size_t token) {
    if (!dc_row_shows(row, token))
        return check_unlisted(view, row);
    if (!dc_check_token_selectable(view, row, dc_row_penalized(row, token)))
        return true;
    const dc_survey *survey = dc_row_survey(row);
    if (!survey)
        return false;
    dc_coverage *coverage = view->coverage;
    const dc_dialect *dialect = row->rule.dialect;
    const bool alone = survey->counts.penalized_rivals == 1;
    const bool best = alone || dc_row_is_best(row, DC_EVIDENCE_PENALIZED, token);
    if (!best) {
        const float *logits = dc_row_deciding(row);
        if (!logits)
            return false;
        if (!dc_is_right_pick(dialect, logits, row->vocab, token)) {
            if (is_within_blur(row, logits, token))
                return leave_open(view, row);
            report_beaten(view, row, logits, token);
            return true;
        }
    }
    if (may_have_unlisted_rival(row, token))
        return leave_open(view, row);
    coverage->greedy_picks++;
    coverage->picks_changed += survey->counts.raw_rivals != 0;
    /* Rounding once keeps the order of the logits, so it can change a pick only by making a tie. */
    return row->rule.dtype == DC_F32 ||
           (!dialect->half_steps && (alone || (best && is_untouched_tie(row, survey, token)))) ||
           note_rounding(view, row, token);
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

static bool check_against_reference(const dc_view *view, const dc_row *row, size_t token) {
    dc_coverage *coverage = view->coverage;
    float *reference = dc_row_reference(row);
    if (!reference)
        return false;
    if (!dc_check_token_selectable(view, row, reference[token]))
        return true;
    if (dc_row_is_best_of(row, reference, token)) {
        coverage->greedy_picks++;
        coverage->picks_changed += !dc_row_is_best(row, DC_EVIDENCE_RAW, token);
    } else if (could_be_best(row, reference, token)) {
        coverage->undecided++;
        return row->rule.dtype == DC_F32 || note_rounding(view, row, token);
    } else {
        report_beaten(view, row, dc_row_reference(row), token);
    }
    return true;
}

static bool check_row(const dc_view *view, dc_row *row) {
    if (!row->selects || view->judged->sampler.has_law || !dc_check_token_allowed(view, row) ||
        !dc_picks_are_modelled(view))
        return true;
    if (dc_row_knows(row, DC_EVIDENCE_PENALIZED))
        return check_against_penalized(view, row, (size_t)row->token);
    return check_against_reference(view, row, (size_t)row->token);
}

static void conclude(const dc_view *view) {
    const dc_finding *first = &((rounding *)view->state)->first;
    if (view->coverage->picks_changed_by_rounding)
        dc_findings_warn(view->findings,
                         "rounding changed %" PRIu64
                         " of the picks; the first is in request \"%s\", step %" PRId64 ", row %" PRId64
                         ": %s",
                         view->coverage->picks_changed_by_rounding, first->request, first->step, first->row,
                         first->message);
}

const dc_check_rule dc_greedy_check = {.state_size = sizeof(rounding),
                                       .needs = DC_EVIDENCE_RAW,
                                       .reads_digests = true,
                                       .row = check_row,
                                       .conclude = conclude};
