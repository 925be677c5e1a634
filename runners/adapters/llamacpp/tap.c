#include "decodecheck/llama_tap.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reference/settings.h"
#include "runners/adapters/llamacpp/candidates.h"
#include "support/arena.h"

/* What a tap shares with its clones. */
typedef struct origin {
    atomic_size_t users, requests;
    dc_capture *capture;
    size_t vocab;
    dc_request request;
    dc_params params;
    dc_arena arena;
} origin;

typedef struct tokens {
    int32_t *ids;
    size_t count, capacity;
} tokens;

typedef struct tap {
    origin *origin;
    struct llama_sampler *rewrite, *pick;
    char *id;         /* NULL until its request has been written */
    tokens history;   /* the prompt, then every pick */
    size_t inherited; /* picks that a clone took over */
    float *raw, *penalized;
    int32_t last_pick; /* awaits its accept; else -1 */
    /* The step being gathered: its picks are the last `picks` of the history. */
    dc_pending *pending;
    size_t picks;
    bool in_round;
    int32_t anchor;
    tokens drafts;
} tap;

/* The writer has no call for failing it; an event with no request does, and leaves the trace unsealed. */
static bool succeeded(const tap *self, bool ok) {
    if (!ok)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a live tap has its own use of the origin
        dc_capture_finish(self->origin->capture, &(dc_finish){0});
    return ok;
}

static bool append(tokens *list, const int32_t *ids, size_t count) {
    if (!DC_RESERVE(list->ids, list->capacity, list->count + count))
        return false;
    for (size_t i = 0; i < count; i++)
        list->ids[list->count++] = ids[i];
    return true;
}

static int64_t remaining(int64_t limit, size_t used) {
    return limit > (int64_t)used ? limit - (int64_t)used : 0;
}

static bool write_request(tap *self) {
    origin *shared = self->origin;
    const size_t number = ++shared->requests, size = strlen(shared->request.id) + 24;
    if (!(self->id = malloc(size)))
        return false;
    snprintf(self->id, size, "%s", shared->request.id);
    if (number > 1)
        snprintf(self->id, size, "%s/%zu", shared->request.id, number);
    dc_params params = shared->params;
    params.min_tokens = remaining(params.min_tokens, self->inherited);
    if (self->inherited > 0 && params.max_tokens != DC_UNLIMITED)
        params.max_tokens = remaining(params.max_tokens, self->inherited);
    dc_request request = shared->request;
    request.id = self->id;
    request.params = &params;
    request.prompt = (dc_ids){self->history.ids, request.prompt.count + self->inherited};
    return dc_capture_request(shared->capture, &request);
}

/* `last` says that no forward follows, which excuses a round that ends on an accepted draft. */
static void write_step(tap *self, bool last) {
    if (self->picks > 0 && succeeded(self, self->id || write_request(self))) {
        const bool knows_anchor = self->history.count > self->picks;
        const dc_step step = {.request = self->id,
                              .has_anchor = self->in_round && knows_anchor,
                              .anchor = self->anchor,
                              .drafts = {self->drafts.ids, self->drafts.count},
                              .tokens = {self->history.ids + self->history.count - self->picks, self->picks},
                              .cut = last && self->picks <= self->drafts.count};
        dc_capture_commit(self->origin->capture, self->pending, &step);
    }
    self->pending = NULL;
    self->picks = self->drafts.count = 0;
    self->in_round = false;
}

static const char *tap_name(const struct llama_sampler *sampler) {
    (void)sampler;
    return "decodecheck-tap";
}

static void tap_apply(struct llama_sampler *sampler, struct llama_token_data_array *candidates) {
    tap *self = sampler->ctx;
    dc_llama_scatter(self->raw, self->origin->vocab, candidates);
    if (self->rewrite)
        llama_sampler_apply(self->rewrite, candidates);
    dc_llama_scatter(self->penalized, self->origin->vocab, candidates);
    llama_sampler_apply(self->pick, candidates);
    const bool picked = (uint64_t)candidates->selected < candidates->size;
    self->last_pick = picked ? candidates->data[candidates->selected].id : -1;
}

static void keep_pick(tap *self) {
    if (!succeeded(self, append(&self->history, &self->last_pick, 1)))
        return;
    if (self->picks++ == 0)
        self->pending = dc_capture_begin(self->origin->capture);
    dc_capture_rows(self->pending, DC_RAW, self->raw, DC_F32, 1, self->origin->vocab);
    dc_capture_rows(self->pending, DC_PENALIZED, self->penalized, DC_F32, 1, self->origin->vocab);
    if (self->picks > self->drafts.count)
        write_step(self, false);
}

static void tap_accept(struct llama_sampler *sampler, int32_t token) {
    tap *self = sampler->ctx;
    if (self->last_pick >= 0)
        keep_pick(self);
    self->last_pick = -1;
    if (self->rewrite)
        llama_sampler_accept(self->rewrite, token);
    llama_sampler_accept(self->pick, token);
}

static void tap_reset(struct llama_sampler *sampler) {
    tap *self = sampler->ctx;
    write_step(self, true);
    free(self->id);
    self->id = NULL;
    self->history.count = self->origin->request.prompt.count;
    self->inherited = 0;
    self->last_pick = -1;
    if (self->rewrite)
        llama_sampler_reset(self->rewrite);
    llama_sampler_reset(self->pick);
}

static void release(origin *shared, tap *self, struct llama_sampler *rewrite, struct llama_sampler *pick) {
    llama_sampler_free(rewrite);
    llama_sampler_free(pick);
    if (self) {
        free(self->id);
        free(self->history.ids);
        free(self->drafts.ids);
        free(self->raw);
        free(self->penalized);
        free(self);
    }
    if (shared && --shared->users == 0) {
        dc_arena_free(&shared->arena);
        free(shared);
    }
}

static void tap_free(struct llama_sampler *sampler) {
    tap *self = sampler->ctx;
    write_step(self, true);
    release(self->origin, self, self->rewrite, self->pick);
}

static struct llama_sampler *tap_clone(const struct llama_sampler *sampler);

/* Takes over one use of `shared`, and both samplers. */
static struct llama_sampler *make_tap(origin *shared, dc_ids history, struct llama_sampler *rewrite,
                                      struct llama_sampler *pick) {
    static struct llama_sampler_i callbacks = {.name = tap_name,
                                               .accept = tap_accept,
                                               .apply = tap_apply,
                                               .reset = tap_reset,
                                               .clone = tap_clone,
                                               .free = tap_free};
    tap *self = malloc(sizeof *self);
    if (self) {
        *self = (tap){.origin = shared,
                      .rewrite = rewrite,
                      .pick = pick,
                      .inherited = history.count - shared->request.prompt.count,
                      .raw = calloc(shared->vocab, sizeof(float)),
                      .penalized = calloc(shared->vocab, sizeof(float)),
                      .last_pick = -1};
        if (self->raw && self->penalized && pick && append(&self->history, history.ids, history.count))
            return llama_sampler_init(&callbacks, self);
    }
    release(shared, self, rewrite, pick);
    return NULL;
}

static struct llama_sampler *tap_clone(const struct llama_sampler *sampler) {
    const tap *self = sampler->ctx;
    self->origin->users++;
    struct llama_sampler *clone =
        make_tap(self->origin, (dc_ids){self->history.ids, self->history.count},
                 self->rewrite ? llama_sampler_clone(self->rewrite) : NULL, llama_sampler_clone(self->pick));
    if (succeeded(self, clone != NULL) && self->last_pick >= 0) { /* cloned between a pick and its accept */
        tap *copy = clone->ctx;
        copy->inherited += succeeded(self, append(&copy->history, &self->last_pick, 1));
    }
    return clone;
}

static bool copy_request(origin *shared, const dc_request *given) {
    dc_arena *arena = &shared->arena;
    dc_request *request = &shared->request;
    dc_params *params = &shared->params;
    *request = *given;
    request->id = dc_arena_text(arena, given->id ? given->id : "");
    request->prompt.ids = dc_arena_copy(arena, given->prompt.ids, given->prompt.count, sizeof(int32_t));
    dc_label *meta = dc_arena_alloc(arena, given->meta_count, sizeof *meta);
    bool ok = request->id && request->prompt.ids && meta && dc_params_copy(params, given->params, arena);
    for (size_t i = 0; ok && i < given->meta_count; i++) {
        meta[i] =
            (dc_label){dc_arena_text(arena, given->meta[i].key), dc_arena_text(arena, given->meta[i].value)};
        ok = meta[i].key && meta[i].value;
    }
    request->meta = meta;
    return ok;
}

struct llama_sampler *dc_llama_tap(dc_capture *capture, size_t vocab, const dc_request *request,
                                   struct llama_sampler *rewrite, struct llama_sampler *pick) {
    origin *shared = calloc(1, sizeof *shared);
    if (shared) {
        shared->users = 1;
        shared->capture = capture;
        shared->vocab = vocab;
    }
    if (!shared || !pick || !copy_request(shared, request)) {
        if (shared)
            dc_arena_free(&shared->arena);
        free(shared);
        release(NULL, NULL, rewrite, pick);
        return NULL;
    }
    /* Clones draw the same numbers, and a shared seed tells the oracle so. */
    if (!shared->params.has_seed && shared->params.temperature > 0) {
        shared->params.has_seed = true;
        shared->params.seed = llama_sampler_get_seed(pick);
    }
    return make_tap(shared, shared->request.prompt, rewrite, pick);
}

void dc_llama_tap_round(struct llama_sampler *sampler, int32_t anchor, const int32_t *drafts, size_t count) {
    tap *self = sampler->ctx;
    write_step(self, false);
    self->in_round = succeeded(self, append(&self->drafts, drafts, count));
    self->anchor = anchor;
}

void dc_llama_tap_finish(struct llama_sampler *sampler, const dc_finish *given) {
    tap *self = sampler->ctx;
    write_step(self, given->cut || !given->has_output);
    if (!succeeded(self, self->id || write_request(self)))
        return;
    dc_finish finish = *given;
    finish.request = self->id;
    if (self->inherited > 0) {
        finish.rounds = finish.proposed = finish.accepted = (dc_counter){0};
        finish.has_output &= finish.output.count >= self->inherited;
        finish.output = finish.has_output ? (dc_ids){finish.output.ids + self->inherited,
                                                     finish.output.count - self->inherited}
                                          : (dc_ids){0};
    }
    dc_capture_finish(self->origin->capture, &finish);
}
