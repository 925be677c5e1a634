#include "oracle/diagnose/whole_row.h"

#include <math.h>

#include "oracle/evidence/sums.h"
#include "reference/pick.h"

/* How far an engine's f32 sum over a whole vocabulary may move its logarithm. */
#define SUM_ERROR 2e-4

static double normalized_input(const dc_assumptions *assumed, const dc_row *row, size_t id) {
    return assumed->normalized == DC_AHEAD_OF_BANS ? dc_row_captured(row, DC_EVIDENCE_RAW, id)
                                                   : dc_row_raw(row, id);
}

/* What the assumed log-softmax subtracts. It is 0 if there is none, or if the row is log-probabilities
 * already: the allowance for the sum would then explain any near miss. */
static double shift_of(const dc_assumptions *assumed, const dc_row *row) {
    if (!assumed->normalized)
        return 0;
    double best = -INFINITY, sum = 0;
    for (size_t id = 0; id < row->vocab; id++)
        best = fmax(best, normalized_input(assumed, row, id));
    for (size_t id = 0; id < row->vocab; id++)
        sum += exp(normalized_input(assumed, row, id) - best);
    const double shift = best + log(sum);
    return isfinite(shift) && fabs(shift) > SUM_ERROR + dc_ulp(row->rule.dtype, 1) ? shift : 0;
}

/* The least and greatest logit that the assumptions make of the token. */
typedef struct range {
    float least, greatest;
} range;

static range range_of(const dc_assumptions *assumed, const dc_row *row, size_t id, dc_token token,
                      double shift) {
    const float raw = dc_row_raw(row, id), x = (float)(raw - shift);
    if (!isfinite(raw))
        return (range){raw, raw};
    const double error =
        shift ? SUM_ERROR + 2 * dc_ulp(row->rule.dtype, (float)(fabsf(raw) + fabs(shift))) : 0;
    const dc_expected low = dc_formula_estimate(assumed->formula, &row->rule, &token, (float)(x - error));
    const dc_expected high = dc_formula_estimate(assumed->formula, &row->rule, &token, (float)(x + error));
    /* One more ulp covers the dialect's other forms, and the rounding to the row's type. */
    const double slack = high.bound + dc_ulp(row->rule.dtype, high.value);
    return (range){(float)(low.value - slack), (float)(high.value + slack)};
}

static bool is_banned_too(const dc_assumptions *assumed, size_t id) {
    return assumed->more_bans && assumed->more_bans[id];
}

bool dc_reproduces_each_logit(const dc_assumptions *assumed, const dc_row *row) {
    const double shift = shift_of(assumed, row);
    for (size_t id = 0; id < row->vocab; id++) {
        const float raw = dc_row_raw(row, id), got = dc_row_penalized(row, id);
        const dc_token token = dc_history_token(row->history, (int32_t)id);
        bool fits;
        if (is_banned_too(assumed, id)) {
            fits = got == -INFINITY;
        } else if (shift && isfinite(raw)) {
            const range allowed = range_of(assumed, row, id, token, shift);
            fits = allowed.least <= got && got <= allowed.greatest;
        } else {
            fits = assumed->formula(&row->rule, &token, raw, got);
        }
        if (!fits)
            return false;
    }
    return true;
}

bool dc_reproduces_pick(const dc_assumptions *assumed, const dc_row *row, float *logits) {
    const size_t token = (size_t)row->token;
    if (token >= row->vocab)
        return false;
    const double shift = shift_of(assumed, row);
    for (size_t id = 0; shift && id < row->vocab; id++)
        logits[id] = (float)(logits[id] - shift);
    const int32_t *ids = dc_history_column(row->history, DC_ID);
    for (size_t entry = 0; entry < row->history->touched; entry++) {
        const size_t id = (size_t)ids[entry];
        const range allowed = range_of(assumed, row, id, dc_history_entry(row->history, entry), shift);
        logits[id] = id == token ? allowed.greatest : allowed.least;
    }
    for (size_t id = 0; assumed->more_bans && id < row->vocab; id++)
        logits[id] = assumed->more_bans[id] ? -INFINITY : logits[id];
    const double gap = (double)dc_greatest(logits, row->vocab, INFINITY) - logits[token];
    return dc_is_selectable(logits[token]) &&
           (gap <= 0 || gap <= dc_pick_blur(row->rule.dialect, row->rule.dtype, logits, row->vocab));
}
