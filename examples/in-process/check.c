/* Checks one penalized decision in process, with no trace file.
 *
 *     cc check.c $(pkg-config --cflags --libs decodecheck) -o check
 *     ./check          # passes
 *     ./check faulty   # the engine forgets its penalty, and is caught
 */
#include <decodecheck/decodecheck.h>
#include <stdio.h>
#include <string.h>

enum { VOCAB = 4 };

/* The engine under test: a repetition penalty on one token, in place, then the best logit. */
static int32_t decide(float *logits, int32_t seen, float penalty) {
    logits[seen] = logits[seen] > 0 ? logits[seen] / penalty : logits[seen] * penalty;
    int32_t best = 0;
    for (int32_t token = 1; token < VOCAB; token++)
        if (logits[token] > logits[best])
            best = token;
    return best;
}

int main(int argc, char **argv) {
    const bool faulty = argc > 1 && strcmp(argv[1], "faulty") == 0;
    dc_error error;
    dc_checker *checker = dc_checker_new(VOCAB, dc_dialect_preset("vllm"), NULL, &error);
    if (!checker) {
        fprintf(stderr, "%s\n", error.message);
        return DC_ERROR;
    }

    const int32_t prompt[] = {0};
    dc_params params = dc_default_params();
    params.repetition_penalty = 2;
    const dc_request request = {.id = "a", .prompt = {prompt, 1}, .params = &params};

    const float raw[VOCAB] = {4, 3, -1, 0};
    float logits[VOCAB];
    memcpy(logits, raw, sizeof raw);
    const int32_t token = decide(logits, prompt[0], faulty ? 1 : 2);
    const dc_step step = {.request = "a",
                          .tokens = {&token, 1},
                          .raw = {raw, DC_F32, 1, VOCAB},
                          .penalized = {logits, DC_F32, 1, VOCAB}};

    if (!dc_checker_request(checker, &request, &error) || !dc_checker_step(checker, &step, &error))
        fprintf(stderr, "%s\n", error.message);
    dc_result *result = dc_checker_end(checker);
    for (size_t i = 0; i < result->finding_count; i++)
        printf("%s: %s\n", dc_check_name(result->findings[i].check), result->findings[i].message);
    const dc_verdict verdict = result->verdict;
    printf("%s, rows: %llu\n", dc_verdict_name(verdict), (unsigned long long)result->coverage.rows);
    dc_result_free(result);
    return (int)verdict;
}
