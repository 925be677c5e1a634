#include "oracle/compare/compare.h"

#include <math.h>
#include <stdlib.h>

#include "oracle/compare/forks.h"
#include "oracle/compare/pairing.h"

const char *dc_fork_class_name(dc_fork_class kind) {
    static const char *const NAMES[] = {"identical",   "drift",   "incomparable",
                                        "unexplained", "forward", "fault"};
    return NAMES[kind];
}

static void settle(dc_fork *fork, dc_fork_class kind, const char *reason) {
    fork->kind = kind;
    fork->reason = reason;
}

/* The runs selected the same tokens as far as both went, and the checker accepts both deliveries. */
static const char *why_outputs_part(const dc_outline *a, const dc_outline *b, size_t position) {
    const dc_outline *shorter = a->delivered < b->delivered ? a : b;
    if (shorter->delivered > position)
        return "the outputs differ, and no step shows how the token was chosen";
    if (!shorter->finished)
        return "one output is a prefix of the other: the shorter request has no finish";
    if (shorter->cut)
        return "one output is a prefix of the other: the shorter request was cut";
    return "one output is a prefix of the other: the shorter request finished with no stop token or limit";
}

/* Drift is what remains when every other account has been ruled out by evidence. */
static void classify(dc_fork *fork, const dc_followed *a, const dc_followed *b) {
    const dc_fork_side *sides = fork->sides;
    if (sides[0].finding || sides[1].finding)
        settle(fork, DC_FAULT,
               fork->is_decision ? "a decision is wrong by its own logits and history"
                                 : "a run did not deliver the tokens that it selected");
    else if (!fork->is_decision)
        settle(fork, DC_UNEXPLAINED, why_outputs_part(&a->outline, &b->outline, (size_t)fork->position));
    else if (dc_run_settings(a)->sampled)
        settle(fork, DC_UNEXPLAINED, "the request is sampled, so two right runs may draw different tokens");
    else if (!fork->has_distance)
        settle(fork, DC_UNEXPLAINED, "the fork has no rows to judge it by");
    else if (!(fork->rows.distance <= fork->threshold))
        settle(fork, DC_FORWARD, "both decisions are right, but the raw rows are far apart");
    else if (sides[0].bans_other_token || sides[1].bans_other_token)
        settle(fork, DC_UNEXPLAINED, "one run's mask bans the token that the other picked");
    else if (sides[0].wrong_in_other_dialect && sides[1].wrong_in_other_dialect)
        settle(fork, DC_UNEXPLAINED,
               "the runs have different dialects, and each pick is right only in its own");
    else if (fork->rows.largest == 0)
        settle(fork, DC_DRIFT, "the raw rows are equal, and the picks tie within what the dialect allows");
    else
        settle(fork, DC_DRIFT, "both decisions are right, and the raw rows differ slightly");
}

static bool measure(dc_fork *fork, dc_spill *spill, const dc_settings *settings,
                    const dc_compare_options *options, dc_error *error) {
    const size_t vocab = spill->vocab;
    float *a = calloc(2 * vocab, sizeof *a);
    if (!a)
        return dc_fail_memory(error);
    float *b = a + vocab;
    fork->has_distance =
        dc_spill_read(spill, fork->sides[0].stored_row, a, error) &&
        dc_spill_read(spill, fork->sides[1].stored_row, b, error) &&
        (dc_row_distance_of(a, b, vocab, settings->shift_weight, &fork->rows) || dc_fail_memory(error));
    fork->threshold = options->has_threshold ? options->threshold
                                             : fmax(dc_default_threshold(a, vocab, fork->sides[0].precision),
                                                    dc_default_threshold(b, vocab, fork->sides[1].precision));
    free(a);
    return fork->has_distance;
}

static bool explain_forks(dc_comparison *comparison, dc_pair *pair, dc_spill *spill,
                          const dc_compare_options *options, dc_error *error) {
    for (size_t side = 0; side < 2 && !options->skip_rows; side++)
        if (!dc_examine_forks(comparison, pair, side, spill, error))
            return false;
    for (size_t i = 0; i < pair->fork_count; i++) {
        dc_fork *fork = &pair->forks[i];
        const dc_followed *a = dc_run_find(&comparison->runs[pair->runs[0]], fork->request);
        const dc_followed *b = dc_run_find(&comparison->runs[pair->runs[1]], fork->request);
        if (fork->sides[0].has_rows && fork->sides[1].has_rows &&
            !measure(fork, spill, dc_run_settings(a), options, error))
            return false;
        if (fork->position >= 0)
            classify(fork, a, b);
        pair->requests_by_class[fork->kind]++;
        if (fork->kind > pair->verdict)
            pair->verdict = fork->kind;
    }
    return true;
}

static bool add_pair(dc_comparison *comparison, size_t first, size_t second,
                     const dc_compare_options *options, dc_error *error) {
    dc_pair *pair = &comparison->pairs[comparison->pair_count++];
    *pair = (dc_pair){.runs = {first, second}};
    if (!dc_pair_requests(comparison, pair, error))
        return dc_fail_within(error, "nothing can be compared between %s and %s",
                              comparison->runs[first].name, comparison->runs[second].name);
    dc_spill spill = {.vocab = comparison->runs[first].vocab};
    const bool ok = explain_forks(comparison, pair, &spill, options, error);
    dc_spill_close(&spill);
    if (pair->verdict > comparison->verdict)
        comparison->verdict = pair->verdict;
    return ok;
}

static bool speculates(const dc_comparison *comparison, size_t run) {
    return comparison->runs[run].tally.rounds > 0;
}

static bool have_same_rounds(const dc_comparison *comparison) {
    size_t speculative = 0;
    for (size_t i = 0; i < comparison->run_count; i++)
        speculative += speculates(comparison, i);
    for (size_t i = 0; i < comparison->pair_count; i++) {
        const dc_pair *pair = &comparison->pairs[i];
        const bool counts = speculative < 2 ||
                            (speculates(comparison, pair->runs[0]) && speculates(comparison, pair->runs[1]));
        if (counts && !dc_pair_rounds_identical(pair))
            return false;
    }
    return true;
}

bool dc_compare(const char *const *paths, size_t count, const dc_compare_options *options,
                dc_comparison *comparison, dc_error *error) {
    *comparison = (dc_comparison){0};
    comparison->runs = dc_arena_alloc(&comparison->arena, count, sizeof *comparison->runs);
    comparison->pairs = dc_arena_alloc(&comparison->arena, 2 * count, sizeof *comparison->pairs);
    if (!comparison->runs || !comparison->pairs)
        return dc_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        if (!dc_run_read(&comparison->runs[comparison->run_count++], paths[i], options->listener, error))
            return false;
    size_t last_speculative = 0;
    for (size_t i = 1; i < count; i++) {
        if (!add_pair(comparison, 0, i, options, error))
            return false;
        if (!speculates(comparison, i))
            continue;
        if (last_speculative && !add_pair(comparison, last_speculative, i, options, error))
            return false;
        last_speculative = i;
    }
    comparison->rounds_identical = have_same_rounds(comparison);
    return true;
}

void dc_comparison_free(dc_comparison *comparison) {
    for (size_t i = 0; i < comparison->run_count; i++)
        dc_run_free(&comparison->runs[i]);
    for (size_t i = 0; i < comparison->pair_count; i++)
        free(comparison->pairs[i].forks);
    dc_arena_free(&comparison->arena);
    *comparison = (dc_comparison){0};
}
