#include "runners/subjects/engine/forward.h"

#include <math.h>
#include <stdlib.h>

#include "reference/half.h"

/* Above this many rows, reading the weights once for sgemm beats reading them once a row. */
enum { MOST_ROWS_FOR_SGEMV = 2 };

/* One call's batch and its activations, with a row for each token. */
typedef struct pass {
    const dc_blas *blas;
    const dc_model *model;
    dc_dtype activations;
    dc_path path;
    dc_segment *segments;
    size_t segment_count, rows;
    float *stream; /* [rows][width]: the residual stream */
    float *input;  /* [rows][width]: what the next linear map reads */
    float *update; /* [rows][width]: what a sublayer adds to the stream */
    float *qkv;    /* [rows][3 * width] */
    float *hidden; /* [rows][inner] */
    float *scores; /* [tokens of a segment][its positions] */
    float *logits; /* [logit rows][vocab] */
} pass;

void dc_round_all(dc_dtype dtype, float *values, size_t count) {
    if (dtype == DC_F32)
        return;
    for (size_t i = 0; i < count; i++)
        values[i] = dc_round_to(dtype, values[i]);
}

static void normalize(const pass *p, const dc_norm *norm, const float *x, size_t rows, float *y) {
    const size_t width = p->model->width;
    for (size_t row = 0; row < rows; row++, x += width, y += width) {
        double mean = 0, variance = 0;
        for (size_t i = 0; i < width; i++)
            mean += x[i];
        mean /= (double)width;
        for (size_t i = 0; i < width; i++)
            variance += (x[i] - mean) * (x[i] - mean);
        const double scale = 1 / sqrt(variance / (double)width + p->model->epsilon);
        for (size_t i = 0; i < width; i++)
            y[i] = (float)((x[i] - mean) * scale) * norm->gain[i] + norm->bias[i];
        dc_round_all(p->activations, y, width);
    }
}

static void project(const pass *p, const dc_linear *linear, const float *x, size_t rows, float *y) {
    const size_t in = linear->weights.in, out = linear->weights.out;
    if (p->path == DC_DECODE && rows <= MOST_ROWS_FOR_SGEMV)
        for (size_t row = 0; row < rows; row++)
            dc_blas_row(p->blas, x + row * in, linear->weights, y + row * out);
    else
        dc_blas_rows(p->blas, rows, x, in, linear->weights, y, out);
    for (size_t row = 0; linear->bias && row < rows; row++)
        for (size_t i = 0; i < out; i++)
            y[row * out + i] += linear->bias[i];
    dc_round_all(p->activations, y, rows * out);
}

/* The tanh approximation, written as x * sigmoid(2u) because expf is several times faster than tanhf. */
static void gelu(const pass *p, float *x, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float u = 0.7978845608f * (x[i] + 0.044715f * x[i] * x[i] * x[i]);
        x[i] /= 1 + expf(-2 * u);
    }
    dc_round_all(p->activations, x, count);
}

/* Softmax of scale * scores[visible]. The rest of scores[count] is the future, and gets weight 0. */
static void causal_softmax(float *scores, size_t visible, size_t count, float scale) {
    float largest = scores[0], sum = 0;
    for (size_t i = 1; i < visible; i++)
        largest = scores[i] > largest ? scores[i] : largest;
    for (size_t i = 0; i < visible; i++) {
        scores[i] = expf((scores[i] - largest) * scale);
        sum += scores[i];
    }
    for (size_t i = 0; i < count; i++)
        scores[i] = i < visible ? scores[i] / sum : 0;
}

static size_t position_of(const dc_segment *segment, size_t row) {
    if (!segment->parents)
        return segment->kv->length + row;
    size_t position = segment->kv->length;
    for (int32_t at = segment->parents[row]; at >= 0; at = segment->parents[at])
        position++;
    return position;
}

/* Hides the tokens of a tree that stand ahead of `row` and are not its ancestors. `scores` has one a token.
 */
static void hide_other_branches(const int32_t *parents, size_t row, float *scores) {
    int32_t ancestor = parents[row];
    for (int32_t at = (int32_t)row - 1; at >= 0; at--)
        if (at == ancestor)
            ancestor = parents[at];
        else
            scores[at] = -INFINITY;
}

/* One head of one segment, whose rows start at `first`. The result goes to p->input. */
static void attend_head(const pass *p, const dc_segment *segment, size_t first, size_t layer, size_t head) {
    const size_t width = p->model->width, size = width / p->model->heads;
    const size_t past = segment->kv->length, positions = past + segment->count;
    const float scale = 1 / sqrtf((float)size);
    const float *queries = p->qkv + first * 3 * width + head * size;
    float *mixed = p->input + first * width + head * size;
    dc_linear_map keys = {dc_kv_keys(segment->kv, layer) + head * size, size, positions, width, true};
    dc_linear_map values = {dc_kv_values(segment->kv, layer) + head * size, positions, size, width, false};

    if (p->path == DC_PREFILL) {
        dc_blas_rows(p->blas, segment->count, queries, 3 * width, keys, p->scores, positions);
        for (size_t row = 0; row < segment->count; row++)
            causal_softmax(p->scores + row * positions, past + row + 1, positions, scale);
        dc_blas_rows(p->blas, segment->count, p->scores, positions, values, mixed, width);
        return;
    }
    for (size_t row = 0; row < segment->count; row++) {
        const size_t visible = past + row + 1;
        keys.out = values.in = visible;
        dc_blas_row(p->blas, queries + row * 3 * width, keys, p->scores);
        if (segment->parents)
            hide_other_branches(segment->parents, row, p->scores + past);
        causal_softmax(p->scores, visible, visible, scale);
        dc_blas_row(p->blas, p->scores, values, mixed + row * width);
    }
}

static void attend(const pass *p, size_t layer) {
    const size_t width = p->model->width;
    size_t first = 0;
    for (size_t i = 0; i < p->segment_count; i++) {
        const dc_segment *segment = &p->segments[i];
        for (size_t row = 0; row < segment->count; row++) {
            const float *qkv = p->qkv + (first + row) * 3 * width;
            const size_t at = (segment->kv->length + row) * width;
            memcpy(dc_kv_keys(segment->kv, layer) + at, qkv + width, width * sizeof *qkv);
            memcpy(dc_kv_values(segment->kv, layer) + at, qkv + 2 * width, width * sizeof *qkv);
        }
        for (size_t head = 0; head < p->model->heads; head++)
            attend_head(p, segment, first, layer, head);
        first += segment->count;
    }
    dc_round_all(p->activations, p->input, p->rows * width);
}

static void add_update(const pass *p) {
    const size_t count = p->rows * p->model->width;
    for (size_t i = 0; i < count; i++)
        p->stream[i] += p->update[i];
    dc_round_all(p->activations, p->stream, count);
}

static void run_block(const pass *p, size_t layer) {
    const dc_block *block = &p->model->blocks[layer];
    normalize(p, &block->attention_norm, p->stream, p->rows, p->input);
    project(p, &block->qkv, p->input, p->rows, p->qkv);
    attend(p, layer);
    project(p, &block->attention_out, p->input, p->rows, p->update);
    add_update(p);

    normalize(p, &block->mlp_norm, p->stream, p->rows, p->input);
    project(p, &block->mlp_in, p->input, p->rows, p->hidden);
    gelu(p, p->hidden, p->rows * p->model->inner);
    project(p, &block->mlp_out, p->hidden, p->rows, p->update);
    add_update(p);
}

static void embed(const pass *p) {
    const size_t width = p->model->width;
    float *stream = p->stream;
    for (size_t i = 0; i < p->segment_count; i++) {
        const dc_segment *segment = &p->segments[i];
        for (size_t row = 0; row < segment->count; row++, stream += width) {
            const float *token = p->model->token_embedding + (size_t)segment->tokens[row] * width;
            const float *position = p->model->position_embedding + position_of(segment, row) * width;
            for (size_t at = 0; at < width; at++)
                stream[at] = token[at] + position[at];
        }
    }
    dc_round_all(p->activations, p->stream, p->rows * width);
}

/* Gathers the rows that need logits, since the head is the costliest map. */
static void read_out(const pass *p) {
    const size_t width = p->model->width;
    size_t end = 0, gathered = 0;
    for (size_t i = 0; i < p->segment_count; i++) {
        dc_segment *segment = &p->segments[i];
        end += segment->count;
        normalize(p, &p->model->final_norm, p->stream + (end - segment->logit_rows) * width,
                  segment->logit_rows, p->input + gathered * width);
        segment->logits = p->logits + gathered * p->model->vocab;
        gathered += segment->logit_rows;
    }
    project(p, &p->model->head, p->input, gathered, p->logits);
}

static bool within_context(const dc_segment *segment, const dc_model *model) {
    for (size_t row = 0; row < segment->count; row++)
        if (position_of(segment, row) >= model->context)
            return false;
    return true;
}

/* Counts the batch's rows and points its activations into the scratch memory. */
static bool lay_out(dc_forward *forward, pass *p, dc_error *error) {
    size_t scores = 0, logit_rows = 0;
    for (size_t i = 0; i < p->segment_count; i++) {
        const dc_segment *segment = &p->segments[i];
        const size_t positions = segment->kv->length + segment->count;
        if (positions > segment->kv->capacity || !within_context(segment, p->model))
            return dc_fail(error, "%zu positions do not fit in the cache", positions);
        scores = segment->count * positions > scores ? segment->count * positions : scores;
        logit_rows += segment->logit_rows;
        p->rows += segment->count;
    }
    const size_t narrow = p->rows * p->model->width, hidden = p->rows * p->model->inner;
    if (!DC_RESERVE(forward->scratch, forward->scratch_capacity,
                    6 * narrow + hidden + scores + logit_rows * p->model->vocab))
        return dc_fail_memory(error);
    p->stream = forward->scratch;
    p->input = p->stream + narrow;
    p->update = p->input + narrow;
    p->qkv = p->update + narrow;
    p->hidden = p->qkv + 3 * narrow;
    p->scores = p->hidden + hidden;
    p->logits = p->scores + scores;
    return true;
}

bool dc_forward_run(dc_forward *forward, dc_path path, dc_segment *segments, size_t count, dc_error *error) {
    if (count == 0)
        return true;
    pass p = {.blas = forward->blas,
              .model = forward->model,
              .activations = forward->activations,
              .path = path,
              .segments = segments,
              .segment_count = count};
    if (!lay_out(forward, &p, error))
        return false;
    embed(&p);
    for (size_t layer = 0; layer < p.model->layers; layer++)
        run_block(&p, layer);
    read_out(&p);
    for (size_t i = 0; i < count; i++)
        segments[i].kv->length += segments[i].count;
    return true;
}

void dc_forward_free(dc_forward *forward) {
    free(forward->scratch);
    forward->scratch = NULL;
    forward->scratch_capacity = 0;
}
