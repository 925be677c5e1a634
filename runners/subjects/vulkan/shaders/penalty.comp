#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
PRESERVE_SPECIAL_VALUES;

// Rewrites logits in place: one invocation a logit, one row of workgroups a row. Nothing here is `precise`,
// so a driver may fuse and may divide approximately, as it would in an engine.

struct Cell { int seen, count; };
struct Change { int token, seen, count; };
struct Bias { int token; float value; };
struct Row {
    uint slot;
    uint prefix_begin, prefix_end; // the changes that the drafts ahead of this row make
    float repetition, frequency, presence;
    float reciprocal; // used in place of a division unless it is 0
};

layout(binding = 0) buffer Logits { uint logits[]; };          // [rows][width]
layout(binding = 1) readonly buffer Cells { Cell cells[]; };   // [slots][vocab]
layout(binding = 2) readonly buffer Rows { Row rows[]; };
layout(binding = 3) readonly buffer Prefix { Change prefix[]; };
layout(binding = 4) readonly buffer Biases { Bias biases[]; };
layout(push_constant) uniform Job { uint vocab, width, bias_count, grouped, saturate; };

const float LARGEST = 3.402823466e38;

Cell history_of(Row row, uint id) {
    Cell cell = cells[row.slot * vocab + id];
    for (uint i = row.prefix_begin; i < row.prefix_end; i++) {
        if (prefix[i].token == int(id)) {
            cell.seen += prefix[i].seen;
            cell.count += prefix[i].count;
        }
    }
    return cell;
}

float bias_of(uint id) {
    for (uint i = 0; i < bias_count; i++) {
        if (biases[i].token == int(id))
            return biases[i].value;
    }
    return 0.0;
}

float scale(Row row, float x) {
    if (x <= 0.0)
        return x * row.repetition;
    return row.reciprocal != 0.0 ? x * row.reciprocal : x / row.repetition;
}

float subtract(Row row, float x, float count) {
    if (grouped != 0)
        return x - (row.frequency * count + row.presence);
    return (x - row.frequency * count) - row.presence;
}

void main() {
    uint id = gl_GlobalInvocationID.x, at = gl_WorkGroupID.y * width + id;
    if (id >= vocab)
        return;
    Row row = rows[gl_WorkGroupID.y];
    Cell cell = history_of(row, id);
    float bias = bias_of(id);
    bool seen = cell.seen > 0;
    bool counted = cell.count > 0 && (row.frequency != 0.0 || row.presence != 0.0);
    if (!(seen || counted || bias != 0.0) || !selectable(logits[at]))
        return;

    float x = uintBitsToFloat(logits[at]);
    if (bias != 0.0) {
        // A logit that is not counted must match to the bit, so this sum may not merge with the scaling.
        precise float biased = x + bias;
        x = biased;
    }
    if (seen)
        x = scale(row, x);
    if (counted)
        x = subtract(row, x, float(cell.count));
    if (saturate != 0 && (seen || counted) && isinf(x))
        x = x > 0.0 ? LARGEST : -LARGEST;
    logits[at] = floatBitsToUint(x);
}
