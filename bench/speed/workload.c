#include "bench/speed/workload.h"

#include <math.h>

#include "reference/pick.h"
#include "reference/sampler.h"
#include "support/rng.h"

enum { LIKELY_TOKENS = 8 };

/* What is needed only while the rows are made. The arrays have a place for each token. */
typedef struct maker {
    workload *load;
    dc_rng rng;
    dc_token *states;
    float *bell, *logits;
    dc_candidate *candidates;
} maker;

static void store(const dc_rows *rows, size_t row, const float *values) {
    char *bytes = (char *)dc_row_at(rows, row);
    if (rows->dtype == DC_F32)
        memcpy(bytes, values, rows->width * sizeof *values);
    for (size_t id = 0; rows->dtype != DC_F32 && id < rows->width; id++)
        memcpy(bytes + 2 * id, &(uint16_t){dc_half_from_float(rows->dtype, values[id])}, 2);
}

static float draw_bell(dc_rng *rng) {
    return 4 * (dc_rng_float(rng) + dc_rng_float(rng) + dc_rng_float(rng) + dc_rng_float(rng) - 2);
}

/* Uniform ids are the hard case: nearly every one touches another cache line. */
static int32_t draw_id(maker *self) {
    return (int32_t)dc_rng_below(&self->rng, (uint32_t)self->load->shape.vocab);
}

/* Bell-shaped, with a few likely tokens, as a model's logits are. */
static void draw_raw(maker *self) {
    const workload_shape *shape = &self->load->shape;
    const size_t turn = (size_t)draw_id(self);
    memcpy(self->logits, self->bell + turn, (shape->vocab - turn) * sizeof(float));
    memcpy(self->logits + shape->vocab - turn, self->bell, turn * sizeof(float));
    for (int i = 0; i < LIKELY_TOKENS; i++) {
        const int32_t id = draw_id(self);
        self->logits[id] = dc_round_to(shape->raw, 14 + draw_bell(&self->rng));
    }
}

static void penalize(maker *self) {
    const workload *load = self->load;
    const dc_params *params = &load->params;
    const dc_rule rule = {dc_dialect_preset(load->dialect), params->repetition_penalty,
                          params->frequency_penalty, params->presence_penalty, load->shape.penalized};
    const dc_form form = {DC_DIVIDE, DC_SEQUENTIAL, false};
    const float nearly_inverse = nextafterf(1 / (float)rule.repetition, 1);
    for (size_t id = 0; id < load->shape.vocab; id++) {
        if (!self->states[id].seen)
            continue;
        dc_token token = self->states[id];
        if (load->shape.approximate && self->logits[id] > 0) {
            self->logits[id] *= nearly_inverse;
            token.seen = 0;
        }
        self->logits[id] = dc_round_to(rule.dtype, dc_penalize(&rule, form, &token, self->logits[id]).value);
    }
}

static bool draw_mask(maker *self, dc_ids *mask) {
    const workload_shape *shape = &self->load->shape;
    const size_t count = shape->banned + shape->allowed;
    int32_t *ids = dc_arena_alloc(&self->load->arena, count + 1, sizeof *ids);
    if (!ids)
        return false;
    for (size_t i = 0; i < count; i++) /* one from each of `count` equal parts */
        ids[i] = (int32_t)(i * (shape->vocab / count) + (size_t)draw_id(self) % (shape->vocab / count));
    *mask = (dc_ids){ids, count};
    for (size_t id = 0, next = 0; count && id < shape->vocab; id++) {
        const bool listed = next < count && (size_t)ids[next] == id;
        next += listed;
        if (listed == (shape->banned != 0))
            self->logits[id] = -INFINITY;
    }
    return true;
}

static int32_t select_token(maker *self) {
    const workload *load = self->load;
    const int32_t best = (int32_t)dc_best_token(self->logits, load->shape.vocab);
    if (load->shape.temperature == 0)
        return best;
    const dc_sampler sampler = dc_sampler_of(dc_dialect_preset(load->dialect), &load->params);
    dc_candidates left = {.items = self->candidates, .scale = {.temperature = 1}};
    dc_list_candidates(&left, self->logits, load->shape.vocab,
                       self->logits[best] - 18 * load->shape.temperature, -INFINITY);
    dc_sampler_run(&sampler, true, &left);
    double goal = dc_rng_double(&self->rng) * dc_mass_of(&left).total;
    size_t index = 0;
    for (; index + 1 < left.count && goal >= dc_weight(&left, index); index++)
        goal -= dc_weight(&left, index);
    return left.items[index].id;
}

static void append(maker *self, size_t position, int32_t id) {
    const bool is_output = position >= self->load->shape.history / 2;
    self->load->tokens[position] = id;
    self->states[id].seen++;
    self->states[id].count += is_output;
    self->states[id].present |= is_output;
}

static bool make_rows(workload *load) {
    const workload_shape *shape = &load->shape;
    maker self = {.load = load,
                  .rng = {1},
                  .states = dc_arena_alloc(&load->arena, shape->vocab, sizeof(dc_token)),
                  .bell = dc_arena_alloc(&load->arena, shape->vocab, sizeof(float)),
                  .logits = dc_arena_alloc(&load->arena, shape->vocab, sizeof(float)),
                  .candidates = dc_arena_alloc(&load->arena, shape->vocab, sizeof(dc_candidate))};
    if (!self.states || !self.bell || !self.logits || !self.candidates)
        return false;
    for (size_t id = 0; id < shape->vocab; id++)
        self.bell[id] = dc_round_to(shape->raw, draw_bell(&self.rng));
    for (size_t at = 0; at < shape->history; at++)
        append(&self, at, draw_id(&self));
    for (size_t row = 0; row < shape->rows; row++) {
        draw_raw(&self);
        store(&load->raw, row, self.logits);
        penalize(&self);
        if (!draw_mask(&self, &load->masks[row]))
            return false;
        store(&load->penalized, row, self.logits);
        append(&self, shape->history + row, select_token(&self));
    }
    return true;
}

bool workload_make(workload *load, workload_shape shape) {
    const size_t values = shape.rows * shape.vocab, raw_size = values * dc_dtype_size(shape.raw);
    *load = (workload){.shape = shape,
                       .dialect = shape.approximate ? "vllm@0.35" : "vllm",
                       .params = dc_default_params(),
                       .size = raw_size + values * dc_dtype_size(shape.penalized)};
    dc_params *params = &load->params;
    params->repetition_penalty = 1.3;
    params->frequency_penalty = 0.3;
    params->presence_penalty = 0.7;
    params->temperature = shape.temperature;
    params->top_p = shape.top_p;
    params->has_seed = true; /* a replay is not a fresh draw */
    load->tokens = dc_arena_alloc(&load->arena, shape.history + shape.rows, sizeof *load->tokens);
    load->masks = dc_arena_alloc(&load->arena, shape.rows, sizeof *load->masks);
    char *bytes = dc_arena_alloc(&load->arena, load->size + 64, 1);
    if (!load->tokens || !load->masks || !bytes)
        return false;
    load->bytes = bytes + (-(uintptr_t)bytes & 63);
    load->raw = (dc_rows){load->bytes, shape.raw, shape.rows, shape.vocab};
    load->penalized = (dc_rows){load->bytes + raw_size, shape.penalized, shape.rows, shape.vocab};
    return make_rows(load);
}

static dc_rows rows_of_step(const dc_rows *all, size_t first) {
    return (dc_rows){dc_row_at(all, first), all->dtype, WORKLOAD_ROWS_PER_STEP, all->width};
}

static dc_step step_from(const workload *load, const char *id, size_t row) {
    const workload_shape *shape = &load->shape;
    const int32_t *tokens = load->tokens + shape->history + row;
    return (dc_step){.request = id,
                     .drafts = {tokens, WORKLOAD_ROWS_PER_STEP - 1},
                     .tokens = {tokens, WORKLOAD_ROWS_PER_STEP},
                     .raw = rows_of_step(&load->raw, row),
                     .penalized = rows_of_step(&load->penalized, row),
                     .banned = shape->banned ? load->masks + row : NULL,
                     .allowed = shape->allowed ? load->masks + row : NULL,
                     .mask_count = shape->banned || shape->allowed ? WORKLOAD_ROWS_PER_STEP : 0};
}

bool workload_event(const workload *load, const char *id, size_t index, dc_event *event) {
    const workload_shape *shape = &load->shape;
    const size_t steps = shape->rows / WORKLOAD_ROWS_PER_STEP, prompt = shape->history / 2;
    if (index == 0) {
        *event = (dc_event){.type = DC_EVENT_REQUEST,
                            .request = {.id = id, .prompt = {load->tokens, prompt}, .params = &load->params}};
    } else if (index == 1) {
        const dc_ids earlier = {load->tokens + prompt, shape->history - prompt};
        *event =
            (dc_event){.type = DC_EVENT_STEP, .step = {.request = id, .tokens = earlier, .uncaptured = true}};
    } else if (index < steps + 2) {
        *event = (dc_event){.type = DC_EVENT_STEP,
                            .step = step_from(load, id, (index - 2) * WORKLOAD_ROWS_PER_STEP)};
    } else {
        *event = (dc_event){.type = DC_EVENT_FINISH, .finish = {.request = id}};
    }
    return index <= steps + 2;
}
