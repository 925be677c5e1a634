// SignedZeroInfNanPreserve for 32 bits. Without it a driver may assume that no value is infinite or NaN, and
// that the two zeros are one.
#extension GL_EXT_spirv_intrinsics : require
#define PRESERVE_SPECIAL_VALUES spirv_execution_mode(capabilities = [4466], 4461, 32)

const uint TILE = 256; // DC_GPU_TILE
layout(local_size_x = TILE) in;

const uint SIGN = 0x80000000u, INFINITY_BITS = 0x7f800000u;

// Logits travel as bits, which no driver may flush or canonicalize.
bool selectable(uint bits) {
    return (bits & ~SIGN) <= INFINITY_BITS && bits != (SIGN | INFINITY_BITS);
}

// Integers in the order of the logits, above 0, with the two zeros equal. Comparing these keeps denormals apart
// on a device that flushes them.
uint rank_of(uint bits) {
    return (bits & SIGN) != 0 ? SIGN - (bits & ~SIGN) : SIGN + bits;
}
