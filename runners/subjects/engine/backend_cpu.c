/* Dense count tables and a loop over the vocabulary, in whichever arithmetic the dialect names first. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "reference/half.h"
#include "runners/subjects/engine/backend.h"

typedef struct cell {
    int32_t seen, count;
} cell;

typedef struct tables {
    dc_backend_config config;
    cell *cells;  /* [slots][vocab] */
    float *bias;  /* [vocab], zero between rewrites */
    bool *banned; /* [vocab], false between rows */
} tables;

/* One request's penalties, as the loop uses them. */
typedef struct kernel {
    const dc_dialect *dialect;
    dc_dtype steps; /* the type that every operation rounds to */
    float repetition, frequency, presence;
    bool divides;
    float reciprocal; /* if it does not */
} kernel;

static bool allows(unsigned forms, unsigned form) {
    return forms >> form & 1;
}

static kernel make_kernel(const dc_backend_config *config, const dc_params *params) {
    const dc_dialect *dialect = config->dialect;
    kernel k = {.dialect = dialect, .steps = dialect->half_steps ? config->dtype : DC_F32};
    k.repetition = dc_round_to(k.steps, (float)params->repetition_penalty);
    k.frequency = dc_round_to(k.steps, (float)params->frequency_penalty);
    k.presence = dc_round_to(k.steps, (float)params->presence_penalty);
    k.divides = allows(dialect->division, DC_DIVIDE);
    const double reciprocal =
        allows(dialect->division, DC_RECIPROCAL) ? 1 / k.repetition : 1 / params->repetition_penalty;
    k.reciprocal = dc_round_to(k.steps, (float)fmin(reciprocal, FLT_MAX));
    return k;
}

static float step(const kernel *k, float result) {
    return dc_round_to(k->steps, result);
}

static float scale(const kernel *k, float x) {
    if (x > 0)
        return step(k, k->divides ? x / k->repetition : x * k->reciprocal);
    return step(k, x * k->repetition);
}

static float subtract(const kernel *k, float x, int32_t count, bool present) {
    const float presence = present ? k->presence : 0;
    const unsigned forms = k->dialect->grouping;
    const float product = step(k, k->frequency * step(k, (float)count));
    if (allows(forms, DC_GROUPED))
        return step(k, x - step(k, product + presence));
    if (allows(forms, DC_SEQUENTIAL))
        return step(k, step(k, x - product) - presence);
    if (allows(forms, DC_RUNNING_SUM)) {
        float sum = 0;
        for (int32_t i = 0; i < count; i++)
            sum = step(k, sum + k->frequency);
        return step(k, x - step(k, sum + presence));
    }
    x = step(k, x - presence);
    for (int32_t i = 0; i < count; i++)
        x = step(k, x - k->frequency);
    return x;
}

static float penalize(const kernel *k, float x, float bias, cell counts, bool present) {
    const bool seen = counts.seen > 0;
    const bool counted = (counts.count > 0 || present) && (k->frequency != 0 || k->presence != 0);
    if (k->dialect->order == DC_ADDITIVE_FIRST) {
        x = counted ? subtract(k, x, counts.count, present) : x;
        x = seen ? scale(k, x) : x;
        x = bias != 0 ? step(k, x + step(k, bias)) : x;
    } else {
        x = bias != 0 ? step(k, x + step(k, bias)) : x;
        x = seen ? scale(k, x) : x;
        x = counted ? subtract(k, x, counts.count, present) : x;
    }
    if (k->dialect->saturate && (seen || counted) && isinf(x))
        return copysignf(FLT_MAX, x);
    return x;
}

static void add_changes(cell *table, const dc_count_change *changes, size_t from, size_t to, int32_t sign) {
    for (size_t i = from; i < to; i++) {
        table[changes[i].token].seen += sign * changes[i].seen;
        table[changes[i].token].count += sign * changes[i].count;
    }
}

/* Returns the pick. */
static int32_t rewrite_row(const tables *t, const kernel *k, const cell *table, const dc_rewrite *rewrite,
                           size_t row) {
    const size_t start = row * t->config.vocab;
    float *logits = rewrite->logits + start;
    float best = -INFINITY;
    int32_t pick = -1;
    for (size_t id = 0; id < t->config.vocab; id++) {
        const bool present = rewrite->present ? rewrite->present[start + id] : table[id].count > 0;
        const float dry = rewrite->dry ? rewrite->dry[start + id] : 0;
        const bool touched = table[id].seen || table[id].count || present || t->bias[id] != 0 || dry != 0;
        if (touched && logits[id] > -INFINITY)
            logits[id] =
                dc_round_to(t->config.dtype, penalize(k, logits[id], t->bias[id], table[id], present) - dry);
        if (logits[id] > best && !t->banned[id]) {
            best = logits[id];
            pick = (int32_t)id;
        }
    }
    return pick;
}

static void mark_banned(const tables *t, dc_ids ids, bool banned) {
    for (size_t i = 0; i < ids.count; i++)
        t->banned[ids.ids[i]] = banned;
}

static bool cpu_rewrite(void *state, const dc_rewrite *rewrite, dc_error *error) {
    (void)error;
    const tables *t = state;
    const dc_params *params = rewrite->params;
    const kernel k = make_kernel(&t->config, params);
    cell *table = t->cells + rewrite->slot * t->config.vocab;
    for (size_t i = 0; i < params->logit_bias_count; i++)
        t->bias[params->logit_bias[i].token] = (float)params->logit_bias[i].value;

    size_t added = 0;
    for (size_t row = 0; row < rewrite->rows; row++) {
        add_changes(table, rewrite->prefix, added, rewrite->prefix_ends[row], 1);
        added = rewrite->prefix_ends[row];
        mark_banned(t, rewrite->banned, row < rewrite->banned_rows);
        rewrite->picks[row] = rewrite_row(t, &k, table, rewrite, row);
    }

    add_changes(table, rewrite->prefix, 0, added, -1);
    mark_banned(t, rewrite->banned, false);
    for (size_t i = 0; i < params->logit_bias_count; i++)
        t->bias[params->logit_bias[i].token] = 0;
    return true;
}

static bool cpu_clear(void *state, size_t slot, dc_error *error) {
    (void)error;
    const tables *t = state;
    memset(t->cells + slot * t->config.vocab, 0, t->config.vocab * sizeof *t->cells);
    return true;
}

static bool cpu_update(void *state, size_t slot, const dc_count_change *changes, size_t count,
                       dc_error *error) {
    (void)error;
    const tables *t = state;
    add_changes(t->cells + slot * t->config.vocab, changes, 0, count, 1);
    return true;
}

static bool cpu_close(void *state, dc_error *error) {
    (void)error;
    tables *t = state;
    free(t->cells);
    free(t->bias);
    free(t->banned);
    free(t);
    return true;
}

static void *cpu_open(const dc_backend_config *config, dc_error *error) {
    if (config->shaders.validation || config->shaders.fault) {
        dc_error_set(error, "--validation on and --shader-fault need --backend vulkan");
        return NULL;
    }
    tables *t = calloc(1, sizeof *t);
    if (t) {
        t->config = *config;
        t->cells = calloc(config->slots * config->vocab, sizeof *t->cells);
        t->bias = calloc(config->vocab, sizeof *t->bias);
        t->banned = calloc(config->vocab, sizeof *t->banned);
        if (t->cells && t->bias && t->banned)
            return t;
        cpu_close(t, NULL);
    }
    (void)dc_fail_memory(error);
    return NULL;
}

const dc_backend dc_backend_cpu = {
    "cpu", cpu_open, cpu_clear, cpu_update, cpu_rewrite, cpu_close, .takes_dense_rows = true};
