#include "oracle/checks/token.h"

#include <math.h>

static bool check_in_vocabulary(const dc_view *view, size_t row, int32_t token) {
    if (token >= 0 && (size_t)token < view->vocab)
        return true;
    dc_report_token(view, DC_CHECK_PICK, "outside-vocabulary", &(dc_row){.index = row, .token = token},
                    "picked %d, which is outside the vocabulary of %zu", token, view->vocab);
    return false;
}

bool dc_check_token_allowed(const dc_view *view, const dc_row *row) {
    if (!check_in_vocabulary(view, row->index, row->token))
        return false;
    if (!dc_row_bans(row, (size_t)row->token))
        return true;
    dc_report_token(view, DC_CHECK_PICK, "banned", row, "picked %d, which a mask or min_tokens bans here",
                    row->token);
    return false;
}

bool dc_check_token_selectable(const dc_view *view, const dc_row *row, float logit) {
    if (dc_is_selectable(logit))
        return true;
    dc_report_token(view, DC_CHECK_PICK, isnan(logit) ? "logit-is-nan" : "logit-is-minus-infinity", row,
                    "picked %d, whose logit %s can never be selected", row->token,
                    isnan(logit) ? "nan" : "-inf");
    return false;
}

/* A step without rows can still name a token that does not exist. */
static bool check_step(const dc_view *view) {
    const dc_ids tokens = view->round->tokens;
    for (size_t position = 0; view->step->uncaptured && position < tokens.count; position++)
        if (!check_in_vocabulary(view, position, tokens.ids[position]))
            break;
    return true;
}

const dc_check_rule dc_token_check = {.step = check_step};
