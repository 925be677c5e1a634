/* The right formula over the wrong tokens. */
#include "runners/subjects/engine/faults/faults.h"

enum { PADDING_TOKEN = 0, PADDING_LENGTH = 3, CACHE_BLOCK = 4, LARGEST_RING = 4096 };

static bool drafts_not_counted(dc_engine *engine, dc_engine_round *round) {
    return dc_rewrite_rows(engine, round, &round->sequence->entry->params, 0);
}

/* Counts what went into the forward and was kept, instead of what came out. */
static bool anchor_not_counted(dc_engine *engine, dc_engine_round *round) {
    if (round->path == DC_PREFILL && dc_sequence_output(round->sequence).count == 0)
        return true;
    return dc_remember(engine, round->sequence, (dc_ids){round->fed, round->token_count}, DC_ALL_READERS);
}

static bool resume_without_anchor(dc_engine *engine, dc_sequence *sequence) {
    const bool ok = dc_honest_phases.resume_history(engine, sequence);
    sequence->ledger.count -= ok;
    return ok;
}

static bool last_token_only(dc_engine *engine, dc_engine_round *round) {
    const dc_ids last = {&round->tokens[round->token_count - 1], 1};
    return dc_remember(engine, round->sequence, last, DC_ALL_READERS);
}

static bool rejected_drafts_counted(dc_engine *engine, dc_engine_round *round) {
    const dc_ids drafts = {round->draft.ids, round->draft.count};
    return dc_remember(engine, round->sequence, drafts, DC_ALL_READERS) && last_token_only(engine, round);
}

static bool prompt_counted(dc_engine *engine, dc_sequence *sequence) {
    const dc_readers readers = {dc_prompt_readers(engine).repetition, true};
    return dc_remember(engine, sequence, dc_history_prompt(engine, sequence), readers);
}

static bool prompt_ignored(dc_engine *engine, dc_sequence *sequence) {
    return dc_remember(engine, sequence, dc_history_prompt(engine, sequence), (dc_readers){false, false});
}

static bool output_lost(dc_engine *engine, dc_sequence *sequence) {
    return dc_honest_phases.start_history(engine, sequence);
}

static bool output_as_prompt(dc_engine *engine, dc_sequence *sequence) {
    return dc_honest_phases.start_history(engine, sequence) &&
           dc_remember(engine, sequence, dc_sequence_output(sequence), dc_prompt_readers(engine));
}

const dc_sequence *dc_previous_in_slot(const dc_engine *engine, const dc_sequence *sequence) {
    for (size_t i = sequence->index; i-- > 0;)
        if (engine->sequences[i].slot == sequence->slot)
            return &engine->sequences[i];
    return NULL;
}

/* As if the slot's table had not been cleared of the last request that started there. */
static bool other_request(dc_engine *engine, dc_sequence *sequence) {
    const dc_sequence *other = dc_previous_in_slot(engine, sequence);
    return dc_honest_phases.start_history(engine, sequence) &&
           (!other || dc_remember(engine, sequence, dc_sequence_output(other), DC_ALL_READERS));
}

static bool accepted_counted_twice(dc_engine *engine, dc_engine_round *round) {
    return dc_remember(engine, round->sequence, (dc_ids){round->tokens, round->accepted}, DC_ALL_READERS) &&
           dc_honest_phases.extend_history(engine, round);
}

/* The cache is taken to hold the prompt's first whole blocks, and never its last token. */
static bool cached_prefix_ignored(dc_engine *engine, dc_sequence *sequence) {
    const dc_ids prompt = dc_history_prompt(engine, sequence);
    const size_t cached = (prompt.count - 1) / CACHE_BLOCK * CACHE_BLOCK;
    return dc_remember(engine, sequence, (dc_ids){prompt.ids, cached}, (dc_readers){false, false}) &&
           dc_remember(engine, sequence, (dc_ids){prompt.ids + cached, prompt.count - cached},
                       dc_prompt_readers(engine));
}

/* A zeroed ring that is read whole from the start. */
static bool window_starts_full(dc_engine *engine, dc_sequence *sequence) {
    static const int32_t filler = PADDING_TOKEN;
    for (int64_t i = 0; i < sequence->entry->params.penalty_window && i < LARGEST_RING; i++)
        if (!dc_remember(engine, sequence, (dc_ids){&filler, 1}, DC_ALL_READERS))
            return false;
    return dc_honest_phases.start_history(engine, sequence);
}

static bool padding_counted(dc_engine *engine, dc_sequence *sequence) {
    static const int32_t padding[PADDING_LENGTH] = {PADDING_TOKEN, PADDING_TOKEN, PADDING_TOKEN};
    return dc_honest_phases.start_history(engine, sequence) &&
           dc_remember(engine, sequence, (dc_ids){padding, PADDING_LENGTH}, DC_ALL_READERS);
}

static bool start_with_window(dc_engine *engine, dc_sequence *sequence, int64_t window) {
    sequence->ledger.windows = (dc_windows){window, window, window};
    return dc_honest_phases.start_history(engine, sequence);
}

static bool window_ignored(dc_engine *engine, dc_sequence *sequence) {
    return start_with_window(engine, sequence, DC_UNLIMITED);
}

static bool window_off_by_one(dc_engine *engine, dc_sequence *sequence) {
    const int64_t window = sequence->entry->params.penalty_window;
    return start_with_window(engine, sequence, window > 0 && window < INT64_MAX ? window + 1 : window);
}

static bool own_windows_ignored(dc_engine *engine, dc_sequence *sequence) {
    return start_with_window(engine, sequence, sequence->entry->params.penalty_window);
}

static bool presence_shares_window(dc_engine *engine, dc_sequence *sequence) {
    sequence->ledger.windows.presence = sequence->ledger.windows.frequency;
    return dc_honest_phases.start_history(engine, sequence);
}

/* A buffer that takes no more once it is full, where a ring was meant. */
static bool window_oldest(dc_engine *engine, dc_engine_round *round) {
    dc_ledger *ledger = &round->sequence->ledger;
    size_t drafts = dc_counted_drafts(engine, round);
    if (ledger->windows.frequency >= 0) {
        const size_t window = (size_t)ledger->windows.frequency;
        ledger->count = ledger->count < window ? ledger->count : window;
        drafts = drafts < window - ledger->count ? drafts : window - ledger->count;
    }
    return dc_rewrite_rows(engine, round, &round->sequence->entry->params, drafts);
}

#define CAUSE DC_FAULT_CAUSE, DC_CHECK_PENALTY
#define WINDOW "{\"params\":{\"penalty_window\":16}}"
#define OWN_WINDOWS "{\"params\":{\"repetition_window\":20,\"frequency_window\":12,\"presence_window\":4}}"

const dc_fault dc_history_faults[] = {
    {"drafts-not-counted", "gives every verify row the round's starting counts", CAUSE, NULL,
     .phases = {.penalize = drafts_not_counted}},
    {"anchor-not-counted", "keeps its counts one token behind", CAUSE, NULL,
     .phases = {.extend_history = anchor_not_counted, .resume_history = resume_without_anchor}},
    {"rejected-drafts-counted", "keeps unaccepted drafts in the counts", CAUSE, NULL,
     .phases = {.extend_history = rejected_drafts_counted}},
    {"last-token-only", "counts only the last token of each step", CAUSE, NULL,
     .phases = {.extend_history = last_token_only}},
    {"prompt-counted", "lets frequency and presence read the prompt", CAUSE, NULL,
     .phases = {.start_history = prompt_counted}},
    {"prompt-ignored", "lets no penalty read the prompt", CAUSE, NULL,
     .phases = {.start_history = prompt_ignored}},
    {"output-lost-on-resume", "forgets the output so far when a request resumes", CAUSE,
     "{\"preempt\":\"swap\"}", .phases = {.resume_history = output_lost}},
    {"output-as-prompt-on-resume", "takes the output so far for prompt when a request resumes", CAUSE,
     "{\"preempt\":\"recompute\"}", .phases = {.resume_history = output_as_prompt}},
    {"other-request", "starts with the output of the slot's previous request", CAUSE, NULL,
     .phases = {.start_history = other_request}},
    {"padding-counted", "counts three padding tokens as output", CAUSE, NULL,
     .phases = {.start_history = padding_counted}},
    {"window-ignored", "reads the whole history despite a window", CAUSE, WINDOW,
     .phases = {.start_history = window_ignored}},
    {"window-oldest", "reads the first N tokens instead of the last", CAUSE, WINDOW,
     .phases = {.penalize = window_oldest}},
    {"window-off-by-one", "reads N + 1 tokens", CAUSE, WINDOW,
     .phases = {.start_history = window_off_by_one}},
    {"window-starts-full", "begins with a window full of token 0", CAUSE,
     "{\"params\":{\"penalty_window\":32}}", .phases = {.start_history = window_starts_full}},
    {"cached-prefix-ignored", "lets no penalty read the cached start of the prompt", CAUSE, NULL,
     .phases = {.start_history = cached_prefix_ignored}},
    {"accepted-counted-twice", "counts each accepted draft twice", CAUSE, NULL,
     .phases = {.extend_history = accepted_counted_twice}},
    {"own-windows-ignored", "gives every penalty penalty_window, despite a window of its own", CAUSE,
     OWN_WINDOWS, .phases = {.start_history = own_windows_ignored}, .cause = "window-ignored"},
    {"presence-shares-window", "gives presence the window of frequency", DC_FAULT_ROUND, DC_CHECK_PENALTY,
     OWN_WINDOWS, .phases = {.start_history = presence_shares_window}},
    {0}};
