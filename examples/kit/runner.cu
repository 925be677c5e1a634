// A kit runner in CUDA, for f32 logits and the vllm dialect. The kernels are written as an engine's would be,
// with ordinary operators, so the compiler's flags decide what is fused, flushed or approximate.
//
//   nvcc -O2 examples/kit/runner.cu -o runner        (or with --use_fast_math)
//   decodecheck cases kit && ./runner kit && decodecheck check kit
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <vector>

#include "kit_io.h"

constexpr int TILE = 256;

struct Shape {
    int vocab, width, rows;
};

// One thread a logit, in place. The grid is (tiles, rows, slots).
__global__ void penalize(Shape shape, float *logits, const kit_settings *settings, const int *prompt_counts,
                         const int *output_counts, const int *drafts) {
    const int id = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y, slot = blockIdx.z;
    if (id >= shape.vocab)
        return;
    int count = output_counts[slot * shape.vocab + id];
    for (int i = 0; i < row; i++)
        count += drafts[slot * (shape.rows - 1) + i] == id;
    if (count == 0 && prompt_counts[slot * shape.vocab + id] == 0)
        return;
    const kit_settings own = settings[slot];
    float &x = logits[(slot * shape.rows + row) * shape.width + id];
    x = x > 0 ? x / own.repetition : x * own.repetition;
    if (count > 0)
        x = x - own.frequency * count - own.presence;
}

struct Best {
    float logit;
    int id;
};

struct Better {
    __device__ Best operator()(Best a, Best b) const {
        return b.logit > a.logit || (b.logit == a.logit && b.id < a.id) ? b : a;
    }
};

// One block a row. Neither NaN nor -inf can beat the starting value.
__global__ void argmax(Shape shape, const float *logits, int *picks) {
    Best best = {-INFINITY, -1};
    for (int id = threadIdx.x; id < shape.vocab; id += TILE)
        best = Better()(best, {logits[blockIdx.x * shape.width + id], id});
    __shared__ cub::BlockReduce<Best, TILE>::TempStorage scratch;
    best = cub::BlockReduce<Best, TILE>(scratch).Reduce(best, Better());
    if (threadIdx.x == 0)
        picks[blockIdx.x] = best.id;
}

// One thread a slot.
__global__ void accept_greedy(Shape shape, const int *picks, const int *drafts, int *tokens) {
    const int slot = threadIdx.x, k = shape.rows - 1;
    for (int row = 0; row <= k; row++) {
        const int pick = picks[slot * shape.rows + row];
        tokens[slot * shape.rows + row] = pick;
        if (row < k && drafts[slot * k + row] != pick)
            break;
    }
}

// The block draws by inverse CDF from max(p - q, 0), or from p if q is null. Each thread has one stretch of
// ids. False, with no token, if nothing has weight.
__device__ bool draw(const float *p, const float *q, int vocab, float u, int *token) {
    const int stretch = (vocab + TILE - 1) / TILE, begin = threadIdx.x * stretch,
              end = min(vocab, begin + stretch);
    const auto weight = [=](int id) { return fmaxf(p[id] - (q ? q[id] : 0), 0); };
    float own = 0, sum, total;
    for (int id = begin; id < end; id++)
        own += weight(id);
    __shared__ cub::BlockScan<float, TILE>::TempStorage scratch;
    cub::BlockScan<float, TILE>(scratch).ExclusiveSum(own, sum, total);
    __syncthreads();
    int last = -1;
    for (int id = begin; id < end && sum <= u * total; id++) {
        last = weight(id) > 0 ? id : last;
        sum += weight(id);
    }
    atomicMax(token, last);
    return total > 0;
}

// One block a slot.
__global__ void accept_sampled(Shape shape, const float *p, const float *q, const int *drafts,
                               const float *u_accept, const float *u_sample, int *tokens) {
    const int slot = blockIdx.x, k = shape.rows - 1;
    p += slot * shape.rows * shape.width;
    q += slot * k * shape.width;
    tokens += slot * shape.rows;
    int row = 0;
    for (; row < k; row++, p += shape.width, q += shape.width) {
        const int x = drafts[slot * k + row];
        if (!(q[x] > 0 && u_accept[slot * k + row] * q[x] < p[x]))
            break;
        if (threadIdx.x == 0)
            tokens[row] = x;
    }
    if (row == k || !draw(p, q, shape.vocab, u_sample[slot], tokens + row))
        draw(p, nullptr, shape.vocab, u_sample[slot], tokens + row);
}

static void require(cudaError_t status) {
    kit_require(status == cudaSuccess, "CUDA", cudaGetErrorString(status));
}

// An allocation of exactly its array's size, so that compute-sanitizer knows where the array ends.
template <class T> class DeviceArray {
  public:
    // Every byte 0xff: as tokens, -1.
    explicit DeviceArray(size_t count) : bytes_(count * sizeof(T)) {
        require(cudaMalloc(&data_, bytes_));
        require(cudaMemset(data_, 0xff, bytes_));
    }
    DeviceArray(const kit_case *c, const char *array, size_t count) : DeviceArray(count) {
        void *host = kit_read(c, array, bytes_);
        require(cudaMemcpy(data_, host, bytes_, cudaMemcpyHostToDevice));
        free(host);
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() {
        cudaFree(data_);
    }
    operator T *() const {
        return data_;
    }
    void save(const kit_case *c, const char *array) const {
        std::vector<char> host(bytes_);
        require(cudaGetLastError());
        require(cudaMemcpy(host.data(), data_, bytes_, cudaMemcpyDeviceToHost));
        kit_write(c, array, host.data(), bytes_);
    }

  private:
    size_t bytes_;
    T *data_ = nullptr;
};

static void run_penalty(const kit_case *c, Shape shape) {
    DeviceArray<float> logits(c, "logits", c->slots * c->rows * c->width);
    DeviceArray<kit_settings> settings(c, "settings", c->slots);
    DeviceArray<int> prompt(c, "prompt_counts", c->slots * c->vocab),
        output(c, "output_counts", c->slots * c->vocab);
    DeviceArray<int> drafts(c, "drafts", c->slots * (c->rows - 1));
    const dim3 grid((c->vocab + TILE - 1) / TILE, c->rows, c->slots);
    penalize<<<grid, TILE>>>(shape, logits, settings, prompt, output, drafts);
    logits.save(c, "penalized");
}

static void run_greedy(const kit_case *c, Shape shape, bool accepts) {
    DeviceArray<float> logits(c, "logits", c->slots * c->rows * c->width);
    DeviceArray<int> picks(c->slots * c->rows);
    argmax<<<c->slots * c->rows, TILE>>>(shape, logits, picks);
    if (!accepts)
        return picks.save(c, "tokens");
    DeviceArray<int> drafts(c, "drafts", c->slots * (c->rows - 1)), tokens(c->slots * c->rows);
    accept_greedy<<<1, c->slots>>>(shape, picks, drafts, tokens);
    tokens.save(c, "tokens");
}

static void run_sampled(const kit_case *c, Shape shape) {
    const size_t draft_count = c->slots * (c->rows - 1);
    DeviceArray<float> p(c, "p", c->slots * c->rows * c->width), q(c, "q", draft_count * c->width);
    DeviceArray<float> u_accept(c, "u_accept", draft_count), u_sample(c, "u_sample", c->slots);
    DeviceArray<int> drafts(c, "drafts", draft_count), tokens(c->slots * c->rows);
    accept_sampled<<<c->slots, TILE>>>(shape, p, q, drafts, u_accept, u_sample, tokens);
    tokens.save(c, "tokens");
}

static void run_case(const kit_case *c) {
    kit_require(strcmp(c->dtype, "f32") == 0, c->name, "this runner takes f32 logits only");
    const Shape shape = {int(c->vocab), int(c->width), int(c->rows)};
    if (strcmp(c->kernel, "penalty") == 0)
        run_penalty(c, shape);
    else if (strcmp(c->kernel, "accept-sampled") == 0)
        run_sampled(c, shape);
    else
        run_greedy(c, shape, strcmp(c->kernel, "accept-greedy") == 0);
}

int main(int argc, char **argv) {
    kit_require(argc == 2, "usage", "runner KIT");
    cudaDeviceProp device;
    require(cudaGetDeviceProperties(&device, 0));
    printf("device: %s\n", device.name);
    kit_each_case(argv[1], run_case);
    return 0;
}
