/* How many digests `check` takes a second on one core, from a cached trace of a batch of 256 requests. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "decodecheck/check.h"
#include "reference/digest.h"
#include "reference/pick.h"
#include "reference/stages/penalty.h"
#include "support/rng.h"

enum { VOCAB = 151936, PROMPT = 1024, BEST = 64, STEPS = 100, BATCH = 256, GOAL = 20000 };

/* One correct request, which every lane of the batch repeats with other ids. */
typedef struct decode {
    dc_params params;
    int32_t prompt[PROMPT];
    dc_token states[VOCAB];
    float raw[VOCAB], penalized[VOCAB];
    uint8_t listed[VOCAB];
    char digests[STEPS][32 + 12 * (PROMPT + STEPS + BEST + 1)];
    size_t sizes[STEPS];
} decode;

/* From the nucleus, by rejection. */
static int32_t draw(const decode *run, dc_rng *rng) {
    const int64_t best = dc_best_token(run->penalized, VOCAB);
    dc_digest_head head = {.temperature = (float)run->params.temperature, .token = (int32_t)best};
    while (head.temperature > 0) {
        head.token = (int32_t)dc_rng_below(rng, VOCAB);
        if (dc_rng_float(rng) >= expf((run->penalized[head.token] - run->penalized[best]) / head.temperature))
            continue;
        dc_digest_sum((dc_row_pair){run->raw, run->penalized, VOCAB}, &head);
        if (head.mass_above < run->params.top_p)
            break;
    }
    return head.token;
}

static void make_step(decode *run, size_t step, dc_rng *rng) {
    const dc_rule rule = {dc_dialect_preset("vllm"), run->params.repetition_penalty,
                          run->params.frequency_penalty, run->params.presence_penalty, DC_F32};
    for (size_t id = 0; id < VOCAB; id++) {
        const float raw = dc_round_to(DC_BF16, -1.2f * logf(dc_rng_float(rng) + 1e-7f));
        run->listed[id] = run->states[id].seen != 0;
        run->raw[id] = raw;
        run->penalized[id] =
            run->listed[id]
                ? dc_penalize(&rule, (dc_form){DC_DIVIDE, DC_SEQUENTIAL, false}, &run->states[id], raw).value
                : raw;
    }
    const int32_t token = draw(run, rng);
    const dc_digest_head head = {.temperature = (float)run->params.temperature, .token = token};
    run->sizes[step] = dc_digest_make((dc_row_pair){run->raw, run->penalized, VOCAB}, run->listed, BEST, head,
                                      run->digests[step]);
    dc_token *state = &run->states[token];
    *state = (dc_token){.seen = state->seen + 1, .count = state->count + 1, .present = true};
}

static void make_decode(decode *run, double temperature, double top_p) {
    dc_rng rng = {1};
    run->params = dc_default_params();
    run->params.repetition_penalty = 1.1;
    run->params.frequency_penalty = run->params.presence_penalty = 0.3;
    run->params.temperature = temperature;
    run->params.top_p = top_p;
    run->params.has_seed = true; /* a repeat is not a fresh draw */
    for (size_t at = 0; at < PROMPT; at++) {
        run->prompt[at] = (int32_t)(at * (VOCAB / PROMPT) + dc_rng_below(&rng, VOCAB / PROMPT));
        run->states[run->prompt[at]].seen = 1;
    }
    for (size_t step = 0; step < STEPS; step++)
        make_step(run, step, &rng);
}

static int32_t id_in_lane(uint32_t id, size_t lane) {
    return (int32_t)((id + lane * (VOCAB / BATCH)) % VOCAB);
}

static void write_step(dc_capture *capture, const decode *run, size_t lane, size_t step) {
    char id[24], bytes[sizeof run->digests[0]];
    snprintf(id, sizeof id, "%zu", lane);
    int32_t prompt[PROMPT];
    for (size_t at = 0; step == 0 && at < PROMPT; at++)
        prompt[at] = id_in_lane((uint32_t)run->prompt[at], lane);
    if (step == 0)
        dc_capture_request(capture,
                           &(dc_request){.id = id, .prompt = {prompt, PROMPT}, .params = &run->params});
    dc_digests digests = {run->digests[step], run->sizes[step], 1, DC_BF16, DC_F32};
    dc_digest digest = dc_digest_at(&digests, 0);
    digest.head.token = id_in_lane((uint32_t)digest.head.token, lane);
    digests.data = memcpy(bytes, &digest.head, sizeof digest.head);
    for (size_t i = 0; i < digest.head.count; i++) {
        dc_digest_record record = dc_digest_record_at(&digest, i);
        record.id = (uint32_t)id_in_lane(record.id, lane);
        memcpy(bytes + dc_digest_size(i), &record, sizeof record);
    }
    dc_capture_step(capture,
                    &(dc_step){.request = id, .tokens = {&digest.head.token, 1}, .digests = digests});
}

static bool write_trace(const decode *run, const char *path, dc_error *error) {
    const dc_capture_options options = {.path = path,
                                        .vocab = VOCAB,
                                        .dialect = "vllm",
                                        .digests = true,
                                        .overrides = &(dc_label){"ties", "any"},
                                        .override_count = 1};
    dc_capture *capture;
    if (!dc_capture_open(&capture, &options, error))
        return false;
    for (size_t event = 0; event < (size_t)STEPS * BATCH; event++)
        write_step(capture, run, event % BATCH, event / BATCH);
    return dc_capture_close(capture, error);
}

/* By the processor time of all threads. The best of three readings. */
static bool measure(const char *name, double temperature, double top_p, const char *path) {
    decode *run = calloc(1, sizeof *run);
    dc_error error = {"out of memory"};
    if (run)
        make_decode(run, temperature, top_p);
    bool ok = run && write_trace(run, path, &error);
    free(run);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    double rate = 0, settled = 0;
    for (int reading = 0; ok && reading < 3; reading++) {
        const clock_t start = clock();
        dc_result *result = dc_check_file(path, NULL, NULL);
        rate = fmax(rate, (double)STEPS * BATCH * CLOCKS_PER_SEC / (double)(clock() - start));
        ok = result && result->verdict == DC_PASS;
        settled =
            ok ? (double)(result->coverage.greedy_picks + result->coverage.sampled_picks) / STEPS / BATCH : 0;
        dc_result_free(result);
    }
    printf("%-28s %6.0f digests a second (goal %d), %s, %.0f%% of picks settled\n", name, rate, GOAL,
           ok ? "pass" : "NO PASS", 100 * settled);
    return ok && rate >= GOAL;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: digest_rate SCRATCH_TRACE\n");
        return 2;
    }
    const bool greedy = measure("greedy", 0, 1, argv[1]);
    return measure("temperature 0.7, top-p 0.9", 0.7, 0.9, argv[1]) && greedy ? 0 : 1;
}
