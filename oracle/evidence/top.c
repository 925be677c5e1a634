#include "oracle/evidence/top.h"

#include <math.h>

static const dc_bias *listed(const dc_top_row *row, int32_t token) {
    for (size_t i = 0; i < row->count; i++)
        if (row->listed[i].token == token)
            return &row->listed[i];
    return NULL;
}

double dc_top_rewrite(const dc_top_evidence *top, int32_t token) {
    const dc_token known = dc_history_token(top->history, token);
    return (known.biased ? known.bias : 0) - top->params->frequency_penalty * known.count -
           (known.present ? top->params->presence_penalty : 0);
}

dc_top_range dc_top_logit(const dc_top_evidence *top, int32_t token) {
    const dc_bias *entry = listed(top->row, token);
    const double rewrite = dc_top_rewrite(top, token);
    const double error = top->row->error + (rewrite != 0 ? top->row->rewrite_error : 0);
    if (!entry)
        return (dc_top_range){-INFINITY, top->row->rest + rewrite + error};
    return (dc_top_range){entry->value + rewrite - error, entry->value + rewrite + error};
}

static int32_t touched_token(const dc_top_evidence *top, size_t entry) {
    return dc_history_column(top->history, DC_ID)[entry];
}

double dc_top_best_unlisted(const dc_top_evidence *top, int32_t except) {
    double best = top->row->rest + top->row->error;
    for (size_t i = 0; i < top->history->touched; i++) {
        const int32_t token = touched_token(top, i);
        if (token != except && !listed(top->row, token))
            best = fmax(best, dc_top_logit(top, token).most);
    }
    return best;
}

size_t dc_top_count_above(const dc_top_evidence *top, double logit) {
    size_t count = 0;
    for (size_t i = 0; i < top->row->count; i++)
        count += dc_top_logit(top, top->row->listed[i].token).least > logit;
    return count;
}

/* The most weight that the unlisted tokens can have, as exp((logit - base) / temperature). Untouched ones
 * share the probability that the list leaves over. */
static double unlisted_weight(const dc_top_evidence *top, double base, double temperature) {
    const dc_top_row *row = top->row;
    const double rest = row->rest + row->error, vocab = (double)top->history->vocab;
    double left = 1;
    for (size_t i = 0; i < row->count; i++)
        left -= exp(row->listed[i].value - row->error);
    left = fmax(left, 1e-6);
    /* Below temperature 1 they weigh most if few share it, and above if all do. */
    double weight = temperature <= 1 ? left * exp((rest - base) / temperature - rest)
                                     : vocab * exp((log(left / vocab) - base) / temperature);
    for (size_t i = 0; i < top->history->touched; i++) {
        const int32_t token = touched_token(top, i);
        if (!listed(row, token) && dc_top_rewrite(top, token) > 0)
            weight += exp((dc_top_logit(top, token).most - base) / temperature);
    }
    return weight;
}

double dc_top_mass_above(const dc_top_evidence *top, double logit, double temperature) {
    double base = -INFINITY, above = 0, others = 0;
    for (size_t i = 0; i < top->row->count; i++)
        base = fmax(base, dc_top_logit(top, top->row->listed[i].token).most);
    for (size_t i = 0; i < top->row->count; i++) {
        const dc_top_range range = dc_top_logit(top, top->row->listed[i].token);
        if (range.least > logit)
            above += exp((range.least - base) / temperature);
        else
            others += exp((range.most - base) / temperature);
    }
    return above > 0 ? above / (above + others + unlisted_weight(top, base, temperature)) : 0;
}
