#include "runners/tools/ab/ab.h"

#include <math.h>
#include <stdlib.h>

#include "runners/tools/ab/command.h"
#include "support/clock.h"
#include "support/files.h"

#define RUNS_IN_BLOCK 4

typedef struct schedule {
    const dc_ab_options *options;
    dc_ab_result *result;
    char *folder;
    const char *reference; /* the trace of the first measured run, which every other is held against */
    dc_arena arena;
} schedule;

static bool cool_down(const dc_ab_options *options, double seconds, dc_error *error) {
    const double end = dc_now() + seconds;
    while (!options->cancel || !*options->cancel) {
        const double left = end - dc_now();
        if (left <= 0)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = (long)(fmin(left, 0.1) * 1e9)}, NULL);
    }
    return dc_fail(error, "was interrupted");
}

/* A trace that was printed or copied has left its row files behind. Its tokens still show that it differs. */
static bool compare_traces(const char *a, const char *b, dc_comparison *comparison, dc_error *error) {
    const char *const paths[] = {a, b};
    if (dc_compare(paths, 2, &(dc_compare_options){0}, comparison, error))
        return true;
    dc_comparison_free(comparison);
    return dc_compare(paths, 2, &(dc_compare_options){.skip_rows = true}, comparison, error);
}

/* Keeps the first comparison that is not identical. */
static bool compare_with_reference(schedule *state, const char *trace, dc_error *error) {
    dc_ab_result *result = state->result;
    if (result->differing_run)
        return true;
    if (!compare_traces(state->reference, trace, &result->difference, error))
        return false;
    if (result->difference.verdict == DC_INCOMPARABLE)
        return dc_fail(error, DC_INCOMPARABLE_ERROR);
    result->rounds_identical &= result->difference.rounds_identical;
    if (result->difference.verdict == DC_IDENTICAL)
        dc_comparison_free(&result->difference);
    else
        result->differing_run = result->run_count - 1;
    return true;
}

static bool record(schedule *state, size_t arm, const char *trace, double wall_seconds, dc_error *error) {
    dc_ab_result *result = state->result;
    dc_stats *stats = &result->arms[arm].stats;
    if (!dc_stats_read(stats, trace, error))
        return false;
    const dc_tally *tally = stats->traces.entries[stats->traces.count - 1].value;
    const double seconds = state->options->trace_clock ? tally->all_ms / 1000 : wall_seconds;
    if (tally->delivered == 0)
        return dc_fail(error, "it delivered no token");
    if (!(seconds > 0) || isinf(seconds))
        return dc_fail(error, "its steps carry no ms timings, which --clock trace needs");
    result->runs[result->run_count++] = (dc_ab_run){arm, tally->delivered, seconds};
    if (state->reference)
        return compare_with_reference(state, trace, error);
    state->reference = trace;
    return true;
}

/* Each run has a folder of its own, since a trace's row files lie beside it. */
static bool run_once(schedule *state, size_t number, size_t arm, bool is_warmup, dc_error *error) {
    const char *folder = dc_arena_printf(&state->arena, "%s/%zu", state->folder, number);
    const char *trace =
        dc_arena_printf(&state->arena, "%s/%zu/%s.jsonl", state->folder, number, dc_ab_arm_name(arm));
    if (!folder || !trace)
        return dc_fail_memory(error);
    double seconds;
    if (!dc_folder_make(folder, error) ||
        !cool_down(state->options, number > 1 ? state->options->cooldown : 0, error) ||
        !dc_ab_command(state->options, arm, trace, &seconds, &state->result->failure_output, error) ||
        (!is_warmup && !record(state, arm, trace, seconds, error)))
        return false;
    return trace == state->reference || dc_folder_remove(folder, error);
}

/* A, B, B, A gives both arms the same mean place in time, so that a steady warming favours neither. */
static bool run_in_order(schedule *state, dc_error *error) {
    static const size_t BLOCK[RUNS_IN_BLOCK] = {0, 1, 1, 0};
    const dc_ab_options *options = state->options;
    const size_t warmups = 2 * options->warmups, total = warmups + RUNS_IN_BLOCK * options->blocks;
    for (size_t i = 0; i < total; i++) {
        const bool is_warmup = i < warmups;
        const size_t arm = is_warmup ? i % 2 : BLOCK[(i - warmups) % RUNS_IN_BLOCK];
        if (options->progress)
            options->progress(i + 1, total, arm, is_warmup);
        if (!run_once(state, i + 1, arm, is_warmup, error))
            return dc_fail_within(error, "command %s, run %zu of %zu", dc_ab_arm_name(arm), i + 1, total);
    }
    return true;
}

static bool conclude(schedule *state, dc_error *error) {
    dc_ab_result *result = state->result;
    double *speeds = dc_arena_alloc(&state->arena, result->run_count, sizeof *speeds);
    if (!speeds)
        return dc_fail_memory(error);
    for (size_t arm = 0; arm < 2; arm++) {
        size_t count = 0;
        for (size_t i = 0; i < result->run_count; i++)
            if (result->runs[i].arm == arm)
                speeds[count++] = dc_ab_speed(&result->runs[i]);
        result->arms[arm].speed = dc_spread_of(speeds, count);
    }
    const dc_spread a = result->arms[0].speed, b = result->arms[1].speed;
    result->ratio = b.median / a.median;
    result->inside_spread = !(a.low > b.high) && !(b.low > a.high);
    if (result->differing_run)
        result->verdict = DC_AB_OUTPUTS_DIFFER;
    else if (result->inside_spread)
        result->verdict = DC_AB_INSIDE_SPREAD;
    else
        result->verdict = a.median > b.median ? DC_AB_A_FASTER : DC_AB_B_FASTER;
    return true;
}

bool dc_ab_run_all(const dc_ab_options *options, dc_ab_result *result, dc_error *error) {
    *result = (dc_ab_result){.options = *options,
                             .runs = calloc(RUNS_IN_BLOCK * options->blocks, sizeof *result->runs),
                             .rounds_identical = true};
    if (!result->runs)
        return dc_fail_memory(error);
    schedule state = {.options = options, .result = result, .folder = dc_folder_temporary(error)};
    if (!state.folder)
        return false;
    bool ok = run_in_order(&state, error) && conclude(&state, error);
    ok &= dc_folder_remove(state.folder, ok ? error : NULL);
    free(state.folder);
    dc_arena_free(&state.arena);
    return ok;
}

void dc_ab_result_free(dc_ab_result *result) {
    for (size_t arm = 0; arm < 2; arm++)
        dc_stats_free(&result->arms[arm].stats);
    dc_comparison_free(&result->difference);
    free(result->runs);
    free(result->failure_output);
}
