/* Bets across requests, under rounding and ties, and what is said when they lack power or fail. Each engine
 * here is a few lines, with a fault and without. */
#include <math.h>

#include "oracle/checks/bets.h"
#include "reference/half.h"
#include "support/rng.h"
#include "tests/oracle/fixture.h"

enum { VOCAB = 8 };

static dc_params at(double temperature) {
    dc_params params = dc_default_params();
    params.temperature = temperature;
    return params;
}

static dc_params seeded(uint64_t seed) {
    dc_params params = at(1);
    params.has_seed = true;
    params.seed = seed;
    return params;
}

static dc_checker *checker_of(const char *preset) {
    return dc_checker_new(VOCAB, dc_dialect_preset(preset), NULL, NULL);
}

static void fill(float *logits, dc_rng *model) {
    for (int id = 0; id < VOCAB; id++)
        logits[id] = 3 * dc_rng_float(model);
}

static void gumbels(double *noise, dc_rng *rng) {
    for (int id = 0; id < VOCAB; id++)
        noise[id] = -log(-log(dc_rng_double(rng)));
}

static int32_t best_with(const float *logits, const double *noise, double temperature) {
    int32_t best = 0;
    for (int32_t id = 1; id < VOCAB; id++)
        best = logits[id] + temperature * noise[id] > logits[best] + temperature * noise[best] ? id : best;
    return best;
}

static int32_t sample(const float *logits, double temperature, dc_rng *rng) {
    double noise[VOCAB];
    gumbels(noise, rng);
    return best_with(logits, noise, temperature);
}

static void pick(dc_checker *checker, const char *id, const float *logits, int32_t token) {
    const dc_step step = {.request = id, .tokens = {&token, 1}, .raw = {logits, DC_F32, 1, VOCAB}};
    cr_assert(dc_checker_step(checker, &step, NULL));
}

/* A request, and how its engine really draws. Requests with one prompt get the same rows. */
typedef struct call {
    dc_params params;
    const char *parent;
    uint64_t stream;
    int32_t prompt[2];
    size_t prompt_count;
    int tokens, greedy_tokens;
} call;

/* Gives the first token. */
static int32_t play(dc_checker *checker, int number, call c) {
    const char *id = t_format("%d", number);
    const dc_request request = {
        .id = id, .prompt = {c.prompt, c.prompt_count}, .params = &c.params, .parent = c.parent};
    cr_assert(dc_checker_request(checker, &request, NULL));
    dc_rng model = {(uint64_t)c.prompt[0] + 99}, draws = {dc_mix(c.stream)};
    int32_t first = 0;
    for (int i = 0; i < c.tokens; i++) {
        float logits[VOCAB];
        fill(logits, &model);
        const int32_t token = sample(logits, i < c.greedy_tokens ? 0 : 1, &draws);
        first = i ? first : token;
        pick(checker, id, logits, token);
    }
    return first;
}

static const dc_gap *gap(const dc_result *result, const char *reason) {
    for (size_t i = 0; i < result->gap_count; i++)
        if (strcmp(result->gaps[i].reason, reason) == 0)
            return &result->gaps[i];
    return NULL;
}

/* `reason` is that of the only finding, or NULL for a pass. */
static dc_result *ended(dc_checker *checker, const char *reason) {
    dc_result *result = dc_checker_end(checker);
    cr_assert_eq(result->verdict, reason ? DC_FAIL : DC_PASS, "%s", t_first_message(result));
    if (reason) {
        cr_expect(result->total_findings == 1 && result->distribution.p_value <= 1e-6 &&
                  result->distribution.rounds_to_detect);
        t_expect_text(result->findings[0].reason, reason);
        t_expect_in(t_read("docs/rules.md"), t_format("`%s`", reason));
    }
    return result;
}

static void expect_end(dc_checker *checker, const char *reason) {
    dc_result_free(ended(checker, reason));
}

/* ---- Seeds, first tokens and agreement ---- */

Test(oracle_draws, a_request_that_repeats_a_seed_is_tested_by_itself) {
    for (int faulty = 0; faulty < 2; faulty++) {
        dc_checker *checker = checker_of("vllm");
        for (int i = 0; i < 30; i++)
            play(checker, i,
                 (call){.params = seeded(42),
                        .stream = 42,
                        .tokens = 70,
                        .greedy_tokens = faulty && i == 25 ? 70 : 0});
        dc_result *result = ended(checker, faulty ? "tokens-by-rank" : NULL);
        cr_expect(result->distribution.tokens == 70 && gap(result, "shared-seed")->count == 29);
        if (faulty)
            t_expect_text(result->findings[0].request, "25");
        dc_result_free(result);
    }
}

Test(oracle_draws, the_shares_of_the_tests_apart_add_up_to_a_fiftieth) {
    dc_tests *shared = dc_tests_new();
    double sum = 0;
    for (uint64_t number = 0; number < 1000; number++) {
        dc_tests *apart = dc_tests_new_apart(number);
        sum += exp(dc_tests_power(shared).needed - dc_tests_power(apart).needed);
        dc_tests_free(apart);
    }
    cr_expect_float_eq(sum, 0.02 * (1 - 1 / log(1000 + exp(1))), 1e-9);
    dc_tests_free(shared);
}

/* Its rows depend on the numbers that it is about to draw again, so even an honest engine may look greedy. */
Test(oracle_draws, a_request_whose_prompt_holds_what_its_seed_drew_is_left_out) {
    for (int holds = 0; holds < 2; holds++) {
        dc_checker *checker = checker_of("vllm");
        const int32_t first =
            play(checker, 0, (call){.params = seeded(1), .prompt = {3}, .prompt_count = 1, .tokens = 5});
        play(checker, 1,
             (call){.params = seeded(1),
                    .prompt = {3, holds ? first : first ^ 1},
                    .prompt_count = 2,
                    .tokens = 90,
                    .greedy_tokens = 90});
        expect_end(checker, holds ? NULL : "tokens-by-rank");
    }
}

Test(oracle_draws, first_tokens_are_tested_by_themselves) {
    for (int faulty = 0; faulty < 2; faulty++) {
        dc_checker *checker = checker_of("vllm");
        for (int i = 0; i < 50; i++)
            play(checker, i,
                 (call){.params = at(1),
                        .stream = (uint64_t)i,
                        .prompt = {i % VOCAB, i / VOCAB},
                        .prompt_count = 2,
                        .tokens = 30,
                        .greedy_tokens = faulty});
        expect_end(checker, faulty ? "first-tokens-by-rank" : NULL);
    }
}

Test(oracle_draws, requests_may_copy_each_other_only_with_one_seed_and_no_parent) {
    const struct {
        int seeds; /* none, one, or one each */
        const char *parent, *reason;
    } cases[] = {{0, NULL, "agreement"},
                 {2, NULL, "agreement"},
                 {1, NULL, NULL},
                 {1, "call", "sibling-agreement"},
                 {0, "call", "sibling-agreement"}};
    for (size_t c = 0; c < DC_COUNT(cases); c++)
        for (int copies = 0; copies < 2; copies++) {
            dc_checker *checker = checker_of("vllm");
            for (uint64_t i = 0; i < 6; i++)
                play(checker, (int)i,
                     (call){.params = cases[c].seeds ? seeded(cases[c].seeds == 2 ? i : 7) : at(1),
                            .parent = cases[c].parent,
                            .stream = copies ? 0 : i,
                            .tokens = 8});
            dc_result *result = ended(checker, copies ? cases[c].reason : NULL);
            cr_expect_eq(gap(result, "shared-seed") != NULL, !cases[c].reason);
            dc_result_free(result);
        }
}

Test(oracle_draws, calls_may_repeat_each_others_children) {
    for (uint64_t stride = 0; stride < 2; stride++) {
        dc_checker *checker = checker_of("vllm");
        for (uint64_t i = 0; i < 80; i++) {
            const uint64_t seed = i / 4 * stride;
            play(checker, (int)i,
                 (call){.params = seeded(seed),
                        .parent = t_format("%d", (int)i / 4),
                        .stream = seed + i % 4,
                        .tokens = 40});
        }
        expect_end(checker, NULL);
    }
}

/* ---- Corrections ---- */

static void normalize(const float *logits, float *p) {
    float sum = 0;
    for (int id = 0; id < VOCAB; id++)
        sum += p[id] = expf(logits[id]);
    for (int id = 0; id < VOCAB; id++)
        p[id] /= sum;
}

static void speculate(dc_checker *checker, dc_rng *rng, bool reuses_noise) {
    float logits[VOCAB], drafters[VOCAB], p[VOCAB], q[VOCAB], residual[VOCAB];
    double noise[VOCAB];
    fill(logits, rng);
    fill(drafters, rng);
    normalize(logits, p);
    normalize(drafters, q);
    gumbels(noise, rng);
    const int32_t draft = best_with(drafters, noise, 1);
    for (int id = 0; id < VOCAB; id++)
        residual[id] = logf(fmaxf(p[id] - q[id], 0));
    if (!reuses_noise)
        gumbels(noise, rng);
    const int32_t token = dc_rng_float(rng) * q[draft] < p[draft] ? draft : best_with(residual, noise, 1);
    const dc_step step = {.request = "a",
                          .drafts = {&draft, 1},
                          .tokens = {&token, 1},
                          .raw = {logits, DC_F32, 1, VOCAB},
                          .q = {q, DC_F32, 1, VOCAB}};
    cr_assert(dc_checker_step(checker, &step, NULL));
}

Test(oracle_draws, corrections_that_reuse_the_drafts_noise_are_caught_on_varied_rows) {
    dc_dialect dialect = *dc_dialect_preset("vllm");
    dialect.bonus = false;
    const dc_params params = at(1);
    for (int faulty = 0; faulty < 2; faulty++) {
        dc_checker *checker = dc_checker_new(VOCAB, &dialect, NULL, NULL);
        dc_checker_request(checker, &(dc_request){.id = "a", .params = &params}, NULL);
        dc_rng rng = {5};
        for (int round = 0; round < 20000 && !dc_checker_failed(checker); round++)
            speculate(checker, &rng, faulty);
        dc_result *result = ended(checker, faulty ? "corrections-by-ratio" : NULL);
        cr_expect_lt(result->distribution.rounds_to_detect, 5000);
        dc_result_free(result);
    }
}

/* ---- Rounding and ties ---- */

/* An engine that samples as mlx-lm does, from bf16 log-probabilities. */
static dc_checker *sample_in_bf16(float offset, double temperature, bool greedy, int tokens) {
    dc_checker *checker = checker_of("mlx-lm@0.32");
    const dc_params params = at(temperature);
    dc_checker_request(checker, &(dc_request){.id = "a", .params = &params}, NULL);
    dc_rng rng = {6};
    for (int i = 0; i < tokens; i++) {
        float logits[VOCAB];
        uint16_t halves[VOCAB];
        double sum = 0;
        fill(logits, &rng);
        for (int id = 0; id < VOCAB; id++) {
            logits[id] = dc_round_to(DC_BF16, logits[id] + offset);
            halves[id] = dc_half_from_float(DC_BF16, logits[id]);
            sum += exp((double)logits[id]);
        }
        for (int id = 0; id < VOCAB; id++) {
            const float logprob = dc_round_to(DC_BF16, logits[id] - dc_round_to(DC_BF16, (float)log(sum)));
            logits[id] = dc_round_to(DC_BF16, logprob * dc_round_to(DC_BF16, (float)(1 / temperature)));
        }
        const int32_t token = sample(logits, !greedy, &rng);
        const dc_rows rows = {halves, DC_BF16, 1, VOCAB};
        dc_checker_step(
            checker, &(dc_step){.request = "a", .tokens = {&token, 1}, .raw = rows, .penalized = rows}, NULL);
    }
    return checker;
}

Test(oracle_draws, bf16_log_probabilities_leave_power_against_an_engine_that_takes_the_best) {
    expect_end(sample_in_bf16(20, 1, true, 100), "tokens-by-rank");
    expect_end(sample_in_bf16(-100, 1, true, 300), "tokens-by-rank");
    dc_result *result = ended(sample_in_bf16(20, 1, false, 3000), NULL);
    cr_expect(result->distribution.tokens == 3000 && dc_distribution_has_power(&result->distribution));
    cr_expect_null(gap(result, "distribution-untested"));
    dc_result_free(result);
}

Test(oracle_draws, the_least_and_greatest_chance_are_those_of_the_extreme_engines) {
    /* Weights 4, 2, 2, 2, of which one 2 may be cut, and either side may be half as heavy again. */
    const dc_leeway leeway = {.spread = 0.5, .cuttable = 0.2, .safe = 0.4};
    const dc_chance best = dc_chance_below(0.4, 0, leeway), first_three = dc_chance_below(0.8, 0.01, leeway);
    cr_expect_float_eq(best.least, 4 / (4 + 1.5 * 6), 1e-12);
    cr_expect_float_eq(best.greatest, 1.5 * 4 / (1.5 * 4 + 4), 1e-12);
    cr_expect_float_eq(first_three.least, 6 / (6 + 1.5 * 2) - 0.01, 1e-12);
    cr_expect_eq(first_three.greatest, 1);
}

/* The engine keeps the first `kept` tokens of one row. */
static dc_checker *keep_of_a_tie(dc_params params, int kept, int tokens) {
    const float logits[VOCAB] = {13, 11, 11, 11, 11, 11, 11, 11};
    float left[VOCAB];
    for (int id = 0; id < VOCAB; id++)
        left[id] = id < kept ? logits[id] : -INFINITY;
    dc_checker *checker = checker_of("llama.cpp");
    dc_checker_request(checker, &(dc_request){.id = "a", .params = &params}, NULL);
    dc_rng rng = {7};
    for (int i = 0; i < tokens; i++)
        pick(checker, "a", logits, sample(left, 1, &rng));
    return checker;
}

Test(oracle_draws, a_stage_keeps_as_many_of_a_tie_as_it_must) {
    dc_params by_count = at(1), by_mass = at(1), listed;
    by_count.top_k = 5;
    by_mass.top_p = 0.75;
    listed = by_count;
    listed.top_n_sigma = 9; /* it cuts nothing, but takes top_k off the fast path */
    const dc_params all[] = {by_count, by_mass, listed};
    for (size_t i = 0; i < DC_COUNT(all); i++) {
        expect_end(keep_of_a_tie(all[i], 1, 100), "tokens-by-rank");
        expect_end(keep_of_a_tie(all[i], 5, 4000), NULL);
        expect_end(keep_of_a_tie(all[i], VOCAB, 4000), NULL);
    }
}

static void expect_untested(dc_checker *checker, const char *why) {
    dc_result *result = ended(checker, NULL);
    cr_assert(gap(result, "distribution-untested") && !dc_distribution_has_power(&result->distribution));
    t_expect_in(gap(result, "distribution-untested")->message, why);
    dc_result_free(result);
}

Test(oracle_draws, a_pass_without_power_says_why) {
    dc_params params = at(1);
    expect_untested(keep_of_a_tie(params, VOCAB, 10), "too short");
    params.min_p = exp(-2);
    expect_untested(keep_of_a_tie(params, VOCAB, 200), "ties");
    expect_untested(sample_in_bf16(-100, 0.2, false, 400), "rounding");
}

Test(oracle_draws, a_division_in_bf16_may_tie_two_logits_at_the_top_k_boundary) {
    /* 11.25 and 11.1875 both give 16.125 in bf16, and 11.125 does not. */
    cr_assert_eq(dc_round_to(DC_BF16, 11.25f / 0.696f), dc_round_to(DC_BF16, 11.1875f / 0.696f));
#define DIVIDED(half, token)                                                                    \
    LINES(TYPED("'half_steps':" half, 4), REQUEST_AS("a", "", "'temperature':0.696,'top_k':2"), \
          STEP(SAME(BF16("12,11.25,11.1875,11.125")) ",'tokens':[" token "]"))
    t_expect_verdict(DIVIDED("true", "2"), "pass");
    t_expect_verdict(DIVIDED("true", "3"), "pick 0/0/3");
    t_expect_verdict(DIVIDED("false", "2"), "pick 0/0/2");
#undef DIVIDED
}

Test(oracle_draws, a_division_in_bf16_moves_an_unlikely_tokens_p_further_than_the_best_ones) {
    /* -11.25 / 0.7 is -16.071, which bf16 makes -16.125. So p is 9.93e-8, and not 1.048e-7. */
#define REJECTED_AT(u)                                                             \
    LINES(TYPED("'half_steps':true", 2), REQUEST_AS("a", "", "'temperature':0.7"), \
          STEP(SAME(BF16("0,-11.25")) ",'drafts':[1],'q':[[0,1]],'tokens':[0],'u_accept':[" u "]"))
    t_expect_verdict(REJECTED_AT("1e-7"), "pass");
    t_expect_verdict(REJECTED_AT("8e-8"), "accept 0/0/1");
#undef REJECTED_AT
}

Test(oracle_draws, a_running_sum_of_equal_weights_may_round_one_way_throughout) {
    enum { WIDE = 50000 };
    static float logits[WIDE];
    for (size_t id = 1; id < WIDE; id++)
        logits[id] = -15.75f; /* each weight is 1.21 ulps of the sum, and adds 1 */
    float total = 0;
    for (size_t id = 0; id < WIDE; id++)
        total += expf(logits[id]);
    const dc_params params = at(1);
    for (int shifted = 0; shifted < 2; shifted++) {
        dc_checker *checker = dc_checker_new(WIDE, dc_dialect_preset("vllm"), NULL, NULL);
        dc_checker_request(checker, &(dc_request){.id = "a", .params = &params}, NULL);
        const int32_t token = 0;
        const double u = shifted ? 0.9995 : 0.99999 / total;
        const dc_step step = {
            .request = "a", .tokens = {&token, 1}, .raw = {logits, DC_F32, 1, WIDE}, .u_sample = {true, u}};
        dc_checker_step(checker, &step, NULL);
        dc_result *result = dc_checker_end(checker);
        t_expect_text(t_summary(result), shifted ? "draw 0/0/0" : "pass");
        dc_result_free(result);
    }
}

/* ---- The setting that fits ---- */

/* The requests state temperature 0.7. The engine uses another, and keeps the best `top_k` of the ids from
 * `first_id` on. */
static const char *message_on(double temperature, int top_k, int first_id) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs(VLLM(8, "", "'temperature':0.7"), out);
    dc_rng rng = {8};
    for (int i = 0; i < 1500; i++) {
        float logits[VOCAB], left[VOCAB];
        fill(logits, &rng);
        fputs("{'type':'step','request':'a','raw':", out);
        for (int id = 0; id < VOCAB; id++) {
            int better = 0;
            for (int other = 0; other < VOCAB; other++)
                better += logits[other] > logits[id];
            left[id] = better < top_k && id >= first_id ? logits[id] : -INFINITY;
            fprintf(out, "%c%.9g", id ? ',' : '[', logits[id]);
        }
        fprintf(out, "],'tokens':[%d]}\n", sample(left, temperature, &rng));
    }
    fclose(out);
    const dc_result *result = t_judge(text);
    free(text);
    cr_assert_eq(result->findings_by_check[DC_CHECK_DISTRIBUTION], 1);
    t_expect_text(result->groups[0].first.message, result->findings[0].message);
    return t_first_message(result);
}

Test(oracle_draws, a_finding_names_a_setting_that_fits_if_one_does) {
    t_expect_in(message_on(1, VOCAB, 0), "\ntemperature 1 fits the first 1500 tokens");
    t_expect_in(message_on(0.49, VOCAB, 0), "\nthe temperature applied twice fits");
    t_expect_in(message_on(0.3, VOCAB, 0), "\ntemperature 0.3 fits");
    t_expect_in(message_on(0, VOCAB, 0), "\ntemperature 0, or top_k 1, fits");
    t_expect_in(message_on(0.7, 3, 0), "\ntop_k 3 fits");
    cr_expect_null(strstr(message_on(0.7, VOCAB, 2), "fits"));
    cr_expect_null(strstr(message_on(2, 3, 0), "fits"), "two settings are wrong");
}

Test(oracle_draws, a_fit_may_be_confined_to_rounds_or_to_first_tokens) {
    const char *rounds = VLLM(2, "", "'temperature':1"), *firsts = HEADER(2, "'vllm'");
    for (int i = 0; i < 60; i++) {
        rounds = t_format("%s" PICK("[0.1,0]", "%d")
                              STEP(SAME("[[0.1,0],[0.1,0]]") ",'drafts':[0],'tokens':[0,0]"),
                          rounds, i % 2);
        firsts = t_format("%s" REQUEST_AS("%d", "", "'temperature':1,'seed':%d"), firsts, i, i);
        for (int step = 0; step < 2; step++)
            firsts =
                t_format("%s" STEP_OF("%d", SAME("[0.1,0]") ",'tokens':[%d]"), firsts, i, step * (i % 2));
    }
    t_expect_message(rounds, "top_k 1, fits the first 120 tokens of steps with drafts");
    t_expect_message(firsts, "top_k 1, fits the first 60 tokens that start a request");
}

Test(oracle_draws, a_stored_trace_names_a_parent_by_a_string_or_a_number) {
#define CHILD(id, parent) \
    "{'type':'request','id':'" id "','prompt':[],'params':{'temperature':1,'seed':1},'parent':" parent "}\n"
#define SHARES_SEED(first, second)                                                                       \
    (gap(t_judge(LINES(HEADER(2, "'vllm'"), CHILD("a", first), CHILD("b", second), PICK("[1,0]", "0"))), \
         "shared-seed") != NULL)
    cr_expect(!SHARES_SEED("7", "'7'") && SHARES_SEED("7", "'8'"));
#undef SHARES_SEED
#undef CHILD
}
