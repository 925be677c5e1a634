#include "oracle/reduce/trial.h"

#include <ctype.h>

#include "oracle/diagnose/diagnosis.h"
#include "oracle/follow/ids.h"
#include "oracle/judge.h"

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
        dc_diagnosis_end(diagnosis, ok ? (dc_docket *)result : NULL);
    return result;
}

/* Skips to the next letter that is no part of a number, or to the end of the first line. */
static const char *next_letter(const char *at) {
    while (*at && *at != '\n' && !isalpha((unsigned char)*at))
        at += isdigit((unsigned char)*at) && at[1] == 'e' ? 2 : 1;
    return at;
}

/* A check can fail in several ways, and the words of its message's first line say which. */
static bool has_same_words(const char *a, const char *b) {
    for (a = next_letter(a), b = next_letter(b); *a == *b && isalpha((unsigned char)*a);)
        a = next_letter(a + 1), b = next_letter(b + 1);
    return !isalpha((unsigned char)*a) && !isalpha((unsigned char)*b);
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
    if (a->check != b->check || b->row != excerpt->row || (b->row >= 0 && b->token != events->token))
        return false;
    if (dc_bits_of(a->want) != dc_bits_of(b->want) || dc_bits_of(a->got) != dc_bits_of(b->got))
        return false;
    if (a->check == DC_CHECK_PENALTY)
        return (b->causes & r->causes) == r->causes && !(b->causes & ~r->allowed_causes);
    return has_same_words(a->message, b->message) &&
           (a->check != DC_CHECK_ANCHOR || last_token(excerpt) == r->last_token);
}

static void true_counters(const dc_events *events, int64_t counters[3]) {
    counters[0] = counters[1] = counters[2] = 0;
    for (size_t i = 0; i < events->count; i++) {
        const dc_step *step = &events->items[i].step;
        if (events->items[i].type != DC_EVENT_STEP)
            continue;
        counters[0] += step->drafts.count != 0;
        counters[1] += (int64_t)step->drafts.count;
        counters[2] += (int64_t)dc_common_prefix(step->tokens, step->drafts);
    }
}

/* Keeps each of the engine's counters on its side of the true one. False if no round is left to count. */
static bool restate_counters(const dc_reduction *r, dc_excerpt *excerpt, dc_events *events) {
    int64_t truth[3];
    true_counters(events, truth);
    dc_finish *finish = &events->items[events->count - 1].finish;
    finish->rounds.value = excerpt->finish.rounds.value = truth[0] + r->miscount[0];
    finish->proposed.value = excerpt->finish.proposed.value = truth[1] + r->miscount[1];
    finish->accepted.value = excerpt->finish.accepted.value = truth[2] + r->miscount[2];
    return truth[0] != 0 || !r->had_rounds;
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
    int64_t truth[3];
    true_counters(&events, truth);
    const int64_t stated[] = {r->best.finish.rounds.value, r->best.finish.proposed.value,
                              r->best.finish.accepted.value};
    for (size_t i = 0; i < DC_COUNT(stated); i++)
        r->miscount[i] = (stated[i] > truth[i]) - (stated[i] < truth[i]);
    r->had_rounds = truth[0] != 0;
    r->last_token = last_token(&r->best);
    r->most_findings = r->allowed_causes = UINT64_MAX;
    dc_result *result = judge(&r->best, &events);
    const bool shows = result && shows_finding(r, &r->best, &events, result);
    if (shows) {
        r->causes = r->original->causes & result->findings[0].causes;
        if (!r->causes)
            r->allowed_causes = result->findings[0].causes;
        r->most_findings = result->total_findings;
    }
    dc_result_free(result);
    return shows;
}

const float *dc_reduction_p(dc_reduction *r) {
    dc_excerpt ending = r->best; /* a checker keeps the law of the last row that selected a token */
    ending.step.tokens.count = (size_t)ending.row + 1;
    dc_events events;
    dc_checker *checker = dc_excerpt_events(&ending, &r->arena, &events) ? feed(&r->best, &events) : NULL;
    float *p = checker && checker->law.weights ? dc_arena_alloc(&r->arena, events.vocab, sizeof *p) : NULL;
    for (size_t id = 0; p && id < events.vocab; id++)
        p[id] = (float)dc_law_p(&checker->law, id);
    if (checker)
        dc_result_free(dc_checker_end(checker));
    return p;
}
