// Checks each step of a decode loop in process, with no trace file.
//
//     c++ check.cpp $(pkg-config --cflags --libs decodecheck) -o check
//     ./check          # passes
//     ./check faulty   # the engine's counts stop at 1, and it is caught
#include <algorithm>
#include <decodecheck/decodecheck.h>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace {

constexpr float frequency_penalty = 0.75f;

// Runs the engine under test for eight steps. False if the checker refused an event as malformed.
bool decode(dc_checker *checker, const std::vector<float> &raw, bool faulty, dc_error &error) {
    dc_params params = dc_default_params();
    params.frequency_penalty = frequency_penalty;
    dc_request request{};
    request.id = "a";
    request.params = &params;
    bool ok = dc_checker_request(checker, &request, &error);

    std::vector<int> counts(raw.size());
    for (int position = 0; ok && position < 8; position++) {
        std::vector<float> logits = raw;
        for (size_t id = 0; id < logits.size(); id++)
            logits[id] -= frequency_penalty * static_cast<float>(counts[id]);
        const auto token =
            static_cast<int32_t>(std::max_element(logits.begin(), logits.end()) - logits.begin());
        counts[token] = faulty ? 1 : counts[token] + 1;

        dc_step step{};
        step.request = request.id;
        step.tokens = {&token, 1};
        step.raw = {raw.data(), DC_F32, 1, raw.size()};
        step.penalized = {logits.data(), DC_F32, 1, logits.size()};
        ok = dc_checker_step(checker, &step, &error);
    }
    return ok;
}

} // namespace

int main(int argc, char **argv) {
    const std::vector<float> raw = {4, 3, -1, 0};
    dc_error error{};
    dc_checker *checker = dc_checker_new(raw.size(), dc_dialect_preset("vllm"), nullptr, &error);
    if (!checker || !decode(checker, raw, argc > 1 && std::string(argv[1]) == "faulty", error))
        std::cerr << error.message << '\n';
    if (!checker)
        return DC_ERROR;

    const std::unique_ptr<dc_result, decltype(&dc_result_free)> result(dc_checker_end(checker),
                                                                       dc_result_free);
    if (result->finding_count > 0)
        std::cout << dc_check_name(result->findings[0].check) << ": " << result->findings[0].message << '\n';
    std::cout << dc_verdict_name(result->verdict) << ", rows: " << result->coverage.rows << '\n';
    return result->verdict;
}
