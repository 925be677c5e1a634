/* A model, a drafter and a decode loop around the samplers, feeding a checker in process. */
#include "tests/soak/program/engine.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DRAFTS = 3, ROWS = MOST_DRAFTS + 1, MASKED = 5 };

typedef enum soak_speculation { PLAIN, BY_MATCH, BY_RATIO, SPECULATIONS } soak_speculation;
typedef enum soak_seeding { UNSEEDED, OWN_SEEDS, ONE_SEED, CHILDREN, SEEDINGS } soak_seeding;
typedef enum soak_shape { BELL, LONG_TAIL, COARSE, SHAPES } soak_shape;

typedef struct soak_engine {
    soak_sampler sampler;
    dc_checker *checker;
    soak_speculation speculation;
    soak_seeding seeding;
    soak_shape shape;
    bool bf16, masks, records_uniforms, faulty;
    float offset;     /* of all logits */
    uint64_t history; /* a hash, from which the model's next row follows */
    soak_rng draws;
    float *raw, *q, *p; /* [ROWS][vocab] */
    uint16_t *halves;   /* the raw rows as bf16 */
    int32_t banned[ROWS][MASKED];
} soak_engine;

static uint64_t after(uint64_t history, uint64_t token) {
    soak_rng rng = {history + token};
    const uint64_t high = soak_bits(&rng);
    return high << 32 | soak_bits(&rng);
}

/* Writes the model's row after `history`, and its mask. */
static void forward(soak_engine *engine, uint64_t history, size_t index) {
    const size_t vocab = engine->sampler.vocab;
    soak_rng rng = {history};
    const float width = 0.5f + 2 * soak_uniform(&rng);
    for (size_t id = 0, at = index * vocab; id < vocab; id++, at++) {
        const float u = soak_uniform(&rng) + 0x1p-24f;
        const float bell = width * 3 * (u + soak_uniform(&rng) + soak_uniform(&rng) - 1.5f);
        const float logit = engine->shape == LONG_TAIL ? -width * logf(u)
                            : engine->shape == COARSE  ? roundf(bell)
                                                       : bell;
        engine->raw[at] = engine->bf16 ? soak_bf16(logit + engine->offset) : logit + engine->offset;
        uint32_t bits;
        memcpy(&bits, &engine->raw[at], sizeof bits);
        engine->halves[at] = (uint16_t)(bits >> 16);
    }
    for (size_t i = 0; i < MASKED; i++)
        engine->banned[index][i] = (int32_t)soak_below(&rng, (uint32_t)vocab);
}

/* The drafter is the model with noise on its logits. */
static void weigh(soak_engine *engine, size_t index, float noise, float *out) {
    soak_sampler sampler = engine->sampler;
    sampler.params.temperature *= engine->faulty ? 0.6 : 1;
    soak_rng rng = {~engine->history + index};
    memcpy(out, engine->raw + index * sampler.vocab, sampler.vocab * sizeof *out);
    for (size_t id = 0; noise > 0 && id < sampler.vocab; id++)
        out[id] += noise * soak_uniform(&rng);
    for (size_t i = 0; engine->masks && i < MASKED; i++)
        out[engine->banned[index][i]] = -INFINITY;
    soak_to_probabilities(&sampler, out, &engine->draws);
}

/* Leaves the residual in p, unless it is empty. */
static void take_residual(soak_engine *engine, const float *q) {
    bool empty = true;
    for (size_t id = 0; id < engine->sampler.vocab; id++)
        empty &= engine->p[id] <= q[id];
    for (size_t id = 0; !empty && id < engine->sampler.vocab; id++)
        engine->p[id] = fmaxf(engine->p[id] - q[id], 0);
}

/* Selects the token of one row, and says whether the round goes on. */
static bool verify(soak_engine *engine, dc_step *step, size_t row, int32_t *token, dc_uniform *u_accept) {
    const bool has_draft = row < step->drafts.count, by_ratio = has_draft && engine->speculation == BY_RATIO;
    weigh(engine, row, 0, engine->p);
    if (by_ratio) {
        const float *q = engine->q + row * engine->sampler.vocab, u = soak_uniform(&engine->draws);
        *token = step->drafts.ids[row];
        *u_accept = (dc_uniform){true, u};
        step->u_accept_count += engine->records_uniforms;
        if (u * q[*token] < engine->p[*token])
            return true;
        take_residual(engine, q);
    }
    dc_uniform u = {0};
    *token = soak_draw_token(&engine->sampler, engine->p, &engine->draws, &u);
    if (engine->records_uniforms && engine->speculation != BY_MATCH)
        step->u_sample = u;
    return has_draft && !by_ratio && *token == step->drafts.ids[row];
}

/* Gives the number of rows. */
static size_t play_round(soak_engine *engine, const char *request) {
    const size_t vocab = engine->sampler.vocab;
    const size_t k = engine->speculation == PLAIN ? 0 : 1 + engine->history % MOST_DRAFTS;
    int32_t drafts[MOST_DRAFTS], tokens[ROWS];
    dc_uniform u_accept[ROWS];
    dc_ids masks[ROWS];
    uint64_t history = engine->history;
    for (size_t row = 0; row <= k; row++) {
        forward(engine, history, row);
        masks[row] = (dc_ids){engine->banned[row], MASKED};
        if (row == k)
            break;
        weigh(engine, row, 1.5f, engine->q + row * vocab);
        drafts[row] =
            soak_draw_token(&engine->sampler, engine->q + row * vocab, &engine->draws, &(dc_uniform){0});
        history = after(history, (uint64_t)drafts[row]);
    }
    const dc_rows rows = engine->bf16 ? (dc_rows){engine->halves, DC_BF16, k + 1, vocab}
                                      : (dc_rows){engine->raw, DC_F32, k + 1, vocab};
    dc_step step = {.request = request,
                    .drafts = {drafts, k},
                    .tokens = {tokens, 0},
                    .raw = rows,
                    .penalized = rows,
                    .q = {engine->q, DC_F32, engine->speculation == BY_RATIO ? k : 0, vocab},
                    .u_accept = u_accept,
                    .banned = engine->masks ? masks : NULL,
                    .mask_count = engine->masks ? k + 1 : 0};
    for (bool goes_on = true; goes_on;) {
        const size_t row = step.tokens.count++;
        goes_on = verify(engine, &step, row, &tokens[row], &u_accept[row]);
        engine->history = after(engine->history, (uint64_t)tokens[row]);
    }
    dc_checker_step(engine->checker, &step, NULL);
    return k + 1;
}

/* There are three prompts, so that histories recur. Children come in fours, and get the seed plus their
 * index. */
static uint64_t play_request(soak_engine *engine, uint64_t number, soak_rng *rng, uint64_t most_rows) {
    char id[24], parent[24];
    snprintf(id, sizeof id, "%llu", (unsigned long long)number);
    snprintf(parent, sizeof parent, "%llu", (unsigned long long)number / 4);
    const bool child = engine->seeding == CHILDREN;
    const int32_t prompt = (int32_t)(child ? number / 8 % 3 : soak_below(rng, 3));
    dc_params *params = &engine->sampler.params;
    const uint64_t first_seed = params->seed;
    params->has_seed = engine->seeding != UNSEEDED;
    params->seed += engine->seeding == OWN_SEEDS ? number : child ? number / 4 * 3 : 0;
    if (params->has_seed)
        engine->draws = (soak_rng){after(params->seed + (child ? number % 4 : 0), 0)};
    const dc_request request = {
        .id = id, .prompt = {&prompt, 1}, .params = params, .parent = child ? parent : NULL};
    dc_checker_request(engine->checker, &request, NULL);
    params->seed = first_seed;
    engine->history = after(first_seed, (uint64_t)prompt + 1);
    uint64_t rows = 0;
    for (uint32_t left = 1 + soak_below(rng, 80); left && rows < most_rows; left--)
        rows += play_round(engine, id);
    dc_checker_finish(engine->checker, &(dc_finish){.request = id, .cut = true}, NULL);
    return rows;
}

static soak_engine choose_engine(size_t vocab, bool faulty, soak_rng *rng) {
    static const char *const PRESETS[] = {"vllm", "transformers", "llama.cpp", "mlx-lm@0.32"};
    soak_engine engine = {.sampler = {.vocab = vocab, .params = dc_default_params()}, .faulty = faulty};
    soak_sampler *sampler = &engine.sampler;
    engine.bf16 = soak_below(rng, 2);
    sampler->dialect = *dc_dialect_preset(PRESETS[soak_below(rng, 4)]);
    const bool half_steps = soak_below(rng, 2);
    sampler->dialect.half_steps = engine.bf16 && (sampler->dialect.half_steps || half_steps);
    sampler->draw = soak_below(rng, SOAK_DRAWS);
    sampler->ties = soak_below(rng, SOAK_TIE_RULES);
    sampler->reciprocal = soak_below(rng, 2);
    soak_choose_settings(&sampler->params, rng);
    sampler->params.seed = soak_bits(rng);
    engine.speculation = soak_below(rng, SPECULATIONS);
    engine.seeding = soak_below(rng, SEEDINGS);
    engine.shape = soak_below(rng, SHAPES);
    engine.masks = soak_below(rng, 3) == 0;
    engine.records_uniforms = soak_below(rng, 2);
    engine.offset = (const float[]){0, 0, 12, -100}[soak_below(rng, 4)];
    engine.draws = (soak_rng){after(rng->state, 1)};
    return engine;
}

dc_result *soak_run_trace(uint64_t seed, size_t vocab, uint64_t rows, bool faulty) {
    soak_rng rng = {after(seed, vocab)};
    soak_engine engine = choose_engine(vocab, faulty, &rng);
    float *floats = calloc((2 * ROWS + 2) * vocab, sizeof *floats);
    engine.halves = calloc(ROWS * vocab, sizeof *engine.halves);
    engine.sampler.sorted = calloc(vocab, sizeof *engine.sampler.sorted);
    if (floats && engine.halves && engine.sampler.sorted) {
        engine.raw = floats;
        engine.q = engine.raw + ROWS * vocab;
        engine.p = engine.q + ROWS * vocab;
        engine.sampler.scratch = engine.p + vocab;
        engine.checker = dc_checker_new(vocab, &engine.sampler.dialect, NULL, NULL);
    }
    for (uint64_t number = 0, done = 0; engine.checker && done < rows; number++)
        done += play_request(&engine, number, &rng, rows - done);
    free(floats);
    free(engine.halves);
    free(engine.sampler.sorted);
    return engine.checker ? dc_checker_end(engine.checker) : NULL;
}
