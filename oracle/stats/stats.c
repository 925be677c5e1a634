#include "oracle/stats/stats.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/follow/follower.h"

#define MOST_LABEL_KEYS 8

typedef struct open_request {
    dc_tally *tallies[3]; /* the total, the trace's and, if there is a split, the group's */
    size_t tally_count;
    bool prefills_next; /* its next forward also reads the prompt */
} open_request;

typedef struct reading {
    dc_stats *stats;
    const dc_trace_header *header;
    dc_tally *tally;
    dc_follower follower; /* each request owns an open_request */
} reading;

static void free_tally(void *tally) {
    dc_tally_free(tally);
    free(tally);
}

static dc_tally *tally_named(dc_map *tallies, const char *name) {
    dc_map_entry *entry = dc_map_insert(tallies, name);
    if (entry && !entry->value)
        entry->value = calloc(1, sizeof(dc_tally));
    return entry ? entry->value : NULL;
}

static const char *find_label(const dc_label *labels, size_t count, const char *key, const char *fallback) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(labels[i].key, key) == 0)
            return labels[i].value;
    return fallback;
}

static bool start_request(reading *state, dc_followed *followed, const dc_request *event) {
    dc_stats *stats = state->stats;
    for (size_t i = 0; i < event->meta_count && stats->label_keys.count < MOST_LABEL_KEYS; i++)
        if (!dc_map_insert(&stats->label_keys, event->meta[i].key))
            return false;
    open_request *request = malloc(sizeof *request);
    if (!request)
        return false;
    followed->own = request;
    *request =
        (open_request){.tallies = {&stats->total, state->tally}, .tally_count = 2, .prefills_next = true};
    if (stats->options.by) {
        const char *label =
            find_label(state->header->meta, state->header->meta_count, stats->options.by, DC_NO_LABEL);
        label = find_label(event->meta, event->meta_count, stats->options.by, label);
        dc_tally *group = tally_named(&stats->groups, label);
        if (!group)
            return false;
        request->tallies[request->tally_count++] = group;
    }
    return true;
}

static bool add_timings(open_request *request, const dc_step *step) {
    for (size_t i = 0; i < request->tally_count; i++)
        if (!dc_tally_timings(request->tallies[i], step, request->prefills_next))
            return false;
    request->prefills_next = false;
    return true;
}

static bool close_request(const reading *state, const dc_followed *followed) {
    const open_request *request = followed->own;
    for (size_t i = 0; i < request->tally_count; i++)
        if (!dc_tally_request(request->tallies[i], &followed->outline, state->header->dialect.bonus))
            return false;
    return true;
}

/* False without memory. */
static bool take_event(reading *state, const dc_event *event) {
    dc_followed *followed = dc_follow(&state->follower, event, NULL);
    if (!followed)
        return false;
    if (event->type == DC_EVENT_REQUEST)
        return start_request(state, followed, &event->request);
    open_request *request = followed->own;
    if (event->type == DC_EVENT_STEP)
        return add_timings(request, &event->step);
    request->prefills_next = true;
    return event->type != DC_EVENT_FINISH || close_request(state, followed);
}

static bool read_events(reading *state, dc_trace *trace, dc_error *error) {
    const dc_stats_options *options = &state->stats->options;
    dc_event event;
    dc_read read;
    while ((read = dc_trace_next(trace, &event, error)) == DC_READ_EVENT) {
        if (!take_event(state, &event))
            return dc_fail_memory(error);
        if (options->progress)
            options->progress(options->user, state->header->name, event.line);
    }
    if (read == DC_READ_ERROR)
        return false;
    size_t at = 0;
    for (const dc_followed *open; (open = dc_next_unfinished(&state->follower, &at));)
        if (!close_request(state, open))
            return dc_fail_memory(error);
    if (state->tally->steps == 0)
        return dc_fail(error, "%s: the trace has no step to count", state->header->name);
    return true;
}

bool dc_stats_read(dc_stats *stats, const char *path, dc_error *error) {
    const dc_trace_options options = {
        .skip_rows = true, .warn = stats->options.warn, .user = stats->options.user};
    dc_trace *trace = dc_trace_open(path, &options, error);
    if (!trace)
        return false;
    reading state = {.stats = stats, .header = dc_trace_header_of(trace), .follower.free_own = free};
    bool ok;
    if (dc_map_find(&stats->traces, state.header->name)) {
        ok = dc_fail(error, "%s is given twice, which would narrow the intervals for nothing", path);
    } else {
        state.tally = tally_named(&stats->traces, state.header->name);
        ok = state.tally ? read_events(&state, trace, error) : dc_fail_memory(error);
    }
    dc_follower_free(&state.follower);
    dc_trace_close(trace);
    return ok;
}

bool dc_stats_read_plain(dc_stats *stats, const char *path, dc_error *error) {
    dc_stats plain = {.options = stats->options};
    const bool ok = dc_stats_read(&plain, path, error);
    stats->plain_run_ms = dc_timings_cost(&plain.total.plain_ms);
    dc_stats_free(&plain);
    if (ok && !(stats->plain_run_ms > 0))
        return dc_fail(error, "%s: no plain step after a prefill carries ms timings", path);
    return ok;
}

bool dc_stats_end(const dc_stats *stats, dc_error *error) {
    if (stats->groups.count != 1 || !dc_map_find(&stats->groups, DC_NO_LABEL))
        return true;
    char keys[400] = "";
    for (size_t i = 0; i < stats->label_keys.count; i++) {
        const size_t used = strlen(keys);
        snprintf(keys + used, sizeof keys - used, "%s\"%s\"", i ? ", " : "",
                 stats->label_keys.entries[i].key);
    }
    return dc_fail(error, "no request or trace header has \"%s\" in its meta (the requests have %s)",
                   stats->options.by, *keys ? keys : "no meta");
}

void dc_stats_free(dc_stats *stats) {
    dc_tally_free(&stats->total);
    dc_map_free(&stats->traces, free_tally);
    dc_map_free(&stats->groups, free_tally);
    dc_map_free(&stats->label_keys, NULL);
}

dc_payoff dc_stats_payoff(const dc_stats *stats, const dc_tally *tally) {
    dc_payoff payoff = {.round_ms = dc_timings_cost(&tally->round_ms),
                        .plain_ms = stats->options.plain_ms,
                        .source = DC_PLAIN_GIVEN};
    if (!(payoff.plain_ms > 0)) {
        const dc_timings *steps = tally->plain_ms.steps ? &tally->plain_ms : &stats->total.plain_ms;
        payoff.plain_ms = stats->plain_run_ms > 0 ? stats->plain_run_ms : dc_timings_cost(steps);
        payoff.source = DC_PLAIN_MEASURED;
    }
    if (!(payoff.plain_ms > 0)) {
        payoff.plain_ms = dc_timings_mean(&tally->round_ms, "verify");
        payoff.source = DC_PLAIN_ASSUMED;
    }
    payoff.break_even = dc_share(payoff.round_ms, payoff.plain_ms);
    payoff.speedup = dc_share(dc_tally_emitted_per_verify(tally), payoff.break_even);
    return payoff;
}
