/* A kit's case, told as a decode: each slot is a request whose step holds the kernel's inputs and output. */
#include <math.h>
#include <string.h>

#include "oracle/kit/kit.h"
#include "reference/half.h"

typedef struct kit_slot {
    const dc_kit *kit;
    const dc_kit_shape *shape;
    void *const *inputs;
    const void *output;
    size_t index;
    dc_kit_events *out;
    dc_request *request;
    dc_params *params;
} kit_slot;

static size_t part_bytes(const kit_slot *self, dc_kit_role role) {
    return dc_kit_array_of(self->kit, self->shape, role).bytes / self->shape->slots;
}

/* The slot's part of an array. */
static const void *part_of(const kit_slot *self, dc_kit_role role) {
    const char *whole = role == dc_kit_output_of(self->shape->kernel) ? self->output : self->inputs[role];
    return whole + part_bytes(self, role) * self->index;
}

static dc_rows logits_of(const kit_slot *self, dc_kit_role role) {
    return (dc_rows){part_of(self, role), self->kit->dtype, self->shape->rows, self->shape->width};
}

static dc_step *add_step(const kit_slot *self) {
    dc_event *event = &self->out->events[self->out->count++];
    *event = (dc_event){.type = DC_EVENT_STEP, .step = {.request = self->request->id}};
    return &event->step;
}

static dc_step *add_round(const kit_slot *self) {
    dc_step *step = add_step(self);
    step->drafts = (dc_ids){part_of(self, DC_KIT_DRAFTS), self->shape->rows - 1};
    return step;
}

/* The checker reads no count table, so a table is spelt out as tokens. */
static bool spell_out(const kit_slot *self, dc_kit_role table, dc_ids *tokens) {
    const int32_t *counts = part_of(self, table);
    size_t total = 0;
    for (size_t id = 0; id < self->shape->vocab; id++)
        total += (size_t)counts[id];
    int32_t *ids = dc_arena_alloc(&self->out->arena, total, sizeof *ids);
    *tokens = (dc_ids){ids, total};
    for (size_t id = 0; ids && id < self->shape->vocab; id++)
        for (int32_t i = 0; i < counts[id]; i++)
            *ids++ = (int32_t)id;
    return tokens->ids != NULL;
}

static bool tell_penalty(const kit_slot *self) {
    static const int32_t ANY_TOKEN = 0; /* a step must select one; what the checker says of it is dropped */
    const dc_kit_settings *settings = part_of(self, DC_KIT_SETTINGS);
    self->params->repetition_penalty = settings->repetition;
    self->params->frequency_penalty = settings->frequency;
    self->params->presence_penalty = settings->presence;
    dc_ids output;
    if (!spell_out(self, DC_KIT_PROMPT_COUNTS, &self->request->prompt) ||
        !spell_out(self, DC_KIT_OUTPUT_COUNTS, &output))
        return false;
    if (output.count) {
        dc_step *past = add_step(self);
        past->tokens = output;
        past->uncaptured = true;
    }
    dc_step *step = add_round(self);
    step->tokens = (dc_ids){&ANY_TOKEN, 1};
    step->raw = logits_of(self, DC_KIT_LOGITS);
    step->penalized = logits_of(self, DC_KIT_PENALIZED);
    return true;
}

/* Rows are given as penalized too, which holds a pick to their exact values. */
static bool tell_argmax(const kit_slot *self) {
    const dc_rows logits = logits_of(self, DC_KIT_LOGITS);
    const int32_t *tokens = part_of(self, DC_KIT_TOKENS);
    for (size_t row = 0; row < logits.count; row++) {
        dc_step *step = add_step(self);
        step->tokens = (dc_ids){tokens + row, 1};
        step->raw = step->penalized = (dc_rows){dc_row_at(&logits, row), logits.dtype, 1, logits.width};
    }
    return true;
}

/* Up to the last token. A -1 ahead of that, or a round of nothing else, stays in and is refused as a pick. */
static dc_ids emitted_tokens(const kit_slot *self) {
    dc_ids tokens = {part_of(self, DC_KIT_TOKENS), self->shape->rows};
    while (tokens.count > 1 && tokens.ids[tokens.count - 1] == DC_KIT_NO_TOKEN)
        tokens.count--;
    return tokens;
}

static bool tell_accept_greedy(const kit_slot *self) {
    dc_step *step = add_round(self);
    step->tokens = emitted_tokens(self);
    step->raw = step->penalized = logits_of(self, DC_KIT_LOGITS);
    return true;
}

/* The checker takes logits, so it gets log p at temperature 1. That moves p by about 1e-7 of itself. */
static bool tell_accept_sampled(const kit_slot *self) {
    const size_t rows = self->shape->rows, width = self->shape->width;
    float *logits = dc_arena_alloc(&self->out->arena, rows * width, sizeof *logits);
    dc_uniform *uniforms = dc_arena_alloc(&self->out->arena, rows - 1, sizeof *uniforms);
    if (!logits || !uniforms)
        return false;
    const float *p = part_of(self, DC_KIT_P), *u_accept = part_of(self, DC_KIT_U_ACCEPT);
    for (size_t i = 0; i < rows * width; i++)
        logits[i] = p[i] > 0 ? logf(p[i]) : -INFINITY;
    for (size_t i = 0; i < rows - 1; i++)
        uniforms[i] = (dc_uniform){true, u_accept[i]};
    self->params->temperature = 1;
    dc_step *step = add_round(self);
    step->tokens = emitted_tokens(self);
    step->raw = step->penalized = (dc_rows){logits, DC_F32, rows, width};
    step->q = (dc_rows){part_of(self, DC_KIT_Q), DC_F32, rows - 1, width};
    step->u_accept = uniforms;
    step->u_accept_count = rows - 1;
    step->u_sample = (dc_uniform){!self->kit->any_draw, *(const float *)part_of(self, DC_KIT_U_SAMPLE)};
    return true;
}

/* Gives the request the slot's settings, and returns the slot's row. */
static dc_rows tell_sampler(const kit_slot *self) {
    self->params->temperature = *(const float *)part_of(self, DC_KIT_TEMPERATURE);
    self->params->top_k = *(const int32_t *)part_of(self, DC_KIT_TOP_K);
    self->params->top_p = *(const float *)part_of(self, DC_KIT_TOP_P);
    self->params->min_p = *(const float *)part_of(self, DC_KIT_MIN_P);
    dc_rows row = {self->inputs[DC_KIT_LOGITS], self->kit->dtype, 1, self->shape->width};
    row.data = dc_row_at(&row, (size_t) * (const int32_t *)part_of(self, DC_KIT_ROW_OF));
    return row;
}

/* A step must select a token, so it takes one that was kept. */
static bool tell_truncate(const kit_slot *self) {
    const void *masked = part_of(self, DC_KIT_MASKED);
    int32_t *ids = dc_arena_alloc(&self->out->arena, self->shape->vocab, sizeof *ids);
    dc_ids *kept = dc_arena_alloc(&self->out->arena, 1, sizeof *kept);
    if (!ids || !kept)
        return false;
    *kept = (dc_ids){ids, 0};
    for (size_t id = 0; id < self->shape->vocab; id++)
        if (dc_row_value(masked, self->kit->dtype, id) != -INFINITY)
            ids[kept->count++] = (int32_t)id;
    dc_step *step = add_step(self);
    step->raw = step->penalized = tell_sampler(self);
    step->tokens = (dc_ids){ids, 1};
    step->kept = kept;
    step->kept_count = 1;
    return true;
}

static bool tell_sample(const kit_slot *self) {
    const dc_rows row = tell_sampler(self);
    const int32_t *tokens = part_of(self, DC_KIT_TOKENS);
    for (size_t draw = 0; draw < self->shape->rows; draw++) {
        dc_step *step = add_step(self);
        step->tokens = (dc_ids){tokens + draw, 1};
        step->raw = step->penalized = row;
    }
    return true;
}

static bool repeats_earlier_slot(const kit_slot *self) {
    static const dc_kit_role ROLES[] = {DC_KIT_ROW_OF, DC_KIT_TEMPERATURE, DC_KIT_TOP_K,
                                        DC_KIT_TOP_P,  DC_KIT_MIN_P,       DC_KIT_MASKED};
    bool same = false;
    kit_slot earlier = *self;
    for (earlier.index = 0; !same && earlier.index < self->index; earlier.index++) {
        same = true;
        for (size_t i = 0; same && i < DC_COUNT(ROLES); i++)
            same =
                memcmp(part_of(self, ROLES[i]), part_of(&earlier, ROLES[i]), part_bytes(self, ROLES[i])) == 0;
    }
    return same;
}

bool dc_kit_events_of(const dc_kit *kit, const dc_kit_case *made, const void *output, dc_kit_events *events) {
    static bool (*const TELL[DC_KERNEL_COUNT])(const kit_slot *) = {
        tell_penalty, tell_argmax, tell_accept_greedy, tell_accept_sampled, tell_truncate, tell_sample};
    const dc_kit_shape *shape = &made->shape;
    *events = (dc_kit_events){0};
    events->events = dc_arena_alloc(&events->arena, shape->slots * (shape->rows + 2), sizeof(dc_event));
    for (size_t index = 0; index < shape->slots; index++) {
        kit_slot slot = {kit, shape, made->inputs, output, index, events, NULL, NULL};
        if (shape->kernel == DC_KERNEL_TRUNCATE && repeats_earlier_slot(&slot)) {
            events->repeats++;
            continue;
        }
        const char *id = dc_arena_printf(&events->arena, "%s/lane-%zu", shape->name, index);
        dc_params *params = dc_arena_alloc(&events->arena, 1, sizeof *params);
        if (!events->events || !id || !params)
            return false;
        *params = dc_default_params();
        dc_event *start = &events->events[events->count++];
        *start = (dc_event){.type = DC_EVENT_REQUEST, .request = {.id = id, .params = params}};
        slot.request = &start->request;
        slot.params = params;
        if (!TELL[shape->kernel](&slot))
            return false;
    }
    return true;
}
