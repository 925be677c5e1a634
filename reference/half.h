/* f16 and bf16 in plain integer code, so that every compiler and host gives the same bits. */
#ifndef DC_REFERENCE_HALF_H
#define DC_REFERENCE_HALF_H

#include <string.h>

#include "decodecheck/capture.h"

static inline uint32_t dc_bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float dc_float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline size_t dc_dtype_size(dc_dtype dtype) {
    return dtype == DC_F32 ? 4 : 2;
}

/* "f32", "f16" or "bf16". */
const char *dc_dtype_name(dc_dtype dtype);

/* Exact. `dtype` is DC_F16 or DC_BF16. */
float dc_half_to_float(dc_dtype dtype, uint16_t bits);
/* To nearest, ties to even. A NaN stays a NaN. */
uint16_t dc_half_from_float(dc_dtype dtype, float value);
/* `value` rounded to any of the three types. */
float dc_round_to(dc_dtype dtype, float value);

/* The first byte of a row. */
static inline const void *dc_row_at(const dc_rows *rows, size_t row) {
    return (const char *)rows->data + row * rows->width * dc_dtype_size(rows->dtype);
}

/* Value `index` of a row, which may have any alignment. */
static inline float dc_row_value(const void *row, dc_dtype dtype, size_t index) {
    if (dtype == DC_F32) {
        float value;
        memcpy(&value, (const char *)row + 4 * index, sizeof value);
        return value;
    }
    uint16_t bits;
    memcpy(&bits, (const char *)row + 2 * index, sizeof bits);
    return dtype == DC_BF16 ? dc_float_of((uint32_t)bits << 16) : dc_half_to_float(dtype, bits);
}

/* out[0..count) = the row's first `count` values. */
void dc_row_widen(const void *row, dc_dtype dtype, size_t count, float *out);

#endif
