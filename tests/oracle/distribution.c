/* The checks over a whole trace, on a small sampler of this file's own that can be told to go wrong. */
#include <criterion/criterion.h>
#include <math.h>

#include "decodecheck/check.h"
#include "oracle/checks/betting.h"
#include "support/rng.h"
#include "tests/harness/harness.h"

enum { VOCAB = 12, K = 2 };

typedef enum fault {
    HONEST,
    NO_TEMPERATURE,
    BONUS_BY_ARGMAX,
    GREEDY_DRAFTS,
    LENIENT,
    LOW_IDS,
    ONE_UNIFORM_A_ROUND,
    REUSED_UNIFORM,
    SQUARED_UNIFORMS,
    CREEPING_UNIFORMS,
    COARSE_UNIFORMS
} fault;
typedef enum evidence { TOKENS, WITH_Q, WITH_UNIFORMS } evidence;

typedef struct sampler {
    dc_rng rng;
    fault fault;
    evidence evidence;
    double last;
} sampler;

static double uniform(sampler *s) {
    const double u = dc_rng_float(&s->rng);
    return s->last = s->fault == SQUARED_UNIFORMS    ? u * u
                     : s->fault == COARSE_UNIFORMS   ? (floor(u * 65536) + 0.5) / 65536
                     : s->fault == CREEPING_UNIFORMS ? fmod(s->last + 0.3 + u / 10, 1)
                                                     : u;
}

static void softmax(const float *logits, double temperature, float *p) {
    float sum = 0;
    for (int id = 0; id < VOCAB; id++)
        sum += p[id] = expf(logits[id] / (float)temperature);
    for (int id = 0; id < VOCAB; id++)
        p[id] /= sum;
}

/* Draws from max(p - q, 0); with u < 0, takes its largest. */
static int32_t draw(const float *p, const float *q, double u) {
    double weights[VOCAB], total = 0;
    int32_t best = 0;
    for (int32_t id = 0; id < VOCAB; id++) {
        total += weights[id] = fmaxf(p[id] - (q ? q[id] : 0), 0);
        best = weights[id] > weights[best] ? id : best;
    }
    double sum = 0;
    for (int32_t id = 0; u >= 0 && id < VOCAB; id++)
        if ((sum += weights[id]) > u * total)
            return id;
    return best;
}

static void play_round(sampler *s, dc_checker *checker, const char *id) {
    float logits[K + 1][VOCAB], p[K + 1][VOCAB], q[K + 1][VOCAB];
    int32_t drafts[K + 1], tokens[K + 1];
    for (int row = 0; row <= K; row++) {
        float noisy[VOCAB];
        for (int token = 0; token < VOCAB; token++) {
            logits[row][token] = 4 * dc_rng_float(&s->rng);
            noisy[token] = logits[row][token] + 1.5f * dc_rng_float(&s->rng);
        }
        softmax(logits[row], s->fault == NO_TEMPERATURE ? 1 : 0.7, p[row]);
        softmax(noisy, 0.7, q[row]);
        drafts[row] = draw(q[row], NULL, s->fault == GREEDY_DRAFTS ? -1 : dc_rng_float(&s->rng));
    }
    dc_uniform tests[K];
    size_t row = 0;
    for (; row < K; row++) {
        tests[row] = (dc_uniform){true, row && s->fault == ONE_UNIFORM_A_ROUND ? s->last : uniform(s)};
        if (!(tests[row].value * q[row][drafts[row]] < (s->fault == LENIENT ? 1.5 : 1) * p[row][drafts[row]]))
            break;
        tokens[row] = drafts[row];
    }
    const double u =
        s->fault == REUSED_UNIFORM && row < K ? s->last : uniform(s) * (s->fault == LOW_IDS ? 0.8 : 1);
    tokens[row] = draw(p[row], row < K ? q[row] : NULL, s->fault == BONUS_BY_ARGMAX && row == K ? -1 : u);
    const dc_step step = {.request = id,
                          .drafts = {drafts, K},
                          .tokens = {tokens, row + 1},
                          .raw = {logits, DC_F32, K + 1, VOCAB},
                          .q = {q, DC_F32, s->evidence >= WITH_Q ? K : 0, VOCAB},
                          .u_accept = tests,
                          .u_accept_count = s->evidence == WITH_UNIFORMS ? row + (row < K) : 0,
                          .u_sample = {s->evidence == WITH_UNIFORMS, u}};
    dc_checker_step(checker, &step, NULL);
}

static dc_checker *new_checker(void) {
    return dc_checker_new(VOCAB, dc_dialect_preset("vllm"), NULL, NULL);
}

static void play(dc_checker *checker, const char *id, sampler s, int rounds, bool has_seed) {
    dc_params params = dc_default_params();
    params.temperature = 0.7;
    params.has_seed = has_seed;
    cr_assert(dc_checker_request(checker, &(dc_request){.id = id, .params = &params}, NULL));
    for (int round = 0; round < rounds && !dc_checker_failed(checker); round++)
        play_round(&s, checker, id);
}

static void expect_caught(fault which, evidence given, int rounds, const char *words) {
    dc_checker *checker = new_checker();
    play(checker, "a", (sampler){{1}, which, given, 0}, rounds, false);
    dc_result *result = dc_checker_end(checker);
    cr_assert_eq(result->total_findings, 1, "fault %d gave %d findings", which, (int)result->total_findings);
    cr_expect(result->findings[0].check == DC_CHECK_DISTRIBUTION && !result->findings[0].request);
    cr_expect(result->distribution.p_value <= 1e-6 && !result->distribution.too_short);
    cr_expect_eq(result->distribution.rounds_to_detect, result->coverage.steps);
    cr_expect_eq(result->findings[0].rows_checked, result->coverage.rows);
    t_expect_in(result->findings[0].message, words);
    dc_result_free(result);
}

Test(oracle_distribution, each_test_has_a_fault_that_it_catches) {
    expect_caught(NO_TEMPERATURE, TOKENS, 1000, "the tokens do not follow p:");
    expect_caught(BONUS_BY_ARGMAX, TOKENS, 1000, "behind an accepted draft");
    expect_caught(LOW_IDS, TOKENS, 10000, "in the order of ids");
    expect_caught(GREEDY_DRAFTS, WITH_Q, 100, "the drafts do not follow q");
    expect_caught(LENIENT, WITH_Q, 1000, "not accepted as often");
    expect_caught(REUSED_UNIFORM, WITH_Q, 1000, "the corrections do not follow the residual");
    expect_caught(SQUARED_UNIFORMS, WITH_UNIFORMS, 300, "the uniforms are not uniform");
    expect_caught(CREEPING_UNIFORMS, WITH_UNIFORMS, 100, "depends on the one before");
    expect_caught(COARSE_UNIFORMS, WITH_UNIFORMS, 3000, "the uniforms repeat");
    expect_caught(ONE_UNIFORM_A_ROUND, WITH_UNIFORMS, 30, "the uniforms repeat");
    expect_caught(REUSED_UNIFORM, WITH_UNIFORMS, 100, "the uniforms repeat");
}

Test(oracle_distribution, honest_runs_pass_with_modest_p_values) {
    for (uint64_t seed = 0; seed < 12; seed++) {
        dc_checker *checker = new_checker();
        play(checker, "a", (sampler){{seed}, HONEST, seed % 3, 0}, 1000, false);
        dc_result *result = dc_checker_end(checker);
        const dc_distribution d = result->distribution;
        cr_expect(result->verdict == DC_PASS && d.p_value > 1e-3 && !d.too_short, "seed %d", (int)seed);
        cr_expect(d.tokens > 1000 && (d.drafts > 1000) == (seed % 3 > 0) &&
                  (d.uniforms > 2000) == (seed % 3 == 2));
        dc_result_free(result);
    }
}

Test(oracle_distribution, a_short_trace_says_so) {
    dc_checker *checker = new_checker();
    play(checker, "a", (sampler){{1}, HONEST, TOKENS, 0}, 8, false);
    dc_result *result = dc_checker_end(checker);
    cr_expect(result->verdict == DC_PASS && result->distribution.too_short);
    dc_result_free(result);
}

Test(oracle_distribution, a_fault_that_begins_late_is_still_caught) {
    dc_checker *checker = new_checker();
    play(checker, "a", (sampler){{1}, HONEST, WITH_Q, 0}, 3000, false);
    play(checker, "b", (sampler){{2}, GREEDY_DRAFTS, WITH_Q, 0}, 60, false);
    cr_expect(dc_checker_failed(checker));
    dc_result_free(dc_checker_end(checker));
}

Test(oracle_distribution, a_replay_under_the_same_seed_is_no_new_evidence) {
    for (int has_seed = 0; has_seed < 2; has_seed++) {
        dc_checker *checker = new_checker();
        play(checker, "a", (sampler){{1}, HONEST, WITH_UNIFORMS, 0}, 50, has_seed);
        play(checker, "b", (sampler){{1}, HONEST, WITH_UNIFORMS, 0}, 50, has_seed);
        cr_expect_eq(dc_checker_failed(checker), !has_seed);
        dc_result_free(dc_checker_end(checker));
    }
}

/* The whole guarantee rests on this: from any state, no bet's wealth rises on average. */
Test(oracle_distribution, every_bet_is_fair_and_stays_so_within_the_stated_error) {
    const double edges[] = {0, 0.6, 0.85, 0.9995, 1}, skewed[] = {0.59, 0.25, 0.1495, 0.0105};
    dc_bettor before = {0};
    dc_bet(&before, (dc_outcome){0.1, 0.2, 0.3, 0});
    double exact[DC_THRESHOLDS][DC_ODDS] = {{0}}, off[DC_THRESHOLDS][DC_ODDS] = {{0}};
    for (int outcome = 0; outcome < 4; outcome++) {
        dc_bettor a = before, b = before;
        dc_bet(&a, (dc_outcome){edges[outcome], edges[outcome + 1], 0.6, 0});
        dc_bet(&b, (dc_outcome){edges[outcome], edges[outcome + 1], 0.6, 0.01});
        for (int i = 0; i < DC_THRESHOLDS; i++)
            for (int j = 0; j < DC_ODDS; j++) {
                exact[i][j] += (edges[outcome + 1] - edges[outcome]) * a.wealth[i][j];
                off[i][j] += skewed[outcome] * b.wealth[i][j];
            }
    }
    for (int i = 0; i < DC_THRESHOLDS; i++)
        for (int j = 0; j < DC_ODDS; j++) {
            cr_expect_float_eq(exact[i][j], before.wealth[i][j] + 1.0 / 6, 1e-12);
            cr_expect_leq(off[i][j], before.wealth[i][j] + 1.0 / 6 + 1e-12);
        }
    dc_bettor idle = {0};
    for (int i = 0; i < 5; i++)
        dc_bet(&idle, (dc_outcome){0, 1, 1, 0});
    cr_expect_float_eq(idle.peak, 1, 1e-12, "the stakes and the reserve add up to 1");
}
