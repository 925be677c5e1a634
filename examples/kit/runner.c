/* A kit runner in plain C, for f32 logits and the vllm dialect. Put your own kernels in place of these four.
 *
 *   cc -O2 examples/kit/runner.c -o runner -lm
 *   decodecheck cases kit && ./runner kit && decodecheck check kit
 */
#include <math.h>

#include "kit_io.h"

/* ---- The kernels ---- */

/* One row, in place. It follows the first `prefix` drafts. */
static void penalize(float *logits, size_t vocab, kit_settings settings, const int32_t *prompt_counts,
                     const int32_t *output_counts, const int32_t *drafts, size_t prefix) {
    for (size_t id = 0; id < vocab; id++) {
        int32_t count = output_counts[id];
        for (size_t i = 0; i < prefix; i++)
            count += drafts[i] == (int32_t)id;
        float x = logits[id];
        if (count > 0 || prompt_counts[id] > 0)
            x = x > 0 ? x / settings.repetition : x * settings.repetition;
        if (count > 0)
            x = x - settings.frequency * (float)count - settings.presence;
        logits[id] = x;
    }
}

static int32_t argmax(const float *logits, size_t vocab) {
    float best = -INFINITY;
    int32_t pick = -1;
    for (size_t id = 0; id < vocab; id++)
        if (logits[id] > best) {
            best = logits[id];
            pick = (int32_t)id;
        }
    return pick;
}

static void accept_greedy(const int32_t *targets, const int32_t *drafts, size_t k, int32_t *tokens) {
    for (size_t row = 0; row <= k; row++) {
        tokens[row] = targets[row];
        if (row < k && drafts[row] != targets[row])
            break;
    }
}

/* By inverse CDF, from max(p - q, 0), or from p if q is NULL. Gives -1 if nothing has weight. */
static int32_t draw(const float *p, const float *q, size_t vocab, float u) {
    float total = 0, sum = 0;
    for (size_t id = 0; id < vocab; id++)
        total += fmaxf(p[id] - (q ? q[id] : 0), 0);
    int32_t token = -1;
    for (size_t id = 0; id < vocab && sum <= u * total; id++) {
        const float weight = fmaxf(p[id] - (q ? q[id] : 0), 0);
        token = weight > 0 ? (int32_t)id : token;
        sum += weight;
    }
    return token;
}

static void accept_sampled(const kit_case *c, const float *p, const float *q, const int32_t *drafts,
                           const float *u_accept, float u_sample, int32_t *tokens) {
    const size_t k = c->rows - 1;
    for (size_t row = 0; row < k; row++, p += c->width, q += c->width) {
        const int32_t x = drafts[row];
        tokens[row] = x;
        if (q[x] > 0 && u_accept[row] * q[x] < p[x])
            continue;
        const int32_t correction = draw(p, q, c->vocab, u_sample);
        tokens[row] = correction >= 0 ? correction : draw(p, NULL, c->vocab, u_sample);
        return;
    }
    tokens[k] = draw(p, NULL, c->vocab, u_sample);
}

/* ---- From files to kernels and back. Every value has 4 bytes. ---- */

static void run_penalty(const kit_case *c) {
    const size_t k = c->rows - 1, bytes = 4 * c->slots * c->rows * c->width;
    float *logits = kit_read(c, "logits", bytes);
    kit_settings *settings = kit_read(c, "settings", c->slots * sizeof *settings);
    int32_t *prompt = kit_read(c, "prompt_counts", 4 * c->slots * c->vocab);
    int32_t *output = kit_read(c, "output_counts", 4 * c->slots * c->vocab);
    int32_t *drafts = kit_read(c, "drafts", 4 * c->slots * k);
    for (size_t slot = 0; slot < c->slots; slot++)
        for (size_t row = 0; row < c->rows; row++)
            penalize(logits + (slot * c->rows + row) * c->width, c->vocab, settings[slot],
                     prompt + slot * c->vocab, output + slot * c->vocab, drafts + slot * k, row);
    kit_write(c, "penalized", logits, bytes);
    free(logits), free(settings), free(prompt), free(output), free(drafts);
}

static void run_argmax(const kit_case *c, int32_t *tokens) {
    float *logits = kit_read(c, "logits", 4 * c->slots * c->rows * c->width);
    for (size_t row = 0; row < c->slots * c->rows; row++)
        tokens[row] = argmax(logits + row * c->width, c->vocab);
    free(logits);
}

static void run_accept_greedy(const kit_case *c, int32_t *tokens) {
    const size_t k = c->rows - 1;
    int32_t *targets = kit_read(c, "targets", 4 * c->slots * c->rows);
    int32_t *drafts = kit_read(c, "drafts", 4 * c->slots * k);
    for (size_t slot = 0; slot < c->slots; slot++)
        accept_greedy(targets + slot * c->rows, drafts + slot * k, k, tokens + slot * c->rows);
    free(targets), free(drafts);
}

static void run_accept_sampled(const kit_case *c, int32_t *tokens) {
    const size_t k = c->rows - 1;
    float *p = kit_read(c, "p", 4 * c->slots * c->rows * c->width);
    float *q = kit_read(c, "q", 4 * c->slots * k * c->width);
    int32_t *drafts = kit_read(c, "drafts", 4 * c->slots * k);
    float *u_accept = kit_read(c, "u_accept", 4 * c->slots * k);
    float *u_sample = kit_read(c, "u_sample", 4 * c->slots);
    for (size_t slot = 0; slot < c->slots; slot++)
        accept_sampled(c, p + slot * c->rows * c->width, q + slot * k * c->width, drafts + slot * k,
                       u_accept + slot * k, u_sample[slot], tokens + slot * c->rows);
    free(p), free(q), free(drafts), free(u_accept), free(u_sample);
}

static void run_case(const kit_case *c) {
    kit_require(strcmp(c->dtype, "f32") == 0, c->name, "this runner takes f32 logits only");
    kit_require(strcmp(c->kernel, "truncate") != 0 && strcmp(c->kernel, "sample") != 0, c->name,
                "truncate.c runs this kernel");
    if (strcmp(c->kernel, "penalty") == 0) {
        run_penalty(c);
        return;
    }
    const size_t bytes = 4 * c->slots * c->rows;
    int32_t *tokens = malloc(bytes);
    kit_require(tokens != NULL, c->name, "out of memory");
    memset(tokens, 0xff, bytes); /* -1: no token */
    if (strcmp(c->kernel, "argmax") == 0)
        run_argmax(c, tokens);
    else if (strcmp(c->kernel, "accept-greedy") == 0)
        run_accept_greedy(c, tokens);
    else
        run_accept_sampled(c, tokens);
    kit_write(c, "tokens", tokens, bytes);
    free(tokens);
}

int main(int argc, char **argv) {
    kit_require(argc == 2, "usage", "runner KIT");
    kit_each_case(argv[1], run_case);
    return 0;
}
