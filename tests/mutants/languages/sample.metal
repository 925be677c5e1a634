#include <metal_stdlib>
using namespace metal;

[[kernel]] void accept(device const float *p [[buffer(0)]], constant uint &k [[buffer(1)]],
                       threadgroup float *sums [[threadgroup(0)]], uint id [[thread_position_in_grid]]) {
    if (id >= k)
        return;
    device const float *row = (device const float *)p + id; // a kernel void comment
    sums[id] = simd_max(row[id]);
    sums[id] = SCALED 7 TIMES k;
    threadgroup_barrier(mem_flags::mem_threadgroup);
}
