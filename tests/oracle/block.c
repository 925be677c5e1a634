/* Block verification: rounds worked out by hand, and a verifier of this file's own that can go wrong. */
#include <math.h>

#include "support/rng.h"
#include "tests/oracle/fixture.h"

#define START_WITH(params)                                                                       \
    "{'type':'trace','version':1,'vocab':3,'dialect':'vllm','requires':['block']}\n" REQUEST_AS( \
        "a", "0", "'temperature':1" params)
#define START START_WITH("")
#define P "[0,-0.69314718,-0.69314718]" /* 1/2, 1/4, 1/4 */
#define BLOCK(drafts, q, more) STEP("'verify':'block','drafts':[" drafts "],'q':[" q "]," more)
/* w1 = 1/2, R1 = 1/8, h1 = 1/5, h2 = 1/4. After 0 drafts the residual has token 0 alone, and so it has
 * after 1. */
#define USUAL(more) BLOCK("1,1", "[0.25,0.5,0.25],[0.125,0.5,0.375]", "'raw':[" P "," P "," P "]," more)
/* w1 = 1/2 and w2 = 1. */
#define RECOVERS(more) BLOCK("1,0", "[0.25,0.5,0.25],[0.125,0.5,0.375]", "'raw':[" P "," P "," P "]," more)

Test(oracle_block, the_last_test_that_passes_decides) {
    t_expect_verdict(START USUAL("'u_accept':[0.21,0.26],'tokens':[0]"), "pass");
    t_expect_verdict(START USUAL("'u_accept':[0.19,0.26],'tokens':[1,0]"), "pass");
    t_expect_verdict(START USUAL("'u_accept':[0.9,0.24],'tokens':[1,1,2]"), "pass");
    t_expect_verdict(START USUAL("'u_accept':[0.9,0.24],'tokens':[0]"), "accept 0/1/1");
    t_expect_message(START USUAL("'u_accept':[0.9,0.24],'tokens':[0]"), "also behind one that fails");
    t_expect_verdict(START USUAL("'u_accept':[0.19,0.26],'tokens':[0]"), "accept 0/0/1");
    t_expect_verdict(START USUAL("'u_accept':[0.21,0.26],'tokens':[1,0]"), "accept 0/0/1");
    t_expect_message(START USUAL("'u_accept':[0.21,0.26],'tokens':[1,0]"),
                     "test 1 fails: w 0.5, h 0.2, u 0.21");
    t_expect_verdict(START USUAL("'u_accept':[0.1,0.26],'tokens':[1,1,2]"), "accept 0/1/1");
}

Test(oracle_block, a_uniform_at_the_threshold_is_undecided) {
    cr_expect_eq(t_judge(START USUAL("'u_accept':[0.19,0.26],'tokens':[1,0]"))->coverage.undecided, 0);
    cr_expect_eq(t_judge(START USUAL("'u_accept':[0.200001,0.26],'tokens':[1,0]"))->coverage.undecided, 1);
    t_expect_verdict(START USUAL("'u_accept':[0.200001,0.26],'tokens':[1,0]"), "pass");
    t_expect_verdict(START USUAL("'u_accept':[0.199999,0.26],'tokens':[0]"), "pass");
}

Test(oracle_block, without_uniforms_only_an_impossible_number_fails) {
    t_expect_verdict(START USUAL("'tokens':[0]") USUAL("'tokens':[1,0]") USUAL("'tokens':[1,1,1]"), "pass");
    t_expect_verdict(START RECOVERS("'tokens':[1,0,1]"), "pass");
    t_expect_verdict(START RECOVERS("'tokens':[0]"), "accept 0/1/0");
}

Test(oracle_block, the_last_token_follows_the_weighted_residual) {
#define WIDE(more) BLOCK("1,1", "[0.25,0.5,0.25],[0.0625,0.75,0.1875]", "'raw':[" P "," P "]," more)
    t_expect_verdict(START WIDE("'tokens':[1,0],'u_sample':0.99"), "pass");
    t_expect_verdict(START WIDE("'tokens':[1,2]"), "draw 0/1/2"); /* p is above q, but half of it is not */
    t_expect_message(START WIDE("'tokens':[1,2]"), "w * p 0.125, q 0.1875");
    t_expect_verdict(START USUAL("'tokens':[1,1,2],'u_sample':0.8"), "pass");
    t_expect_verdict(START USUAL("'tokens':[1,1,2],'u_sample':0.7"), "draw 0/2/2");
}

Test(oracle_block, a_round_that_a_stop_token_ends_may_have_accepted_more) {
#define STOPS START_WITH(",'stop_tokens':[1]")
    t_expect_verdict(STOPS USUAL("'u_accept':[0.9,0.24],'tokens':[1]"), "pass");
    t_expect_verdict(STOPS USUAL("'u_accept':[0.9,0.26],'tokens':[1]"), "accept 0/0/1");
    t_expect_verdict(START USUAL("'u_accept':[0.9,0.24],'tokens':[1]"), "bonus 0");
}

Test(oracle_block, a_row_or_mask_that_is_missing_decides_nothing) {
#define SHORT(more) BLOCK("1,0", "[0.25,0.5,0.25],[0.125,0.5,0.375]", "'raw':[" P "]," more)
    t_expect_verdict(START SHORT("'u_accept':[0.01,0.01],'tokens':[0]"), "pass");
    t_expect_verdict(START RECOVERS("'banned':[[]],'tokens':[0]"), "pass");
    const dc_result *result = t_judge(START SHORT("'tokens':[0]"));
    cr_assert_eq(result->warning_count, 1);
    t_expect_in(result->warnings[0], "checked only in part");
}

Test(oracle_block, xtc_gives_a_law_even_at_temperature_0) {
#define EVEN(u)                                                                                          \
    "{'type':'trace','version':1,'vocab':3,'dialect':'llama.cpp','requires':['block']}\n" REQUEST_AS(    \
        "a", "0", "'xtc_probability':0.5,'xtc_threshold':0.1")                                           \
        STEP("'verify':'block','drafts':[0],'q':'one-hot','raw':[0,-0.1,-5],'tokens':[1],'u_accept':[" u \
             "]")
    t_expect_verdict(EVEN("0.6"), "pass");
    t_expect_verdict(EVEN("0.4"), "accept 0/0/0");
}

/* ---- Whole traces ---- */

enum { VOCAB = 6, K = 3, ROUNDS = 3000 };

typedef enum fault {
    HONEST,
    STOPS_AT_FIRST_FAILURE,
    BY_WEIGHT_ALONE,
    LENIENT,
    UNWEIGHTED_RESIDUAL,
    RESIDUAL_BY_ARGMAX,
    GREEDY_LAST_DRAFT
} fault;
/* What an honest engine may also do. */
enum { UNIFORMS = 1, ONE_HOT = 2, CUTS = 4, ROWS_OF_TOKENS = 8, SELF_DRAFT = 16 };

typedef struct verifier {
    dc_rng rng;
    fault fault;
    unsigned habits;
    float logits[K + 1][VOCAB], p[K + 1][VOCAB], q[K + 1][VOCAB];
    int32_t drafts[K], tokens[K + 1];
    dc_uniform u[K];
} verifier;

static void softmax(const float *logits, float *p) {
    float sum = 0;
    for (int id = 0; id < VOCAB; id++)
        sum += p[id] = expf(logits[id]);
    for (int id = 0; id < VOCAB; id++)
        p[id] /= sum;
}

static float residual(float weight, const float *p, const float *q, float *left) {
    float sum = 0;
    for (int id = 0; id < VOCAB; id++)
        sum += left[id] = fmaxf(weight * p[id] - q[id], 0);
    return sum;
}

/* With u < 0, the heaviest. */
static int32_t draw(const float *weights, float total, float u) {
    int32_t best = 0;
    float sum = 0;
    for (int32_t id = 0; id < VOCAB; id++) {
        sum += weights[id];
        if (u >= 0 && sum > u * total)
            return id;
        best = weights[id] > weights[best] ? id : best;
    }
    return best;
}

static void propose(verifier *v) {
    for (int row = 0; row <= K; row++) {
        float guess[VOCAB];
        for (int id = 0; id < VOCAB; id++) {
            v->logits[row][id] = 3 * dc_rng_float(&v->rng);
            const float noise = 2 * dc_rng_float(&v->rng);
            guess[id] = v->logits[row][id] + (v->habits & SELF_DRAFT ? 0 : noise);
        }
        softmax(v->logits[row], v->p[row]);
        softmax(guess, v->q[row]);
    }
    for (int row = 0; row < K; row++) {
        const float u = dc_rng_float(&v->rng);
        const bool greedy = v->habits & ONE_HOT || (v->fault == GREEDY_LAST_DRAFT && row == K - 1);
        v->drafts[row] = draw(v->q[row], 1, greedy ? -1 : u);
        for (int id = 0; v->habits & ONE_HOT && id < VOCAB; id++)
            v->q[row][id] = (float)(id == v->drafts[row]);
    }
    memset(v->q[K], 0, sizeof v->q[K]);
}

/* Gives the number accepted. */
static size_t verify(verifier *v, float u_sample) {
    float w[K + 1] = {1}, left[VOCAB];
    size_t accepted = 0;
    for (size_t i = 1; i <= K; i++) {
        w[i] = fminf(1, w[i - 1] * v->p[i - 1][v->drafts[i - 1]] / v->q[i - 1][v->drafts[i - 1]]);
        const float r = residual(w[i], v->p[i], v->q[i], left);
        const float h = i == K || w[i] == 1 || v->fault == BY_WEIGHT_ALONE ? w[i] : r / (r + 1 - w[i]);
        v->u[i - 1] = (dc_uniform){true, dc_rng_float(&v->rng)};
        const float slack = v->fault == LENIENT ? 1.3f : 1;
        if (v->u[i - 1].value <= h * slack && (v->fault != STOPS_AT_FIRST_FAILURE || accepted == i - 1))
            accepted = i;
    }
    memcpy(v->tokens, v->drafts, sizeof v->drafts);
    const float weight = v->fault == UNWEIGHTED_RESIDUAL ? 1 : w[accepted];
    const float total = residual(weight, v->p[accepted], v->q[accepted], left);
    v->tokens[accepted] = draw(left, total, v->fault == RESIDUAL_BY_ARGMAX && accepted < K ? -1 : u_sample);
    return accepted;
}

static dc_step next_step(verifier *v) {
    propose(v);
    const float u_sample = dc_rng_float(&v->rng);
    const size_t all = verify(v, u_sample) + 1;
    size_t tokens = all;
    for (size_t i = all - 1; v->habits & CUTS && i-- > 0;)
        tokens = v->tokens[i] == 0 ? i + 1 : tokens;
    return (dc_step){.request = "a",
                     .verify = DC_VERIFY_BLOCK,
                     .drafts = {v->drafts, K},
                     .tokens = {v->tokens, tokens},
                     .cut = tokens < all,
                     .raw = {v->logits, DC_F32, v->habits & ROWS_OF_TOKENS ? tokens : K + 1, VOCAB},
                     .q = {v->q, DC_F32, v->habits & ONE_HOT ? 0 : K, VOCAB},
                     .q_one_hot = v->habits & ONE_HOT,
                     .u_accept = v->u,
                     .u_accept_count = v->habits & UNIFORMS ? K : 0,
                     .u_sample = {v->habits & UNIFORMS && tokens == all, u_sample}};
}

/* The checks that fail, each with its reason. */
static const char *failures(fault planted, unsigned habits) {
    verifier v = {.rng = {7 + habits}, .fault = planted, .habits = habits};
    dc_params params = dc_default_params();
    params.temperature = 1;
    dc_error error;
    dc_checker *checker = dc_checker_new(VOCAB, dc_dialect_preset("vllm"), NULL, &error);
    cr_assert(dc_checker_request(checker, &(dc_request){.id = "a", .params = &params}, &error));
    bool ok = true;
    for (int round = 0; ok && round < ROUNDS; round++) {
        const dc_step step = next_step(&v);
        ok = dc_checker_step(checker, &step, &error);
    }
    cr_assert(ok, "%s", error.message);
    dc_result *result = dc_checker_end(checker);
    const char *text = result->distribution.p_value < 1e-2 ? "suspect: " : "";
    for (size_t i = 0; i < result->finding_count; i++) {
        const dc_finding *finding = &result->findings[i];
        text = t_format("%s%s %s, ", text, dc_check_name(finding->check), finding->reason);
    }
    dc_result_free(result);
    return text;
}

Test(oracle_block, an_honest_verifier_passes_whatever_it_records) {
    static const unsigned HABITS_TRIED[] = {0,
                                            UNIFORMS,
                                            ONE_HOT,
                                            ONE_HOT | UNIFORMS | CUTS,
                                            CUTS,
                                            ROWS_OF_TOKENS,
                                            ROWS_OF_TOKENS | UNIFORMS | CUTS,
                                            SELF_DRAFT,
                                            SELF_DRAFT | UNIFORMS};
    for (size_t i = 0; i < sizeof HABITS_TRIED / sizeof *HABITS_TRIED; i++)
        t_expect_text(failures(HONEST, HABITS_TRIED[i]), "");
}

Test(oracle_block, uniforms_show_each_wrong_decision) {
    t_expect_in(failures(STOPS_AT_FIRST_FAILURE, UNIFORMS), "accept wrongly-rejected");
    t_expect_in(failures(BY_WEIGHT_ALONE, UNIFORMS), "accept wrongly-accepted");
    t_expect_in(failures(UNWEIGHTED_RESIDUAL, UNIFORMS), "draw ");
    t_expect_in(failures(RESIDUAL_BY_ARGMAX, UNIFORMS), "draw wrong-draw-from-residual");
}

Test(oracle_block, the_faults_show_without_uniforms) {
    t_expect_in(failures(LENIENT, 0), "distribution acceptances");
    t_expect_in(failures(STOPS_AT_FIRST_FAILURE, 0), "accept wrongly-rejected");
    t_expect_in(failures(UNWEIGHTED_RESIDUAL, 0), "draw not-in-residual");
    t_expect_in(failures(RESIDUAL_BY_ARGMAX, ONE_HOT), "distribution ");
    t_expect_in(failures(GREEDY_LAST_DRAFT, 0), "distribution drafts-by-rank");
}
