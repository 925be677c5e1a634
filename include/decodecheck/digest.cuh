/* Digests of logit rows, made on the device, for an engine in CUDA C++17. docs/digests.md has the manual.
 *
 * Every function only enqueues work on its stream. Rows are float, __half or __nv_bfloat16. The kernels
 * compare denormals, so build them without -ftz=true and --use_fast_math. */
#ifndef DECODECHECK_DIGEST_CUH
#define DECODECHECK_DIGEST_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstdint>
#include <cub/block/block_reduce.cuh>

namespace decodecheck {

/* A digest is a head and `count` records. docs/trace-format.md says what each member means. */
struct DigestHead {
    uint32_t count;
    float rest, temperature, log_sum;
    int32_t token;
    float mass_above;
    uint32_t count_above, zero;
};

struct DigestRecord {
    uint32_t id;
    float raw, penalized;
};

/* The bytes of a digest with so many records. */
__host__ __device__ constexpr size_t digest_size(size_t records) {
    return sizeof(DigestHead) + records * sizeof(DigestRecord);
}

/* The words of one slot's history: a bit for each token. */
__host__ __device__ constexpr size_t history_words(size_t vocab) {
    return (vocab + 31) / 32;
}

constexpr int LARGEST_DIGEST_VOCAB = 360000; /* a row's bitmap lies in shared memory */

/* One forward's rows. All pointers are to device memory. */
template <class Raw, class Penalized> struct DigestBatch {
    int rows, vocab;
    size_t width;               /* from one row to the next, on both sides */
    const Raw *raw;             /* must not change until digest_picks has run */
    const Penalized *penalized; /* may change once digest_rows has run */
    const int32_t *slots;       /* for each row. The rows of a request lie together */
    const float *temperatures;  /* for each slot; 0 is greedy */
    uint32_t *histories; /* history_words(vocab) for each slot. Zero them as a request takes the slot */
    /* Row i's digest begins at i * digest_size(capacity). A `count` above `capacity` is an overflow. */
    char *digests;
    uint32_t capacity;
    /* NULL, or as large as `penalized`. It gets the penalized rows of each request that has an overflow. */
    Penalized *spare;
};

namespace digest_detail {

constexpr int THREADS = 1024;

template <class T, class Operation> __device__ T across_block(T value, Operation operation) {
    using Reduce = cub::BlockReduce<T, THREADS>;
    __shared__ typename Reduce::TempStorage storage;
    __shared__ T result;
    __syncthreads();
    value = Reduce(storage).Reduce(value, operation);
    if (threadIdx.x == 0)
        result = value;
    __syncthreads();
    return result;
}

template <class T> __device__ T block_sum(T value) {
    return across_block(value, [](T a, T b) { return a + b; });
}

template <class T> __device__ T block_max(T value) {
    return across_block(value, [](T a, T b) { return a > b ? a : b; });
}

template <class Batch> __device__ DigestHead *head_of(const Batch &batch, int row) {
    return reinterpret_cast<DigestHead *>(batch.digests + row * digest_size(batch.capacity));
}

template <class Batch> __device__ uint32_t *history_of(const Batch &batch, int row) {
    return batch.histories + batch.slots[row] * history_words(batch.vocab);
}

__device__ inline bool has_bit(const uint32_t *bitmap, int id) {
    return bitmap[id / 32] >> id % 32 & 1;
}

/* What one thread has met of its tokens, which lie THREADS apart. */
struct Share {
    float best = -INFINITY, second = -INFINITY; /* among those that are not listed */
    int best_id = -1;
    float greatest = -INFINITY, sum = 0; /* of exp((x - greatest) / temperature) */

    __device__ void add_unlisted(int id, float logit) {
        second = fmaxf(second, fminf(best, logit));
        if (logit > best || best_id < 0)
            best = logit, best_id = id;
    }

    __device__ void add_to_sum(float logit, float coldness) {
        if (!(logit > -INFINITY))
            return;
        const float weight = __expf(-fabsf(logit - greatest) * coldness);
        sum = logit > greatest ? sum * weight + 1 : sum + weight;
        greatest = fmaxf(greatest, logit);
    }
};

/* The best few are the threads' best tokens that beat every thread's second best: some forty. */
template <class Batch> __global__ void __launch_bounds__(THREADS) scan(const Batch batch) {
    constexpr int AT_ONCE = 8;
    __shared__ uint32_t count;
    const auto *raw = batch.raw + blockIdx.x * batch.width;
    const auto *penalized = batch.penalized + blockIdx.x * batch.width;
    const uint32_t *history = history_of(batch, blockIdx.x);
    DigestHead *head = head_of(batch, blockIdx.x);
    const auto list = [&](int id, float before, float after) {
        const uint32_t place = atomicAdd(&count, 1);
        if (place < batch.capacity)
            reinterpret_cast<DigestRecord *>(head + 1)[place] = {uint32_t(id), before, after};
    };
    const float temperature = batch.temperatures[batch.slots[blockIdx.x]];
    const float coldness = temperature > 1e-30f ? 1 / temperature : 0;
    if (threadIdx.x == 0)
        count = 0;
    __syncthreads();

    Share own;
    for (int start = threadIdx.x; start < batch.vocab; start += AT_ONCE * THREADS) {
        float before[AT_ONCE], after[AT_ONCE];
        bool touched[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const int id = min(start + i * THREADS, batch.vocab - 1);
            before[i] = float(raw[id]), after[i] = float(penalized[id]), touched[i] = has_bit(history, id);
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const int id = start + i * THREADS;
            if (id >= batch.vocab)
                break;
            if (touched[i] || __float_as_int(before[i]) != __float_as_int(after[i]) || !(after[i] < INFINITY))
                list(id, before[i], after[i]);
            else
                own.add_unlisted(id, after[i]);
            if (coldness > 0)
                own.add_to_sum(after[i], coldness);
        }
    }

    const float rest = block_max(own.second), best = block_max(own.best), greatest = block_max(own.greatest);
    const int first_best = -block_max(own.best == best && own.best_id >= 0 ? -own.best_id : -batch.vocab);
    if (own.best > rest || own.best_id == first_best)
        list(own.best_id, own.best, own.best);
    const bool has_sum = isfinite(greatest);
    const float sum = block_sum(own.sum * __expf((own.greatest - greatest) * coldness));
    if (threadIdx.x == 0) /* a list that leaves no room for the pick has overflowed */
        *head = {count + (count == batch.capacity),
                 rest,
                 has_sum ? temperature : 0,
                 has_sum ? logf(sum) : 0,
                 -1,
                 NAN,
                 0,
                 0};
}

template <class Batch> __global__ void keep_overflows(const Batch batch) {
    const int row = blockIdx.x;
    bool overflows = false;
    for (int way = -1; way <= 1; way += 2)
        for (int i = row; i >= 0 && i < batch.rows && batch.slots[i] == batch.slots[row]; i += way)
            overflows |= head_of(batch, i)->count > batch.capacity;
    for (int id = threadIdx.x; overflows && id < batch.vocab; id += blockDim.x)
        batch.spare[row * batch.width + id] = batch.penalized[row * batch.width + id];
}

/* The penalized row is gone by now. But a token that is not listed had its raw value there. */
template <class Batch>
__global__ void __launch_bounds__(THREADS) pick(const Batch batch, const int32_t *tokens) {
    extern __shared__ uint32_t listed[];
    __shared__ DigestRecord own;
    const int token = tokens[blockIdx.x];
    if (token < 0 || token >= batch.vocab)
        return;
    if (threadIdx.x == 0)
        atomicOr(history_of(batch, blockIdx.x) + token / 32, 1u << token % 32);
    DigestHead head = *head_of(batch, blockIdx.x);
    if (head.count >= batch.capacity)
        return;
    auto *records = reinterpret_cast<DigestRecord *>(head_of(batch, blockIdx.x) + 1);
    const auto *raw = batch.raw + blockIdx.x * batch.width;
    for (size_t word = threadIdx.x; word < history_words(batch.vocab); word += THREADS)
        listed[word] = 0;
    if (threadIdx.x == 0)
        own = {uint32_t(token), float(raw[token]), float(raw[token])};
    __syncthreads();
    float greatest = -INFINITY;
    for (uint32_t i = threadIdx.x; i < head.count; i += THREADS) {
        atomicOr(listed + records[i].id / 32, 1u << records[i].id % 32);
        greatest = fmaxf(greatest, records[i].penalized);
        if (records[i].id == uint32_t(token))
            own = records[i];
    }
    greatest = block_max(greatest);

    if (head.temperature > 0 && !isnan(own.penalized)) {
        const float bar = own.penalized, coldness = 1 / head.temperature;
        float mass = 0;
        const auto add = [&](float logit) {
            head.count_above += logit > bar;
            mass += logit > bar ? __expf((logit - greatest) * coldness) : 0;
        };
        for (uint32_t i = threadIdx.x; i < head.count; i += THREADS)
            add(records[i].penalized);
#pragma unroll 8
        for (int id = threadIdx.x; id < (bar < head.rest ? batch.vocab : 0); id += THREADS) {
            const float logit = float(raw[id]);
            add(has_bit(listed, id) ? -INFINITY : logit);
        }
        head.mass_above = block_sum(mass) * expf(-head.log_sum);
        head.count_above = block_sum(head.count_above);
    }
    if (threadIdx.x == 0) {
        head.token = token;
        records[head.count++] = own;
        *head_of(batch, blockIdx.x) = head;
    }
}

template <class Id> __global__ void touch(uint32_t *history, int vocab, const Id *ids, size_t count) {
    for (size_t i = threadIdx.x; i < count; i += blockDim.x)
        if (ids[i] >= 0 && ids[i] < vocab)
            atomicOr(history + ids[i] / 32, 1u << ids[i] % 32);
}

template <class Batch> bool is_valid(const Batch &batch) {
    return batch.rows > 0 && batch.vocab > 0 && batch.vocab <= LARGEST_DIGEST_VOCAB &&
           batch.width >= size_t(batch.vocab) && batch.raw && batch.penalized && batch.slots &&
           batch.temperatures && batch.histories && batch.digests;
}

} // namespace digest_detail

/* Adds tokens to one slot's history: a prompt, the ids of a bias, or a round's drafts. Picks add themselves.
 */
template <class Id>
cudaError_t digest_touch(uint32_t *history, int vocab, const Id *ids, size_t count, cudaStream_t stream) {
    digest_detail::touch<<<1, digest_detail::THREADS, 0, stream>>>(history, vocab, ids, count);
    return cudaPeekAtLastError();
}

/* Call it behind the penalties, and ahead of temperature and truncation. */
template <class Raw, class Penalized>
cudaError_t digest_rows(const DigestBatch<Raw, Penalized> &batch, cudaStream_t stream) {
    if (!digest_detail::is_valid(batch))
        return cudaErrorInvalidValue;
    digest_detail::scan<<<batch.rows, digest_detail::THREADS, 0, stream>>>(batch);
    if (batch.spare)
        digest_detail::keep_overflows<<<batch.rows, digest_detail::THREADS, 0, stream>>>(batch);
    return cudaPeekAtLastError();
}

/* Call it once behind digest_rows, with the token that was picked from each row, or -1 for none. */
template <class Raw, class Penalized>
cudaError_t digest_picks(const DigestBatch<Raw, Penalized> &batch, const int32_t *tokens,
                         cudaStream_t stream) {
    if (!digest_detail::is_valid(batch) || !tokens)
        return cudaErrorInvalidValue;
    const size_t bitmap = history_words(batch.vocab) * sizeof(uint32_t);
    digest_detail::pick<<<batch.rows, digest_detail::THREADS, bitmap, stream>>>(batch, tokens);
    return cudaPeekAtLastError();
}

} // namespace decodecheck

#endif
