#include "oracle/diagnose/causes.h"

#include <string.h>

#include "reference/settings.h"
#include "support/fail.h"

static void penalty_ignored(dc_assumptions *s, int variant) {
    s->prompt = s->output = s->drafts = (dc_ids){0};
    if (variant == 1)
        s->params.logit_bias_count = 0;
}

static void drafts_not_counted(dc_assumptions *s, int variant) {
    (void)variant;
    s->drafts.count = 0;
}

static void anchor_not_counted(dc_assumptions *s, int variant) {
    (void)variant;
    s->output.count -= s->output.count != 0;
}

/* A record as long as the true output is the true output. */
static void use_record(dc_assumptions *s, dc_recorded_as record) {
    if (s->past->records[record].count != s->output.count)
        s->output = s->past->records[record];
}

static void rejected_drafts_counted(dc_assumptions *s, int variant) {
    use_record(s, variant ? DC_REJECTED_BEHIND : DC_REJECTED_AHEAD);
}

static void last_token_only(dc_assumptions *s, int variant) {
    (void)variant;
    use_record(s, DC_LAST_TOKENS);
}

static void prompt_counted(dc_assumptions *s, int variant) {
    (void)variant;
    s->dialect.counts_read = DC_READS_ALL;
}

static void prompt_ignored(dc_assumptions *s, int variant) {
    (void)variant;
    s->prompt.count = 0;
}

static void output_lost_on_resume(dc_assumptions *s, int variant) {
    const size_t lost = s->past->resumed_at[variant];
    if (lost)
        s->output = (dc_ids){s->output.ids + lost, s->output.count - lost};
}

static void output_as_prompt_on_resume(dc_assumptions *s, int variant) {
    if (!s->past->resumed_at[variant])
        return;
    s->earlier = (dc_ids){s->output.ids, s->past->resumed_at[variant]};
    s->earlier_is_prompt = true;
    output_lost_on_resume(s, variant);
}

static void other_request(dc_assumptions *s, int variant) {
    s->earlier = s->past->inherited[variant];
}

static void window_ignored(dc_assumptions *s, int variant) {
    (void)variant;
    for (size_t i = 0; i < DC_SETTING_COUNT; i++)
        if (DC_SETTINGS[i].kind == DC_KIND_WINDOW)
            dc_setting_reset(&DC_SETTINGS[i], &s->params);
}

static void window_oldest(dc_assumptions *s, int variant) {
    (void)variant;
    for (dc_column penalty = 0; penalty < DC_PENALTIES; penalty++)
        s->oldest_window |= dc_window_of(&s->params, penalty) != DC_UNLIMITED;
}

static void window_off_by_one(dc_assumptions *s, int variant) {
    int64_t *windows[DC_SETTING_COUNT];
    const size_t count = dc_params_windows(&s->params, windows);
    for (size_t i = 0; i < count; i++)
        if (*windows[i] >= variant && *windows[i] < INT64_MAX)
            *windows[i] += variant ? -1 : 1;
}

static void repetition_per_occurrence(dc_assumptions *s, int variant) {
    (void)variant;
    if (s->params.repetition_penalty != 1)
        s->formula = dc_formula_per_occurrence;
}

static void applied_twice(dc_assumptions *s, int variant) {
    (void)variant;
    s->formula = dc_formula_applied_twice;
}

static void negative_divided(dc_assumptions *s, int variant) {
    (void)variant;
    if (s->params.repetition_penalty != 1)
        s->formula = dc_formula_negative_divided;
}

static void presence_frequency_swapped(dc_assumptions *s, int variant) {
    (void)variant;
    if (s->params.frequency_penalty != s->params.presence_penalty)
        s->formula = dc_formula_swapped;
}

static void penalty_on_logprobs(dc_assumptions *s, int variant) {
    s->normalized = variant ? DC_BEHIND_BANS : DC_AHEAD_OF_BANS;
}

/* Variant 1 never puts the prompt into the window. In variant 2 the prompt pushes the filler out even for a
 * penalty that does not read it. */
static void window_starts_full(dc_assumptions *s, int variant) {
    if (variant == 1)
        s->prompt.count = 0;
}

/* Variant 1 takes the rejected drafts back. */
static void accepted_counted_twice(dc_assumptions *s, int variant) {
    use_record(s, variant ? DC_ACCEPTED_AND_TOKENS : DC_DRAFTS_AND_TOKENS);
}

/* The diagnosis drops this cause if any row of the trace differs from its raw side. */
static void raw_rows_aliased(dc_assumptions *s, int variant) {
    (void)variant;
    penalty_ignored(s, 1);
}

static void mask_inherited(dc_assumptions *s, int variant) {
    s->more_bans = s->past->inherited_bans[variant];
}

static void tree_counted_by_index(dc_assumptions *s, int variant) {
    (void)variant;
    if (s->round->parents.count)
        s->drafts = (dc_ids){s->round->drafts.ids, s->row};
}

/* Variant 0 counts the earlier siblings of each node that leads to the row, and variant 1 all of them.
 * Variants 2 and 3 do the same for the row's own node alone. */
static void tree_siblings_counted(dc_assumptions *s, int variant) {
    if (!s->round->parents.count)
        return;
    const dc_draft_tree tree = dc_round_tree(s->round);
    size_t first = DC_COUNT(s->room->ids);
    for (size_t node = s->row; node; node = dc_node_parent(tree, node)) {
        const size_t parent = dc_node_parent(tree, node);
        s->room->ids[--first] = tree.drafts.ids[node - 1];
        if (variant >= 2 && node != s->row)
            continue;
        for (size_t other = variant % 2 ? tree.drafts.count : node; other > parent; other--)
            if (other != node && dc_node_parent(tree, other) == parent)
                s->room->ids[--first] = tree.drafts.ids[other - 1];
    }
    s->drafts = (dc_ids){s->room->ids + first, DC_COUNT(s->room->ids) - first};
}

static void dry_ignored(dc_assumptions *s, int variant) {
    (void)variant;
    s->params.dry_multiplier = 0;
}

static void dry_length_off_by_one(dc_assumptions *s, int variant) {
    if (s->params.dry_multiplier != 0 && s->params.dry_allowed_length >= variant &&
        s->params.dry_allowed_length < INT64_MAX)
        s->params.dry_allowed_length += variant ? -1 : 1;
}

static void dry_breakers_lost(dc_assumptions *s, int variant) {
    (void)variant;
    s->params.dry_breakers.count = 0;
}

static void dry_window_ignored(dc_assumptions *s, int variant) {
    (void)variant;
    s->params.dry_window = DC_UNLIMITED;
}

/* A cause's place here is its bit in dc_causes, so new ones go at the end. */
static const dc_cause CAUSES[] = {
    {"penalty-ignored", "applied no penalty", 2, .change = penalty_ignored},
    {"drafts-not-counted", "gave every verify row the round's starting counts", 1,
     .change = drafts_not_counted},
    {"anchor-not-counted", "ran one token behind", 1, .change = anchor_not_counted},
    {"rejected-drafts-counted", "kept unaccepted drafts in the counts", 2, .change = rejected_drafts_counted},
    {"last-token-only", "counted only the last token of each step", 1, .change = last_token_only},
    {"prompt-counted", "let frequency and presence read the prompt", 1, .change = prompt_counted},
    {"prompt-ignored", "let no penalty read the prompt", 1, .change = prompt_ignored},
    {"output-lost-on-resume", "dropped the output so far when it resumed", 2,
     .change = output_lost_on_resume},
    {"output-as-prompt-on-resume", "took the output so far for prompt when it resumed", 2,
     .change = output_as_prompt_on_resume},
    {"other-request", "started with the output of the slot's previous request", 2, .change = other_request},
    {"padding-counted", "also counted one id a fixed number of times", 2, .unknown = DC_PADDING},
    {"window-ignored", "read no window", 1, .change = window_ignored},
    {"window-oldest", "read the first tokens of the history, not the last", 1, .change = window_oldest},
    {"window-off-by-one", "read a window one token too long or too short", 2, .change = window_off_by_one},
    {"repetition-per-occurrence", "applied repetition once for each occurrence", 1,
     .change = repetition_per_occurrence},
    {"applied-twice", "ran the whole rewrite twice", 1, .change = applied_twice},
    {"negative-divided", "divided negative logits too", 1, .change = negative_divided},
    {"presence-frequency-swapped", "exchanged frequency and presence", 1,
     .change = presence_frequency_swapped},
    {"vocab-tail-skipped", "left every id from some point on as it was", 1, .unknown = DC_SKIPPED_TAIL},
    {"penalty-on-logprobs", "took the log-softmax first, and penalized that", 2,
     .change = penalty_on_logprobs},
    {"window-starts-full", "began with a window full of one id, and counted it", 3,
     .change = window_starts_full, .unknown = DC_WINDOW_FILLER, .yields_to = "prompt-ignored"},
    {"cached-prefix-ignored",
     "let no penalty read the start of the prompt, as after a hit in its prefix cache", 1,
     .unknown = DC_CACHED_PREFIX, .yields_to = "prompt-ignored"},
    {"accepted-counted-twice", "counted its drafts, and then the accepted ones again", 2,
     .change = accepted_counted_twice, .yields_to = "rejected-drafts-counted"},
    {"raw-rows-aliased", "rewrote its logits in place, and the raw rows were copied only after that", 1,
     .change = raw_rows_aliased},
    {"mask-inherited", "kept the mask of the slot's previous request", 2, .change = mask_inherited},
    {"tree-counted-by-index", "counted all earlier drafts of a tree, not each node's ancestors", 1,
     .change = tree_counted_by_index},
    {"tree-siblings-counted", "counted a node's siblings together with its ancestors", 4,
     .change = tree_siblings_counted},
    {"dry-ignored", "applied no DRY", 1, .change = dry_ignored},
    {"dry-length-off-by-one", "took each repeat for one token longer or shorter", 2,
     .change = dry_length_off_by_one},
    {"dry-breakers-lost", "applied DRY without its breakers", 1, .change = dry_breakers_lost},
    {"dry-window-ignored", "let DRY read the whole history", 1, .change = dry_window_ignored},
};

const dc_cause *dc_cause_at(size_t index) {
    return index < DC_COUNT(CAUSES) ? &CAUSES[index] : NULL;
}

const char *dc_cause_name(size_t index) {
    return index < DC_COUNT(CAUSES) ? CAUSES[index].name : NULL;
}

dc_causes dc_cause_named(const char *name) {
    for (size_t i = 0; i < DC_COUNT(CAUSES); i++)
        if (strcmp(CAUSES[i].name, name) == 0)
            return (dc_causes)1 << i;
    return 0;
}
