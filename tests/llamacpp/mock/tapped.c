/* A program that links the tap: tapped TRACE SCENARIO. It prints its tokens. TRACE "off" records nothing. */
#include <stdio.h>
#include <string.h>

#include "decodecheck/llama_tap.h"
#include "tests/llamacpp/mock/mock.h"

enum { ROUNDS = 12, DRAFTS = 2 };

/* Drafts what a greedy pick without penalties would choose, which is right some of the time. */
static void draft(struct llama_context *context, int32_t *fed, int32_t position) {
    struct llama_sampler *greedy = llama_sampler_init_greedy();
    for (int32_t i = 0; i < DRAFTS; i++, position++) {
        llama_decode(context, (struct llama_batch){.n_tokens = 1, .token = &fed[i], .pos = &position});
        fed[i + 1] = llama_sampler_sample(greedy, context, 0);
    }
    llama_sampler_free(greedy);
}

/* Returns how many tokens it added to `output`. */
static int32_t run_round(struct llama_sampler *tap, struct llama_context *context, int32_t anchor,
                         int32_t position, const char *scenario, int32_t *output) {
    const int32_t drafts = strstr(scenario, "speculative") ? DRAFTS : 0;
    int32_t fed[DRAFTS + 1] = {anchor}, positions[DRAFTS + 1] = {position, position + 1, position + 2};
    if (drafts) {
        draft(context, fed, position);
        dc_llama_tap_round(tap, anchor, fed + 1, DRAFTS);
    }
    llama_decode(context, (struct llama_batch){.n_tokens = drafts + 1, .token = fed, .pos = positions});
    int32_t count = 0;
    do {
        output[count] = llama_sampler_sample(tap, context, count);
        printf("%d ", output[count++]);
    } while (count <= drafts && (output[count - 1] == fed[count] || strstr(scenario, "ignore-rejection")));
    return count;
}

static void generate(dc_capture *capture, const char *scenario) {
    const int32_t prompt[] = {1, 2, 2};
    dc_params params = dc_default_params();
    params.repetition_penalty = 1.5;
    params.frequency_penalty = 0.25;
    const dc_request request = {.id = "a", .prompt = {prompt, 3}, .params = &params};
    struct llama_sampler *tap = dc_llama_tap(capture, MOCK_VOCAB, &request,
                                             mock_penalties(-1, 1.5f, 0.25f, 0), llama_sampler_init_greedy());
    struct llama_context *context = mock_context(false);
    for (int i = 0; i < 3; i++)
        llama_sampler_accept(tap, prompt[i]);
    int32_t output[ROUNDS * (DRAFTS + 1)], count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == ROUNDS / 2 && strstr(scenario, "clone")) {
            struct llama_sampler *clone = llama_sampler_clone(tap);
            llama_sampler_free(tap);
            tap = clone;
        }
        count += run_round(tap, context, count ? output[count - 1] : 2, 2 + count, scenario, output + count);
    }
    const size_t delivered = (size_t)count - (strstr(scenario, "drop-token") != NULL);
    dc_llama_tap_finish(tap, &(dc_finish){.has_output = true, .output = {output, delivered}});
    if (strstr(scenario, "reset")) {
        llama_sampler_reset(tap);
        for (int i = 0; i < 3; i++)
            llama_sampler_accept(tap, prompt[i]);
        run_round(tap, context, 2, 2, scenario, output);
    }
    llama_sampler_free(tap);
    llama_free(context);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    const dc_capture_options options = {
        .path = strcmp(argv[1], "off") == 0 ? NULL : argv[1], .vocab = MOCK_VOCAB, .dialect = "llama.cpp"};
    dc_capture *capture;
    dc_error error;
    if (dc_capture_open(&capture, &options, &error)) {
        generate(capture, argv[2]);
        if (dc_capture_close(capture, &error))
            return 0;
    }
    fprintf(stderr, "%s\n", error.message);
    return 2;
}
