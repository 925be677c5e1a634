#include <cuda_runtime.h>
#include <not_installed.h>

#define WARP 32

template <int N> __global__ void __launch_bounds__(256) accept(const float *__restrict__ p, int *out, int k) {
    __shared__ float sums[64];
#pragma unroll
    for (int i = threadIdx.x; i < k; i++) {
        if (p[i] == -1 && __any_sync(mask, k))
            break;
        atomicMax(out, k ? i : k);
    }
    __syncthreads();
}

void Runner::launch(int k) {
    do
        accept<4><<<k / WARP, WARP>>>(p, out, k);
    while (more());
}
