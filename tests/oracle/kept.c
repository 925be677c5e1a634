/* The `kept` check, on constructed rows and against a sampler that works in f32. */
#include <math.h>
#include <stdlib.h>

#include "oracle/checks/kept_set.h"
#include "reference/half.h"
#include "support/rng.h"
#include "tests/oracle/fixture.h"

/* p is 0.53, 0.20, 0.07 three times, 0.04 and 0.01. */
#define ROW "[3,2,1,1,1,0.5,-1,'-inf']"

static const dc_result *judge(const char *params, const char *row, const char *kept) {
    return t_judge(t_format(HEADER(8, "'vllm'") REQUEST_AS("a", "3", "%s")
                                STEP("'raw':%s,'penalized':%s,'kept':[[%s]],'tokens':[0]"),
                            params, row, row, kept));
}

static void expect_reason(const char *params, const char *row, const char *kept, const char *reason) {
    const dc_result *result = judge(params, row, kept);
    const char *got = result->finding_count ? result->findings[0].reason : dc_verdict_name(result->verdict);
    cr_expect_str_eq(got, reason, "%s keeps %s: got %s, want %s", params, kept, got, reason);
    cr_expect_eq(result->coverage.kept_sets, 1);
}

Test(oracle_kept, a_tie_may_be_kept_or_cut_but_the_stage_keeps_enough) {
    const char *const cases[][3] = {{"'top_k':4", "0,1,2,3,4", "pass"},
                                    {"'top_k':4", "4,0,1,2,2,99,-1", "pass"},
                                    {"'top_k':4", "0,1,3", "top_k-keeps-too-few"},
                                    {"'top_k':4", "0,1", "top_k-keeps-too-few"},
                                    {"'top_k':4", "0,1,2,3,4,5", "top_k-keeps-too-many"},
                                    {"'top_k':4", "0,1,2,3,4,5,6", "top_k-not-applied"},
                                    {"'top_k':8", "0,1,2,3,4,5,6", "pass"},
                                    {"'top_k':8", "0,1,2,3,4,5", "top_k-keeps-too-few"},
                                    {"'top_p':0.85", "0,1,2,4", "pass"},
                                    {"'top_p':0.85", "0,1,2,3,4", "pass"},
                                    {"'top_p':0.85", "0,1,2", "top_p-keeps-too-few"},
                                    {"'top_p':0.7", "0,1,2", "top_p-keeps-too-many"},
                                    {"'top_p':0.7", "", "top_p-keeps-too-few"},
                                    {"'min_p':0.1", "0,1,2,3,4", "pass"},
                                    {"'min_p':0.1", "0,1,2,3", "min_p-keeps-too-few"},
                                    {"'min_p':0.1,'top_k':4", "0,1", "kept-too-few"},
                                    {"'min_p':0.3,'top_k':4", "0,1,2,3", "min_p-not-applied"},
                                    {"'top_k':4", "0,2,3,4", "kept-out-of-order"},
                                    {"'top_k':2", "0,1,7", "kept-unselectable"},
                                    {"'seed':1", "0,1,2,3,4,5", "cut-by-no-stage"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++)
        expect_reason(t_format("'temperature':1,%s", cases[i][0]), ROW, cases[i][1], cases[i][2]);
    t_expect_in(t_first_message(judge("'temperature':0.5,'top_p':0.8", ROW, "0,1,2")),
                "right without the temperature");
    expect_reason("'temperature':1,'top_k':1", "[1,1,0,0,0,0,0,0]", "1", "pick-not-kept");
}

Test(oracle_kept, the_finding_gives_the_sizes_and_the_tie) {
    t_expect_text(t_first_message(judge("'temperature':1,'top_k':4", ROW, "0,1")),
                  "keeps 2 of 7 tokens, with 0.729814 of their mass; want 4 to 5, with at most 0.946433\n"
                  "it cuts 2, whose logit is 1\n3 tokens tie there, and 0 of them are kept");
}

Test(oracle_kept, only_what_an_f32_sum_loses_may_be_cut_without_a_stage) {
    expect_reason("'temperature':1", "[0,-1,-18,-90,-90,-90,-90,-90]", "0,1", "pass");
    expect_reason("'temperature':1", "[0,-1,-14,-90,-90,-90,-90,-90]", "0,1", "cut-by-no-stage");
}

Test(oracle_kept, probabilities_that_underflow_may_tie) {
    expect_reason("'temperature':1,'top_k':2", "[0,-99,-100,-101,-102,-103,-104,-105]", "0,3,1", "pass");
    expect_reason("'temperature':1,'top_k':2", "[0,-70,-71,-72,-102,-103,-104,-105]", "0,1,2",
                  "top_k-keeps-too-many");
}

Test(oracle_kept, stages_that_cut_the_best_token_may_act_or_not) {
    const char *xtc = "'temperature':1,'xtc_probability':0.5,'xtc_threshold':0.15";
    const char *row = "[2,3,1,1,1,0.5,-1,'-inf']";
    expect_reason(xtc, row, "0,1,2,3,4,5,6", "pass");
    expect_reason(xtc, row, "0,2,3,4,5,6", "pass");
    expect_reason(xtc, row, "0,3,4,5,6", "xtc-keeps-too-few");
}

Test(oracle_kept, a_greedy_row_has_none_and_each_list_needs_a_row) {
    const dc_result *result = judge("'top_k':2", ROW, "5");
    cr_expect(result->verdict == DC_PASS && result->coverage.kept_sets == 0);
    t_expect_in(judge("'temperature':1", ROW, "0],[1")->error, "kept has 2 lists for 1 whole row");
}

/* ---- Random rows ---- */

enum { VOCAB = 400, ROWS = 300 };

static int descending(const void *left, const void *right) {
    return (*(const float *)left < *(const float *)right) - (*(const float *)left > *(const float *)right);
}

/* How many of a sorted row's tokens an f32 sampler leaves. With `whole_ties`, top-k keeps all of a tie. */
static size_t truncated(const float *sorted, const dc_dialect *dialect, const dc_params *params,
                        bool whole_ties) {
    float temperature = 1;
    size_t count = VOCAB;
    for (size_t place = 0; place < DC_STAGE_COUNT; place++) {
        const dc_stage stage = dialect->sampler_order[place];
        temperature = stage == DC_TEMPERATURE ? (float)params->temperature : temperature;
        float weights[VOCAB], total = 0, sum = 0;
        for (size_t i = 0; i < count; i++)
            total += weights[i] = expf(sorted[i] / temperature - sorted[0] / temperature);
        const size_t k = (size_t)params->top_k;
        size_t left = 1;
        for (; left < count; left++) {
            sum += weights[left - 1] / total;
            if ((stage == DC_TOP_K && k && left >= k && !(whole_ties && sorted[left] == sorted[k - 1])) ||
                (stage == DC_TOP_P && sum >= (float)params->top_p) ||
                (stage == DC_MIN_P && weights[left] < (float)params->min_p))
                break;
        }
        count = left;
    }
    return count;
}

/* Whether the reference takes the best `count` tokens. The fast path may take no others. */
static bool takes(const dc_law *law, const dc_dialect *dialect, size_t count, size_t *plainly) {
    uint8_t holds[VOCAB] = {0};
    const dc_kept_set set = {memset(holds, 1, count), count};
    dc_finding finding = {0};
    cr_assert(dc_judge_kept_set(law, dialect, set, &finding));
    if (dc_kept_set_is_plainly_right(law, set)) {
        cr_assert_null(finding.reason, "%s", finding.message);
        ++*plainly;
    }
    return !finding.reason;
}

Test(oracle_kept, an_f32_sampler_passes_in_each_order_and_one_token_more_or_less_mostly_fails) {
    static const char *const PRESETS[] = {"vllm", "llama.cpp", "transformers", "sglang@1.0", "mlx-lm"};
    dc_rng rng = {17};
    dc_law law = {0};
    size_t plainly = 0, neighbours = 0;
    for (size_t row = 0; row < ROWS; row++) {
        const dc_dialect *dialect = dc_dialect_preset(PRESETS[row % DC_COUNT(PRESETS)]);
        float logits[VOCAB];
        for (size_t id = 0; id < VOCAB; id++)
            logits[id] = dc_round_to(row % 3 ? DC_F32 : DC_BF16, 8 - 1.5f * logf(1 - dc_rng_float(&rng)));
        qsort(logits, VOCAB, sizeof *logits, descending);
        dc_params params = dc_default_params();
        params.temperature = 0.3 + 1.7 * dc_rng_double(&rng);
        params.top_k = dc_rng_below(&rng, 2) ? 1 + dc_rng_below(&rng, 100) : 0;
        params.top_p = dc_rng_below(&rng, 2) ? dc_rng_double(&rng) : 1;
        params.min_p = dc_rng_below(&rng, 2) ? 0.2 * dc_rng_double(&rng) : 0;
        const dc_sampler sampler = dc_sampler_of(dialect, &params);
        cr_assert(dc_law_build(&law, &sampler, logits, VOCAB, logits[0], 0));
        const size_t count = truncated(logits, dialect, &params, row % 2);
        cr_expect(takes(&law, dialect, count, &plainly), "row %zu", row);
        neighbours += takes(&law, dialect, count - 1, &plainly);
        neighbours += count < VOCAB && takes(&law, dialect, count + 1, &plainly);
    }
    dc_law_free(&law);
    cr_expect_gt(plainly, ROWS * 8 / 10);
    cr_expect_lt(neighbours, 2 * ROWS / 5, "%zu", neighbours);
}
