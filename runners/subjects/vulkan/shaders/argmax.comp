#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// The lowest id with the best selectable, unbanned logit, or -1. One workgroup a row.

layout(binding = 0) readonly buffer Logits { uint logits[]; }; // [rows][width]
layout(binding = 1) readonly buffer Banned { int banned[]; };
layout(binding = 2) writeonly buffer Picks { int picks[]; };
layout(push_constant) uniform Job { uint vocab, width, banned_count, banned_rows; };

struct Best { uint rank; int id; };
shared Best bests[TILE];

bool beats(Best a, Best b) {
    return a.rank > b.rank || (a.rank == b.rank && a.id < b.id);
}

bool is_banned(uint row, uint id) {
    for (uint i = 0; row < banned_rows && i < banned_count; i++) {
        if (banned[i] == int(id))
            return true;
    }
    return false;
}

void main() {
    uint row = gl_WorkGroupID.y, thread = gl_LocalInvocationID.x;
    Best best = Best(0, -1);
    for (uint id = thread; id < vocab; id += TILE) {
        uint bits = logits[row * width + id];
        Best entry = Best(rank_of(bits), int(id));
        if (selectable(bits) && beats(entry, best) && !is_banned(row, id))
            best = entry;
    }
    bests[thread] = best;
    for (uint stride = TILE / 2; stride > 0; stride /= 2) {
        barrier();
        if (thread < stride && beats(bests[thread + stride], bests[thread]))
            bests[thread] = bests[thread + stride];
    }
    if (thread == 0)
        picks[row] = bests[0].id;
}
