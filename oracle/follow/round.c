#include "oracle/follow/round.h"

#include "oracle/follow/ids.h"

dc_round dc_round_of(const dc_step *step) {
    return (dc_round){.drafts = step->drafts,
                      .tokens = step->tokens,
                      .shape = {.drafts = (uint32_t)step->drafts.count,
                                .accepted = (uint32_t)dc_common_prefix(step->tokens, step->drafts),
                                .tokens = (uint32_t)step->tokens.count},
                      .rule = step->q.count || step->q_one_hot ? DC_ACCEPT_BY_RATIO : DC_ACCEPT_BY_MATCH};
}

dc_shape dc_round_true_shape(const dc_round *round) {
    dc_shape shape = round->shape;
    shape.accepted -= round->last_was_drawn && shape.accepted == shape.tokens;
    return shape;
}

dc_ids dc_round_drafts_ahead(const dc_round *round, size_t row) {
    return (dc_ids){round->drafts.ids, row};
}

bool dc_round_selects_at(const dc_round *round, size_t row, size_t *position) {
    *position = row;
    return row < round->tokens.count;
}

bool dc_round_draft_at(const dc_round *round, size_t row, int32_t *draft) {
    const bool proposed = row < round->drafts.count;
    *draft = proposed ? round->drafts.ids[row] : -1;
    return proposed;
}
