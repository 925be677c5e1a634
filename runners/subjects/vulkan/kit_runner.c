#include "runners/subjects/vulkan/kit_runner.h"

#include <stdlib.h>
#include <string.h>

#include "runners/subjects/vulkan/kernels.h"
#include "support/rng.h"

typedef struct case_run {
    dc_gpu *gpu;
    const dc_kit *kit;
    const dc_kit_shape *shape;
    void *inputs[DC_KIT_ROLE_COUNT];
    dc_arena arena;
    dc_error *error;
} case_run;

/* A kernel's host code. It returns the device memory that holds the output, or NULL. */
typedef const void *run_kernel(case_run *self);

static void *load(const case_run *self, dc_gpu_buffer buffer, dc_kit_role role) {
    const size_t bytes = dc_kit_array_of(self->kit, self->shape, role).bytes;
    return dc_gpu_load(self->gpu, buffer, self->inputs[role], bytes, self->error);
}

static dc_gpu_shape logit_shape(const dc_kit_shape *shape) {
    return (dc_gpu_shape){shape->vocab, shape->width, shape->slots * shape->rows};
}

static bool load_cells(const case_run *self) {
    const dc_dialect *dialect = &self->kit->dialect;
    const int32_t *prompt = self->inputs[DC_KIT_PROMPT_COUNTS], *output = self->inputs[DC_KIT_OUTPUT_COUNTS];
    const size_t count = self->shape->slots * self->shape->vocab;
    dc_gpu_cell *cells = dc_gpu_load(self->gpu, DC_BUFFER_CELLS, NULL, count * sizeof *cells, self->error);
    for (size_t i = 0; cells && i < count; i++) {
        cells[i].seen = output[i] + (dialect->repetition_reads == DC_READS_ALL ? prompt[i] : 0);
        cells[i].count = output[i] + (dialect->counts_read == DC_READS_ALL ? prompt[i] : 0);
    }
    return cells;
}

static void describe_slot(const case_run *self, size_t slot, dc_gpu_row *rows, dc_count_change *prefix) {
    const dc_kit_settings *settings = (const dc_kit_settings *)self->inputs[DC_KIT_SETTINGS] + slot;
    const int32_t *drafts = self->inputs[DC_KIT_DRAFTS];
    const dc_dialect *dialect = &self->kit->dialect;
    dc_params params = dc_default_params();
    params.repetition_penalty = settings->repetition;
    params.frequency_penalty = settings->frequency;
    params.presence_penalty = settings->presence;
    const size_t row_count = self->shape->rows, first_draft = slot * (row_count - 1);
    for (size_t i = 0; i < row_count; i++) {
        dc_gpu_row *row = &rows[slot * row_count + i];
        *row = dc_gpu_row_of(dialect, slot, &params);
        row->prefix_begin = (uint32_t)first_draft;
        row->prefix_end = (uint32_t)(first_draft + (dialect->drafts_counted ? i : 0));
        if (i < row_count - 1)
            prefix[first_draft + i] = (dc_count_change){drafts[first_draft + i], 1, 1};
    }
}

static const void *run_penalty(case_run *self) {
    const dc_gpu_shape shape = logit_shape(self->shape);
    const size_t draft_count = shape.rows - self->shape->slots;
    dc_gpu_row *rows = dc_arena_alloc(&self->arena, shape.rows, sizeof *rows);
    dc_count_change *prefix = dc_arena_alloc(&self->arena, draft_count, sizeof *prefix);
    if (!rows || !prefix) {
        (void)dc_fail_memory(self->error);
        return NULL;
    }
    for (size_t slot = 0; slot < self->shape->slots; slot++)
        describe_slot(self, slot, rows, prefix);
    const dc_gpu_penalties penalties = {&self->kit->dialect, rows, prefix, draft_count, NULL, 0};
    const void *logits = load(self, DC_BUFFER_LOGITS, DC_KIT_LOGITS);
    return logits && load_cells(self) && dc_gpu_penalize(self->gpu, shape, &penalties, self->error) ? logits
                                                                                                    : NULL;
}

static const void *run_argmax(case_run *self) {
    if (!load(self, DC_BUFFER_LOGITS, DC_KIT_LOGITS))
        return NULL;
    return dc_gpu_argmax(self->gpu, logit_shape(self->shape), (dc_ids){0}, 0, self->error);
}

static const void *run_accept(const case_run *self, dc_dispatch dispatch) {
    const dc_kit_shape *shape = self->shape;
    const size_t constants[] = {shape->vocab, shape->width, shape->slots, shape->rows};
    for (size_t i = 0; i < DC_COUNT(constants); i++)
        dispatch.constants[i] = (uint32_t)constants[i];
    const void *tokens =
        dc_gpu_load_no_tokens(self->gpu, DC_BUFFER_TOKENS, shape->slots * shape->rows, self->error);
    const bool ok = tokens && load(self, DC_BUFFER_DRAFTS, DC_KIT_DRAFTS) &&
                    dc_gpu_run(self->gpu, &dispatch, self->error);
    return ok ? tokens : NULL;
}

static const void *run_accept_greedy(case_run *self) {
    const dc_dispatch dispatch = {.shader = DC_SHADER_ACCEPT_GREEDY,
                                  .bindings = {DC_BUFFER_PICKS, DC_BUFFER_DRAFTS, DC_BUFFER_TOKENS},
                                  .groups_x = 1,
                                  .groups_y = 1};
    return run_argmax(self) ? run_accept(self, dispatch) : NULL;
}

static const void *run_accept_sampled(case_run *self) {
    const dc_dispatch dispatch = {.shader = DC_SHADER_ACCEPT_SAMPLED,
                                  .bindings = {DC_BUFFER_P, DC_BUFFER_Q, DC_BUFFER_DRAFTS, DC_BUFFER_U_ACCEPT,
                                               DC_BUFFER_U_SAMPLE, DC_BUFFER_TOKENS},
                                  .groups_x = 1,
                                  .groups_y = self->shape->slots};
    const bool loaded = load(self, DC_BUFFER_P, DC_KIT_P) && load(self, DC_BUFFER_Q, DC_KIT_Q) &&
                        load(self, DC_BUFFER_U_ACCEPT, DC_KIT_U_ACCEPT) &&
                        load(self, DC_BUFFER_U_SAMPLE, DC_KIT_U_SAMPLE);
    return loaded ? run_accept(self, dispatch) : NULL;
}

/* truncate.comp's Slot. */
typedef struct gpu_slot {
    uint32_t row, top_k;
    float temperature, top_p, min_p;
} gpu_slot;

static bool load_slots(const case_run *self) {
    const int32_t *row_of = self->inputs[DC_KIT_ROW_OF], *top_k = self->inputs[DC_KIT_TOP_K];
    const float *temperature = self->inputs[DC_KIT_TEMPERATURE], *top_p = self->inputs[DC_KIT_TOP_P],
                *min_p = self->inputs[DC_KIT_MIN_P];
    gpu_slot *slots =
        dc_gpu_load(self->gpu, DC_BUFFER_ROWS, NULL, self->shape->slots * sizeof *slots, self->error);
    for (size_t i = 0; slots && i < self->shape->slots; i++) {
        if (row_of[i] < 0 || row_of[i] >= DC_KIT_DISTINCT_ROWS)
            return dc_fail(self->error, "row_of.bin names a row that logits.bin lacks");
        slots[i] = (gpu_slot){(uint32_t)row_of[i], (uint32_t)top_k[i], temperature[i], top_p[i], min_p[i]};
    }
    return slots;
}

static const void *run_truncate(case_run *self) {
    const dc_kit_shape *shape = self->shape;
    uint32_t order = 0;
    for (size_t place = 0; place < DC_STAGE_COUNT; place++)
        order |= (uint32_t)self->kit->dialect.sampler_order[place] << 2 * place;
    const dc_dispatch dispatch = {.shader = DC_SHADER_TRUNCATE,
                                  .bindings = {DC_BUFFER_LOGITS, DC_BUFFER_ROWS, DC_BUFFER_MASKED},
                                  .constants = {shape->vocab, shape->width, order},
                                  .groups_x = 1,
                                  .groups_y = shape->slots};
    const size_t bytes = dc_kit_array_of(self->kit, shape, DC_KIT_MASKED).bytes;
    void *masked = dc_gpu_load(self->gpu, DC_BUFFER_MASKED, NULL, bytes, self->error);
    if (!masked)
        return NULL;
    memset(masked, 0xff, bytes); /* NaN, so that no logit which the shader skips can pass */
    const bool ok = load(self, DC_BUFFER_LOGITS, DC_KIT_LOGITS) && load_slots(self) &&
                    dc_gpu_run(self->gpu, &dispatch, self->error);
    return ok ? masked : NULL;
}

static const void *run_sample(case_run *self) {
    const dc_kit_shape *shape = self->shape;
    const uint64_t seed = dc_mix((uint64_t)self->kit->seed + dc_hash(shape->name, strlen(shape->name)));
    const dc_dispatch dispatch = {.shader = DC_SHADER_SAMPLE,
                                  .bindings = {DC_BUFFER_MASKED, DC_BUFFER_ROWS, DC_BUFFER_TOKENS},
                                  .constants = {shape->vocab, shape->width, shape->rows, (uint32_t)seed},
                                  .groups_x = (shape->rows + DC_GPU_TILE - 1) / DC_GPU_TILE,
                                  .groups_y = shape->slots};
    const void *tokens =
        dc_gpu_load_no_tokens(self->gpu, DC_BUFFER_TOKENS, shape->slots * shape->rows, self->error);
    return tokens && run_truncate(self) && dc_gpu_run(self->gpu, &dispatch, self->error) ? tokens : NULL;
}

/* A shader indexes with these, so a damaged file must not reach it. */
static bool drafts_are_tokens(const case_run *self) {
    const int32_t *drafts = self->inputs[DC_KIT_DRAFTS];
    for (size_t i = 0; drafts && i < self->shape->slots * (self->shape->rows - 1); i++)
        if (drafts[i] < 0 || (size_t)drafts[i] >= self->shape->vocab)
            return dc_fail(self->error, "drafts.bin holds an id outside the vocabulary");
    return true;
}

bool dc_gpu_run_case(dc_gpu *gpu, const dc_kit *kit, const char *folder, const dc_kit_shape *shape,
                     dc_error *error) {
    static run_kernel *const KERNELS[DC_KERNEL_COUNT] = {run_penalty,        run_argmax,   run_accept_greedy,
                                                         run_accept_sampled, run_truncate, run_sample};
    case_run self = {.gpu = gpu, .kit = kit, .shape = shape, .error = error};
    bool ok = true;
    for (dc_kit_role role = 0; ok && role < DC_KIT_ROLE_COUNT; role++) {
        if (!dc_kit_is_input(shape->kernel, role))
            continue;
        self.inputs[role] = dc_kit_file_read((dc_kit_file){kit, folder, shape, role}, error);
        ok = self.inputs[role];
    }
    const void *output = ok && drafts_are_tokens(&self) ? KERNELS[shape->kernel](&self) : NULL;
    ok = output &&
         dc_kit_file_write((dc_kit_file){kit, folder, shape, dc_kit_output_of(shape->kernel)}, output, error);
    for (size_t role = 0; role < DC_KIT_ROLE_COUNT; role++)
        free(self.inputs[role]);
    dc_arena_free(&self.arena);
    return ok || dc_fail_within(error, "case %s", shape->name);
}
