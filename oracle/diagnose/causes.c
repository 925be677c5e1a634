#include "oracle/diagnose/causes.h"

#include "decodecheck/check.h"
#include "reference/settings.h"
#include "support/fail.h"

static void penalty_ignored(dc_assumptions *s) {
    s->prompt = s->output = s->drafts = (dc_ids){0};
    if (s->variant == 1)
        s->params.logit_bias_count = 0;
}

static void drafts_not_counted(dc_assumptions *s) {
    s->drafts.count = 0;
}

static void anchor_not_counted(dc_assumptions *s) {
    s->output.count -= s->output.count != 0;
}

static void rejected_drafts_counted(dc_assumptions *s) {
    s->output = s->past->with_rejected[s->variant];
}

static void last_token_only(dc_assumptions *s) {
    s->output = s->past->last_tokens;
}

static void prompt_counted(dc_assumptions *s) {
    s->dialect.counts_read = DC_READS_ALL;
}

static void prompt_ignored(dc_assumptions *s) {
    s->prompt.count = 0;
}

static void output_lost_on_resume(dc_assumptions *s) {
    const size_t lost = s->past->resumed_at[s->variant];
    if (lost)
        s->output = (dc_ids){s->output.ids + lost, s->output.count - lost};
}

static void output_as_prompt_on_resume(dc_assumptions *s) {
    s->earlier = (dc_ids){s->output.ids, s->past->resumed_at[s->variant]};
    s->earlier_is_prompt = true;
    output_lost_on_resume(s);
}

static void other_request(dc_assumptions *s) {
    s->earlier = s->past->inherited[s->variant];
}

static void padding_counted(dc_assumptions *s) {
    s->padded = true;
}

static void window_ignored(dc_assumptions *s) {
    for (size_t i = 0; i < DC_SETTING_COUNT; i++)
        if (DC_SETTINGS[i].kind == DC_KIND_WINDOW)
            dc_setting_reset(&DC_SETTINGS[i], &s->params);
}

static void window_oldest(dc_assumptions *s) {
    s->oldest_window = true;
}

static void window_off_by_one(dc_assumptions *s) {
    int64_t *windows[DC_SETTING_COUNT];
    const size_t count = dc_params_windows(&s->params, windows);
    for (size_t i = 0; i < count; i++)
        if (*windows[i] >= s->variant && *windows[i] < INT64_MAX)
            *windows[i] += s->variant ? -1 : 1;
}

static void repetition_per_occurrence(dc_assumptions *s) {
    s->formula = dc_formula_per_occurrence;
}

static void applied_twice(dc_assumptions *s) {
    s->formula = dc_formula_applied_twice;
}

static void negative_divided(dc_assumptions *s) {
    s->formula = dc_formula_negative_divided;
}

static void presence_frequency_swapped(dc_assumptions *s) {
    s->formula = dc_formula_swapped;
}

static void vocab_tail_skipped(dc_assumptions *s) {
    s->skipped_tail = true;
}

/* A cause's place here is its bit in dc_causes, so new ones go at the end. */
static const dc_cause CAUSES[] = {
    {"penalty-ignored", "applied no penalty, or the raw row was captured after the rewrite", 2,
     penalty_ignored},
    {"drafts-not-counted", "gave every verify row the round's starting counts", 1, drafts_not_counted},
    {"anchor-not-counted", "ran one token behind", 1, anchor_not_counted},
    {"rejected-drafts-counted", "kept unaccepted drafts in the counts", 2, rejected_drafts_counted},
    {"last-token-only", "counted only the last token of each step", 1, last_token_only},
    {"prompt-counted", "let frequency and presence read the prompt", 1, prompt_counted},
    {"prompt-ignored", "let no penalty read the prompt", 1, prompt_ignored},
    {"output-lost-on-resume", "dropped the output so far when it resumed", 2, output_lost_on_resume},
    {"output-as-prompt-on-resume", "took the output so far for prompt when it resumed", 2,
     output_as_prompt_on_resume},
    {"other-request", "started with the output of the slot's previous request", 2, other_request},
    {"padding-counted", "also counted one id a fixed number of times", 2, padding_counted},
    {"window-ignored", "read no window", 1, window_ignored},
    {"window-oldest", "read the first tokens of the history, not the last", 1, window_oldest},
    {"window-off-by-one", "read a window one token too long or too short", 2, window_off_by_one},
    {"repetition-per-occurrence", "applied repetition once for each occurrence", 1,
     repetition_per_occurrence},
    {"applied-twice", "ran the whole rewrite twice", 1, applied_twice},
    {"negative-divided", "divided negative logits too", 1, negative_divided},
    {"presence-frequency-swapped", "exchanged frequency and presence", 1, presence_frequency_swapped},
    {"vocab-tail-skipped", "left every id from some point on as it was", 1, vocab_tail_skipped},
};

const dc_cause *dc_cause_at(size_t index) {
    return index < DC_COUNT(CAUSES) ? &CAUSES[index] : NULL;
}

const char *dc_cause_name(size_t index) {
    return index < DC_COUNT(CAUSES) ? CAUSES[index].name : NULL;
}
