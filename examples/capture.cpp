// One speculative round, recorded from C++ or Objective-C++ in a single call. From the project's root:
//
//     c++ -Iinclude -pthread examples/capture.cpp -x c fixtures/capture.c -o build/example
//     build/example build/run.jsonl && build/decodecheck check build/run.jsonl
#include <algorithm>
#include <cstdio>
#include <decodecheck/capture.h>
#include <vector>

namespace {

constexpr size_t vocab = 4;
constexpr float presence = 1.5f;

dc_ids ids_of(const std::vector<int32_t> &ids) {
    return {ids.data(), ids.size()};
}

dc_rows rows_of(const std::vector<float> &logits) {
    return {logits.data(), DC_F32, logits.size() / vocab, vocab};
}

// Row i follows drafts 0..i-1, so those count for it.
std::vector<float> penalize(std::vector<float> logits, const std::vector<int32_t> &drafts) {
    for (size_t row = 0; row <= drafts.size(); row++)
        for (int32_t id = 0; id < static_cast<int32_t>(vocab); id++)
            if (std::count(drafts.data(), drafts.data() + row, id) > 0)
                logits[row * vocab + id] -= presence;
    return logits;
}

std::vector<int32_t> accept(const std::vector<float> &logits, const std::vector<int32_t> &drafts) {
    std::vector<int32_t> tokens;
    for (size_t row = 0;; row++) {
        const float *first = &logits[row * vocab];
        tokens.push_back(static_cast<int32_t>(std::max_element(first, first + vocab) - first));
        if (row == drafts.size() || tokens.back() != drafts[row])
            return tokens;
    }
}

void decode(dc_capture *capture) {
    const std::vector<int32_t> prompt = {0}, drafts = {2, 2};
    dc_params params = dc_default_params();
    params.presence_penalty = presence;
    dc_request request = {};
    request.id = "a";
    request.prompt = ids_of(prompt);
    request.params = &params;
    dc_capture_request(capture, &request);

    const std::vector<float> raw = {0, 1, 3, 2, 0, 1, 3, 2, 2, 1, 0, 0};
    const std::vector<float> penalized = penalize(raw, drafts);
    const std::vector<int32_t> tokens = accept(penalized, drafts);
    dc_step step = {};
    step.request = request.id;
    step.drafts = ids_of(drafts);
    step.tokens = ids_of(tokens);
    step.raw = rows_of(raw);
    step.penalized = rows_of(penalized);
    dc_capture_step(capture, &step);
    std::printf("accepted %zu of %zu drafts\n", tokens.size() - 1, drafts.size());
}

} // namespace

int main(int argc, char **argv) {
    dc_capture_options options = {};
    options.path = argc > 1 ? argv[1] : nullptr;
    options.vocab = vocab;
    options.dialect = "vllm";
    options.differences = true;
    dc_capture *capture;
    dc_error error;
    if (dc_capture_open(&capture, &options, &error)) {
        decode(capture);
        if (dc_capture_close(capture, &error))
            return 0;
    }
    std::fprintf(stderr, "%s\n", error.message);
    return 1;
}
