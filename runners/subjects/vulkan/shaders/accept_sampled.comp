#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// Rejection sampling, with the last token drawn by inverse CDF. One workgroup a slot: each invocation sums a
// stretch of the vocabulary, and the first then walks the sums and one stretch.

layout(binding = 0) readonly buffer P { float p[]; };              // [slots][rows][width]
layout(binding = 1) readonly buffer Q { float q[]; };              // [slots][rows - 1][width]
layout(binding = 2) readonly buffer Drafts { int drafts[]; };      // [slots][rows - 1]
layout(binding = 3) readonly buffer UAccept { float u_accept[]; }; // [slots][rows - 1]
layout(binding = 4) readonly buffer USample { float u_sample[]; }; // [slots]
layout(binding = 5) writeonly buffer Tokens { int tokens[]; };     // [slots][rows]
layout(push_constant) uniform Job { uint vocab, width, slots, rows; };

const uint RESIDUAL = 0, TARGET = 1;
shared vec2 sums[TILE]; // of both kinds of weight

uint draft_at(uint row) {
    return gl_WorkGroupID.y * (rows - 1) + row;
}

uint row_at(uint row) {
    return gl_WorkGroupID.y * rows + row;
}

bool accepts(uint row) {
    uint draft = uint(drafts[draft_at(row)]);
    float drafted = q[draft_at(row) * width + draft];
    return drafted > 0.0 && u_accept[draft_at(row)] * drafted < p[row_at(row) * width + draft];
}

// The bonus row has no residual.
vec2 weights_of(uint row, uint id) {
    float target = p[row_at(row) * width + id];
    if (row == rows - 1)
        return vec2(0.0, target);
    return vec2(max(target - q[draft_at(row) * width + id], 0.0), target);
}

int draw(uint row, uint stretch) {
    vec2 totals = vec2(0.0);
    for (uint i = 0; i < TILE; i++)
        totals += sums[i];
    uint kind = totals[RESIDUAL] > 0.0 ? RESIDUAL : TARGET;
    float goal = u_sample[gl_WorkGroupID.y] * totals[kind];

    // Rounding may leave the goal unreached, so both walks remember the last place that had any weight.
    uint chosen = 0;
    float sum = 0.0, ahead = 0.0;
    for (uint i = 0; i < TILE && sum <= goal; i++) {
        if (sums[i][kind] > 0.0) {
            chosen = i;
            ahead = sum;
            sum += sums[i][kind];
        }
    }
    int token = -1;
    for (uint id = chosen * stretch; id < min(vocab, (chosen + 1) * stretch) && ahead <= goal; id++) {
        float weight = weights_of(row, id)[kind];
        token = weight > 0.0 ? int(id) : token;
        ahead += weight;
    }
    return token;
}

void main() {
    uint thread = gl_LocalInvocationID.x, stretch = (vocab + TILE - 1) / TILE, stop = 0;
    while (stop < rows - 1 && accepts(stop))
        stop++;
    vec2 sum = vec2(0.0);
    for (uint id = thread * stretch; id < min(vocab, (thread + 1) * stretch); id++)
        sum += weights_of(stop, id);
    sums[thread] = sum;
    barrier();
    if (thread != 0)
        return;
    for (uint row = 0; row < stop; row++)
        tokens[row_at(row)] = drafts[draft_at(row)];
    tokens[row_at(stop)] = draw(stop, stretch);
}
