#include "oracle/diagnose/attempt.h"

#include <inttypes.h>
#include <stdlib.h>

#include "oracle/diagnose/whole_row.h"
#include "oracle/findings.h"
#include "oracle/follow/ids.h"

dc_attempt dc_attempt_of(dc_unknown unknown, int variant, int32_t wrong_token) {
    return (dc_attempt){.unknown = unknown,
                        .variant = variant,
                        .extra_id = unknown == DC_PADDING || unknown == DC_WINDOW_FILLER ? wrong_token : -1,
                        .fewest_pads = 1,
                        .most_pads = DC_LARGEST_COUNT,
                        .last_changed = -1,
                        .first_wrong = INT64_MAX};
}

void dc_attempt_resume(dc_attempt *attempt) {
    attempt->settled[1] = attempt->settled[2] = 0;
}

/* ---- The assumed history ---- */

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

/* Writes only the tokens that are new since the last row, so that a row costs the same however late it is. */
static bool extend_history(dc_attempt *s, const dc_assumptions *assumed) {
    const dc_ids parts[] = {assumed->prompt, assumed->earlier, assumed->output};
    size_t length = 0;
    bool in_place = true;
    for (size_t i = 0; i < DC_COUNT(parts); i++) {
        const size_t kept = in_place && s->settled[i] <= parts[i].count ? s->settled[i] : 0;
        in_place &= s->settled[i] == parts[i].count;
        if (kept < parts[i].count &&
            !dc_history_replace(&s->history, length + kept,
                                (dc_ids){parts[i].ids + kept, parts[i].count - kept}))
            return false;
        s->settled[i] = parts[i].count;
        length += parts[i].count;
    }
    return dc_history_replace(&s->history, length, assumed->drafts);
}

static bool count_assumed(dc_attempt *s, const dc_assumptions *assumed, size_t vocab) {
    dc_history *history = &s->history;
    if ((!history->tokens && !dc_history_open(history, vocab, (dc_ids){0}, &assumed->params)) ||
        !extend_history(s, assumed))
        return false;
    history->prompt_length =
        assumed->prompt.count + (assumed->earlier_is_prompt ? assumed->earlier.count : 0);
    dc_span spans[DC_PENALTIES];
    if (assumed->oldest_window)
        keep_oldest(assumed, history->prompt_length, history->length, spans);
    else
        dc_history_spans(&assumed->dialect, &assumed->params, history->prompt_length, history->length, spans);
    for (dc_column penalty = 0; penalty < DC_PENALTIES; penalty++)
        if (spans[penalty].begin < s->prefix)
            spans[penalty].begin = s->prefix;
    return dc_history_count(history, spans) && dc_history_find_repeats(history, &assumed->params);
}

/* ---- The logits that the history does not explain ---- */

/* The lowest id of each kind, or -1. The attempt's extra id is never among them. */
typedef struct misfits {
    int32_t touched, untouched;
} misfits;

static bool fits_logit(const dc_assumptions *assumed, const dc_row *row, int32_t id, dc_token token) {
    return dc_row_bans(row, (size_t)id) || assumed->formula(&row->rule, &token, dc_row_raw(row, (size_t)id),
                                                            dc_row_penalized(row, (size_t)id));
}

static int32_t first_stray_change(const dc_attempt *s, const dc_row *row) {
    const dc_ids ids = {dc_history_column(&s->history, DC_ID), s->history.touched};
    for (size_t id = dc_row_next_change(row, 0); id < row->vocab; id = dc_row_next_change(row, id + 1)) {
        const size_t entry = dc_first_not_below(ids, (int64_t)id);
        if ((int32_t)id != s->extra_id && (entry == ids.count || (size_t)ids.ids[entry] != id))
            return (int32_t)id;
    }
    return -1;
}

/* Whether the assumed formula treats this entry as the right one does. Such a cause can outlive many rows,
 * and this spares it the plain reference on each of their logits. */
static bool acts_as_the_right_one(const dc_assumptions *assumed, const dc_history *history, size_t entry,
                                  float raw) {
    if (assumed->formula == dc_formula_per_occurrence)
        return dc_history_column(history, DC_SEEN)[entry] <= 1;
    if (assumed->formula == dc_formula_negative_divided)
        return raw >= 0 && !dc_history_column(history, DC_BIAS)[entry] &&
               assumed->dialect.order == DC_REPETITION_FIRST;
    return assumed->formula == dc_formula_right;
}

/* As in the `penalty` check, vectors prove most logits right. False only without memory. */
static bool find_misfits(dc_attempt *s, const dc_assumptions *assumed, dc_row row, misfits *found) {
    const dc_history *history = &s->history;
    const dc_survey *survey = dc_row_survey(&row);
    int32_t *proven = survey ? calloc(history->table_capacity, sizeof *proven) : NULL;
    if (!proven)
        return false;
    dc_form forms[DC_MAX_FORMS];
    const size_t form_count = dc_forms(row.rule.dialect, forms);
    const dc_proof_job job = dc_row_proof_job(&row, survey, proven);
    const dc_proof proof = dc_prove(&job, forms[s->form % form_count]);
    s->form += history->touched - proof.proven > history->bias_count + proof.proven / 32;
    *found = (misfits){-1, survey->counts.differing == proof.differing ? -1 : first_stray_change(s, &row)};
    const int32_t *ids = dc_history_column(history, DC_ID);
    for (size_t entry = 0; entry < history->touched && found->touched < 0; entry++) {
        const bool passed =
            ids[entry] == s->extra_id ||
            (proven[entry] && acts_as_the_right_one(assumed, history, entry, survey->raw_at_ids[entry]));
        if (!passed && !fits_logit(assumed, &row, ids[entry], dc_history_entry(history, entry)))
            found->touched = ids[entry];
    }
    free(proven);
    return true;
}

/* ---- The unknowns ---- */

/* Narrows the number of times that the padding was counted. */
static bool fits_padding(dc_attempt *s, const dc_assumptions *assumed, const dc_row *row) {
    const size_t id = (size_t)s->extra_id;
    const bool as_output = s->variant == 1;
    dc_token token = dc_history_token(&s->history, s->extra_id);
    token.seen |= as_output || assumed->dialect.repetition_reads == DC_READS_ALL;
    if (dc_row_bans(row, id) || (!as_output && assumed->dialect.counts_read != DC_READS_ALL))
        return fits_logit(assumed, row, s->extra_id, token);
    uint32_t least, most;
    if (!dc_fitting_counts(&row->rule, token, dc_row_raw(row, id), dc_row_penalized(row, id), &least,
                           &most) ||
        most <= token.count)
        return false;
    if (least > token.count + s->fewest_pads)
        s->fewest_pads = least - token.count;
    if (most - token.count < s->most_pads)
        s->most_pads = most - token.count;
    return s->fewest_pads <= s->most_pads;
}

/* The places of one penalty's window that the history has not yet taken. */
static uint32_t room_in_window(const dc_attempt *s, const dc_assumptions *assumed, dc_column penalty) {
    const dc_span span = s->history.spans[penalty];
    const int64_t window = dc_window_of(&assumed->params, penalty);
    const int64_t used = (int64_t)(s->variant == 2 ? span.end : span.end - span.begin);
    return window > used && window <= DC_LARGEST_COUNT ? (uint32_t)(window - used) : 0;
}

static bool fits_filler(const dc_attempt *s, const dc_assumptions *assumed, const dc_row *row) {
    dc_token token = dc_history_token(&s->history, s->extra_id);
    token.seen += room_in_window(s, assumed, DC_SEEN);
    token.count += room_in_window(s, assumed, DC_FREQUENCY);
    token.present |= room_in_window(s, assumed, DC_PRESENCE) != 0;
    return fits_logit(assumed, row, s->extra_id, token);
}

/* Nothing may have changed from the first wrong logit on. If nothing changed at all, it is no tail. */
static bool fits_tail(dc_attempt *s, const dc_row *row, int32_t wrong) {
    const int32_t *ids = dc_history_column(&s->history, DC_ID);
    for (size_t entry = s->history.touched; entry-- > 0 && ids[entry] > s->last_changed;)
        if (!dc_row_is_unchanged(row, (size_t)ids[entry]))
            s->last_changed = ids[entry];
    if (wrong >= 0 && wrong < s->first_wrong)
        s->first_wrong = wrong;
    return s->last_changed < s->first_wrong;
}

/* The filler is the id that is wrong without it. With the prompt left out, that need not be the finding's. */
static bool find_filler(dc_attempt *s, const dc_assumptions *assumed, const dc_row *row) {
    const int32_t named = s->extra_id;
    misfits found;
    s->extra_id = -1;
    if (!find_misfits(s, assumed, *row, &found))
        return false;
    s->extra_id = found.untouched >= 0 ? found.untouched : found.touched >= 0 ? found.touched : named;
    return true;
}

/* The shortest prefix: each wrong token loses its occurrences in the prompt, earliest first, until it fits.
 */
static bool find_prefix(dc_attempt *s, const dc_assumptions *assumed, const dc_row *row) {
    const dc_history *history = &s->history;
    const dc_ids ids = {dc_history_column(history, DC_ID), history->touched};
    uint32_t(*dropped)[DC_PENALTIES] = calloc(ids.count + 1, sizeof *dropped);
    if (!dropped)
        return false;
    for (size_t at = 0; at < assumed->prompt.count; at++) {
        const int32_t id = assumed->prompt.ids[at];
        const size_t entry = dc_first_not_below(ids, id);
        if (entry == ids.count || ids.ids[entry] != id)
            continue;
        dc_token token = dc_history_entry(history, entry);
        token.seen -= dropped[entry][DC_SEEN];
        token.count -= dropped[entry][DC_FREQUENCY];
        token.present =
            (uint32_t)dc_history_column(history, DC_PRESENCE)[entry] > dropped[entry][DC_PRESENCE];
        if (fits_logit(assumed, row, id, token))
            continue;
        for (dc_column penalty = 0; penalty < DC_PENALTIES; penalty++)
            dropped[entry][penalty] += history->spans[penalty].begin <= at;
        s->prefix = at + 1;
    }
    free((void *)dropped);
    return count_assumed(s, assumed, row->vocab);
}

static bool fits_unknown(dc_attempt *s, const dc_assumptions *assumed, const dc_row *row, int32_t wrong) {
    switch (s->unknown) {
    case DC_SKIPPED_TAIL:
        return fits_tail(s, row, wrong);
    case DC_PADDING:
        return wrong < 0 && fits_padding(s, assumed, row);
    case DC_WINDOW_FILLER:
        return wrong < 0 && fits_filler(s, assumed, row);
    default:
        return wrong < 0;
    }
}

void dc_attempt_describe(const dc_attempt *attempt, dc_finding *finding) {
    if (attempt->unknown == DC_WINDOW_FILLER)
        dc_finding_say(finding, "\nthe rows fit a window that starts full of id %" PRId32 "%s",
                       attempt->extra_id, attempt->variant == 1 ? " and is never given the prompt" : "");
    if (attempt->unknown == DC_CACHED_PREFIX)
        dc_finding_say(
            finding, "\nthe rows fit a history that lacks at least the first %zu of the prompt's %zu tokens",
            attempt->prefix, attempt->history.prompt_length);
}

dc_attempted dc_attempt_row(dc_attempt *attempt, const dc_assumptions *assumed, const dc_row *row) {
    const bool has_logits = dc_row_knows(row, DC_EVIDENCE_PENALIZED);
    if (!has_logits && attempt->unknown) /* a pick narrows no unknown down, so it cannot be reproduced */
        return DC_REFUTED;
    if (!count_assumed(attempt, assumed, row->vocab))
        return DC_NO_MEMORY;
    dc_row counted = *row;
    counted.history = &attempt->history;
    const bool first = attempt->rows++ == 0;
    if (!has_logits) {
        float *logits = dc_row_reference(&counted);
        return logits ? (dc_attempted)dc_reproduces_pick(assumed, &counted, logits) : DC_NO_MEMORY;
    }
    if (assumed->normalized || assumed->more_bans)
        return (dc_attempted)dc_reproduces_each_logit(assumed, &counted);
    misfits found;
    if ((first && attempt->unknown == DC_WINDOW_FILLER && !find_filler(attempt, assumed, &counted)) ||
        (first && attempt->unknown == DC_CACHED_PREFIX && !find_prefix(attempt, assumed, &counted)) ||
        !find_misfits(attempt, assumed, counted, &found))
        return DC_NO_MEMORY;
    return (dc_attempted)(found.untouched < 0 && fits_unknown(attempt, assumed, &counted, found.touched));
}
