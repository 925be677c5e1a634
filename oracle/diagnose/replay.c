#include "oracle/diagnose/replay.h"

#include <stdlib.h>

#include "support/arena.h"

/* One variant of one cause. */
typedef struct attempt {
    size_t cause;
    int variant;
    bool live;
    dc_history history; /* as that mistake would have built it */
    /* What the rows so far leave of the unknowns. */
    uint32_t fewest_pads, most_pads;
    int64_t last_changed, first_wrong;
} attempt;

struct dc_replay {
    int32_t wrong_token;
    int32_t *tokens; /* the assumed history, end to end */
    size_t token_capacity;
    size_t attempt_count;
    attempt attempts[];
};

/* The logits of a row that are not as an untouched token's would be. */
typedef struct changes {
    size_t count;
    int64_t last;
} changes;

dc_replay *dc_replay_new(int32_t wrong_token) {
    size_t cause_count = 0;
    while (dc_cause_at(cause_count))
        cause_count++;
    dc_replay *replay = calloc(1, sizeof *replay + cause_count * DC_MOST_VARIANTS * sizeof(attempt));
    if (!replay)
        return NULL;
    replay->wrong_token = wrong_token;
    for (size_t cause = 0; cause < cause_count; cause++)
        for (int variant = 0; variant < dc_cause_at(cause)->variants; variant++)
            replay->attempts[replay->attempt_count++] = (attempt){.cause = cause,
                                                                  .variant = variant,
                                                                  .live = true,
                                                                  .fewest_pads = 1,
                                                                  .most_pads = DC_LARGEST_COUNT,
                                                                  .last_changed = -1,
                                                                  .first_wrong = INT64_MAX};
    return replay;
}

void dc_replay_free(dc_replay *replay) {
    if (!replay)
        return;
    for (size_t i = 0; i < replay->attempt_count; i++)
        dc_history_free(&replay->attempts[i].history);
    free(replay->tokens);
    free(replay);
}

static void keep_oldest(const dc_assumptions *assumed, size_t prompt_length, size_t length,
                        dc_span spans[DC_PENALTIES]) {
    const dc_params no_window = dc_default_params();
    dc_history_spans(&assumed->dialect, &no_window, prompt_length, length, spans);
    for (dc_column penalty = 0; penalty < DC_PENALTIES; penalty++) {
        const int64_t window = dc_window_of(&assumed->params, penalty);
        if (window != DC_UNLIMITED && (uint64_t)window < length)
            spans[penalty].end =
                (size_t)window > spans[penalty].begin ? (size_t)window : spans[penalty].begin;
    }
}

/* Brings the attempt's counts to the assumed ones. The history keeps the counts of the tokens that stay. */
static bool count_assumed(dc_replay *replay, attempt *s, const dc_assumptions *assumed, size_t vocab) {
    const dc_ids parts[] = {assumed->prompt, assumed->earlier, assumed->output, assumed->drafts};
    size_t length = 0;
    for (size_t i = 0; i < DC_COUNT(parts); i++) {
        if (!DC_RESERVE(replay->tokens, replay->token_capacity, length + parts[i].count + 1))
            return false;
        if (parts[i].count)
            memcpy(replay->tokens + length, parts[i].ids, parts[i].count * sizeof *replay->tokens);
        length += parts[i].count;
    }
    const size_t prompt_length =
        assumed->prompt.count + (assumed->earlier_is_prompt ? assumed->earlier.count : 0);
    dc_span spans[DC_PENALTIES];
    if (assumed->oldest_window)
        keep_oldest(assumed, prompt_length, length, spans);
    else
        dc_history_spans(&assumed->dialect, &assumed->params, prompt_length, length, spans);
    return (s->history.tokens || dc_history_open(&s->history, vocab, (dc_ids){0}, &assumed->params)) &&
           dc_history_replace(&s->history, 0, (dc_ids){replay->tokens, length}) &&
           dc_history_count(&s->history, spans);
}

/* Narrows the number of times that the padding was counted. */
static bool fits_padding(attempt *s, const dc_assumptions *assumed, const dc_rule *rule, dc_token token,
                         float raw, float got) {
    const bool as_output = assumed->variant == 1;
    token.seen |= as_output || assumed->dialect.repetition_reads == DC_READS_ALL;
    if (!as_output && assumed->dialect.counts_read != DC_READS_ALL)
        return dc_formula_right(rule, &token, raw, got);
    uint32_t least, most;
    if (!dc_fitting_counts(rule, token, raw, got, &least, &most) || most <= token.count)
        return false;
    if (least > token.count + s->fewest_pads)
        s->fewest_pads = least - token.count;
    if (most - token.count < s->most_pads)
        s->most_pads = most - token.count;
    return s->fewest_pads <= s->most_pads;
}

/* Whether the assumptions explain one logit. Counts it in `changed` if it is one of the row's changes. */
static bool fits_logit(const dc_replay *replay, attempt *s, const dc_assumptions *assumed, const dc_row *row,
                       int32_t id, dc_token token, size_t *changed) {
    if (dc_row_bans(row, (size_t)id))
        return true;
    const float raw = dc_row_raw(row, (size_t)id), got = dc_row_penalized(row, (size_t)id);
    *changed += !dc_row_is_unchanged(row, (size_t)id);
    if (assumed->padded && id == replay->wrong_token)
        return fits_padding(s, assumed, &row->rule, token, raw, got);
    if (assumed->formula(&row->rule, &token, raw, got))
        return true;
    if (id < s->first_wrong)
        s->first_wrong = id;
    return assumed->skipped_tail;
}

static bool fits_row(const dc_replay *replay, attempt *s, const dc_assumptions *assumed, const dc_row *row,
                     changes all) {
    const int32_t *ids = dc_history_column(&s->history, DC_ID);
    size_t changed = 0;
    bool padding_is_left = assumed->padded;
    for (size_t entry = 0; entry < s->history.touched; entry++) {
        padding_is_left &= ids[entry] != replay->wrong_token;
        if (!fits_logit(replay, s, assumed, row, ids[entry], dc_history_entry(&s->history, entry), &changed))
            return false;
    }
    if (padding_is_left && !fits_logit(replay, s, assumed, row, replay->wrong_token, (dc_token){0}, &changed))
        return false;
    if (all.last > s->last_changed)
        s->last_changed = all.last;
    /* Every other logit must be unchanged, and so must all from the first wrong one on. */
    return changed == all.count && s->last_changed < s->first_wrong;
}

static changes find_changes(const dc_row *row) {
    changes found = {0, -1};
    for (size_t id = dc_row_next_change(row, 0); id < row->vocab; id = dc_row_next_change(row, id + 1))
        found = (changes){found.count + 1, (int64_t)id};
    return found;
}

bool dc_replay_row(dc_replay *replay, const dc_assumptions *truth, const dc_row *row) {
    const changes all = find_changes(row);
    for (size_t i = 0; i < replay->attempt_count; i++) {
        attempt *s = &replay->attempts[i];
        if (!s->live)
            continue;
        dc_assumptions assumed = *truth;
        assumed.variant = s->variant;
        dc_cause_at(s->cause)->change(&assumed);
        if (!count_assumed(replay, s, &assumed, row->vocab))
            return false;
        s->live = fits_row(replay, s, &assumed, row, all);
        if (!s->live)
            dc_history_free(&s->history);
    }
    return true;
}

bool dc_replay_is_live(const dc_replay *replay) {
    for (size_t i = 0; i < replay->attempt_count; i++)
        if (replay->attempts[i].live)
            return true;
    return false;
}

dc_causes dc_replay_causes(const dc_replay *replay) {
    dc_causes causes = 0;
    for (size_t i = 0; i < replay->attempt_count; i++) {
        const attempt *s = &replay->attempts[i];
        /* Only a skipped tail outlives a wrong logit. If nothing was rewritten, there is no tail to speak of.
         */
        if (s->live && (s->first_wrong == INT64_MAX || s->last_changed >= 0))
            causes |= (dc_causes)1 << s->cause;
    }
    return causes;
}
