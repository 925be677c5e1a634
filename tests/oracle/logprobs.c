/* Log-probabilities as engines compute them and as clients are told them. */
#include <math.h>
#include <stdlib.h>

#include "reference/half.h"
#include "support/rng.h"
#include "tests/oracle/fixture.h"

/* The probabilities are 1/2, 1/4, 1/8 and 1/8. */
#define ROW "[2.0794415,1.3862944,0.6931472,0.6931472]"
#define TOLD(token, value) STEP(SAME(ROW) ",'tokens':[" #token "],'logprobs':[" value "]")
#define PROCESSED(params) WITH("'logprobs_from':'processed'", 4, "", params)

Test(oracle_logprobs, raw_ones_ignore_every_setting_and_mask) {
    const char *start = VLLM(4, "", "'temperature':0.5,'top_k':2");
    t_expect_verdict(LINES(start, TOLD(1, "-1.386294")), "pass");
    t_expect_verdict(LINES(start, TOLD(1, "-1.3864")), "logprobs 0/0/1");
    t_expect_verdict(LINES(start, TOLD(1, "'nan'")), "logprobs 0/0/1");
    t_expect_message(LINES(start, TOLD(1, "0")), "never filled in");
    t_expect_message(LINES(start, TOLD(1, "-1.609438")), "\"logprobs_from\": \"processed\"");
    t_expect_verdict(LINES(start, STEP("'raw':" ROW ",'banned':[0],'tokens':[1],'logprobs':[-1.386294]")),
                     "pass");
    t_expect_verdict(LINES(start, STEP("'raw':[200,0,0,1],'banned':[0],'tokens':[3],'logprobs':[-9999]")),
                     "pass");
    t_expect_verdict(LINES(start, STEP("'raw':[200,0,0,1],'banned':[0],'tokens':[3],'logprobs':[-50]")),
                     "logprobs 0/0/3");
}

Test(oracle_logprobs, processed_ones_are_the_log_of_p) {
    const char *start = PROCESSED("'temperature':0.5,'top_k':2");
    t_expect_verdict(LINES(start, TOLD(1, "-1.609438")), "pass");
    t_expect_verdict(LINES(start, TOLD(1, "-1.611")), "logprobs 0/0/1");
    t_expect_message(LINES(start, TOLD(1, "-1.386294")), "\"logprobs_from\": \"raw\"");
    t_expect_verdict(LINES(start, TOLD(3, "-1")), "pick 0/0/3");
    t_expect_verdict(LINES(PROCESSED(""), TOLD(0, "0"), TOLD(0, "-0.693147"), TOLD(0, "-0.5")),
                     "logprobs 2/0/0");
    t_expect_verdict(LINES(PROCESSED("'unmodelled':['mirostat']"), TOLD(0, "-0.5")), "pass");
}

Test(oracle_logprobs, tempered_ones_ignore_truncation) {
    const char *start = WITH("'logprobs_from':'tempered'", 4, "", "'temperature':0.5,'top_k':2");
    t_expect_verdict(LINES(start, TOLD(1, "-1.704748")), "pass"); /* 4 of 22 */
    t_expect_verdict(LINES(start, TOLD(1, "-1.7048")), "logprobs 0/0/1");
    t_expect_message(LINES(start, TOLD(1, "-1.609438")), "before any truncation");
    const char *greedy = WITH("'logprobs_from':'tempered'", 4, "", "");
    t_expect_verdict(LINES(greedy, TOLD(0, "-0.693147"), TOLD(0, "0")), "logprobs 1/0/0");
}

Test(oracle_logprobs, each_token_of_a_round_has_a_value_or_null) {
    const dc_result *result =
        t_judge(LINES(VLLM(4, "", ""), ROUND("0,1", "0,1,2", ",'logprobs':[-0.000582,null,-1]")));
    t_expect_text(t_summary(result), "logprobs 0/2/2");
    cr_expect_eq(result->coverage.logprobs, 2);
    t_expect_message(LINES(VLLM(4, "", ""), ROUND("0,1", "0,1,2", ",'logprobs':[0]")),
                     "1 value for 3 tokens");
    t_expect_message(LINES(VLLM(4, "", ""), TOLD(0, "{}")), "a number or null");
}

static float rounded(dc_dtype dtype, float value) {
    const uint16_t half = dtype == DC_F32 ? 0 : dc_half_from_float(dtype, value);
    return dtype == DC_F32 ? value : dc_row_value(&half, dtype, 0);
}

typedef enum engine { SUBTRACTS_TWICE, SUBTRACTS_LOGSUMEXP, LOGS_THE_QUOTIENT, ENGINE_COUNT } engine;

/* With an f32 running sum, and every other result rounded to `steps`. */
static float engines_logprob(engine form, const float *logits, size_t vocab, size_t token, dc_dtype steps) {
    float best = -INFINITY, sum = 0;
    for (size_t id = 0; id < vocab; id++)
        best = fmaxf(best, logits[id]);
    for (size_t id = 0; id < vocab; id++)
        sum += rounded(steps, expf(rounded(steps, logits[id] - best)));
    const float below = rounded(steps, logits[token] - best),
                log_sum = rounded(steps, logf(rounded(steps, sum)));
    if (form == SUBTRACTS_LOGSUMEXP)
        return logits[token] - rounded(steps, best + log_sum);
    return form == SUBTRACTS_TWICE ? below - log_sum : logf(rounded(steps, expf(below) / sum));
}

/* How many of 3 * ENGINE_COUNT values are refused when each is off by `shift`. */
static uint64_t refused(size_t vocab, dc_dtype dtype, dc_dtype steps, double shift) {
    dc_dialect dialect = *dc_dialect_preset("vllm");
    dialect.half_steps = steps != DC_F32;
    dc_checker *checker = dc_checker_new(vocab, &dialect, NULL, NULL);
    dc_params params = dc_default_params();
    params.unmodelled = (dc_names){T_ARGV("any"), 1};
    cr_assert(dc_checker_request(checker, &(dc_request){.id = "a", .params = &params}, NULL));
    float *logits = calloc(vocab, sizeof *logits);
    uint16_t *halves = calloc(vocab, sizeof *halves);
    dc_rng rng = {vocab};
    for (int spread = 1; spread <= 25; spread *= 5) {
        for (size_t id = 0; id < vocab; id++) {
            logits[id] = rounded(dtype, (float)(id ? spread * dc_rng_double(&rng) : spread + 4) - 3);
            halves[id] = dc_half_from_float(DC_BF16, logits[id]);
        }
        const dc_rows row = {dtype == DC_F32 ? (const void *)logits : halves, dtype, 1, vocab};
        for (engine form = 0; form < ENGINE_COUNT; form++) {
            const int32_t token = (int32_t)((form + (unsigned)spread) % 2);
            const float value = rounded(dtype, engines_logprob(form, logits, vocab, (size_t)token, steps));
            const dc_logprob told = {true, strtod(t_format("%g", value + shift), NULL)};
            const dc_step step = {.request = "a",
                                  .tokens = {&token, 1},
                                  .raw = row,
                                  .penalized = row,
                                  .logprobs = &told,
                                  .logprob_count = 1};
            cr_assert(dc_checker_step(checker, &step, NULL));
        }
    }
    dc_result *result = dc_checker_end(checker);
    const uint64_t findings = result->findings_by_check[DC_CHECK_LOGPROBS];
    dc_result_free(result);
    free(logits);
    free(halves);
    return findings;
}

Test(oracle_logprobs, the_bound_holds_honest_arithmetic_and_little_more) {
    const size_t vocabs[] = {2, 3, 17, 100, 1000, 151936};
    for (size_t i = 0; i < DC_COUNT(vocabs); i++) {
        cr_expect_eq(refused(vocabs[i], DC_F32, DC_F32, 0), 0);
        cr_expect_eq(refused(vocabs[i], DC_BF16, DC_F32, 0), 0);
        cr_expect_eq(refused(vocabs[i], DC_BF16, DC_BF16, 0), 0);
    }
    cr_expect_eq(refused(1000, DC_F32, DC_F32, 3e-4), 9);
    cr_expect_eq(refused(151936, DC_F32, DC_F32, -0.02), 9);
    cr_expect_eq(refused(1000, DC_BF16, DC_BF16, 0.7), 9);
}
