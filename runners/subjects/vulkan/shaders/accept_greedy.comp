#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// Emits each row's pick for as long as the drafts equal the picks. One invocation a slot.

layout(binding = 0) readonly buffer Picks { int picks[]; };    // [slots][rows]
layout(binding = 1) readonly buffer Drafts { int drafts[]; };  // [slots][rows - 1]
layout(binding = 2) writeonly buffer Tokens { int tokens[]; }; // [slots][rows]
layout(push_constant) uniform Job { uint vocab, width, slots, rows; };

void main() {
    uint slot = gl_GlobalInvocationID.x;
    for (uint row = 0; slot < slots && row < rows; row++) {
        int pick = picks[slot * rows + row];
        tokens[slot * rows + row] = pick;
        if (row == rows - 1 || pick != drafts[slot * (rows - 1) + row])
            break;
    }
}
