#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// Emits each row's pick for as long as the drafts equal the picks. One invocation a lane.

layout(binding = 0) readonly buffer Picks { int picks[]; };    // [lanes][rows]
layout(binding = 1) readonly buffer Drafts { int drafts[]; };  // [lanes][rows - 1]
layout(binding = 2) writeonly buffer Tokens { int tokens[]; }; // [lanes][rows]
layout(push_constant) uniform Job { uint vocab, width, lanes, rows; };

void main() {
    uint lane = gl_GlobalInvocationID.x;
    for (uint row = 0; lane < lanes && row < rows; row++) {
        int pick = picks[lane * rows + row];
        tokens[lane * rows + row] = pick;
        if (row == rows - 1 || pick != drafts[lane * (rows - 1) + row])
            break;
    }
}
