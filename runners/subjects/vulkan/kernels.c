#include "runners/subjects/vulkan/kernels.h"

#include <float.h>
#include <math.h>

/* penalty.comp's Bias. */
typedef struct gpu_bias {
    int32_t token;
    float value;
} gpu_bias;

static bool allows(unsigned forms, unsigned form) {
    return forms >> form & 1;
}

bool dc_gpu_supports(const dc_dialect *dialect, dc_dtype dtype, dc_error *error) {
    if (dtype != DC_F32)
        return dc_fail(error, "the Vulkan shaders take f32 logits only");
    if (dialect->order != DC_REPETITION_FIRST)
        return dc_fail(error, "the Vulkan shaders apply repetition first, and this dialect does not");
    if (!allows(dialect->grouping, DC_GROUPED) && !allows(dialect->grouping, DC_SEQUENTIAL))
        return dc_fail(error, "the Vulkan shaders need a dialect whose grouping is grouped or sequential");
    return true;
}

dc_gpu_row dc_gpu_row_of(const dc_dialect *dialect, size_t slot, const dc_params *params) {
    dc_gpu_row row = {.slot = (uint32_t)slot,
                      .repetition = (float)params->repetition_penalty,
                      .frequency = (float)params->frequency_penalty,
                      .presence = (float)params->presence_penalty};
    /* A device's division may be approximate and its multiplication may not, so divide only if there is no
     * choice. */
    if (allows(dialect->division, DC_RECIPROCAL))
        row.reciprocal = fminf(1 / row.repetition, FLT_MAX);
    else if (allows(dialect->division, DC_RECIPROCAL_F64))
        row.reciprocal = (float)fmin(1 / params->repetition_penalty, FLT_MAX);
    return row;
}

static bool load_biases(dc_gpu *gpu, const dc_gpu_penalties *job, dc_error *error) {
    gpu_bias *biases = dc_gpu_load(gpu, DC_BUFFER_BIASES, NULL, job->bias_count * sizeof *biases, error);
    for (size_t i = 0; biases && i < job->bias_count; i++)
        biases[i] = (gpu_bias){job->biases[i].token, (float)job->biases[i].value};
    return biases;
}

bool dc_gpu_penalize(dc_gpu *gpu, dc_gpu_shape shape, const dc_gpu_penalties *job, dc_error *error) {
    const dc_dispatch dispatch = {
        .shader = DC_SHADER_PENALTY,
        .bindings = {DC_BUFFER_LOGITS, DC_BUFFER_CELLS, DC_BUFFER_ROWS, DC_BUFFER_PREFIX, DC_BUFFER_BIASES},
        .constants = {shape.vocab, shape.width, job->bias_count, allows(job->dialect->grouping, DC_GROUPED),
                      job->dialect->saturate},
        .groups_x = (shape.vocab + DC_GPU_TILE - 1) / DC_GPU_TILE,
        .groups_y = shape.rows};
    return dc_gpu_load(gpu, DC_BUFFER_ROWS, job->rows, shape.rows * sizeof *job->rows, error) &&
           dc_gpu_load(gpu, DC_BUFFER_PREFIX, job->prefix, job->prefix_count * sizeof *job->prefix, error) &&
           load_biases(gpu, job, error) && dc_gpu_run(gpu, &dispatch, error);
}

int32_t *dc_gpu_load_no_tokens(dc_gpu *gpu, dc_gpu_buffer buffer, size_t count, dc_error *error) {
    int32_t *tokens = dc_gpu_load(gpu, buffer, NULL, count * sizeof *tokens, error);
    for (size_t i = 0; tokens && i < count; i++)
        tokens[i] = -1;
    return tokens;
}

const int32_t *dc_gpu_argmax(dc_gpu *gpu, dc_gpu_shape shape, dc_ids banned, size_t banned_rows,
                             dc_error *error) {
    const dc_dispatch dispatch = {.shader = DC_SHADER_ARGMAX,
                                  .bindings = {DC_BUFFER_LOGITS, DC_BUFFER_BANNED, DC_BUFFER_PICKS},
                                  .constants = {shape.vocab, shape.width, banned.count, banned_rows},
                                  .groups_x = 1,
                                  .groups_y = shape.rows};
    const int32_t *picks = dc_gpu_load_no_tokens(gpu, DC_BUFFER_PICKS, shape.rows, error);
    const bool ok =
        picks && dc_gpu_load(gpu, DC_BUFFER_BANNED, banned.ids, banned.count * sizeof *banned.ids, error) &&
        dc_gpu_run(gpu, &dispatch, error);
    return ok ? picks : NULL;
}
