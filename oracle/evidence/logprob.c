#include "oracle/evidence/logprob.h"

#include <float.h>
#include <math.h>

/* The relative error of one f32 rounding. */
#define ROUNDING (FLT_EPSILON / 2.0)
/* An engine's exp and log, fast ones too, lie within this many roundings of the truth. */
enum { FUNCTION_ROUNDINGS = 8 };

typedef struct softmax {
    double best, total; /* the weights are exp(logit - best) */
    double depth;       /* the mean of best - logit, by weight */
    double drift;       /* the share of the total that an f32 running sum could gain or lose */
    double unseen;      /* weight that a digest leaves open, beyond the total */
} softmax;

static softmax softmax_of(const void *logits, dc_dtype dtype, size_t vocab, double temperature) {
    softmax sum = {.best = -INFINITY};
    for (size_t id = 0; id < vocab; id++) {
        const float logit = dc_row_value(logits, dtype, id);
        sum.best = logit > sum.best ? logit : sum.best;
    }
    sum.best /= temperature;
    for (size_t id = 0; id < vocab; id++) {
        const double below = sum.best - dc_row_value(logits, dtype, id) / temperature,
                     weight = expf((float)-below);
        sum.total += weight;
        sum.depth += weight > 0 ? weight * below : 0;
    }
    sum.depth /= sum.total;
    /* In any order, an addition errs by one rounding of the total at most, and by no more than it adds. */
    const double negligible = sum.best + log(ROUNDING * sum.total);
    for (size_t id = 0; id < vocab; id++) {
        const double logit = dc_row_value(logits, dtype, id) / temperature;
        sum.drift += logit < negligible ? expf((float)(logit - sum.best)) / sum.total : ROUNDING;
    }
    return sum;
}

/* The same for a digest's raw row. Its sum, if taken at temperature 1, gives the weight of unlisted tokens.
 */
static softmax softmax_of_digest(const dc_laid_digest *laid, size_t vocab) {
    const dc_digest_head *said = &laid->digest.head;
    const dc_digest_record *const end = laid->tokens + laid->count;
    softmax sum = {.best = said->rest};
    double best_penalized = said->rest, listed = 0;
    for (const dc_digest_record *token = laid->tokens; token < end; token++) {
        sum.best = fmax(sum.best, token->raw);
        best_penalized = fmax(best_penalized, token->penalized);
    }
    for (const dc_digest_record *token = laid->tokens; token < end; token++) {
        const double weight = expf((float)(token->raw - sum.best));
        sum.total += weight;
        sum.depth += weight > 0 ? weight * (sum.best - token->raw) : 0;
        listed += expf((float)(token->penalized - best_penalized));
    }
    double least = 0, most = (double)(vocab - laid->count) * exp(said->rest - sum.best);
    if (said->temperature == 1 && isfinite(said->log_sum)) {
        const double all = exp((double)said->log_sum), unit = exp(best_penalized - sum.best);
        least = fmin(fmax((all * (1 - DC_DIGEST_ERROR) - listed) * unit, 0), most);
        most = fmax(fmin((all * (1 + DC_DIGEST_ERROR) - listed) * unit, most), least);
    }
    sum.total += least;
    sum.unseen = most - least;
    const double share = fmin(most / sum.total, 1);
    sum.depth = sum.depth / sum.total + share * (1 + 2 * log((double)vocab)) + ROUNDING;
    sum.drift = (double)laid->count * ROUNDING + fmin(share, (double)vocab * ROUNDING);
    return sum;
}

/* What happens to a right value on its way to the client: the roundings of a difference, a logarithm and the
 * result, none larger than the value, in the row's type; then six decimals, or six significant digits. */
static dc_logprob_range as_reported(dc_dtype dtype, double value, double least, double greatest) {
    const double slack =
        1.5 * dc_ulp(dtype, (float)value) + dc_ulp(dtype, 1) + fmax(5e-7, 5e-6 * fabs(value));
    /* Where p underflows in f32, engines report -inf or a floor of their own, such as -9999. */
    const double underflow = log((double)FLT_MIN);
    if (least < underflow)
        return (dc_logprob_range){value, -INFINITY, fmax(greatest + (isinf(value) ? 0 : slack), underflow),
                                  false};
    return (dc_logprob_range){value, least - slack, greatest + slack, false};
}

/* `exact`: these are the engine's own logits, and not the reference's. */
static dc_logprob_range log_softmax(const dc_row *row, const void *logits, dc_dtype held, dc_dtype own,
                                    bool exact, double temperature) {
    const softmax sum = row->digest ? softmax_of_digest(row->digest, row->vocab)
                                    : softmax_of(logits, held, row->vocab, temperature);
    const double log_total = log(sum.total);
    const double value = dc_row_value(logits, held, (size_t)row->token) / temperature - sum.best - log_total;
    const dc_dialect *dialect = row->rule.dialect;
    const dc_dtype steps = dialect->half_steps || dialect->pick_from == DC_PICK_LOGPROBS ? own : DC_F32;
    /* An engine may round best + log(total) before it subtracts, and each weight's exponent is rounded too.
     */
    const double unseen = log1p(sum.unseen / sum.total);
    const float magnitude = (float)(fabs(sum.best) + log_total + unseen);
    double error = dc_ulp(steps, magnitude) + dc_ulp(steps, 1) * sum.depth + sum.drift +
                   ROUNDING * FUNCTION_ROUNDINGS * (1 + log_total);
    /* The quotients err by two ulps each: the token's, and on average those in the sum. */
    if (temperature != 1)
        error += 2 * dc_ulp(steps, 1) * (2 * fabs(sum.best) + fabs(value) + sum.depth);
    if (!exact)
        error += 2 * fmax(dialect->ulps + dialect->division_ulps, 1) * dc_ulp(own, magnitude);
    dc_logprob_range range = as_reported(own, value, value - error, value + error);
    if (unseen > 0)
        range.least = as_reported(own, value - unseen, value - unseen - error, value).least;
    range.is_wide = unseen > 10 * DC_DIGEST_ERROR;
    return range;
}

dc_logprob_range dc_row_raw_logprob(const dc_row *row) {
    const dc_rows *raw = &row->step->raw;
    return log_softmax(row, dc_row_at(raw, row->index), raw->dtype,
                       row->digest ? row->step->digests.raw : raw->dtype, true, 1);
}

dc_logprob_range dc_row_deciding_logprob(const dc_row *row, const float *deciding, double temperature) {
    return log_softmax(row, deciding, DC_F32, row->rule.dtype, dc_row_knows(row, DC_EVIDENCE_PENALIZED),
                       temperature);
}

dc_logprob_range dc_row_law_logprob(const dc_row *row, const dc_law *law) {
    const size_t token = (size_t)row->token;
    return as_reported(row->rule.dtype, log(dc_law_p(law, token)), log(dc_law_least(law, token)),
                       log(dc_law_greatest(law, token)));
}
