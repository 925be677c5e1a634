#include "decodecheck/seam.h"

#include <math.h>

const char *dc_seam_status_name(dc_seam_status status) {
    static const char *const NAMES[] = {
        [DC_SEAM_OK] = "ok",
        [DC_SEAM_BAD_UNIFORM] = "bad-uniform",
        [DC_SEAM_TOO_MANY_DRAFTS] = "too-many-drafts",
        [DC_SEAM_ID_OUTSIDE_VOCAB] = "id-outside-vocab",
        [DC_SEAM_MISSHAPEN_ROWS] = "misshapen-rows",
        [DC_SEAM_NON_FINITE_ROW] = "non-finite-row",
        [DC_SEAM_NOT_PROBABILITIES] = "not-probabilities",
        [DC_SEAM_K_ABOVE_VOCAB] = "k-above-vocab",
        [DC_SEAM_PROVIDER_FAILED] = "provider-failed",
    };
    return (unsigned)status <= DC_SEAM_PROVIDER_FAILED ? NAMES[status] : "unknown";
}

/* ---- Refusals. */

static bool is_uniform(double u) {
    return u >= 0 && u < 1;
}

static dc_seam_status check_ids(const int32_t *ids, size_t count, size_t vocab) {
    for (size_t i = 0; i < count; i++)
        if ((size_t)ids[i] >= vocab) /* a negative id converts to a huge one */
            return DC_SEAM_ID_OUTSIDE_VOCAB;
    return DC_SEAM_OK;
}

static dc_seam_status check_probabilities(const float *row, size_t vocab) {
    double sum = 0;
    for (size_t id = 0; id < vocab; id++) {
        if (!isfinite(row[id]))
            return DC_SEAM_NON_FINITE_ROW;
        if (row[id] < 0)
            return DC_SEAM_NOT_PROBABILITIES;
        sum += row[id];
    }
    /* Twice what rounding every value to bf16 can do to the sum. */
    return fabs(sum - 1) <= 0x1p-7 ? DC_SEAM_OK : DC_SEAM_NOT_PROBABILITIES;
}

static dc_seam_status check_rows(const dc_seam_rows *rows, size_t vocab) {
    if (rows->one_hot)
        return rows->values ? DC_SEAM_MISSHAPEN_ROWS : check_ids(rows->one_hot, rows->count, vocab);
    if (!rows->values || rows->width != vocab)
        return DC_SEAM_MISSHAPEN_ROWS;
    for (size_t row = 0; row < rows->count; row++) {
        const dc_seam_status status = check_probabilities(rows->values + row * vocab, vocab);
        if (status != DC_SEAM_OK)
            return status;
    }
    return DC_SEAM_OK;
}

static dc_seam_status check_draft(const dc_draft *draft, size_t vocab) {
    if (draft->asked > vocab)
        return DC_SEAM_K_ABOVE_VOCAB;
    if (draft->count > draft->asked)
        return DC_SEAM_TOO_MANY_DRAFTS;
    if (draft->count == 0)
        return DC_SEAM_OK;
    if (!draft->ids || draft->q.count != draft->count)
        return DC_SEAM_MISSHAPEN_ROWS;
    const dc_seam_status status = check_ids(draft->ids, draft->count, vocab);
    return status != DC_SEAM_OK ? status : check_rows(&draft->q, vocab);
}

/* What a round with drafts needs beside them. All of it is checked, also what a rejection leaves unread. */
static dc_seam_status check_target(const dc_seam_round *round) {
    const size_t k = round->draft.count;
    if (round->p.count != k && round->p.count != k + 1)
        return DC_SEAM_MISSHAPEN_ROWS;
    if (!is_uniform(round->u_sample))
        return DC_SEAM_BAD_UNIFORM;
    if (round->u_accept) {
        for (size_t i = 0; i < k; i++)
            if (!is_uniform(round->u_accept[i]))
                return DC_SEAM_BAD_UNIFORM;
    } else if (!round->p.one_hot) {
        return DC_SEAM_BAD_UNIFORM;
    }
    return check_rows(&round->p, round->vocab);
}

/* ---- The rule. It works in f64, where the product of two f32 values is exact. */

/* NULL rows are all zero. */
static double probability(const dc_seam_rows *rows, size_t row, size_t id) {
    if (!rows)
        return 0;
    if (rows->one_hot)
        return (size_t)rows->one_hot[row] == id;
    return rows->values[row * rows->width + id];
}

static double residual(const dc_seam_rows *p, const dc_seam_rows *q, size_t row, size_t id) {
    return fmax(probability(p, row, id) - probability(q, row, id), 0);
}

static double residual_mass(const dc_seam_rows *p, const dc_seam_rows *q, size_t row, size_t vocab) {
    double mass = 0;
    for (size_t id = 0; id < vocab; id++)
        mass += residual(p, q, row, id);
    return mass;
}

/* Draws from max(p - q, 0), or from p if q is NULL. As u < 1, the threshold lies below the mass, which the
 * running sum reaches by the same additions: the walk ends inside the row, on an id with weight. */
static int32_t draw(const dc_seam_rows *p, const dc_seam_rows *q, size_t row, size_t vocab, double u) {
    const double threshold = u * residual_mass(p, q, row, vocab);
    size_t id = 0;
    double sum = residual(p, q, row, id);
    while (sum <= threshold)
        sum += residual(p, q, row, ++id);
    return (int32_t)id;
}

static bool accepts(const dc_seam_round *round, size_t row) {
    const size_t x = (size_t)round->draft.ids[row];
    const double p = probability(&round->p, row, x);
    const double q = probability(&round->draft.q, row, x);
    const double u = round->u_accept ? round->u_accept[row] : 0;
    return q > 0 && u * q < p;
}

static dc_seam_outcome outcome_of(const dc_draft *draft, dc_seam_stop stop, size_t accepted) {
    const bool rejected = stop == DC_SEAM_REJECTED;
    return (dc_seam_outcome){.stop = stop,
                             .accepted = accepted,
                             .proposed = draft->count,
                             .emitted = accepted + (stop != DC_SEAM_BONUS_OWED),
                             .rejected = rejected ? draft->ids[accepted] : -1,
                             .discarded = draft->count - accepted - rejected};
}

dc_seam_status dc_seam_decide(const dc_seam_round *round, int32_t *tokens, dc_seam_outcome *outcome) {
    const dc_draft *draft = &round->draft;
    const dc_seam_rows *p = &round->p;
    *outcome = (dc_seam_outcome){.stop = DC_SEAM_NO_DRAFTS, .rejected = -1};
    dc_seam_status status = check_draft(draft, round->vocab);
    if (status != DC_SEAM_OK || draft->count == 0)
        return status;
    status = check_target(round);
    if (status != DC_SEAM_OK)
        return status;

    size_t accepted = 0;
    for (size_t row = 0; row < draft->count; row++) {
        if (!accepts(round, row))
            break;
        tokens[accepted++] = draft->ids[row];
    }
    if (accepted < draft->count) {
        const bool has_residual = residual_mass(p, &draft->q, accepted, round->vocab) > 0;
        tokens[accepted] = draw(p, has_residual ? &draft->q : NULL, accepted, round->vocab, round->u_sample);
        *outcome = outcome_of(draft, DC_SEAM_REJECTED, accepted);
    } else if (accepted < p->count) {
        tokens[accepted] = draw(p, NULL, accepted, round->vocab, round->u_sample);
        *outcome = outcome_of(draft, DC_SEAM_BONUS, accepted);
    } else {
        *outcome = outcome_of(draft, DC_SEAM_BONUS_OWED, accepted);
    }
    return DC_SEAM_OK;
}

dc_seam_status dc_seam_draw(const float *p, size_t vocab, double u, int32_t *token) {
    if (!is_uniform(u))
        return DC_SEAM_BAD_UNIFORM;
    const dc_seam_rows rows = {.count = 1, .values = p, .width = vocab};
    const dc_seam_status status = check_rows(&rows, vocab);
    if (status == DC_SEAM_OK)
        *token = draw(&rows, NULL, 0, vocab, u);
    return status;
}

int32_t dc_seam_greedy_pick(const float *logits, size_t vocab) {
    int32_t pick = -1;
    float best = -INFINITY;
    for (size_t id = 0; id < vocab; id++)
        if (logits[id] > best) {
            best = logits[id];
            pick = (int32_t)id;
        }
    return pick;
}

/* ---- Asking for drafts. */

dc_seam_status dc_seam_ask(const dc_draft_provider *provider, const dc_draft_request *request,
                           size_t remaining, dc_draft *draft) {
    *draft = (dc_draft){.ids = NULL};
    if (request->k > request->vocab)
        return DC_SEAM_K_ABOVE_VOCAB;
    dc_draft_request limited = *request;
    limited.k = remaining < request->k ? remaining : request->k;
    if (limited.k == 0)
        return DC_SEAM_OK;

    dc_draft answer = {.ids = NULL};
    if (!provider->propose(provider->context, &limited, &answer))
        return DC_SEAM_PROVIDER_FAILED;
    answer.asked = limited.k;
    const dc_seam_status status = check_draft(&answer, request->vocab);
    if (status == DC_SEAM_OK)
        *draft = answer;
    return status;
}
