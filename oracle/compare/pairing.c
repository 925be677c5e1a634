#include "oracle/compare/pairing.h"

#include <math.h>

#include "oracle/follow/ids.h"

static dc_fork *add_fork(dc_pair *pair, const char *id) {
    if (!DC_RESERVE(pair->forks, pair->fork_capacity, pair->fork_count + 1))
        return NULL;
    const dc_fork_side unknown = {.present = true, .step = -1, .row = -1, .top_two_gap = NAN};
    dc_fork *fork = &pair->forks[pair->fork_count++];
    *fork = (dc_fork){.request = id, .position = -1, .sides = {unknown, unknown}};
    return fork;
}

static bool add_missing(dc_pair *pair, const char *id, size_t absent_side) {
    dc_fork *fork = add_fork(pair, id);
    if (!fork)
        return false;
    fork->kind = DC_UNEXPLAINED;
    fork->reason = "only one of the runs has this request";
    fork->sides[absent_side].present = false;
    return true;
}

static void locate(dc_fork_side *side, const dc_outline *outline, size_t position, bool is_decision) {
    const dc_ids output = dc_outline_output(outline);
    if (!is_decision) {
        side->has_token = position < output.count;
        side->token = side->has_token ? output.ids[position] : 0;
        return;
    }
    side->has_token = true;
    side->token = outline->selected[position];
    size_t step = 0;
    for (; position >= outline->steps[step].tokens; step++)
        position -= outline->steps[step].tokens;
    side->step = (int64_t)step;
    side->place = position;
    side->row = (int64_t)position; /* in a tree, the step itself will tell */
}

/* A run that was cut may have held the token back, as it does the start of a stop string. */
static bool delivers_selection(const dc_outline *outline, size_t position) {
    const dc_ids output = dc_outline_output(outline);
    if (position >= outline->kept)
        return false;
    return position < output.count ? output.ids[position] == outline->selected[position] : outline->cut;
}

/* Whether the outputs part at `position` because the runs selected different tokens there. */
static bool is_decision_at(const dc_outline *a, const dc_outline *b, size_t position) {
    const dc_ids kept_a = {a->selected, a->kept}, kept_b = {b->selected, b->kept};
    return delivers_selection(a, position) && delivers_selection(b, position) &&
           dc_common_prefix(kept_a, kept_b) == position;
}

static bool compare_outputs(dc_pair *pair, const char *id, const dc_outline *a, const dc_outline *b) {
    const size_t shared = dc_common_prefix(dc_outline_output(a), dc_outline_output(b));
    pair->tokens_matched += shared;
    if (shared == a->delivered && shared == b->delivered) {
        pair->requests_by_class[DC_IDENTICAL]++;
        return true;
    }
    dc_fork *fork = add_fork(pair, id);
    if (!fork)
        return false;
    fork->position = (int64_t)shared;
    fork->is_decision = is_decision_at(a, b, shared);
    locate(&fork->sides[0], a, shared, fork->is_decision);
    locate(&fork->sides[1], b, shared, fork->is_decision);
    return true;
}

/* The round at or after step *at, which moves past it. Zeroed if there is none. */
static dc_shape next_round(const dc_outline *outline, size_t *at) {
    while (*at < outline->step_count) {
        const dc_shape step = outline->steps[(*at)++];
        if (step.drafts)
            return step;
    }
    return (dc_shape){0};
}

static void compare_rounds(dc_pair *pair, const char *id, const dc_outline *a, const dc_outline *b) {
    size_t at_a = 0, at_b = 0;
    for (size_t round = 0; at_a < a->step_count || at_b < b->step_count; round++) {
        const dc_shape of_a = next_round(a, &at_a), of_b = next_round(b, &at_b);
        if (of_a.drafts == of_b.drafts && of_a.accepted == of_b.accepted && of_a.tokens == of_b.tokens)
            continue;
        if (pair->rounds_differ++ == 0) {
            pair->rounds_first = id;
            pair->rounds_first_at = round;
        }
        return;
    }
}

static bool pair_request(dc_arena *arena, dc_pair *pair, const char *id, const dc_followed *a,
                         const dc_followed *b) {
    if (!b)
        return add_missing(pair, id, 1);
    const char *setting = dc_settings_difference(dc_run_settings(a), dc_run_settings(b));
    if (!setting) {
        pair->paired++;
        compare_rounds(pair, id, &a->outline, &b->outline);
        return compare_outputs(pair, id, &a->outline, &b->outline);
    }
    dc_fork *fork = add_fork(pair, id);
    if (!fork)
        return false;
    fork->kind = DC_INCOMPARABLE;
    fork->reason = dc_arena_printf(arena, "its %s differs between the runs", setting);
    return fork->reason != NULL;
}

/* Runs that agree only in having delivered nothing are not identical in any sense that counts. */
static bool require_evidence(const dc_pair *pair, dc_error *error) {
    const dc_fork *incomparable = NULL;
    for (size_t i = 0; i < pair->fork_count; i++) {
        if (pair->forks[i].position >= 0)
            return true;
        if (!incomparable && pair->forks[i].kind == DC_INCOMPARABLE)
            incomparable = &pair->forks[i];
    }
    if (pair->tokens_matched)
        return true;
    if (incomparable)
        return dc_fail(error, "request \"%s\": %s", incomparable->request, incomparable->reason);
    return dc_fail(error, "%s",
                   pair->paired ? "the requests that they share delivered no token"
                                : "they have no request id in common");
}

bool dc_pair_requests(dc_comparison *comparison, dc_pair *pair, dc_error *error) {
    const dc_run *a = &comparison->runs[pair->runs[0]], *b = &comparison->runs[pair->runs[1]];
    if (a->vocab != b->vocab)
        return dc_fail(error, "their vocabularies have %zu and %zu tokens", a->vocab, b->vocab);
    for (size_t i = 0; i < a->follower.requests.count; i++) {
        const dc_map_entry *entry = &a->follower.requests.entries[i];
        if (!pair_request(&comparison->arena, pair, entry->key, entry->value, dc_run_find(b, entry->key)))
            return dc_fail_memory(error);
    }
    for (size_t i = 0; i < b->follower.requests.count; i++) {
        const char *id = b->follower.requests.entries[i].key;
        if (!dc_run_find(a, id) && !add_missing(pair, id, 0))
            return dc_fail_memory(error);
    }
    return require_evidence(pair, error);
}
