/* p against a plain f32 sampler, which sorts the whole row and adds up as it goes. */
#include <criterion/criterion.h>
#include <math.h>

#include "oracle/checks/betting.h"
#include "oracle/evidence/law.h"
#include "reference/pick.h"
#include "support/rng.h"

enum { MOST = 1500, LARGE = 9000 };

typedef struct candidate {
    float logit, p;
    size_t id;
} candidate;

static int falling(const void *a, const void *b) {
    const float x = ((const candidate *)a)->logit, y = ((const candidate *)b)->logit;
    return (x < y) - (x > y);
}

static void softmax(candidate *kept, size_t count) {
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += kept[i].p = expf(kept[i].logit - kept[0].logit);
    for (size_t i = 0; i < count; i++)
        kept[i].p /= sum;
}

static size_t run_stage(dc_stage stage, const dc_params *params, candidate *kept, size_t count) {
    softmax(kept, count);
    float sum = 0;
    for (size_t i = 0; i < count; sum += kept[i++].p) {
        if (stage == DC_TEMPERATURE)
            kept[i].logit /= (float)params->temperature;
        if ((stage == DC_TOP_K && params->top_k && i == (size_t)params->top_k) ||
            (stage == DC_TOP_P && params->top_p < 1 && sum >= (float)params->top_p) ||
            (stage == DC_MIN_P && kept[i].p < (float)params->min_p * kept[0].p))
            return i;
    }
    return count;
}

static dc_params any_params(dc_rng *rng) {
    dc_params params = dc_default_params();
    params.temperature = dc_rng_below(rng, 8) ? 0.3 + dc_rng_double(rng) : 0.01;
    params.top_k = dc_rng_below(rng, 2) ? 1 + dc_rng_below(rng, 60) : 0;
    params.top_p = dc_rng_below(rng, 2) ? 0.3 + 0.7 * dc_rng_double(rng) : 1;
    params.min_p = dc_rng_below(rng, 3) ? 0 : 0.2 * dc_rng_double(rng);
    return params;
}

static void build(dc_law *law, const dc_dialect *dialect, const dc_params *params, const float *logits,
                  size_t vocab) {
    const dc_sampler sampler = dc_sampler_of(dialect, params);
    cr_assert(dc_law_build(law, &sampler, logits, vocab, logits[dc_best_token(logits, vocab)], 0));
}

Test(oracle_law, it_holds_a_correct_samplers_p_and_little_else) {
    dc_rng rng = {11};
    static float logits[MOST], p[MOST];
    static candidate kept[MOST];
    int wrong = 0, vague = 0;
    for (int trial = 0; trial < 900; trial++) {
        const size_t vocab = trial % 3 ? 12 : MOST;
        const bool coarse = trial % 5 == 0; /* bf16 logits have many ties */
        const dc_params params = any_params(&rng);
        const dc_dialect *dialect = dc_dialect_preset(dc_dialect_preset_name(trial % 7));
        for (size_t id = 0; id < vocab; id++) {
            logits[id] = dc_round_to(coarse ? DC_BF16 : DC_F32,
                                     14 * powf(dc_rng_float(&rng), 3) - (trial % 2 ? 90 : 0));
            kept[id] = (candidate){logits[id], 0, id};
            p[id] = 0;
        }
        qsort(kept, vocab, sizeof *kept, falling);
        size_t count = vocab;
        for (size_t i = 0; i < DC_STAGE_COUNT; i++)
            count = run_stage(dialect->sampler_order[i], &params, kept, count);
        softmax(kept, count);
        for (size_t i = 0; i < count; i++)
            p[kept[i].id] = kept[i].p;
        dc_law law = {0};
        build(&law, dialect, &params, logits, vocab);
        for (size_t id = 0; id < vocab; id++)
            wrong += !(dc_law_least(&law, id) <= p[id] && p[id] <= dc_law_greatest(&law, id));
        double kept_weight = 0;
        for (size_t i = 0; i < count; i++)
            kept_weight += law.row.weights[kept[i].id];
        wrong += !(kept_weight >= law.row.mass.least_total * (1 - 1e-5));
        vague += !coarse && params.temperature > 0.1 &&
                 (dc_law_doubt(&law) > 1e-3 || law.row.mass.tolerance > 3e-4);
        dc_law_free(&law);
    }
    cr_expect_eq(wrong, 0);
    cr_expect_lt(vague, 45, "%d laws are vague", vague);
}

/* What the reference says of each token, with top_p moved by `nudge`. Gives the mass of what is left. */
static dc_mass define(const dc_dialect *dialect, dc_params params, double nudge, const float *logits,
                      size_t vocab, dc_kept *kept) {
    static dc_candidate items[LARGE];
    params.top_p += params.top_p < 1 ? nudge : 0;
    const dc_sampler sampler = dc_sampler_of(dialect, &params);
    dc_candidates left = {.items = items, .scale = {.temperature = 1}};
    dc_list_candidates(&left, logits, vocab, -INFINITY, -INFINITY);
    dc_sampler_run(&sampler, true, &left);
    memset(kept, 0, vocab * sizeof *kept);
    for (size_t i = 0; i < left.count; i++)
        kept[items[i].id] = items[i].kept;
    return dc_mass_of(&left);
}

/* The vectors' sums are good to about 1e-6, so the fast top-p lies between two of the reference's. `seen`
 * counts the tokens by what is said of them. */
static size_t disagreements(dc_law *law, const dc_dialect *dialect, const dc_params *params,
                            const float *logits, size_t vocab, size_t seen[3]) {
    static dc_kept fewest[LARGE], most[LARGE];
    const dc_mass least = define(dialect, *params, -5e-6, logits, vocab, fewest);
    const dc_mass greatest = define(dialect, *params, 5e-6, logits, vocab, most);
    build(law, dialect, params, logits, vocab);
    size_t wrong = 0;
    for (size_t id = 0; id < vocab; id++) {
        const dc_kept fast = dc_law_may_keep(law, id) + dc_law_keeps_surely(law, id);
        const double weight = fast ? exp((logits[id] - (double)law->row.best) / params->temperature) : 0;
        wrong += fast < fewest[id] || fast > most[id];
        wrong += !(fabs(law->row.weights[id] - weight) <= 3e-5 * weight + (fast ? 1e-37 : 0));
        seen[fast]++;
    }
    const dc_mass mass = law->row.mass;
    wrong += !(mass.total > least.total * (1 - 1e-5) && mass.total < greatest.total * (1 + 1e-5));
    wrong += !(mass.least_total >= least.least_total * (1 - 1e-5) &&
               mass.least_total <= greatest.least_total * (1 + 1e-5));
    return wrong + !(fabs(mass.tolerance - least.tolerance) < 1e-5);
}

Test(oracle_law, the_fast_path_keeps_what_the_reference_keeps) {
    dc_rng rng = {12};
    static float logits[MOST];
    size_t wrong = 0, seen[3] = {0};
    for (int trial = 0; trial < 600; trial++) {
        const size_t vocab = trial % 3 ? 40 : MOST;
        const dc_params params = any_params(&rng);
        for (size_t id = 0; id < vocab; id++)
            logits[id] =
                id % 11 == 5 ? -INFINITY : dc_round_to(trial % 2 ? DC_BF16 : DC_F32, 7 * dc_rng_float(&rng));
        dc_law law = {0};
        wrong += disagreements(&law, dc_dialect_preset(dc_dialect_preset_name(trial % 7)), &params, logits,
                               vocab, seen);
        dc_law_free(&law);
    }
    cr_expect_eq(wrong, 0, "%zu disagree", wrong);
    cr_expect(seen[DC_NOT_KEPT] > 1000 && seen[DC_POSSIBLY_KEPT] > 100 && seen[DC_SURELY_KEPT] > 1000);
}

/* A few tokens stand above a bulk, which in some rows is just too light to be listed and yet decides top-p.
 * One law takes all the rows, so each must clear what the last has left. */
Test(oracle_law, a_short_list_and_the_sum_of_the_rest_give_the_references_law) {
    dc_rng rng = {13};
    static float logits[LARGE];
    size_t wrong = 0, seen[3] = {0}, lists = 0;
    dc_law law = {0};
    for (int trial = 0; trial < 160; trial++) {
        dc_params params = any_params(&rng);
        params.top_p = trial % 4 ? params.top_p : 1 - 1e-3 * dc_rng_double(&rng);
        const float depth = trial % 3 ? 30 * dc_rng_float(&rng) : 17.01f * (float)params.temperature;
        const uint32_t head = 1u << dc_rng_below(&rng, 11);
        for (size_t id = 0; id < LARGE; id++) {
            const float below =
                dc_rng_below(&rng, LARGE) < head ? depth * dc_rng_float(&rng) : depth + dc_rng_float(&rng);
            logits[id] = id % 97 == 5 ? NAN : dc_round_to(trial % 2 ? DC_BF16 : DC_F32, 3 - below);
        }
        logits[dc_rng_below(&rng, LARGE)] = 3;
        wrong += disagreements(&law, dc_dialect_preset(dc_dialect_preset_name(trial % 7)), &params, logits,
                               LARGE, seen);
        lists += law.row.pool.is_list;
    }
    dc_law_free(&law);
    cr_expect_eq(wrong, 0, "%zu disagree", wrong);
    cr_expect(lists > 40 && lists < 140, "%zu lists", lists);
}

Test(oracle_law, a_token_is_placed_by_rank_with_its_ties_and_by_id) {
    dc_outcome by_rank, by_id;
    cr_expect_eq(dc_place_token((float[]){1, 2, 1, 2, 0, 0.5f, 1.5f}, 7, 2, &by_rank, &by_id), 8);
    cr_expect(by_rank.low == 5.5 / 8 && by_rank.high == 7.5 / 8 && by_rank.threshold == 0.5);
    cr_expect(by_id.low == 3.0 / 8 && by_id.high == 0.5);
}

Test(oracle_law, a_token_on_a_boundary_has_a_p_from_zero_to_its_share_without_its_rival) {
    const float logits[] = {0, -1, -1, -9, -95};
    dc_params params = dc_default_params();
    params.temperature = 1;
    dc_law law = {0};
    build(&law, dc_dialect_preset("vllm"), &params, logits, 5);
    cr_expect(dc_law_least(&law, 4) == 0 && dc_law_greatest(&law, 4) > expf(-95));
    params.top_k = 2;
    build(&law, dc_dialect_preset("vllm"), &params, logits, 5);
    cr_expect(dc_law_least(&law, 1) == 0 && dc_law_greatest(&law, 3) == 0);
    cr_expect_float_eq(dc_law_greatest(&law, 1), 1 / (1 + exp(1)), 1e-4);
    dc_law_free(&law);
}

Test(oracle_law, the_tolerance_takes_in_what_an_f32_sum_drops) {
    enum { VOCAB = 20000 };
    static float logits[VOCAB];
    for (size_t id = 1; id < VOCAB; id++)
        logits[id] = -17; /* 1 + exp(-17) is 1 in f32 */
    dc_params params = dc_default_params();
    params.temperature = 1;
    dc_law law = {0};
    build(&law, dc_dialect_preset("vllm"), &params, logits, VOCAB);
    cr_expect(dc_law_greatest(&law, 0) >= 1 && law.row.mass.tolerance < 2e-3);
    dc_law_free(&law);
}
