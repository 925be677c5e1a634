#include "runners/subjects/engine/kv.h"

#include <stdlib.h>
#include <string.h>

bool dc_kv_init(dc_kv *kv, const dc_model *model, size_t capacity, dc_error *error) {
    *kv = (dc_kv){.layers = model->layers, .width = model->width, .capacity = capacity ? capacity : 1};
    kv->data = calloc(2 * kv->layers * kv->capacity, kv->width * sizeof *kv->data);
    return kv->data || dc_fail_memory(error);
}

void dc_kv_copy(dc_kv *to, const dc_kv *from) {
    const size_t bytes = from->length * from->width * sizeof *from->data;
    for (size_t layer = 0; layer < from->layers; layer++) {
        memcpy(dc_kv_keys(to, layer), dc_kv_keys(from, layer), bytes);
        memcpy(dc_kv_values(to, layer), dc_kv_values(from, layer), bytes);
    }
    to->length = from->length;
}

void dc_kv_move(const dc_kv *kv, size_t to, size_t from) {
    for (size_t plane = 0; plane < 2 * kv->layers; plane++) {
        float *data = kv->data + plane * kv->capacity * kv->width;
        memmove(data + to * kv->width, data + from * kv->width, kv->width * sizeof *data);
    }
}

void dc_kv_free(dc_kv *kv) {
    free(kv->data);
    *kv = (dc_kv){0};
}
