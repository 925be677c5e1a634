/* A toy decoder that records its decisions. From the project's root:
 *
 *     cc -Iinclude -pthread examples/capture.c fixtures/capture.c -o build/example
 *     build/example build/run.jsonl && build/decodecheck check build/run.jsonl
 */
#include <decodecheck/capture.h>
#include <stdio.h>

enum { VOCAB = 8, LENGTH = 12 };

static void forward(int32_t last, float *logits) {
    for (int id = 0; id < VOCAB; id++)
        logits[id] = (float)((id * 5 + last * 2) % VOCAB) * 0.3f - 0.5f;
}

static void penalize(const dc_params *params, const int *in_prompt, const int *in_output, float *logits) {
    const float repetition = (float)params->repetition_penalty;
    for (int id = 0; id < VOCAB; id++) {
        if (in_prompt[id] || in_output[id])
            logits[id] = logits[id] > 0 ? logits[id] / repetition : logits[id] * repetition;
        logits[id] -= (float)params->frequency_penalty * (float)in_output[id];
    }
}

static int32_t best(const float *logits) {
    int32_t token = 0;
    for (int32_t id = 1; id < VOCAB; id++)
        token = logits[id] > logits[token] ? id : token;
    return token;
}

/* A failed write sticks, so it is enough to look at what dc_capture_close returns. */
static void decode(dc_capture *capture) {
    const int32_t prompt[] = {3, 1};
    dc_params params = dc_default_params();
    params.repetition_penalty = 1.3;
    params.frequency_penalty = 0.4;
    params.max_tokens = LENGTH;
    dc_capture_request(capture, &(dc_request){.id = "a", .prompt = {prompt, 2}, .params = &params});

    int in_prompt[VOCAB] = {[1] = 1, [3] = 1}, in_output[VOCAB] = {0};
    int32_t output[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        const int32_t last = i ? output[i - 1] : prompt[1];
        float logits[VOCAB];
        forward(last, logits);

        dc_pending *pending = dc_capture_begin(capture);
        dc_capture_rows(pending, DC_RAW, logits, DC_F32, 1, VOCAB);
        penalize(&params, in_prompt, in_output, logits);
        dc_capture_rows(pending, DC_PENALIZED, logits, DC_F32, 1, VOCAB);

        output[i] = best(logits);
        in_output[output[i]]++;
        const dc_step step = {.request = "a", .has_anchor = true, .anchor = last, .tokens = {&output[i], 1}};
        dc_capture_commit(capture, pending, &step);
        printf("%d%c", (int)output[i], i + 1 < LENGTH ? ' ' : '\n');
    }
    dc_capture_finish(capture, &(dc_finish){.request = "a", .has_output = true, .output = {output, LENGTH}});
}

int main(int argc, char **argv) {
    const dc_capture_options options = {.path = argc > 1 ? argv[1] : NULL, .vocab = VOCAB, .dialect = "vllm"};
    dc_capture *capture;
    dc_error error;
    if (dc_capture_open(&capture, &options, &error)) {
        decode(capture);
        if (dc_capture_close(capture, &error))
            return 0;
    }
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
