/* The keys and values that one model has computed for one sequence. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_KV_H
#define DC_RUNNERS_SUBJECTS_ENGINE_KV_H

#include "runners/subjects/engine/model.h"

/* Zeroed is empty. Lowering `length` forgets positions, as after a rejected draft. */
typedef struct dc_kv {
    float *data; /* [layers][keys, values][capacity][width] */
    size_t layers, width, capacity;
    size_t length;
} dc_kv;

bool dc_kv_init(dc_kv *kv, const dc_model *model, size_t capacity, dc_error *error);
/* `to` has the same model, and room for from->length positions. */
void dc_kv_copy(dc_kv *to, const dc_kv *from);
/* Puts what position `from` holds into position `to`. */
void dc_kv_move(const dc_kv *kv, size_t to, size_t from);
void dc_kv_free(dc_kv *kv);

static inline float *dc_kv_keys(const dc_kv *kv, size_t layer) {
    return kv->data + 2 * layer * kv->capacity * kv->width;
}

static inline float *dc_kv_values(const dc_kv *kv, size_t layer) {
    return dc_kv_keys(kv, layer) + kv->capacity * kv->width;
}

#endif
