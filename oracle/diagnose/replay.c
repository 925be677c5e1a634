#include "oracle/diagnose/replay.h"

#include <stdlib.h>

#include "oracle/diagnose/attempt.h"

/* The rows to which a cause may be confined. The first scope in which any cause fits is the answer. */
typedef enum scope { EVERYWHERE, WITH_DRAFTS, AFTER_RESUME, AT_RESUME, PLAIN, SCOPES } scope;

static const struct {
    const char *name, *words;
} SCOPE_NAMES[SCOPES] = {{NULL, NULL},
                         {"steps-with-drafts", "of steps with drafts"},
                         {"after-resume", "after a resume"},
                         {"first-step-after-resume", "of the first step after a resume"},
                         {"plain-steps", "of steps without drafts"}};

typedef struct candidate {
    size_t cause;
    scope scope;
    bool live;
    dc_attempt attempt;
} candidate;

struct dc_replay {
    dc_attempt truth;
    bool resumed, wrong_logit, wrong_pick;
    uint64_t rows[SCOPES];
    size_t count;
    candidate candidates[];
};

const char *dc_confinement_words(const char *confined_to) {
    for (scope at = WITH_DRAFTS; at < SCOPES; at++)
        if (dc_mode_is(confined_to, SCOPE_NAMES[at].name))
            return SCOPE_NAMES[at].words;
    return NULL;
}

dc_replay *dc_replay_new(int32_t wrong_token) {
    size_t variants = 0;
    for (size_t cause = 0; dc_cause_at(cause); cause++)
        variants += (size_t)dc_cause_at(cause)->variants;
    dc_replay *replay = calloc(1, sizeof *replay + variants * SCOPES * sizeof(candidate));
    if (!replay)
        return NULL;
    replay->truth = dc_attempt_of(DC_NO_UNKNOWN, 0, wrong_token);
    for (size_t cause = 0; dc_cause_at(cause); cause++)
        for (int variant = 0; variant < dc_cause_at(cause)->variants; variant++)
            for (scope at = 0; at < SCOPES; at++)
                replay->candidates[replay->count++] = (candidate){
                    cause, at, true, dc_attempt_of(dc_cause_at(cause)->unknown, variant, wrong_token)};
    return replay;
}

void dc_replay_free(dc_replay *replay) {
    if (!replay)
        return;
    for (size_t i = 0; i < replay->count; i++)
        dc_history_free(&replay->candidates[i].attempt.history);
    dc_history_free(&replay->truth.history);
    free(replay);
}

void dc_replay_resume(dc_replay *replay) {
    replay->resumed = true;
    for (size_t i = 0; i < replay->count; i++)
        dc_attempt_resume(&replay->candidates[i].attempt);
}

/* A cause that changes nothing for this row shares the truth's outcome, and costs nothing. */
static dc_attempted try_cause(candidate *self, const dc_assumptions *truth, const dc_row *row,
                              dc_attempted of_truth) {
    const dc_cause *cause = dc_cause_at(self->cause);
    dc_assumptions assumed;
    memcpy(&assumed, truth, sizeof assumed);
    if (cause->change)
        cause->change(&assumed, self->attempt.variant);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-*): a false difference costs only time
    if (!cause->unknown && memcmp(&assumed, truth, sizeof assumed) == 0)
        return of_truth;
    return dc_attempt_row(&self->attempt, &assumed, row);
}

bool dc_replay_row(dc_replay *replay, const dc_assumptions *truth, const dc_row *row, const dc_latest *step) {
    const bool drafted = step->round.drafts.count != 0;
    const bool within[SCOPES] = {true, drafted, replay->resumed, step->after_resume != NULL, !drafted};
    for (scope at = 0; at < SCOPES; at++)
        replay->rows[at] += within[at];
    const dc_attempted of_truth = dc_attempt_row(&replay->truth, truth, row);
    *(dc_row_knows(row, DC_EVIDENCE_PENALIZED) ? &replay->wrong_logit : &replay->wrong_pick) |=
        of_truth == DC_REFUTED;
    for (candidate *self = replay->candidates; self < replay->candidates + replay->count; self++) {
        if (!self->live)
            continue;
        const dc_attempted outcome = within[self->scope] ? try_cause(self, truth, row, of_truth) : of_truth;
        if (outcome == DC_NO_MEMORY)
            return false;
        self->live = outcome == DC_REPRODUCED;
        if (!self->live)
            dc_history_free(&self->attempt.history);
    }
    return of_truth != DC_NO_MEMORY;
}

bool dc_replay_is_live(const dc_replay *replay) {
    for (size_t i = 0; i < replay->count; i++)
        if (replay->candidates[i].live)
            return true;
    return false;
}

static bool holds(const candidate *self, scope at) {
    const dc_attempt *attempt = &self->attempt;
    /* An unknown can be fitted to nearly any one row, and a tail needs something rewritten ahead of it. */
    const bool thin = (attempt->unknown && at != EVERYWHERE && attempt->rows < 2) ||
                      (attempt->unknown == DC_SKIPPED_TAIL && attempt->last_changed < 0);
    return self->live && self->scope == at && !thin;
}

static dc_causes causes_in(const dc_replay *replay, scope at, dc_finding *details) {
    dc_causes fitting = 0, named = 0;
    for (size_t i = 0; i < replay->count; i++)
        fitting |= (dc_causes)holds(&replay->candidates[i], at) << replay->candidates[i].cause;
    for (const candidate *self = replay->candidates; self < replay->candidates + replay->count; self++) {
        const char *simpler = dc_cause_at(self->cause)->yields_to;
        if (!holds(self, at) || named >> self->cause & 1 || (simpler && fitting & dc_cause_named(simpler)))
            continue;
        named |= (dc_causes)1 << self->cause;
        dc_attempt_describe(&self->attempt, details);
    }
    return named;
}

dc_replayed dc_replay_answer(const dc_replay *replay, dc_finding *details) {
    for (scope at = 0; at < SCOPES && (replay->wrong_logit || replay->wrong_pick); at++) {
        const dc_causes causes = causes_in(replay, at, details);
        if (causes)
            return (dc_replayed){causes, SCOPE_NAMES[at].name, replay->rows[at], replay->wrong_pick};
    }
    return (dc_replayed){0};
}
