#include "oracle/checks/token.h"

#include <math.h>

static bool check_in_vocabulary(const dc_view *view, size_t row, int32_t token) {
    if (token >= 0 && (size_t)token < view->vocab)
        return true;
    dc_report_token(view, DC_CHECK_PICK, "outside-vocabulary", &(dc_row){.index = row, .token = token},
                    "picked %d, which is outside the vocabulary of %zu", token, view->vocab);
    return false;
}

void dc_say_zero_uniform(const dc_view *view, const dc_row *row, dc_finding *finding) {
    const dc_step *step = view->step;
    const dc_uniform u = row->index < step->u_accept_count ? step->u_accept[row->index] : (dc_uniform){0};
    int32_t draft;
    if (dc_round_draft_at(view->round, row->index, &draft) && draft == row->token && u.drawn && u.value == 0)
        dc_finding_say(finding, "\nit is a draft, accepted with a u_accept of 0: \"u <= p / q\" holds there "
                                "even for p = 0, and the rule is u * q < p");
    else if (row->position + 1 == step->tokens.count && step->u_sample.drawn && step->u_sample.value == 0)
        dc_finding_say(finding, "\nit was drawn with a u_sample of 0: \"sum >= u\" holds there before any "
                                "weight is added, and the rule is sum > u");
}

static void report_banned(const dc_view *view, const dc_row *row) {
    const bool has_text_bans =
        view->request->params.no_repeat_ngram_size || view->request->params.bad_words.count;
    const bool rewritten = dc_row_knows(row, DC_EVIDENCE_PENALIZED);
    const float raw = dc_row_captured(row, DC_EVIDENCE_RAW, (size_t)row->token);
    dc_finding finding = dc_row_finding(view, DC_CHECK_PICK, "banned", row, row->token);
    dc_finding_say(&finding, "picked %d, which %s bans here", row->token,
                   has_text_bans ? "a mask, a bad word, the n-gram ban or min_tokens"
                                 : "a mask or min_tokens");
    if (isnan(raw))
        dc_finding_say(
            &finding,
            "\nits raw logit is nan: adding -inf leaves a NaN, and an argmax can take it for the best");
    else if (rewritten && isnan(dc_row_captured(row, DC_EVIDENCE_PENALIZED, (size_t)row->token)))
        dc_finding_say(
            &finding,
            "\nits logit went from %.9g to nan, not to -inf, and an argmax can take a NaN for the best"
            "\nlook for arithmetic on the banned logit, such as -inf + inf or -inf * 0",
            raw);
    dc_say_zero_uniform(view, row, &finding);
    dc_findings_hold(view->findings, &finding);
}

bool dc_check_token_allowed(const dc_view *view, const dc_row *row) {
    if (!check_in_vocabulary(view, row->index, row->token))
        return false;
    if (!dc_row_bans(row, (size_t)row->token))
        return true;
    report_banned(view, row);
    return false;
}

bool dc_check_token_selectable(const dc_view *view, const dc_row *row, float logit) {
    if (dc_is_selectable(logit))
        return true;
    dc_finding finding = dc_row_finding(
        view, DC_CHECK_PICK, isnan(logit) ? "logit-is-nan" : "logit-is-minus-infinity", row, row->token);
    dc_finding_say(&finding, "picked %d, whose logit %s can never be selected", row->token,
                   isnan(logit) ? "nan" : "-inf");
    dc_say_zero_uniform(view, row, &finding);
    dc_findings_hold(view->findings, &finding);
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
