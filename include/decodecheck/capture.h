/* The events of a decode, and the writer that records them as a trace.
 *
 * This header and capture.c are all that an engine needs. The in-process checker (check.h) takes the same
 * events. In every struct but dc_params, a zeroed field means "absent". Structs grow only at their end.
 */
#ifndef DECODECHECK_CAPTURE_H
#define DECODECHECK_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Events ---- */

typedef enum dc_dtype { DC_F32, DC_F16, DC_BF16 } dc_dtype;

/* `count` rows of `width` values, end to end, in host byte order. Columns past the vocabulary are padding. */
typedef struct dc_rows {
    const void *data;
    dc_dtype dtype;
    size_t count;
    size_t width;
} dc_rows;

typedef struct dc_ids {
    const int32_t *ids;
    size_t count;
} dc_ids;

typedef struct dc_bias {
    int32_t token;
    double value;
} dc_bias;

/* One member of an event's `meta`. Both sides are plain text. */
typedef struct dc_label {
    const char *key;
    const char *value;
} dc_label;

typedef struct dc_timing {
    const char *name;
    double ms;
} dc_timing;

typedef struct dc_uniform {
    bool drawn;
    double value;
} dc_uniform;

/* A window, or max_tokens, with no limit. */
#define DC_UNLIMITED (-1)
/* A penalty's own window when it has none and follows penalty_window. */
#define DC_SHARED_WINDOW (-2)

/* What the client asked for, not what the sampler holds. Start from dc_default_params(). */
typedef struct dc_params {
    double repetition_penalty, frequency_penalty, presence_penalty;
    int64_t penalty_window;
    int64_t repetition_window, frequency_window, presence_window;
    const dc_bias *logit_bias;
    size_t logit_bias_count;
    double temperature;
    int64_t top_k;
    double top_p, min_p;
    bool has_seed;
    uint64_t seed;
    dc_ids stop_tokens;
    int64_t min_tokens, max_tokens;
} dc_params;

static inline dc_params dc_default_params(void) {
    /* clang-format off */
    const dc_params params = {
        1, 0, 0,                                              /* repetition, frequency, presence */
        DC_UNLIMITED, DC_SHARED_WINDOW, DC_SHARED_WINDOW, DC_SHARED_WINDOW,
        NULL, 0,                                              /* bias */
        0, 0, 1, 0,                                           /* temperature, top_k, top_p, min_p */
        false, 0, {NULL, 0}, 0, DC_UNLIMITED};                /* seed, stop tokens, min and max tokens */
    /* clang-format on */
    return params;
}

typedef struct dc_request {
    const char *id;
    dc_ids prompt;
    const dc_params *params; /* NULL: the defaults */
    bool has_slot;
    int32_t slot;
    const dc_label *meta;
    size_t meta_count;
} dc_request;

/* One target forward's decisions for one request. Row i follows the anchor and drafts 0..i-1. */
typedef struct dc_step {
    const char *request;
    bool has_anchor;
    int32_t anchor;
    dc_ids drafts;
    dc_ids tokens;
    dc_rows raw;
    dc_rows penalized;
    const dc_ids *banned;  /* mask_count lists, one a row; or NULL */
    const dc_ids *allowed; /* likewise; a step has at most one of the two */
    size_t mask_count;
    dc_rows q; /* the drafter's probabilities, one row a draft */
    bool q_one_hot;
    const dc_uniform *u_accept;
    size_t u_accept_count;
    dc_uniform u_sample;
    bool uncaptured; /* the trace's "captured": false */
    bool cut;
    const dc_timing *ms;
    size_t ms_count;
    const dc_label *meta;
    size_t meta_count;
} dc_step;

/* An engine's own count, or nothing if it keeps none. */
typedef struct dc_counter {
    bool given;
    int64_t value;
} dc_counter;

typedef struct dc_finish {
    const char *request;
    bool has_output;
    dc_ids output;
    bool cut;
    dc_counter rounds, proposed, accepted;
    const dc_label *meta;
    size_t meta_count;
} dc_finish;

/* ---- The writer ---- */

#ifdef __cplusplus
}
#endif

#endif
