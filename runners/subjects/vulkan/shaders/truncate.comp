#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// Top-k, top-p and min-p, in the dialect's order. Each only raises a floor under the ranks of the logits, so a
// tie is kept whole. One workgroup a slot.

struct Slot { uint row, top_k; float temperature, top_p, min_p; };

layout(binding = 0) readonly buffer Logits { uint logits[]; };  // [distinct rows][width]
layout(binding = 1) readonly buffer Slots { Slot slots[]; };
layout(binding = 2) writeonly buffer Masked { uint masked[]; }; // [slots][width]
layout(push_constant) uniform Job { uint vocab, width, order; }; // two bits a stage, the first one lowest

const uint TEMPERATURE = 0, TOP_K = 1, TOP_P = 2, MIN_P = 3; // dc_stage

shared float sums[TILE];
shared uint best_rank;

uint first;
float best, temperature = 1;

// Of the tokens from this rank up: their number, or their weight where the best has 1. The sums have a fixed
// order, so a higher rank never gives more.
float amount_from(uint rank, bool by_weight) {
    uint thread = gl_LocalInvocationID.x;
    float sum = 0;
    for (uint id = thread; id < vocab; id += TILE) {
        uint bits = logits[first + id];
        if (selectable(bits) && rank_of(bits) >= rank)
            sum += by_weight ? exp((uintBitsToFloat(bits) - best) / temperature) : 1;
    }
    barrier();
    sums[thread] = sum;
    barrier();
    if (thread < 16) {
        for (uint other = thread + 16; other < TILE; other += 16)
            sum += sums[other];
        sums[thread] = sum;
    }
    barrier();
    sum = 0;
    for (uint other = 0; other < 16; other++)
        sum += sums[other];
    return sum;
}

// The highest rank from `low` up whose tokens amount to the goal, or `low`.
uint floor_for(uint low, float goal, bool by_weight) {
    uint high = best_rank;
    for (uint halvings = 0; halvings < 32 && low < high; halvings++) {
        uint middle = high - (high - low) / 2;
        if (amount_from(middle, by_weight) >= goal)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

void find_best() {
    uint rank = 0;
    for (uint id = gl_LocalInvocationID.x; id < vocab; id += TILE)
        rank = selectable(logits[first + id]) ? max(rank, rank_of(logits[first + id])) : rank;
    if (gl_LocalInvocationID.x == 0)
        best_rank = 0;
    barrier();
    atomicMax(best_rank, rank);
    barrier();
    best = uintBitsToFloat(best_rank >= SIGN ? best_rank - SIGN : SIGN | (SIGN - best_rank));
}

void main() {
    Slot slot = slots[gl_WorkGroupID.y];
    first = slot.row * width;
    find_best();
    uint lowest = 0;
    for (uint place = 0; place < 4; place++) {
        uint stage = order >> 2 * place & 3;
        if (stage == TEMPERATURE)
            temperature = slot.temperature;
        if (stage == TOP_K && slot.top_k > 0)
            lowest = floor_for(lowest, float(slot.top_k), false);
        if (stage == TOP_P && slot.top_p < 1)
            lowest = floor_for(lowest, slot.top_p * amount_from(lowest, true), true);
        if (stage == MIN_P && slot.min_p > 0)
            lowest = clamp(rank_of(floatBitsToUint(best + temperature * log(slot.min_p))), lowest, best_rank);
    }
    for (uint id = gl_LocalInvocationID.x; id < vocab; id += TILE) {
        uint bits = logits[first + id];
        bool kept = selectable(bits) && rank_of(bits) >= lowest;
        masked[gl_WorkGroupID.y * width + id] = kept ? bits : SIGN | INFINITY_BITS;
    }
}
