/* A toy engine on the GPU that records digests in place of its rows.
 *
 * usage: digests-cuda TRACE AUDIT_EVERY [flip-a-bit]
 *
 * Every AUDIT_EVERY-th step keeps its whole rows too; 0 keeps none. `flip-a-bit` plants a stray write. */
#include <curand_kernel.h>
#include <thrust/device_vector.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "decodecheck/capture.h"
#include "decodecheck/digest.cuh"

constexpr int VOCAB = 151936, STEPS = 64, CAPACITY = 4096, THREADS = 1024;
constexpr float PENALTY = 1.25f;
constexpr int STRAY_STEP = 21, STRAY_TOKEN = 151935;

/* The last prompt has more distinct tokens than a digest has room for. */
constexpr int SLOTS = 5, PROMPT_LENGTHS[SLOTS] = {1024, 3, 1024, 200, 5000};
constexpr float TEMPERATURES[SLOTS] = {0, 0, 0.3f, 1.5f, 0.7f};

using Batch = decodecheck::DigestBatch<__nv_bfloat16, float>;

/* ---- The engine: one block for each slot ---- */

__global__ void forward(__nv_bfloat16 *raw, int step) {
    curandStatePhilox4_32_10_t random;
    curand_init(1, (step * SLOTS + blockIdx.x) * THREADS + threadIdx.x, 0, &random);
    for (int id = threadIdx.x; id < VOCAB; id += THREADS)
        raw[blockIdx.x * VOCAB + id] = __float2bfloat16(3 * curand_normal(&random));
}

__global__ void penalize(const __nv_bfloat16 *raw, const char *seen, float *logits, bool stray) {
    for (int id = threadIdx.x; id < VOCAB; id += THREADS) {
        const int at = blockIdx.x * VOCAB + id;
        const float logit = __bfloat162float(raw[at]);
        logits[at] = !seen[at] ? logit : logit > 0 ? logit / PENALTY : logit * PENALTY;
        if (stray && at == STRAY_TOKEN)
            logits[at] = __int_as_float(__float_as_int(logits[at]) ^ 1);
    }
}

/* Draws by Gumbel noise, which it adds in place. */
__global__ void sample(float *logits, const float *temperatures, int step, char *seen, int32_t *tokens) {
    using Scored = cub::KeyValuePair<int, float>;
    const auto better = [](Scored a, Scored b) {
        return b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a;
    };
    curandStatePhilox4_32_10_t random;
    curand_init(2, (step * SLOTS + blockIdx.x) * THREADS + threadIdx.x, 0, &random);
    const float temperature = temperatures[blockIdx.x];
    Scored best = {0, -INFINITY};
    for (int id = threadIdx.x; id < VOCAB; id += THREADS) {
        float &logit = logits[blockIdx.x * VOCAB + id];
        if (temperature > 0)
            logit = logit / temperature - float(log(-log(curand_uniform_double(&random))));
        best = better(best, {id, logit});
    }
    best = cub::BlockReduce<Scored, THREADS>().Reduce(best, better);
    if (threadIdx.x == 0)
        seen[blockIdx.x * VOCAB + (tokens[blockIdx.x] = best.key)] = 1;
}

/* ---- The host ---- */

static void must(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "digests-cuda: %s\n", cudaGetErrorString(status));
        std::exit(2);
    }
}

template <class T> static T *on_device(thrust::device_vector<T> &values) {
    return thrust::raw_pointer_cast(values.data());
}

template <class T> static std::vector<T> on_host(const T *values, size_t count) {
    std::vector<T> copy(count);
    must(cudaMemcpy(copy.data(), values, count * sizeof(T), cudaMemcpyDeviceToHost));
    return copy;
}

static void admit(dc_capture *capture, const Batch &batch, int slot, char *seen) {
    std::vector<int32_t> prompt;
    std::vector<char> flags(VOCAB);
    for (int i = 0; i < PROMPT_LENGTHS[slot]; i++) {
        prompt.push_back((slot + 7919 * i) % VOCAB);
        flags[prompt.back()] = 1;
    }
    must(cudaMemcpy(seen + slot * VOCAB, flags.data(), VOCAB, cudaMemcpyHostToDevice));
    thrust::device_vector<int32_t> ids(prompt);
    uint32_t *history = batch.histories + slot * decodecheck::history_words(VOCAB);
    must(decodecheck::digest_touch(history, VOCAB, on_device(ids), ids.size(), 0));

    const std::string name = std::to_string(slot);
    dc_params params = dc_default_params();
    params.repetition_penalty = PENALTY, params.temperature = TEMPERATURES[slot], params.max_tokens = STEPS;
    const dc_request request = {name.c_str(), {prompt.data(), prompt.size()}, &params};
    dc_capture_request(capture, &request);
}

/* This waits for each copy, to stay short. A real engine would copy on a second stream, and write in a
 * thread.
 */
static void record(dc_capture *capture, const Batch &batch, int slot, int32_t token, const float *audited) {
    const std::string name = std::to_string(slot);
    dc_step step = {name.c_str()};
    step.tokens = {&token, 1};
    const size_t room = decodecheck::digest_size(CAPACITY);
    const std::vector<char> digest = on_host(batch.digests + slot * room, room);
    const uint32_t count = reinterpret_cast<const decodecheck::DigestHead *>(digest.data())->count;
    if (count <= CAPACITY)
        step.digests = {digest.data(), decodecheck::digest_size(count), 1, DC_BF16, DC_F32};

    std::vector<__nv_bfloat16> raw;
    std::vector<float> penalized;
    if (const float *whole = count > CAPACITY ? batch.spare : audited) {
        raw = on_host(batch.raw + slot * VOCAB, VOCAB), penalized = on_host(whole + slot * VOCAB, VOCAB);
        step.raw = {raw.data(), DC_BF16, 1, VOCAB}, step.penalized = {penalized.data(), DC_F32, 1, VOCAB};
    }
    dc_capture_step(capture, &step);
}

static void decode(dc_capture *capture, int audit_every, bool flip_a_bit) {
    thrust::device_vector<__nv_bfloat16> raw(SLOTS * VOCAB);
    thrust::device_vector<float> logits(raw.size()), spare(raw.size()), audited(raw.size());
    thrust::device_vector<float> temperatures(TEMPERATURES, TEMPERATURES + SLOTS);
    thrust::device_vector<char> seen(raw.size()), digests(SLOTS * decodecheck::digest_size(CAPACITY));
    thrust::device_vector<uint32_t> histories(SLOTS * decodecheck::history_words(VOCAB));
    thrust::device_vector<int32_t> slots{0, 1, 2, 3, 4}, tokens(SLOTS);
    Batch batch = {SLOTS, VOCAB, VOCAB, on_device(raw), on_device(logits), on_device(slots)};
    batch.temperatures = on_device(temperatures), batch.histories = on_device(histories);
    batch.digests = on_device(digests), batch.capacity = CAPACITY, batch.spare = on_device(spare);
    for (int slot = 0; slot < SLOTS; slot++)
        admit(capture, batch, slot, on_device(seen));

    std::vector<int32_t> outputs[SLOTS];
    for (int step = 0; step < STEPS; step++) {
        const bool audits = audit_every > 0 && step % audit_every == 0;
        forward<<<SLOTS, THREADS>>>(on_device(raw), step);
        penalize<<<SLOTS, THREADS>>>(batch.raw, on_device(seen), on_device(logits),
                                     flip_a_bit && step == STRAY_STEP);
        must(decodecheck::digest_rows(batch, 0));
        if (audits)
            audited = logits;
        sample<<<SLOTS, THREADS>>>(on_device(logits), batch.temperatures, step, on_device(seen),
                                   on_device(tokens));
        must(decodecheck::digest_picks(batch, on_device(tokens), 0));

        const std::vector<int32_t> picks = on_host(on_device(tokens), SLOTS);
        for (int slot = 0; slot < SLOTS; slot++) {
            record(capture, batch, slot, picks[slot], audits ? on_device(audited) : nullptr);
            outputs[slot].push_back(picks[slot]);
        }
    }
    for (int slot = 0; slot < SLOTS; slot++) {
        const std::string name = std::to_string(slot);
        const dc_finish finish = {name.c_str(), true, {outputs[slot].data(), outputs[slot].size()}};
        dc_capture_finish(capture, &finish);
    }
}

int main(int argc, char **argv) {
    const bool flip_a_bit = argc == 4 && std::string(argv[3]) == "flip-a-bit";
    if (argc != 3 + flip_a_bit) {
        std::fputs("usage: digests-cuda TRACE AUDIT_EVERY [flip-a-bit]\n", stderr);
        return 2;
    }
    must(cudaSetDevice(0));
    dc_capture_options options = {argv[1], VOCAB, "vllm"};
    options.digests = true;
    dc_capture *capture;
    dc_error error;
    if (dc_capture_open(&capture, &options, &error)) {
        decode(capture, std::atoi(argv[2]), flip_a_bit);
        if (dc_capture_close(capture, &error))
            return 0;
    }
    std::fprintf(stderr, "digests-cuda: %s\n", error.message);
    return 2;
}
