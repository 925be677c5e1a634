/* The engine's parts, each against values that do not come from it. */
#include <math.h>

#include "runners/subjects/engine/phases.h"
#include "tests/harness/harness.h"

static void expect_p(const char *dialect, const dc_params *params, dc_ids banned, const float want[4]) {
    const float logits[4] = {logf(4), logf(1), logf(3), logf(2)};
    float p[4];
    dc_engine_candidate scratch[4];
    const dc_engine_sampler sampler = {4, dc_dialect_preset(dialect), scratch};
    cr_assert(dc_sampler_weigh(&sampler, params, logits, banned, p, NULL));
    for (size_t i = 0; i < 4; i++)
        cr_expect(fabsf(p[i] - want[i]) < 1e-6f, "%s, token %zu: %g, not %g", dialect, i, p[i], want[i]);
}

/* The weights are 4, 1, 3, 2, and at temperature 0.5 their squares. */
Test(engine_sampler, runs_its_phases_in_the_dialects_order) {
    dc_params params = dc_default_params();
    params.temperature = 0.5;
    expect_p("vllm", &params, (dc_ids){0}, (float[]){16 / 30.f, 1 / 30.f, 9 / 30.f, 4 / 30.f});
    expect_p("vllm", &params, (dc_ids){(int32_t[]){0}, 1}, (float[]){0, 1 / 14.f, 9 / 14.f, 4 / 14.f});
    params.top_p = 0.8;
    expect_p("vllm", &params, (dc_ids){0}, (float[]){16 / 25.f, 0, 9 / 25.f, 0});
    expect_p("llama.cpp", &params, (dc_ids){0}, (float[]){16 / 29.f, 0, 9 / 29.f, 4 / 29.f});
    params.top_p = 0.6;
    params.top_k = 2;
    expect_p("vllm", &params, (dc_ids){0}, (float[]){1, 0, 0, 0});
    params.top_k = 0;
    params.min_p = 0.3;
    expect_p("vllm", &params, (dc_ids){0}, (float[]){1, 0, 0, 0});
    expect_p("transformers", &params, (dc_ids){0}, (float[]){16 / 25.f, 0, 9 / 25.f, 0});
}

enum { VOCAB = 97, LENGTH = 12 };

/* logits[LENGTH][VOCAB] for one fixed sequence, fed in `chunk` tokens at a time. */
static void score(dc_path path, size_t chunk, dc_dtype activations, float *logits) {
    static const int32_t tokens[LENGTH] = {5, 9, 96, 0, 5, 9, 31, 31, 2, 77, 5, 40};
    dc_blas blas;
    dc_model model;
    dc_kv kv;
    cr_assert(dc_blas_load(&blas, NULL) && dc_model_seed(&model, VOCAB, 3, NULL) &&
              dc_kv_init(&kv, &model, LENGTH, NULL));
    dc_forward forward = {.blas = &blas, .model = &model, .activations = activations};
    dc_segment segment = {.kv = &kv, .count = chunk, .logit_rows = chunk};
    for (size_t at = 0; at < LENGTH; at += chunk) {
        segment.tokens = tokens + at;
        cr_assert(dc_forward_run(&forward, path, &segment, 1, NULL));
        memcpy(logits + at * VOCAB, segment.logits, chunk * VOCAB * sizeof *logits);
    }
    cr_expect_not(dc_forward_run(&forward, path, &segment, 1, NULL), "the cache is full");
    dc_forward_free(&forward);
    dc_kv_free(&kv);
    dc_model_free(&model);
}

static float distance_from_prefill(dc_path path, size_t chunk, dc_dtype activations) {
    float prefill[LENGTH * VOCAB], other[LENGTH * VOCAB], largest = 0;
    score(DC_PREFILL, LENGTH, DC_F32, prefill);
    score(path, chunk, activations, other);
    for (size_t i = 0; i < DC_COUNT(other); i++) {
        cr_assert(isfinite(other[i]) && isfinite(prefill[i]));
        largest = fmaxf(largest, fabsf(other[i] - prefill[i]));
    }
    return largest;
}

Test(engine_forward, the_three_paths_agree_up_to_rounding) {
    cr_expect_lt(distance_from_prefill(DC_DECODE, 1, DC_F32), 1e-4);
    cr_expect_lt(distance_from_prefill(DC_VERIFY, 4, DC_F32), 1e-4);
    cr_expect_lt(distance_from_prefill(DC_PREFILL, 6, DC_F32), 1e-4);
    const float bf16 = distance_from_prefill(DC_VERIFY, 4, DC_BF16);
    cr_expect(bf16 > 1e-3 && bf16 < 0.5, "%g", bf16);
}

Test(engine_forward, each_node_of_a_tree_gets_the_row_of_its_path) {
    enum { NODES = 8, PAST = 3 };
    static const int32_t past[PAST] = {5, 9, 96}, tokens[NODES] = {0, 5, 9, 31, 31, 2, 77, 40};
    static const int32_t parents[NODES] = {-1, 0, 0, 2, 1, 2, 4, 0};
    dc_blas blas;
    dc_model model;
    dc_kv kv;
    float tree[NODES * VOCAB];
    cr_assert(dc_blas_load(&blas, NULL) && dc_model_seed(&model, VOCAB, 3, NULL) &&
              dc_kv_init(&kv, &model, PAST + NODES, NULL));
    dc_forward forward = {.blas = &blas, .model = &model};
    dc_segment segment = {&kv, past, PAST, .logit_rows = 1};
    cr_assert(dc_forward_run(&forward, DC_PREFILL, &segment, 1, NULL));
    segment = (dc_segment){&kv, tokens, NODES, NODES, .parents = parents};
    cr_assert(dc_forward_run(&forward, DC_VERIFY, &segment, 1, NULL));
    memcpy(tree, segment.logits, sizeof tree);
    for (size_t node = 0; node < NODES; node++) {
        int32_t path[NODES];
        size_t first = NODES;
        for (int32_t at = (int32_t)node; at >= 0; at = parents[at])
            path[--first] = tokens[at];
        for (kv.length = PAST; first < NODES; first++) {
            segment = (dc_segment){&kv, path + first, 1, .logit_rows = 1};
            cr_assert(dc_forward_run(&forward, DC_DECODE, &segment, 1, NULL));
        }
        for (size_t id = 0; id < VOCAB; id++)
            cr_assert(fabsf(segment.logits[id] - tree[node * VOCAB + id]) < 1e-4f, "node %zu", node);
    }
    dc_forward_free(&forward);
    dc_kv_free(&kv);
    dc_model_free(&model);
}

Test(engine_drafters, a_tree_is_lossless) {
    const char *plain = t_path("plain.jsonl"), *tree = t_path("tree.jsonl");
    const dc_process_result *runs[] = {
        t_decodecheck("run", "--drafter", "none", "--dry-multiplier", "0.8", "--format", "json", "-o", plain),
        t_decodecheck("run", "--branches", "3", "--dry-multiplier", "0.8", "--format", "json", "-o", tree)};
    t_expect_exit(runs[1], 0);
    cr_expect_str_eq(t_text(t_parse(runs[0]->out), "run.transcript"),
                     t_text(t_parse(runs[1]->out), "run.transcript"));
    t_expect_exit(t_decodecheck("compare", plain, tree), 0);
}

typedef struct tally {
    size_t accepted[4], rejected[4], reused_slots;
} tally;

static dc_flow count_event(void *user, const dc_event *event, dc_error *error) {
    (void)error;
    tally *seen = user;
    seen->reused_slots += event->type == DC_EVENT_REQUEST && event->request.slot == 0;
    const dc_step *step = &event->step;
    for (size_t i = 0; event->type == DC_EVENT_STEP && i < step->drafts.count && i < step->tokens.count; i++)
        (step->tokens.ids[i] == step->drafts.ids[i] ? seen->accepted : seen->rejected)[i]++;
    return DC_GO_ON;
}

Test(engine_drafters, are_accepted_and_rejected_at_every_position) {
    const char *const layers[] = {"{\"k\":4}", "{\"k\":4,\"params\":{\"temperature\":0.7}}",
                                  "{\"k\":4,\"drafter\":\"lookup\"}"};
    for (size_t i = 0; i < DC_COUNT(layers); i++) {
        dc_workload workload;
        dc_models models;
        dc_transcript transcript;
        tally seen = {0};
        const dc_engine_setup setup = {&workload, &models, .listen = count_event, .user = &seen};
        dc_workload_init(&workload);
        cr_assert(dc_workload_apply_text(&workload, layers[i], NULL) &&
                  dc_models_open(&models, &workload, NULL, NULL, NULL) &&
                  dc_models_fit(&models, &workload, NULL) && dc_engine_run(&setup, &transcript, NULL));
        for (size_t at = 0; at < 4; at++)
            cr_expect(seen.accepted[at] > 0 && seen.rejected[at] > 0, "%s, position %zu", layers[i], at);
        cr_expect_gt(seen.reused_slots, 1);
        dc_transcript_free(&transcript);
        dc_models_close(&models);
        dc_workload_free(&workload);
    }
}
