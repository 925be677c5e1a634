/* top_n_sigma, against a sampler that works in f32 as llama.cpp's does. */
#include <math.h>

#include "support/rng.h"
#include "tests/oracle/fixture.h"

enum { VOCAB = 3000, STEPS = 150 };

static size_t draw(const float *logits, float n, dc_rng *rng) {
    float sum = 0, squares = 0, best = -INFINITY, total = 0;
    for (size_t id = 0; id < VOCAB; id++) {
        sum += logits[id];
        best = fmaxf(best, logits[id]);
    }
    for (size_t id = 0; id < VOCAB; id++)
        squares += powf(logits[id] - sum / VOCAB, 2);
    const float edge = best - n * sqrtf(squares / VOCAB);
    for (size_t id = 0; id < VOCAB; id++)
        total += logits[id] >= edge ? expf(logits[id] - best) : 0;
    float left = total * dc_rng_float(rng);
    size_t token = 0;
    for (size_t id = 0; id < VOCAB && left >= 0; id++)
        if (logits[id] >= edge) {
            left -= expf(logits[id] - best);
            token = id;
        }
    return token;
}

/* The reason of the first finding, or "pass", when the client asks for 1.5 and the engine applies `n`. */
static const char *judge(float n) {
    dc_rng rng = {5};
    static float logits[VOCAB];
    dc_params params = dc_default_params();
    params.temperature = 1;
    params.top_n_sigma = 1.5;
    dc_checker *checker = dc_checker_new(VOCAB, dc_dialect_preset("llama.cpp"), NULL, NULL);
    cr_assert(dc_checker_request(checker, &(dc_request){.id = "a", .params = &params}, NULL));
    for (int step = 0; step < STEPS; step++) {
        for (size_t id = 0; id < VOCAB; id++)
            logits[id] = 5 * dc_rng_float(&rng) - 80;
        const int32_t token = (int32_t)draw(logits, n, &rng);
        const dc_rows rows = {logits, DC_F32, 1, VOCAB};
        cr_assert(dc_checker_step(
            checker, &(dc_step){.request = "a", .tokens = {&token, 1}, .raw = rows, .penalized = rows},
            NULL));
    }
    dc_result *result = dc_checker_end(checker);
    cr_expect_lt(result->coverage.undecided, STEPS / 20);
    const char *reason =
        result->finding_count ? result->findings[0].reason : dc_verdict_name(result->verdict);
    dc_result_free(result);
    return reason;
}

Test(oracle_top_n_sigma, an_honest_sampler_passes_and_a_wider_or_narrower_one_fails) {
    t_expect_text(judge(1.5f), "pass");
    t_expect_text(judge(3), "cut-by-top_n_sigma");
    t_expect_text(judge(0.5f), "tokens-by-rank");
}

/* The deviation of all four logits is 4.1, and that of the best three 0.82. */
Test(oracle_top_n_sigma, the_dialect_says_whether_it_runs_ahead_of_top_k) {
#define THIRD_BEST(dialect)                                                                     \
    LINES(HEADER(4, dialect), REQUEST_AS("a", "", "'temperature':2,'top_k':3,'top_n_sigma':1"), \
          PICK("[10,9,8,-0.3]", "2"))
    t_expect_verdict(THIRD_BEST("'llama.cpp'"), "pass");
    t_expect_verdict(THIRD_BEST("'vllm'"), "pick 0/0/2");
    t_expect_message(THIRD_BEST("'vllm'"), "top_n_sigma cuts it off");
}

/* With one of the tied tokens the deviation is 1.5, and with both 1.41. */
Test(oracle_top_n_sigma, a_tie_that_top_k_may_have_cut_leaves_the_edge_undecided) {
    t_expect_verdict(
        LINES(VLLM(4, "", "'temperature':1,'top_k':2,'top_n_sigma':2.05"), PICK("[3,0,0,-5]", "1")), "pass");
}
