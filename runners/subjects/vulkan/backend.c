/* `--backend vulkan`: the engine's count tables lie in a device buffer, and shaders rewrite and pick. */
#include <stdlib.h>
#include <string.h>

#include "runners/subjects/vulkan/kernels.h"

typedef struct backend {
    dc_backend_config config;
    dc_gpu *gpu;
    dc_gpu_cell *cells; /* DC_BUFFER_CELLS, [slots][vocab] */
    dc_gpu_row *rows;   /* [max_rows] */
} backend;

static bool vulkan_close(void *state, dc_error *error) {
    backend *self = state;
    const bool quiet = !self->gpu || dc_gpu_close(self->gpu, error);
    free(self->rows);
    free(self);
    return quiet;
}

static bool start(backend *self, dc_error *error) {
    const dc_backend_config *config = &self->config;
    self->rows = calloc(config->max_rows, sizeof *self->rows);
    if (!self->rows)
        return dc_fail_memory(error);
    const dc_gpu_options options = {config->shaders.validation, config->shaders.fault};
    self->gpu = dc_gpu_open(&options, error);
    const size_t bytes = config->slots * config->vocab * sizeof *self->cells;
    self->cells = self->gpu ? dc_gpu_load(self->gpu, DC_BUFFER_CELLS, NULL, bytes, error) : NULL;
    if (self->cells)
        memset(self->cells, 0, bytes);
    return self->cells;
}

static void *vulkan_open(const dc_backend_config *config, dc_error *error) {
    if (!dc_gpu_supports(config->dialect, config->dtype, error))
        return NULL;
    backend *self = calloc(1, sizeof *self);
    if (!self) {
        (void)dc_fail_memory(error);
        return NULL;
    }
    self->config = *config;
    if (start(self, error))
        return self;
    vulkan_close(self, NULL);
    return NULL;
}

static bool vulkan_clear(void *state, size_t slot, dc_error *error) {
    (void)error;
    const backend *self = state;
    memset(self->cells + slot * self->config.vocab, 0, self->config.vocab * sizeof *self->cells);
    return true;
}

static bool vulkan_update(void *state, size_t slot, const dc_count_change *changes, size_t count,
                          dc_error *error) {
    (void)error;
    const backend *self = state;
    dc_gpu_cell *table = self->cells + slot * self->config.vocab;
    for (const dc_count_change *change = changes; change < changes + count; change++) {
        table[change->token].seen += change->seen;
        table[change->token].count += change->count;
    }
    return true;
}

static bool vulkan_rewrite(void *state, const dc_rewrite *rewrite, dc_error *error) {
    const backend *self = state;
    const dc_gpu_shape shape = {self->config.vocab, self->config.vocab, rewrite->rows};
    for (size_t row = 0; row < rewrite->rows; row++) {
        self->rows[row] = dc_gpu_row_of(self->config.dialect, rewrite->slot, rewrite->params);
        self->rows[row].prefix_end = (uint32_t)rewrite->prefix_ends[row];
    }
    const dc_gpu_penalties penalties = {.dialect = self->config.dialect,
                                        .rows = self->rows,
                                        .prefix = rewrite->prefix,
                                        .prefix_count = rewrite->prefix_ends[rewrite->rows - 1],
                                        .biases = rewrite->params->logit_bias,
                                        .bias_count = rewrite->params->logit_bias_count};
    const size_t bytes = shape.rows * shape.width * sizeof *rewrite->logits;
    const float *logits = dc_gpu_load(self->gpu, DC_BUFFER_LOGITS, rewrite->logits, bytes, error);
    if (!logits || !dc_gpu_penalize(self->gpu, shape, &penalties, error))
        return false;
    const int32_t *picks = dc_gpu_argmax(self->gpu, shape, rewrite->banned, rewrite->banned_rows, error);
    if (!picks)
        return false;
    memcpy(rewrite->logits, logits, bytes);
    memcpy(rewrite->picks, picks, rewrite->rows * sizeof *picks);
    return true;
}

const dc_backend dc_backend_vulkan = {"vulkan",
                                      vulkan_open,
                                      vulkan_clear,
                                      vulkan_update,
                                      vulkan_rewrite,
                                      vulkan_close,
                                      .takes_dense_rows = false};
