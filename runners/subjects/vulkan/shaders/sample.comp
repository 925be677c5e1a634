#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// Draws from the rows that truncate.comp has masked, by inverse CDF. A workgroup weighs one slot's row in as many
// stretches as it has invocations, and each of those then makes one draw: first a stretch, then a token of it.

struct Slot { uint row, top_k; float temperature, top_p, min_p; };

layout(binding = 0) readonly buffer Masked { uint masked[]; }; // [slots][width]
layout(binding = 1) readonly buffer Slots { Slot slots[]; };
layout(binding = 2) writeonly buffer Tokens { int tokens[]; }; // [slots][draws]
layout(push_constant) uniform Job { uint vocab, width, draws, seed; };

const float NO_LOGIT = -1e30;

shared float bests[TILE], sums[TILE];

uint slot;
float best = NO_LOGIT;

uint scrambled(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

float logit_at(uint id) {
    return id < vocab && selectable(masked[slot * width + id]) ? uintBitsToFloat(masked[slot * width + id]) : NO_LOGIT;
}

float weight_at(uint id) {
    return logit_at(id) > NO_LOGIT ? exp((logit_at(id) - best) / slots[slot].temperature) : 0;
}

void main() {
    slot = gl_WorkGroupID.y;
    uint thread = gl_LocalInvocationID.x, draw = gl_GlobalInvocationID.x, span = (vocab + TILE - 1) / TILE;
    for (uint i = 0; i < span; i++)
        best = max(best, logit_at(thread * span + i));
    bests[thread] = best;
    barrier();
    for (uint other = 0; other < TILE; other++)
        best = max(best, bests[other]);
    float own = 0, total = 0;
    for (uint i = 0; i < span; i++)
        own += weight_at(thread * span + i);
    sums[thread] = own;
    barrier();
    for (uint other = 0; other < TILE; other++)
        total += sums[other];

    uint noise = scrambled(scrambled(seed + slot) + draw);
    float left = total * float(noise >> 8) / 16777216;
    // Rounding may leave some of the uniform unspent. The last stretch or token with weight then takes it.
    uint stretch = 0;
    float before = 0, sum = 0;
    for (uint other = 0; other < TILE; other++) {
        if (sums[other] > 0 && sum <= left) {
            stretch = other;
            before = sum;
        }
        sum += sums[other];
    }
    int token = -1;
    for (uint id = stretch * span; id < (stretch + 1) * span; id++) {
        float weight = weight_at(id);
        if (weight > 0 && before <= left)
            token = int(id);
        before += weight;
    }
    if (draw < draws)
        tokens[slot * draws + draw] = token;
}
