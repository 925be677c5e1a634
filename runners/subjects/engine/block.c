/* Block verification: the drafts are judged together, and the longest prefix that passes is kept. */
#include <math.h>
#include <string.h>

#include "runners/subjects/engine/phases.h"

static double chance(const dc_seam_rows *rows, size_t row, int32_t token) {
    if (rows->one_hot)
        return rows->one_hot[row] == token;
    return rows->values[row * rows->width + (size_t)token];
}

static double residual(const dc_engine_round *round, size_t row, double weight, int32_t token) {
    return fmax(weight * chance(&round->p, row, token) - chance(&round->draft.q, row, token), 0);
}

static double residual_total(const dc_engine *engine, const dc_engine_round *round, size_t row,
                             double weight) {
    double total = 0;
    for (size_t id = 0; id < engine->vocab; id++)
        total += residual(round, row, weight, (int32_t)id);
    return total;
}

dc_block_odds dc_block_odds_of(const dc_engine *engine, const dc_engine_round *round) {
    dc_block_odds odds = {.weights = {1}, .bars = {1}};
    for (size_t i = 1; i <= round->draft.count; i++) {
        const int32_t draft = round->draft.ids[i - 1];
        const double p = chance(&round->p, i - 1, draft), q = chance(&round->draft.q, i - 1, draft);
        const double weight = odds.weights[i] = odds.bars[i] = fmin(1, odds.weights[i - 1] * p / q);
        if (i < round->draft.count && weight < 1) {
            const double total = residual_total(engine, round, i, weight);
            odds.bars[i] = total / (total + 1 - weight);
        }
    }
    return odds;
}

size_t dc_block_longest_pass(const dc_engine_round *round, const dc_block_odds *odds) {
    size_t accepted = round->draft.count;
    while (accepted > 0 && !(round->u_accept[accepted - 1] < odds->bars[accepted]))
        accepted--;
    return accepted;
}

bool dc_end_block(dc_engine *engine, dc_engine_round *round, size_t accepted, double weight) {
    const double total = accepted < round->draft.count ? residual_total(engine, round, accepted, weight) : 0;
    for (int32_t id = 0; (size_t)id < engine->vocab; id++)
        engine->last_law[id] = (float)(total > 0 ? residual(round, accepted, weight, id) / total
                                                 : chance(&round->p, accepted, id));
    memcpy(round->tokens, round->draft.ids, accepted * sizeof *round->tokens);
    round->accepted = accepted;
    round->token_count = accepted + 1;
    return dc_seam_agrees(
        engine, dc_seam_draw(engine->last_law, engine->vocab, round->u_sample, &round->tokens[accepted]));
}

bool dc_verify_block(dc_engine *engine, dc_engine_round *round) {
    const dc_block_odds odds = dc_block_odds_of(engine, round);
    const size_t accepted = dc_block_longest_pass(round, &odds);
    if (accepted > 1 && round->u_accept[0] > odds.weights[1]) /* one by one, none would have passed */
        engine->transcript->reached |= DC_FEATURE(blocks);
    return dc_end_block(engine, round, accepted, odds.weights[accepted]);
}
