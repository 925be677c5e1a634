/* A headless Vulkan device that runs the embedded compute shaders, one dispatch at a time.
 *
 * The loader is opened at run time. A build without Vulkan has absent.c behind this header. */
#ifndef DC_RUNNERS_SUBJECTS_VULKAN_GPU_H
#define DC_RUNNERS_SUBJECTS_VULKAN_GPU_H

#include <stddef.h>
#include <stdint.h>

#include "support/fail.h"

enum { DC_GPU_TILE = 256, DC_GPU_MAX_BINDINGS = 6, DC_GPU_MAX_CONSTANTS = 6 };

typedef enum dc_shader {
    DC_SHADER_PENALTY,
    DC_SHADER_ARGMAX,
    DC_SHADER_ACCEPT_GREEDY,
    DC_SHADER_ACCEPT_SAMPLED,
    DC_SHADER_TRUNCATE,
    DC_SHADER_SAMPLE,
    DC_SHADER_CANARY,
    DC_SHADER_COUNT
} dc_shader;

/* The device has one storage buffer of each name. */
typedef enum dc_gpu_buffer {
    DC_BUFFER_NONE,
    DC_BUFFER_LOGITS,
    DC_BUFFER_CELLS,
    DC_BUFFER_ROWS,
    DC_BUFFER_PREFIX,
    DC_BUFFER_BIASES,
    DC_BUFFER_BANNED,
    DC_BUFFER_PICKS,
    DC_BUFFER_P,
    DC_BUFFER_Q,
    DC_BUFFER_DRAFTS,
    DC_BUFFER_U_ACCEPT,
    DC_BUFFER_U_SAMPLE,
    DC_BUFFER_TOKENS,
    DC_BUFFER_MASKED,
    DC_BUFFER_CANARY,
    DC_BUFFER_COUNT
} dc_gpu_buffer;

/* The values of --shader-fault. */
#define DC_SHADER_FAULTS                                                       \
    "write-past-buffer|vocab-tail-skipped|drafts-not-counted|wrong-tie-break|" \
    "search-stops-early|tie-dropped|noise-shared"

typedef struct dc_gpu_options {
    bool validation;   /* the Khronos layer with GPU-assisted validation; opening fails unless it is active */
    const char *fault; /* one of DC_SHADER_FAULTS, or NULL */
} dc_gpu_options;

typedef struct dc_dispatch {
    dc_shader shader;
    dc_gpu_buffer bindings[DC_GPU_MAX_BINDINGS];
    uint32_t constants[DC_GPU_MAX_CONSTANTS];
    size_t groups_x, groups_y;
} dc_dispatch;

typedef struct dc_gpu dc_gpu;

/* Takes a discrete GPU if there is one, then an integrated one, then any device. */
dc_gpu *dc_gpu_open(const dc_gpu_options *options, dc_error *error);
/* The device and its driver, for a person. */
const char *dc_gpu_name(const dc_gpu *gpu);
/* Makes the buffer exactly `bytes` long, since a validator knows no other end, and fills it from `data`
 * unless that is NULL. Returns its memory, which holds until the buffer is loaded again. */
void *dc_gpu_load(dc_gpu *gpu, dc_gpu_buffer buffer, const void *data, size_t bytes, dc_error *error);
/* Waits for the shader. False also once there has been a validation message, which the error then quotes. */
bool dc_gpu_run(dc_gpu *gpu, const dc_dispatch *dispatch, dc_error *error);
size_t dc_gpu_message_count(const dc_gpu *gpu);
/* Always frees the device. False if there has been a validation message, such as one about a leaked object.
 */
bool dc_gpu_close(dc_gpu *gpu, dc_error *error);

#endif
