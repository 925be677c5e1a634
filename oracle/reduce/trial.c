#include "oracle/reduce/trial.h"

#include <string.h>

#include "oracle/checker.h"
#include "oracle/diagnose/causes.h"
#include "oracle/diagnose/diagnosis.h"
#include "reference/half.h"

/* A few seconds. It is reached only when a finding needs most of a very long history. */
#define MOST_WORK 200000000u

bool dc_reduction_is_spent(const dc_reduction *reduction) {
    return reduction->failed || reduction->work > MOST_WORK;
}

static dc_checker *feed(const dc_excerpt *excerpt, const dc_events *events) {
    dc_checker *checker = dc_checker_new(events->vocab, &excerpt->dialect, NULL, NULL);
    for (size_t i = 0; checker && i < events->count; i++)
        dc_checker_event(checker, &events->items[i], NULL);
    return checker;
}

/* NULL if the events cannot be judged at all. */
static dc_result *judge(const dc_excerpt *excerpt, const dc_events *events) {
    dc_checker *checker = feed(excerpt, events);
    dc_result *result = checker ? dc_checker_end(checker) : NULL;
    if (!result || !result->findings_by_check[DC_CHECK_PENALTY] || result->error)
        return result;
    dc_diagnosis *diagnosis = dc_diagnosis_new(events->vocab, &excerpt->dialect, result);
    bool ok = diagnosis != NULL;
    for (size_t i = 0; ok && i < events->count; i++)
        ok = dc_diagnosis_event(diagnosis, &events->items[i]);
    if (diagnosis)
        dc_diagnosis_end(diagnosis, ok ? (dc_findings *)result : NULL);
    return result;
}

static int32_t last_token(const dc_excerpt *excerpt) {
    for (size_t at = excerpt->atom_count; at-- > 0;)
        if (excerpt->atoms[at].kind == DC_ATOM_TOKEN || excerpt->atoms[at].kind == DC_ATOM_PROMPT)
            return excerpt->atoms[at].id;
    return -1;
}

static bool shows_finding(const dc_reduction *r, const dc_excerpt *excerpt, const dc_events *events,
                          const dc_result *result) {
    if (result->error || !result->finding_count || result->total_findings > r->most_findings)
        return false;
    const dc_finding *a = r->original, *b = &result->findings[0];
    if (a->check != b->check || strcmp(a->reason, b->reason) != 0 || b->row != excerpt->row ||
        (b->row >= 0 && b->token != events->token))
        return false;
    if (dc_bits_of(a->want) != dc_bits_of(b->want) || dc_bits_of(a->got) != dc_bits_of(b->got))
        return false;
    if (a->check == DC_CHECK_PENALTY)
        return (b->causes & r->causes) == r->causes && !(b->causes & ~r->allowed_causes);
    return a->check != DC_CHECK_ANCHOR || last_token(excerpt) == r->last_token;
}

static dc_round_totals true_totals(const dc_events *events) {
    dc_round_totals totals = {0};
    for (size_t i = 0; i < events->count; i++)
        if (events->items[i].type == DC_EVENT_STEP)
            dc_round_totals_add(&totals, dc_round_of(&events->items[i].step).shape);
    return totals;
}

static int64_t side_of(dc_counter stated, int64_t truth) {
    return (stated.value > truth) - (stated.value < truth);
}

static int64_t atoms_of_kind(const dc_excerpt *excerpt, int kind) {
    int64_t count = 0;
    for (size_t at = 0; at < excerpt->atom_count; at++)
        count += (int)excerpt->atoms[at].kind == kind;
    return count;
}

/* Lowers a count of tokens by as many as the candidate has dropped. False if it is too low for that. */
static bool restate_usage(const dc_reduction *r, const dc_excerpt *excerpt, int kind, dc_counter *stated) {
    const int64_t dropped = atoms_of_kind(&r->best, kind) - atoms_of_kind(excerpt, kind);
    if (!stated->given || !dropped)
        return true;
    if (stated->value < dropped)
        return false;
    stated->value -= dropped;
    return true;
}

/* Keeps each of the engine's counters on its side of the true one. False if no round is left to count. */
static bool restate_counters(const dc_reduction *r, dc_excerpt *excerpt, dc_events *events) {
    const dc_round_totals truth = true_totals(events);
    dc_finish *finish = &events->items[events->count - 1].finish;
    finish->rounds.value = excerpt->finish.rounds.value = truth.rounds + r->miscount.rounds;
    finish->proposed.value = excerpt->finish.proposed.value = truth.proposed + r->miscount.proposed;
    finish->accepted.value = excerpt->finish.accepted.value = truth.accepted + r->miscount.accepted;
    const bool restated = restate_usage(r, excerpt, DC_ATOM_PROMPT, &excerpt->finish.prompt_tokens) &&
                          restate_usage(r, excerpt, DC_ATOM_TOKEN, &excerpt->finish.completion_tokens);
    finish->prompt_tokens = excerpt->finish.prompt_tokens;
    finish->completion_tokens = excerpt->finish.completion_tokens;
    return restated && (truth.rounds != 0 || !r->had_rounds);
}

bool dc_reduction_try(dc_reduction *r, dc_excerpt candidate) {
    if (dc_reduction_is_spent(r))
        return false;
    r->work += candidate.atom_count * (r->original->check == DC_CHECK_PENALTY ? 16 : 2) +
               candidate.column_count * (candidate.step.raw.count + 1) + 256;
    dc_arena arena = {0};
    dc_events events;
    r->failed = !dc_excerpt_events(&candidate, &arena, &events);
    const bool usable =
        !r->failed && (r->original->check != DC_CHECK_COUNTERS || restate_counters(r, &candidate, &events));
    dc_result *result = usable ? judge(&candidate, &events) : NULL;
    const bool shows = result && shows_finding(r, &candidate, &events, result);
    if (shows) {
        r->best = candidate;
        r->most_findings = result->total_findings;
    }
    dc_result_free(result);
    dc_arena_free(&arena);
    return shows;
}

bool dc_reduction_start(dc_reduction *r) {
    dc_events events;
    r->failed = !dc_excerpt_events(&r->best, &r->arena, &events);
    if (r->failed)
        return false;
    const dc_round_totals truth = true_totals(&events);
    const dc_finish *stated = &r->best.finish;
    r->miscount =
        (dc_round_totals){side_of(stated->rounds, truth.rounds), side_of(stated->proposed, truth.proposed),
                          side_of(stated->accepted, truth.accepted)};
    r->had_rounds = truth.rounds != 0;
    r->last_token = last_token(&r->best);
    r->most_findings = r->allowed_causes = UINT64_MAX;
    dc_result *result = judge(&r->best, &events);
    const bool shows = result && shows_finding(r, &r->best, &events, result);
    if (shows) {
        /* A log-softmax needs the whole vocabulary, and a fixture that kept it would not be small. */
        r->causes = r->original->causes & result->findings[0].causes & ~dc_cause_named("penalty-on-logprobs");
        if (!r->causes)
            r->allowed_causes = result->findings[0].causes;
        r->most_findings = result->total_findings;
    }
    dc_result_free(result);
    return shows;
}

const float *dc_reduction_p(dc_reduction *r, size_t row) {
    dc_excerpt ending = r->best; /* a checker keeps the law of the last row that it needed one for */
    size_t *const counts[] = {&ending.step.tokens.count, &ending.step.raw.count,
                              &ending.step.penalized.count};
    for (size_t i = 0; i < DC_COUNT(counts); i++)
        *counts[i] = *counts[i] > row ? row + 1 : *counts[i];
    dc_events events;
    dc_checker *checker = dc_excerpt_events(&ending, &r->arena, &events) ? feed(&r->best, &events) : NULL;
    const dc_law *law = checker ? dc_checker_last_law(checker) : NULL;
    float *p = law ? dc_arena_alloc(&r->arena, events.vocab, sizeof *p) : NULL;
    for (size_t id = 0; p && id < events.vocab; id++)
        p[id] = (float)dc_law_p(law, id);
    if (checker)
        dc_result_free(dc_checker_end(checker));
    return p;
}
