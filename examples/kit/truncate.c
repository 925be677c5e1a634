/* A runner for the `truncate` and `sample` kernels, for f32 logits and the vllm dialect's order of stages.
 *
 *   cc -O2 examples/kit/truncate.c -o truncate -lm
 *   decodecheck cases kit --kernel truncate --kernel sample && ./truncate kit && decodecheck check kit
 */
#include <math.h>

#include "kit_io.h"

typedef struct slot_settings {
    float temperature;
    size_t top_k;
    float top_p, min_p;
} slot_settings;

/* ---- The kernels ---- */

static int best_first(const void *left, const void *right) {
    return (*(const float *)left < *(const float *)right) - (*(const float *)left > *(const float *)right);
}

static float weight_of(float logit, float best, slot_settings settings) {
    return expf((logit - best) / settings.temperature);
}

/* One row, in place. A tie at the boundary is kept whole. `sorted` is scratch. */
static void mask_row(float *logits, size_t vocab, slot_settings settings, float *sorted) {
    qsort(memcpy(sorted, logits, 4 * vocab), vocab, 4, best_first);
    size_t count = vocab, last = 0;
    while (weight_of(sorted[count - 1], sorted[0], settings) < settings.min_p)
        count--;
    if (settings.top_k && settings.top_k < count)
        count = settings.top_k;
    float total = 0, sum = 1;
    for (size_t i = 0; i < count; i++)
        total += weight_of(sorted[i], sorted[0], settings);
    while (last + 1 < count && (settings.top_p == 1 || sum < settings.top_p * total))
        sum += weight_of(sorted[++last], sorted[0], settings);
    for (size_t id = 0; id < vocab; id++)
        logits[id] = logits[id] >= sorted[last] ? logits[id] : -INFINITY;
}

static double uniform(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(state >> 11) * 0x1p-53;
}

/* `count` tokens from a masked row. `sums` is scratch. */
static void draw_from(const float *masked, size_t vocab, slot_settings settings, float *sums, int32_t *tokens,
                      size_t count) {
    float best = -INFINITY;
    for (size_t id = 0; id < vocab; id++)
        best = fmaxf(best, masked[id]);
    double total = 0;
    for (size_t id = 0; id < vocab; id++)
        sums[id] = (float)(total += weight_of(masked[id], best, settings));
    for (size_t draw = 0; draw < count; draw++) {
        const double goal = uniform() * sums[vocab - 1];
        for (tokens[draw] = 0; sums[tokens[draw]] <= goal;)
            tokens[draw]++;
    }
}

/* ---- The runner ---- */

static void run_case(const kit_case *c) {
    const int draws = strcmp(c->kernel, "sample") == 0;
    kit_require(strcmp(c->dtype, "f32") == 0 && (draws || strcmp(c->kernel, "truncate") == 0), c->name,
                "this runner takes truncate and sample, with f32 logits");
    float *logits = kit_read(c, "logits", 4 * KIT_DISTINCT_ROWS * c->width);
    int32_t *row_of = kit_read(c, "row_of", 4 * c->slots), *top_k = kit_read(c, "top_k", 4 * c->slots);
    float *temperature = kit_read(c, "temperature", 4 * c->slots);
    float *top_p = kit_read(c, "top_p", 4 * c->slots), *min_p = kit_read(c, "min_p", 4 * c->slots);
    float *masked = malloc(4 * c->slots * c->width), *scratch = malloc(4 * c->width);
    int32_t *tokens = malloc(4 * c->slots * c->rows);
    kit_require(masked && scratch && tokens, c->name, "out of memory");
    for (size_t slot = 0; slot < c->slots; slot++) {
        const slot_settings settings = {temperature[slot], (size_t)top_k[slot], top_p[slot], min_p[slot]};
        float *row = memcpy(masked + slot * c->width, logits + (size_t)row_of[slot] * c->width, 4 * c->width);
        mask_row(row, c->vocab, settings, scratch);
        if (draws)
            draw_from(row, c->vocab, settings, scratch, tokens + slot * c->rows, c->rows);
    }
    if (draws)
        kit_write(c, "tokens", tokens, 4 * c->slots * c->rows);
    else
        kit_write(c, "masked", masked, 4 * c->slots * c->width);
    free(logits), free(row_of), free(top_k), free(temperature), free(top_p), free(min_p);
    free(masked), free(scratch), free(tokens);
}

int main(int argc, char **argv) {
    kit_require(argc == 2, "usage", "truncate KIT");
    kit_each_case(argv[1], run_case);
    return 0;
}
