#include "bench/engine/rivals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RELATIVE_TOLERANCE 0.03f
#define LEAST_TOLERANCE 0.1f

static size_t occurrences(const int32_t *tokens, size_t from, size_t to, int32_t token) {
    size_t count = 0;
    for (size_t i = from; i < to; i++)
        count += tokens[i] == token;
    return count;
}

/* Rewrites the row that follows tokens[0..length), of which the first `prompt` are the prompt. */
static void penalize(const dc_params *params, const int32_t *tokens, size_t prompt, size_t length,
                     float *row) {
    const bool windowed = params->penalty_window >= 0 && (size_t)params->penalty_window < length;
    const size_t first = windowed ? length - (size_t)params->penalty_window : 0;
    const float r = (float)params->repetition_penalty;
    for (size_t i = 0; i < params->logit_bias_count; i++)
        row[params->logit_bias[i].token] += (float)params->logit_bias[i].value;
    for (size_t i = first; i < length; i++) {
        if (occurrences(tokens, first, i, tokens[i]) > 0)
            continue;
        float *x = &row[tokens[i]];
        const size_t count = occurrences(tokens, first > prompt ? first : prompt, length, tokens[i]);
        *x = *x > 0 ? *x / r : *x * r;
        if (count > 0)
            *x = *x - (float)params->frequency_penalty * (float)count - (float)params->presence_penalty;
    }
    for (size_t i = 0; (int64_t)(length - prompt) < params->min_tokens && i < params->stop_tokens.count; i++)
        row[params->stop_tokens.ids[i]] = -INFINITY;
}

static bool is_near_best(const float *row, size_t vocab, int32_t token) {
    const float best = row[dc_seam_greedy_pick(row, vocab)];
    return best - row[token] <= fmaxf(RELATIVE_TOLERANCE * fabsf(best), LEAST_TOLERANCE);
}

/* Attention is causal, so one prefill gives every token's row: far cheaper than a prefill for each. */
static bool rescoring_accepts(dc_forward *forward, const dc_workload_entry *entry, dc_ids output) {
    const size_t prompt = entry->request.prompt.count, length = prompt + output.count;
    const size_t vocab = forward->model->vocab;
    int32_t *tokens = malloc(length * sizeof *tokens);
    rig_require(tokens != NULL, NULL);
    memcpy(tokens, entry->request.prompt.ids, prompt * sizeof *tokens);
    memcpy(tokens + prompt, output.ids, output.count * sizeof *tokens);

    dc_error error;
    dc_kv kv;
    dc_segment segment = {.kv = &kv, .tokens = tokens, .count = length - 1, .logit_rows = output.count};
    rig_require(dc_kv_init(&kv, forward->model, length, &error) &&
                    dc_forward_run(forward, DC_PREFILL, &segment, 1, &error),
                &error);
    bool accepts = true;
    for (size_t i = 0; accepts && i < output.count; i++) {
        float *row = segment.logits + i * vocab;
        penalize(&entry->params, tokens, prompt, prompt + i, row);
        accepts = is_near_best(row, vocab, output.ids[i]);
    }
    dc_kv_free(&kv);
    free(tokens);
    return accepts;
}

size_t refused_by_rescoring(const dc_models *models, const dc_workload *workload, const dc_transcript *run) {
    dc_forward forward = {
        .blas = &models->blas, .model = &models->target, .activations = workload->activations};
    size_t refused = 0;
    for (size_t i = 0; i < run->count; i++)
        refused += !rescoring_accepts(&forward, &workload->entries[i], run->outputs[i]);
    dc_forward_free(&forward);
    return refused;
}

size_t refused_by_text(const dc_transcript *plain, const dc_transcript *run) {
    size_t refused = 0;
    for (size_t i = 0; i < run->count; i++) {
        const dc_ids a = plain->outputs[i], b = run->outputs[i];
        refused += a.count != b.count || memcmp(a.ids, b.ids, a.count * sizeof *a.ids) != 0;
    }
    return refused;
}
