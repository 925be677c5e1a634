/* The transformer's forward pass over a batch of sequences. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_FORWARD_H
#define DC_RUNNERS_SUBJECTS_ENGINE_FORWARD_H

#include "decodecheck/capture.h"
#include "runners/subjects/engine/kv.h"

/* The paths compute the same function with different kernels, so their logits differ in the last bits. */
typedef enum dc_path {
    DC_PREFILL, /* sgemm throughout, attention included */
    DC_DECODE,  /* sgemv throughout, until the batch is large enough for sgemm to be faster */
    DC_VERIFY   /* sgemm for the weights, attention row by row */
} dc_path;

/* One sequence's share of a batch: `count` tokens that follow those in `kv`, to which they are added. */
typedef struct dc_segment {
    dc_kv *kv;
    const int32_t *tokens;
    size_t count;
    size_t logit_rows; /* how many of the last tokens need logits */
    float *logits;     /* set by dc_forward_run: [logit_rows][vocab], valid until its next call */
    /* NULL, or for a tree the earlier token that each follows (-1: the cache). A token then stands one
     * position behind that, and attends to its ancestors alone. Not for DC_PREFILL. */
    const int32_t *parents;
} dc_segment;

/* Set the first three members and zero the rest. */
typedef struct dc_forward {
    const dc_blas *blas;
    const dc_model *model;
    dc_dtype activations; /* every operation's result is rounded to this type, the logits too */
    float *scratch;
    size_t scratch_capacity;
} dc_forward;

/* Every token lies in the vocabulary, and each cache has room within the model's context. */
bool dc_forward_run(dc_forward *forward, dc_path path, dc_segment *segments, size_t count, dc_error *error);
void dc_forward_free(dc_forward *forward);

/* Rounds values[count] to `dtype`, in place. */
void dc_round_all(dc_dtype dtype, float *values, size_t count);

#endif
