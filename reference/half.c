#include "reference/half.h"

const char *dc_dtype_name(dc_dtype dtype) {
    return dtype == DC_F32 ? "f32" : dtype == DC_F16 ? "f16" : "bf16";
}

float dc_half_to_float(dc_dtype dtype, uint16_t bits) {
    if (dtype == DC_BF16)
        return dc_float_of((uint32_t)bits << 16);
    const uint32_t sign = (uint32_t)(bits & 0x8000) << 16, size = bits & 0x7fff;
    if (size >= 0x7c00)
        return dc_float_of(sign | 0x7f800000 | size << 13);
    if (size < 0x0400)
        return dc_float_of(sign | dc_bits_of((float)size * 0x1p-24f));
    return dc_float_of(sign | ((size << 13) + ((127 - 15) << 23)));
}

/* value / 2^shift, to nearest, ties to even. */
static uint32_t shift_rounding(uint32_t value, unsigned shift) {
    return (value + (1u << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
}

uint16_t dc_half_from_float(dc_dtype dtype, float value) {
    const uint32_t sign = dc_bits_of(value) >> 16 & 0x8000, size = dc_bits_of(value) & 0x7fffffff;
    const bool nan = size > 0x7f800000;
    if (dtype == DC_BF16)
        return (uint16_t)(sign | (nan ? size >> 16 | 0x40 : shift_rounding(size, 16)));
    if (nan)
        return (uint16_t)(sign | 0x7e00 | (size >> 13 & 0x3ff));
    if (size >= dc_bits_of(65520.0f))
        return (uint16_t)(sign | 0x7c00);
    if (size >= dc_bits_of(0x1p-14f))
        return (uint16_t)(sign | shift_rounding(size - ((127 - 15) << 23), 13));
    if (size < dc_bits_of(0x1p-25f))
        return (uint16_t)sign;
    return (uint16_t)(sign | shift_rounding((size & 0x7fffff) | 0x800000, 126 - (size >> 23)));
}

float dc_round_to(dc_dtype dtype, float value) {
    return dtype == DC_F32 ? value : dc_half_to_float(dtype, dc_half_from_float(dtype, value));
}

void dc_row_widen(const void *row, dc_dtype dtype, size_t count, float *out) {
    if (dtype == DC_F32) {
        memcpy(out, row, count * sizeof *out);
        return;
    }
    for (size_t i = 0; i < count; i++)
        out[i] = dc_row_value(row, dtype, i);
}
