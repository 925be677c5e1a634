/* The right formula over the wrong tokens. */
#include "runners/subjects/engine/faults/faults.h"

enum { PADDING_TOKEN = 0, PADDING_LENGTH = 3 };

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

/* As if the slot's table had not been cleared of the last request that started there. */
static bool other_request(dc_engine *engine, dc_sequence *sequence) {
    if (!dc_honest_phases.start_history(engine, sequence))
        return false;
    for (size_t i = sequence->index; i-- > 0;) {
        const dc_sequence *other = &engine->sequences[i];
        if (other->slot == sequence->slot)
            return dc_remember(engine, sequence, dc_sequence_output(other), DC_ALL_READERS);
    }
    return true;
}

static bool padding_counted(dc_engine *engine, dc_sequence *sequence) {
    static const int32_t padding[PADDING_LENGTH] = {PADDING_TOKEN, PADDING_TOKEN, PADDING_TOKEN};
    return dc_honest_phases.start_history(engine, sequence) &&
           dc_remember(engine, sequence, (dc_ids){padding, PADDING_LENGTH}, DC_ALL_READERS);
}

static bool window_ignored(dc_engine *engine, dc_sequence *sequence) {
    sequence->ledger.window = DC_UNLIMITED;
    return dc_honest_phases.start_history(engine, sequence);
}

static bool window_off_by_one(dc_engine *engine, dc_sequence *sequence) {
    const int64_t window = sequence->entry->params.penalty_window;
    sequence->ledger.window = window > 0 && window < INT64_MAX ? window + 1 : window;
    return dc_honest_phases.start_history(engine, sequence);
}

/* A buffer that takes no more once it is full, where a ring was meant. */
static bool window_oldest(dc_engine *engine, dc_engine_round *round) {
    dc_ledger *ledger = &round->sequence->ledger;
    size_t drafts = dc_counted_drafts(engine, round);
    if (ledger->window >= 0) {
        const size_t window = (size_t)ledger->window;
        ledger->count = ledger->count < window ? ledger->count : window;
        drafts = drafts < window - ledger->count ? drafts : window - ledger->count;
    }
    return dc_rewrite_rows(engine, round, &round->sequence->entry->params, drafts);
}

#define CAUSE DC_FAULT_CAUSE, DC_CHECK_PENALTY
#define WINDOW "{\"params\":{\"penalty_window\":16}}"

const dc_fault dc_history_faults[] = {
    {"drafts-not-counted",
     "gives every verify row the round's starting counts",
     CAUSE,
     NULL,
     {.penalize = drafts_not_counted}},
    {"anchor-not-counted",
     "keeps its counts one token behind",
     CAUSE,
     NULL,
     {.extend_history = anchor_not_counted, .resume_history = resume_without_anchor}},
    {"rejected-drafts-counted",
     "keeps unaccepted drafts in the counts",
     CAUSE,
     NULL,
     {.extend_history = rejected_drafts_counted}},
    {"last-token-only",
     "counts only the last token of each step",
     CAUSE,
     NULL,
     {.extend_history = last_token_only}},
    {"prompt-counted",
     "lets frequency and presence read the prompt",
     CAUSE,
     NULL,
     {.start_history = prompt_counted}},
    {"prompt-ignored", "lets no penalty read the prompt", CAUSE, NULL, {.start_history = prompt_ignored}},
    {"output-lost-on-resume",
     "forgets the output so far when a request resumes",
     CAUSE,
     "{\"preempt\":\"swap\"}",
     {.resume_history = output_lost}},
    {"output-as-prompt-on-resume",
     "takes the output so far for prompt when a request resumes",
     CAUSE,
     "{\"preempt\":\"recompute\"}",
     {.resume_history = output_as_prompt}},
    {"other-request",
     "starts with the output of the slot's previous request",
     CAUSE,
     NULL,
     {.start_history = other_request}},
    {"padding-counted",
     "counts three padding tokens as output",
     CAUSE,
     NULL,
     {.start_history = padding_counted}},
    {"window-ignored",
     "reads the whole history despite a window",
     CAUSE,
     WINDOW,
     {.start_history = window_ignored}},
    {"window-oldest",
     "reads the first N tokens instead of the last",
     CAUSE,
     WINDOW,
     {.penalize = window_oldest}},
    {"window-off-by-one", "reads N + 1 tokens", CAUSE, WINDOW, {.start_history = window_off_by_one}},
    {0}};
