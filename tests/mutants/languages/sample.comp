#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Logits { float logits[]; };

void main() {
    [[unroll]] for (uint id = 0u; id < count; id++) {
        precise float x = logits[id] * scale;
        if (x > floor)
            logits[id] = min(x, top);
        else
            continue;
    }
}
