#include "reference/pick.h"

#include <float.h>
#include <math.h>

int64_t dc_best_token(const float *logits, size_t vocab) {
    int64_t best = -1;
    for (size_t id = 0; id < vocab; id++)
        if (dc_is_selectable(logits[id]) && (best < 0 || logits[id] > logits[best]))
            best = (int64_t)id;
    return best;
}

static float compared(float logit, bool flush) {
    return flush && fabsf(logit) < FLT_MIN ? 0 : logit;
}

static bool is_unbeaten(dc_ties ties, bool flush, const float *logits, size_t vocab, size_t token) {
    const float own = compared(logits[token], flush);
    for (size_t id = 0; id < vocab; id++) {
        if (!dc_is_selectable(logits[id]))
            continue;
        const float other = compared(logits[id], flush);
        if (other > own || (other == own && id < token && ties == DC_TIES_LOWEST))
            return false;
    }
    return true;
}

bool dc_is_right_pick(const dc_dialect *dialect, const float *logits, size_t vocab, size_t token) {
    return is_unbeaten(dialect->ties, false, logits, vocab, token) ||
           (dialect->flush_to_zero && is_unbeaten(dialect->ties, true, logits, vocab, token));
}

double dc_pick_blur(const dc_dialect *dialect, dc_dtype dtype, const float *logits, size_t vocab) {
    const int64_t best = dialect->pick_from == DC_PICK_LOGPROBS ? dc_best_token(logits, vocab) : -1;
    if (best < 0)
        return 0;
    double sum = 0;
    for (size_t id = 0; id < vocab; id++)
        if (dc_is_selectable(logits[id]))
            sum += exp((double)logits[id] - logits[best]);
    /* Two logits tie if they round to one log-probability. The best one's is -log(sum), moved by the
     * rounding of the engine's logsumexp. */
    const double logsumexp = logits[best] + log(sum);
    return dc_ulp(dtype, (float)(log(sum) + 2 * dc_ulp(dtype, (float)logsumexp)));
}
