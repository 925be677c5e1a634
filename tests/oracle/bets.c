/* Which sampled decisions are bet on, and at what odds. Each engine here repeats one row of two or three
 * tokens. */
#include <math.h>

#include "oracle/checks/bets.h"
#include "support/rng.h"
#include "tests/oracle/fixture.h"

typedef struct engine {
    dc_checker *checker;
    dc_rng rng;
    float logits[3], q[3];
} engine;

static void start_request(engine *e, const char *id, dc_params params) {
    cr_assert(dc_checker_request(e->checker, &(dc_request){.id = id, .params = &params}, NULL));
}

static dc_params sampled(void) {
    dc_params params = dc_default_params();
    params.temperature = 1;
    return params;
}

/* It owes no bonus token, so that a round is one decision. */
static void start(engine *e, dc_params params) {
    dc_dialect dialect = *dc_dialect_preset("vllm");
    dialect.bonus = false;
    e->checker = dc_checker_new(3, &dialect, NULL, NULL);
    start_request(e, "a", params);
}

/* A draft of -1 is none. */
static void decide(engine *e, const char *id, int32_t draft, int32_t token) {
    const dc_step step = {.request = id,
                          .drafts = {&draft, draft >= 0},
                          .tokens = {&token, 1},
                          .raw = {e->logits, DC_F32, 1, 3},
                          .q = {e->q, DC_F32, draft >= 0, 3}};
    cr_assert(dc_checker_step(e->checker, &step, NULL));
}

static int32_t coin(engine *e) {
    return (int32_t)dc_rng_below(&e->rng, 2);
}

static dc_distribution end(engine *e, dc_verdict want) {
    dc_result *result = dc_checker_end(e->checker);
    cr_expect_eq(result->verdict, want, "%s", t_first_message(result));
    const dc_distribution distribution = result->distribution;
    dc_result_free(result);
    return distribution;
}

/* Its q lies above p throughout, so a correction is drawn from p, and half of them look like acceptances. */
Test(oracle_bets, an_honest_engine_passes_when_the_residual_is_empty) {
    engine e = {.rng = {1}, .logits = {0, 0, -INFINITY}, .q = {0.504f, 0.504f, 0}};
    start(&e, sampled());
    for (int round = 0; round < 6000; round++) {
        const int32_t draft = coin(&e);
        decide(&e, "a", draft, dc_rng_float(&e.rng) * 0.504f < 0.5f ? draft : coin(&e));
    }
    cr_expect_gt(end(&e, DC_PASS).p_value, 1e-3);
}

Test(oracle_bets, an_engine_may_keep_either_token_that_ties_at_a_boundary) {
    for (int32_t kept = 1; kept <= 2; kept++) {
        engine e = {.rng = {2}, .logits = {2, 0, 0}};
        dc_params params = sampled();
        params.top_k = 2;
        start(&e, params);
        for (int round = 0; round < 1500; round++)
            decide(&e, "a", -1, dc_rng_float(&e.rng) < 1 / (1 + expf(-2)) ? 0 : kept);
        cr_expect_eq(end(&e, DC_PASS).tokens, 1500);
    }
}

Test(oracle_bets, a_request_that_repeats_a_seed_adds_no_evidence_and_a_greedy_one_takes_no_seed) {
    engine e = {.logits = {1, 0, 0}, .q = {0.5f, 0.25f, 0.25f}};
    dc_params greedy = dc_default_params(), params = sampled();
    greedy.has_seed = params.has_seed = true;
    start(&e, greedy);
    start_request(&e, "first", params);
    start_request(&e, "again", params);
    decide(&e, "first", 0, 0);
    decide(&e, "again", 0, 0);
    decide(&e, "again", 0, 0);
    const dc_distribution taken = end(&e, DC_PASS);
    cr_expect(taken.tokens == 1 && taken.drafts == 1);
}

Test(oracle_bets, uniforms_are_taken_in_from_sampled_requests_alone) {
#define TAKEN(temperature)                                                                           \
    t_judge(LINES(VLLM(2, "", "'temperature':" temperature), REQUEST_AS("b", "", "'temperature':1"), \
                  STEP(SAME("[2,1]") ",'tokens':[0],'u_sample':0.1")))                               \
        ->distribution.uniforms
    cr_expect_eq(TAKEN("1"), 1);
    cr_expect_eq(TAKEN("0"), 0);
#undef TAKEN
}

Test(oracle_bets, a_draft_outside_the_vocabulary_and_a_token_with_p_zero_are_left_out) {
    engine e = {.logits = {1, 0, 0}, .q = {0.5f, 0.25f, 0.25f}};
    start(&e, sampled());
    decide(&e, "a", 3, 0);
    cr_expect_eq(end(&e, DC_PASS).drafts, 0);
    const dc_result *result = t_judge(
        LINES(VLLM(2, "", "'temperature':1,'top_k':1"), STEP(SAME("[2,1]") ",'tokens':[1],'u_sample':0.5")));
    t_expect_text(t_summary(result), "pick 0/0/1");
    cr_expect(result->distribution.tokens == 0 && result->coverage.undecided == 0);
}

Test(oracle_bets, an_engine_that_never_rejects_is_caught_by_its_count_of_acceptances) {
    engine e = {.logits = {0, 0, 0}, .q = {1, 0, 0}};
    start(&e, sampled());
    for (int round = 0; round < 60; round++)
        decide(&e, "a", 0, 0);
    dc_result *result = dc_checker_end(e.checker);
    t_expect_in(t_first_message(result), "60 of 60 were accepted, against 20.0 expected");
    dc_result_free(result);
}

Test(oracle_bets, an_outcomes_own_threshold_is_bet_on_and_the_peak_is_kept) {
    dc_bettor bettor = {0};
    for (int i = 0; i < 12; i++) /* no fixed threshold lies this low */
        dc_bet(&bettor, (dc_outcome){0, 1e-4, 1e-4, 0});
    cr_expect_gt(bettor.wealth[0][DC_ODDS - 1], 10 * bettor.wealth[1][DC_ODDS - 1]);
    const double peak = bettor.peak;
    for (int i = 0; i < 50; i++)
        dc_bet(&bettor, (dc_outcome){0.9995, 1, 0.9995, 0});
    for (int i = 0; i < 400; i++)
        dc_bet(&bettor, (dc_outcome){0, 1e-4, 1e-4, 0});
    cr_expect(peak > 1e9 && isfinite(bettor.peak));
    dc_bettor fallen = {0};
    dc_bet(&fallen, (dc_outcome){0, 1e-4, 1e-4, 0});
    const double first = fallen.peak;
    dc_bet(&fallen, (dc_outcome){0, 1, 1, 0.2});
    cr_expect_eq(fallen.peak, first);
}

static const char *conclusion(dc_tests *tests, dc_distribution *summary) {
    dc_finding finding = {0};
    if (dc_tests_conclude(tests, summary, &finding))
        cr_expect(finding.step == -1 && finding.row == -1 && finding.token == -1);
    dc_tests_free(tests);
    return t_format("%s", finding.message);
}

Test(oracle_bets, a_finding_names_the_test_that_failed_first_and_at_most_two_more) {
    const dc_outcome rare = {0, 0.001, 0.001, 0};
    dc_tests *tests = dc_tests_new();
    uint64_t failed_at = 0;
    for (uint64_t step = 1; step <= 40; step++) {
        dc_tests_observe(tests, step <= 20 ? DC_ACCEPTANCES : DC_TOKENS_BY_RANK, rare);
        for (dc_test test = DC_UNIFORMS; step > 20 && test < DC_TEST_COUNT; test++)
            dc_tests_observe(tests, test, rare);
        dc_tests_end_step(tests, step, step);
        failed_at = failed_at || !dc_tests_failed(tests) ? failed_at : step;
    }
    dc_distribution summary;
    const char *message = conclusion(tests, &summary);
    cr_expect(failed_at > 1 && failed_at < 20 && summary.rounds_to_detect == failed_at);
    cr_expect(strstr(message, "drafts are not accepted") == message && !strstr(message + 1, "drafts are"));
    t_expect_in(message, "\nthe tokens do not follow p: 20 of 20");
    t_expect_in(message, "\nthe uniforms are not uniform");
    cr_expect(!strstr(message, "depends on") && !strstr(message, "order of ids"), "%s", message);
    t_expect_in(message, t_format("\np fell below 1e-6 after %d sampled steps", (int)failed_at));
}

Test(oracle_bets, a_trace_is_too_short_until_21_other_tokens_were_due) {
    for (int tokens = 40; tokens <= 42; tokens += 2) {
        dc_tests *tests = dc_tests_new();
        for (int i = 0; i < tokens; i++)
            dc_tests_observe(tests, DC_TOKENS_BY_RANK, (dc_outcome){i % 2 * 0.5, i % 2 * 0.5 + 0.5, 0.5, 0});
        dc_distribution summary;
        cr_expect_str_empty(conclusion(tests, &summary));
        cr_expect(summary.too_short == (tokens == 40) && summary.p_value == 1);
    }
}

/* The table of repeats is cleared after 2^20 distinct values. */
Test(oracle_bets, honest_uniforms_pass_beyond_the_table_of_repeats) {
    dc_tests *tests = dc_tests_new();
    dc_rng rng = {3};
    for (int i = 0; i < 1150000; i++)
        dc_tests_observe_uniform(tests, dc_rng_float(&rng));
    dc_distribution summary;
    conclusion(tests, &summary);
    cr_expect(summary.p_value > 1e-3 && summary.uniforms == 1150000);
}
