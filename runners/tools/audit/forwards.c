#include "runners/tools/audit/forwards.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/compare/rows.h"
#include "oracle/follow/follower.h"
#include "reference/half.h"

/* Rows of a request that are compared, and a bound on those held at once. */
enum { FIRST_ROWS = 4, MOST_HELD_BYTES = 256 << 20 };
/* `compare` allows 0.1 in f32. A quantized model rounds its activations, which a row does not show. */
#define LEAST_LIMIT 2.0

typedef struct followed_forward {
    uint64_t history; /* a hash of the seed and the tokens so far */
    size_t rows, compared;
    double sum, furthest, limit;
} followed_forward;

typedef struct forward_reader {
    size_t vocab, held_bytes;
    dc_map rows; /* by history: the first row seen there, until it has been compared */
    float *row;
} forward_reader;

static uint64_t extend(uint64_t history, dc_ids tokens) {
    for (size_t i = 0; i < tokens.count; i++)
        history = dc_mix(history + (uint32_t)tokens.ids[i] + 1);
    return history;
}

static bool take_row(forward_reader *reader, followed_forward *request, const dc_rows *raw) {
    const size_t bytes = reader->vocab * sizeof *reader->row;
    for (size_t i = 0; i < reader->vocab; i++)
        reader->row[i] = dc_row_value(raw->data, raw->dtype, i);
    char key[24];
    snprintf(key, sizeof key, "%" PRIx64, request->history);
    dc_map_entry *entry = dc_map_insert(&reader->rows, key);
    if (!entry)
        return false;
    if (!entry->value) {
        entry->value = reader->held_bytes + bytes <= MOST_HELD_BYTES ? malloc(bytes) : NULL;
        if (entry->value)
            memcpy(entry->value, reader->row, bytes);
        reader->held_bytes += entry->value ? bytes : 0;
        return true;
    }
    dc_row_distance apart;
    if (!dc_row_distance_of(entry->value, reader->row, reader->vocab, 0, &apart))
        return false;
    const dc_dtype precision = dc_row_precision(reader->row, reader->vocab, raw->dtype);
    request->limit = fmax(LEAST_LIMIT, 2 * dc_default_threshold(reader->row, reader->vocab, precision));
    request->sum += apart.distance;
    request->furthest = fmax(request->furthest, apart.distance);
    request->compared++;
    return true;
}

static void conclude_request(const dc_followed *followed, dc_forwards *forwards) {
    const followed_forward *request = followed->own;
    const bool far = !(request->sum <= request->limit * (double)request->compared &&
                       request->furthest <= 2 * request->limit);
    dc_rare_observe(&forwards->suspicion, far, DC_SOFT_SIGN_RATE);
    if (!far) {
        forwards->drift = fmax(forwards->drift, request->furthest);
    } else if (!(request->furthest <= forwards->furthest)) {
        forwards->furthest = request->furthest;
        forwards->limit = request->limit;
        forwards->seed = followed->params.seed;
    }
}

static bool take_event(forward_reader *reader, const dc_map *seeds, dc_followed *followed,
                       const dc_event *event, dc_forwards *forwards) {
    followed_forward *request = followed->own;
    if (event->type == DC_EVENT_REQUEST) {
        char seed[24];
        snprintf(seed, sizeof seed, "%" PRIu64, followed->params.seed);
        if (!followed->params.has_seed || followed->params.temperature != 0 || !dc_map_find(seeds, seed))
            return true;
        followed->own = request = dc_arena_alloc(&followed->arena, 1, sizeof *request);
        if (request)
            request->history = extend(followed->params.seed, event->request.prompt);
        return request != NULL;
    }
    if (request && event->type == DC_EVENT_FINISH && request->compared)
        conclude_request(followed, forwards);
    if (!request || event->type != DC_EVENT_STEP)
        return true;
    const bool ok = event->step.uncaptured || !event->step.raw.count || request->rows++ >= FIRST_ROWS ||
                    take_row(reader, request, &event->step.raw);
    request->history = extend(request->history, event->step.tokens);
    return ok;
}

bool dc_forwards_compare(const char *path, const dc_map *seeds, dc_forwards *forwards, dc_error *error) {
    dc_trace *trace = dc_trace_open(path, NULL, error);
    if (!trace)
        return false;
    forward_reader reader = {.vocab = dc_trace_header_of(trace)->vocab};
    reader.row = malloc(reader.vocab * sizeof *reader.row);
    dc_follower follower = {0};
    dc_event event;
    dc_read read = DC_READ_ERROR;
    bool ok = reader.row || dc_fail_memory(error);
    while (ok && (read = dc_trace_next(trace, &event, error)) == DC_READ_EVENT) {
        dc_followed *followed = dc_follow(&follower, &event, error);
        ok = followed && (take_event(&reader, seeds, followed, &event, forwards) || dc_fail_memory(error));
    }
    dc_follower_free(&follower);
    dc_map_free(&reader.rows, free);
    free(reader.row);
    dc_trace_close(trace);
    return ok && read == DC_READ_END;
}
