/* The host's side of the penalty and argmax shaders, for the engine and the kit alike.
 * Both work on the logits that are in DC_BUFFER_LOGITS. */
#ifndef DC_RUNNERS_SUBJECTS_VULKAN_KERNELS_H
#define DC_RUNNERS_SUBJECTS_VULKAN_KERNELS_H

#include "runners/subjects/engine/backend.h"
#include "runners/subjects/vulkan/gpu.h"

/* An entry of the count tables in DC_BUFFER_CELLS, [slots][vocab]. dc_count_change explains the two. */
typedef struct dc_gpu_cell {
    int32_t seen, count;
} dc_gpu_cell;

typedef struct dc_gpu_shape {
    size_t vocab, width, rows;
} dc_gpu_shape;

/* penalty.comp's Row. */
typedef struct dc_gpu_row {
    uint32_t slot;
    uint32_t prefix_begin, prefix_end;
    float repetition, frequency, presence;
    float reciprocal;
} dc_gpu_row;

typedef struct dc_gpu_penalties {
    const dc_dialect *dialect;
    const dc_gpu_row *rows;
    const dc_count_change *prefix;
    size_t prefix_count;
    const dc_bias *biases; /* for every row */
    size_t bias_count;
} dc_gpu_penalties;

/* Whether the penalty shader has this arithmetic. The error names what it lacks. */
bool dc_gpu_supports(const dc_dialect *dialect, dc_dtype dtype, dc_error *error);
/* A row with an empty prefix. */
dc_gpu_row dc_gpu_row_of(const dc_dialect *dialect, size_t slot, const dc_params *params);
bool dc_gpu_penalize(dc_gpu *gpu, dc_gpu_shape shape, const dc_gpu_penalties *job, dc_error *error);
/* The contents of DC_BUFFER_PICKS, one id a row; or NULL. `banned` holds in the first `banned_rows` rows. */
const int32_t *dc_gpu_argmax(dc_gpu *gpu, dc_gpu_shape shape, dc_ids banned, size_t banned_rows,
                             dc_error *error);
/* Loads `count` times -1, so that an output which a shader skips cannot pass for a token. */
int32_t *dc_gpu_load_no_tokens(dc_gpu *gpu, dc_gpu_buffer buffer, size_t count, dc_error *error);

#endif
