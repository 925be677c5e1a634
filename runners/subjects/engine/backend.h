/* Where the engine's count tables live, and what rewrites logits from them and picks the best token.
 *
 * A backend knows nothing of prompts, windows or drafts. The engine turns all of them into changes to two
 * numbers that a slot keeps for each token. No backend may call the oracle's penalty code. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_BACKEND_H
#define DC_RUNNERS_SUBJECTS_ENGINE_BACKEND_H

#include "decodecheck/capture.h"
#include "decodecheck/dialect.h"
#include "support/fail.h"

typedef struct dc_count_change {
    int32_t token;
    int32_t seen;  /* added to the occurrences that repetition reads; it applies while they are above 0 */
    int32_t count; /* added to the count c that frequency and presence read */
} dc_count_change;

/* For a backend that runs shaders. One that does not refuses both. */
typedef struct dc_shader_options {
    bool validation;   /* opening fails unless a validator is active, and any message of it fails the run */
    const char *fault; /* to plant in a shader, or NULL */
} dc_shader_options;

typedef struct dc_backend_config {
    size_t vocab, slots;
    size_t max_rows; /* of one rewrite */
    const dc_dialect *dialect;
    dc_dtype dtype; /* the logits arrive as f32 values that this type holds, and must leave as such */
    dc_shader_options shaders;
} dc_backend_config;

/* The rows of one step of one slot. */
typedef struct dc_rewrite {
    size_t slot;
    float *logits; /* [rows][vocab], rewritten in place */
    size_t rows;
    const dc_params *params; /* of which a backend reads the three penalties and the bias */
    /* Row i sees the slot's table plus prefix[0..prefix_ends[i]): the drafts ahead of it, and the tokens that
     * they push out of a window. That is at most three changes a draft. The table itself stays as it is. */
    const dc_count_change *prefix;
    const size_t *prefix_ends; /* [rows], never falling */
    dc_ids banned;             /* not to be picked in the first `banned_rows` rows; never written */
    size_t banned_rows;
    int32_t *picks; /* out, [rows]: the lowest id with the best selectable, unbanned logit, or -1 */
    /* Each is [rows][vocab] or NULL, and only a backend that `takes_dense_rows` gets one. */
    const bool
        *present;     /* whether presence reads the token, if its window is not that of the table's count */
    const float *dry; /* to subtract after the penalties */
} dc_rewrite;

typedef struct dc_backend {
    const char *name;
    /* The state that the other functions take, or NULL. It refuses a config that it cannot honour. */
    void *(*open)(const dc_backend_config *config, dc_error *error);
    bool (*clear)(void *state, size_t slot, dc_error *error);
    bool (*update)(void *state, size_t slot, const dc_count_change *changes, size_t count, dc_error *error);
    bool (*rewrite)(void *state, const dc_rewrite *rewrite, dc_error *error);
    /* Always frees the state. False fails the run, as for a validation message that came late. */
    bool (*close)(void *state, dc_error *error);
    bool takes_dense_rows;
} dc_backend;

extern const dc_backend dc_backend_cpu, dc_backend_vulkan;

/* The backend that --backend names, or NULL. */
const dc_backend *dc_backend_find(const char *name, dc_error *error);

#endif
