#include "oracle/compare/forks.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fixtures/json/event_json.h"
#include "reference/half.h"

typedef struct gathering {
    dc_comparison *comparison;
    dc_run *run;
    size_t side;
    dc_spill *spill;
    dc_map forks;   /* by request id; NULL once it has been examined */
    size_t waiting; /* how many are not */
    dc_checker *own;
    dc_checker *other; /* under the other run's dialect, if that is another */
    dc_fork *current;  /* whose event the checkers hold */
    size_t line;
    float *row;
    bool *banned;
    bool out_of_memory;
} gathering;

static const dc_followed *current_request(const gathering *state) {
    return dc_run_find(state->run, state->current->request);
}

/* Whether the finding makes the very token at the fork wrong. */
static bool decides_fork(const gathering *state, const dc_finding *finding) {
    const dc_fork_side *side = &state->current->sides[state->side];
    if (!state->current->is_decision)
        return finding->check == DC_CHECK_DELIVERY;
    if (finding->step != side->step)
        return false;
    if (finding->check == DC_CHECK_CHAIN)
        return side->place > current_request(state)->outline.steps[side->step].accepted;
    return finding->check == DC_CHECK_ANCHOR || (side->row >= 0 && finding->row == side->row);
}

static void on_own_finding(void *user, const dc_finding *finding) {
    gathering *state = user;
    if (!state->current)
        return;
    dc_fork_side *side = &state->current->sides[state->side];
    if (!decides_fork(state, finding)) {
        side->earlier_findings +=
            finding->step >= 0 &&
            (!state->current->is_decision || finding->step < side->step || finding->row < side->row);
        return;
    }
    if (side->finding)
        return;
    dc_finding *copy = dc_arena_copy(&state->comparison->arena, finding, 1, sizeof *finding);
    state->out_of_memory |= !copy;
    if (copy) {
        copy->request = state->current->request;
        copy->line = state->line;
    }
    side->finding = copy;
}

static void on_other_finding(void *user, const dc_finding *finding) {
    gathering *state = user;
    if (state->current && decides_fork(state, finding))
        state->current->sides[state->side].wrong_in_other_dialect = true;
}

static void mark(bool *banned, size_t vocab, dc_ids ids, bool value) {
    for (size_t i = 0; i < ids.count; i++)
        if (ids.ids[i] >= 0 && (size_t)ids.ids[i] < vocab)
            banned[ids.ids[i]] = value;
}

static void find_banned(const gathering *state, const dc_step *step, size_t row) {
    const size_t vocab = state->run->vocab;
    const dc_followed *request = current_request(state);
    for (size_t i = 0; i < vocab; i++)
        state->banned[i] = step->allowed != NULL;
    if (step->allowed)
        mark(state->banned, vocab, step->allowed[row], false);
    if (step->banned)
        mark(state->banned, vocab, step->banned[row], true);
    if (state->current->position < request->params.min_tokens)
        mark(state->banned, vocab, request->params.stop_tokens, true);
}

/* For the reader of the report; it decides nothing. */
static double top_two_gap(const float *row, const bool *banned, size_t vocab) {
    double best = -INFINITY, second = -INFINITY;
    for (size_t i = 0; i < vocab; i++) {
        if (banned[i] || !(row[i] > second))
            continue;
        second = fmin(row[i], best);
        best = fmax(row[i], best);
    }
    return best == second ? 0 : best - second;
}

static bool spill_row(dc_spill *spill, const float *row, int64_t *index, dc_error *error) {
    if (!spill->file)
        spill->file = tmpfile();
    if (!spill->file || fwrite(row, sizeof *row, spill->vocab, spill->file) != spill->vocab)
        return dc_fail(error, "cannot keep a row in a temporary file: %s", strerror(errno));
    *index = spill->count++;
    return true;
}

static bool take_rows(const gathering *state, const dc_step *step, dc_error *error) {
    dc_fork_side *side = &state->current->sides[state->side];
    const size_t vocab = state->run->vocab, row = (size_t)side->row;
    const int32_t other_token = state->current->sides[1 - state->side].token;
    if (side->place >= step->tokens.count || step->tokens.ids[side->place] != side->token)
        return dc_fail(error, "the trace changed while it was being compared");
    if (step->uncaptured || !step->raw.count || side->row < 0)
        return true;
    side->has_rows = true;
    find_banned(state, step, row);
    side->bans_other_token = other_token >= 0 && (size_t)other_token < vocab && state->banned[other_token];
    side->gap_is_penalized = step->penalized.count > 0;
    const dc_rows *deciding = side->gap_is_penalized ? &step->penalized : &step->raw;
    dc_row_widen(dc_row_at(deciding, row), deciding->dtype, vocab, state->row);
    side->top_two_gap = top_two_gap(state->row, state->banned, vocab);
    dc_row_widen(dc_row_at(&step->raw, row), step->raw.dtype, vocab, state->row);
    side->precision = dc_row_precision(state->row, vocab, step->raw.dtype);
    return spill_row(state->spill, state->row, &side->stored_row, error);
}

static bool judge(gathering *state, const dc_event *event, dc_error *error) {
    if (!dc_checker_event(state->own, event, error))
        return false;
    if (state->out_of_memory)
        return dc_fail_memory(error);
    /* The other dialect is asked about picks alone: it would refuse a last bit that this one allows. */
    dc_event picks_only = *event;
    picks_only.step.penalized = (dc_rows){0};
    return !state->other || dc_checker_event(state->other, &picks_only, error);
}

/* Lets the checkers drop the request's history, and sets `entry` as done. */
static bool release(gathering *state, dc_map_entry *entry, bool finished, dc_error *error) {
    const dc_event end = {.type = DC_EVENT_FINISH, .finish = {.request = entry->key, .cut = true}};
    entry->value = state->current = NULL;
    state->waiting--;
    return finished || judge(state, &end, error);
}

/* A forked request, and how far the reading has come in it. */
typedef struct wanted {
    dc_fork *fork;
    int64_t steps_read;
} wanted;

static int64_t row_at_place(const dc_step *step, size_t place) {
    const dc_round round = dc_round_of(step);
    size_t row;
    return dc_round_row_of(&round, place, &row) ? (int64_t)row : -1;
}

static bool take_event(gathering *state, const dc_event *event, dc_error *error) {
    dc_map_entry *entry = dc_map_find(&state->forks, dc_event_request(event));
    wanted *request = entry ? entry->value : NULL;
    if (!request)
        return true;
    state->current = request->fork;
    state->line = event->line;
    dc_fork_side *side = &request->fork->sides[state->side];
    const bool at_fork = event->type == DC_EVENT_STEP && request->steps_read++ == side->step;
    if (at_fork)
        side->row = row_at_place(&event->step, side->place);
    if (!judge(state, event, error))
        return false;
    if (!at_fork && event->type != DC_EVENT_FINISH)
        return true;
    side->line = event->line;
    return (!at_fork || take_rows(state, &event->step, error)) && release(state, entry, !at_fork, error);
}

/* A request with no finish, or no step, has no delivery to judge. */
static bool list_forks(gathering *state, dc_pair *pair) {
    for (size_t i = 0; i < pair->fork_count; i++) {
        dc_fork *fork = &pair->forks[i];
        if (fork->position < 0)
            continue;
        const dc_outline *outline = &dc_run_find(state->run, fork->request)->outline;
        if (!fork->is_decision && (!outline->finished || outline->step_count == 0))
            continue;
        dc_map_entry *entry = dc_map_insert(&state->forks, fork->request);
        if (!entry)
            return false;
        entry->value = dc_arena_copy(&state->comparison->arena, &(wanted){.fork = fork}, 1, sizeof(wanted));
        if (!entry->value)
            return false;
        state->waiting++;
    }
    return true;
}

static bool start_checkers(gathering *state, const dc_dialect *other, dc_error *error) {
    const dc_run *run = state->run;
    dc_check_options options = {.max_findings = 1, .on_finding = on_own_finding, .user = state};
    state->row = calloc(run->vocab, sizeof *state->row);
    state->banned = calloc(run->vocab, sizeof *state->banned);
    if (!state->row || !state->banned)
        return dc_fail_memory(error);
    state->own = dc_checker_new(run->vocab, &run->dialect, &options, error);
    if (!state->own || dc_dialect_equal(&run->dialect, other))
        return state->own != NULL;
    options.on_finding = on_other_finding;
    state->other = dc_checker_new(run->vocab, other, &options, error);
    return state->other != NULL;
}

static bool read_to_forks(gathering *state, dc_error *error) {
    if (!dc_run_rewind(state->run, error))
        return false;
    while (state->waiting) {
        dc_event event;
        const dc_read read = dc_run_next(state->run, &event, error);
        if (read == DC_READ_ERROR)
            return false;
        if (read == DC_READ_END)
            return dc_fail(error, "%s: the trace changed while it was being compared", state->run->name);
        if (!take_event(state, &event, error))
            return dc_fail_within(error, "%s:%zu", state->run->name, event.line);
    }
    return true;
}

bool dc_examine_forks(dc_comparison *comparison, dc_pair *pair, size_t side, dc_spill *spill,
                      dc_error *error) {
    gathering state = {
        .comparison = comparison, .run = &comparison->runs[pair->runs[side]], .side = side, .spill = spill};
    bool ok = list_forks(&state, pair) || dc_fail_memory(error);
    if (ok && state.waiting)
        ok = start_checkers(&state, &comparison->runs[pair->runs[1 - side]].dialect, error) &&
             read_to_forks(&state, error);
    state.current = NULL;
    if (state.own)
        dc_result_free(dc_checker_end(state.own));
    if (state.other)
        dc_result_free(dc_checker_end(state.other));
    dc_map_free(&state.forks, NULL);
    free(state.row);
    free(state.banned);
    return ok;
}

bool dc_spill_read(dc_spill *spill, int64_t index, float *row, dc_error *error) {
    const off_t offset = (off_t)index * (off_t)(spill->vocab * sizeof *row);
    if (fseeko(spill->file, offset, SEEK_SET) != 0 ||
        fread(row, sizeof *row, spill->vocab, spill->file) != spill->vocab)
        return dc_fail(error, "cannot read a row back from a temporary file: %s", strerror(errno));
    return true;
}

void dc_spill_close(dc_spill *spill) {
    if (spill->file)
        fclose(spill->file);
    spill->file = NULL;
}
