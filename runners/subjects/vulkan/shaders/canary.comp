#version 450

// Writes one word past its buffer, into memory that the host keeps spare. A validator that is active reports it.

layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Words { uint words[]; };
layout(push_constant) uniform Job { uint past_the_end; };

void main() {
    words[past_the_end] = 1;
}
