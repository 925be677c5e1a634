#include "bench/speed/workload.h"

#include "reference/pick.h"
#include "support/rng.h"

static void store(char *row, dc_dtype dtype, size_t id, float value) {
    if (dtype == DC_F32)
        memcpy(row + 4 * id, &value, 4);
    else
        memcpy(row + 2 * id, &(uint16_t){dc_half_from_float(dtype, value)}, 2);
}

/* Bell-shaped, with a few likely tokens, as a model's logits are. */
static float draw_logit(dc_rng *rng, size_t vocab) {
    const float bell = dc_rng_float(rng) + dc_rng_float(rng) + dc_rng_float(rng) + dc_rng_float(rng) - 2;
    return dc_rng_below(rng, (uint32_t)vocab) < 8 ? 14 + 4 * bell : 4 * bell;
}

static void note(dc_token *states, int32_t id, bool is_output) {
    states[id].seen++;
    states[id].count += is_output;
    states[id].present |= is_output;
}

bool workload_make(workload *load, workload_shape shape) {
    *load = (workload){
        .shape = shape, .params = dc_default_params(), .row_bytes = shape.vocab * dc_dtype_size(shape.dtype)};
    dc_params *params = &load->params;
    params->repetition_penalty = 1.3;
    params->frequency_penalty = 0.3;
    params->presence_penalty = 0.7;
    params->temperature = shape.temperature;
    params->top_p = shape.top_p;
    params->has_seed = true; /* a replay is not a fresh draw */
    load->tokens = dc_arena_alloc(&load->arena, shape.history + shape.rows, sizeof *load->tokens);
    char *bytes = dc_arena_alloc(&load->arena, 2 * shape.rows * load->row_bytes + 64, 1);
    dc_token *states = dc_arena_alloc(&load->arena, shape.vocab, sizeof *states);
    float *logits = dc_arena_alloc(&load->arena, shape.vocab, sizeof *logits);
    if (!load->tokens || !bytes || !states || !logits)
        return false;
    load->raw = bytes + (-(uintptr_t)bytes & 63);
    load->penalized = load->raw + shape.rows * load->row_bytes;
    /* Uniform ids are the hard case: nearly every token of the history touches another cache line. */
    dc_rng rng = {1};
    for (size_t at = 0; at < shape.history; at++) {
        load->tokens[at] = (int32_t)dc_rng_below(&rng, (uint32_t)shape.vocab);
        note(states, load->tokens[at], at >= shape.history / 2);
    }
    const dc_rule rule = {dc_dialect_preset(WORKLOAD_DIALECT), params->repetition_penalty,
                          params->frequency_penalty, params->presence_penalty, shape.dtype};
    const dc_form form = {DC_DIVIDE, DC_SEQUENTIAL, false};
    for (size_t row = 0; row < shape.rows; row++) {
        for (size_t id = 0; id < shape.vocab; id++) {
            const float raw = dc_round_to(shape.dtype, draw_logit(&rng, shape.vocab));
            logits[id] = states[id].seen
                             ? dc_round_to(shape.dtype, dc_penalize(&rule, form, &states[id], raw).value)
                             : raw;
            store(load->raw + row * load->row_bytes, shape.dtype, id, raw);
            store(load->penalized + row * load->row_bytes, shape.dtype, id, logits[id]);
        }
        load->tokens[shape.history + row] = (int32_t)dc_best_token(logits, shape.vocab);
        note(states, load->tokens[shape.history + row], true);
    }
    return true;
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
        const size_t row = (index - 2) * WORKLOAD_ROWS_PER_STEP;
        const int32_t *tokens = load->tokens + shape->history + row;
        const dc_rows raw = {load->raw + row * load->row_bytes, shape->dtype, WORKLOAD_ROWS_PER_STEP,
                             shape->vocab};
        *event = (dc_event){.type = DC_EVENT_STEP,
                            .step = {.request = id,
                                     .drafts = {tokens, WORKLOAD_ROWS_PER_STEP - 1},
                                     .tokens = {tokens, WORKLOAD_ROWS_PER_STEP},
                                     .raw = raw,
                                     .penalized = raw}};
        event->step.penalized.data = load->penalized + row * load->row_bytes;
    } else {
        *event = (dc_event){.type = DC_EVENT_FINISH, .finish = {.request = id}};
    }
    return index <= steps + 2;
}
