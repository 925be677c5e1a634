/* Two real faults of llama.cpp b9222, caught with the tap sampler. No model is needed.
 * It builds against later releases too. There the clone is right, and -1 is no longer a window.
 *
 *     cc faults.c -ldecodecheck-llama-tap -lllama -o faults
 *     ./faults clone clone.jsonl && decodecheck check clone.jsonl
 *
 * control           a window of 16 tokens: this passes
 * clone             the same, but going on with a clone, which has the window and has lost the counts
 * window-minus-one  a window of -1, which llama.h documents as the context size and which turns penalties off
 */
#include <stdio.h>
#include <string.h>

#include <decodecheck/llama_tap.h>
#include <llama.h>

enum { VOCAB = 6, STEPS = 4, CLONE_BEFORE_STEP = 2 };
static const float LOGITS[VOCAB] = {8, 3, 2.5f, 0, -1, -4};
static const int32_t PROMPT[] = {4, 1};

/* Releases after b9222 take the size of the vocabulary first. A program for one release needs none of this.
 */
typedef struct llama_sampler *four_arguments(int32_t, float, float, float);
typedef struct llama_sampler *five_arguments(int32_t, int32_t, float, float, float);

static struct llama_sampler *with_four(four_arguments *init, int32_t window) {
    return init(window, 2, 0.5f, 0.25f);
}

static struct llama_sampler *with_five(five_arguments *init, int32_t window) {
    return init(VOCAB, window, 2, 0.5f, 0.25f);
}

#define PENALTIES(init, window) \
    _Generic(&(init), four_arguments * : with_four, five_arguments * : with_five)(init, window)

/* Stands in for a forward and llama_sampler_sample. */
static void decide(struct llama_sampler *sampler) {
    struct llama_token_data candidates[VOCAB];
    for (int32_t token = 0; token < VOCAB; token++)
        candidates[token] = (struct llama_token_data){token, LOGITS[token], 0};
    struct llama_token_data_array row = {candidates, VOCAB, -1, false};
    llama_sampler_apply(sampler, &row);
    llama_sampler_accept(sampler, row.data[row.selected].id);
}

static bool generate(dc_capture *capture, int32_t window, bool clone) {
    dc_params asked = dc_default_params();
    asked.repetition_penalty = 2;
    asked.frequency_penalty = 0.5;
    asked.presence_penalty = 0.25;
    asked.penalty_window = window;
    const dc_request request = {.id = "a", .prompt = {PROMPT, 2}, .params = &asked};
    struct llama_sampler *sampler =
        dc_llama_tap(capture, VOCAB, &request, PENALTIES(llama_sampler_init_penalties, window),
                     llama_sampler_init_greedy());
    for (size_t i = 0; sampler && i < request.prompt.count; i++)
        llama_sampler_accept(sampler, PROMPT[i]);
    for (int step = 0; sampler && step < STEPS; step++) {
        decide(sampler);
        if (clone && step + 1 == CLONE_BEFORE_STEP) {
            struct llama_sampler *copy = llama_sampler_clone(sampler);
            llama_sampler_free(sampler);
            sampler = copy;
        }
    }
    const bool generated = sampler != NULL;
    llama_sampler_free(sampler);
    return generated;
}

int main(int argc, char **argv) {
    const char *name = argc == 3 ? argv[1] : "";
    const bool clone = strcmp(name, "clone") == 0, minus_one = strcmp(name, "window-minus-one") == 0;
    if (!clone && !minus_one && strcmp(name, "control") != 0) {
        fputs("usage: faults control|clone|window-minus-one TRACE\n", stderr);
        return 2;
    }
    const dc_label source = {"settings_source", "client"};
    const dc_capture_options options = {
        .path = argv[2], .vocab = VOCAB, .dialect = "llama.cpp", .meta = &source, .meta_count = 1};
    dc_capture *capture;
    dc_error error = {"out of memory"};
    if (dc_capture_open(&capture, &options, &error)) {
        const bool generated = generate(capture, minus_one ? -1 : 16, clone);
        if (dc_capture_close(capture, &error) && generated)
            return 0;
    }
    fprintf(stderr, "faults: %s\n", error.message);
    return 2;
}
