/* DRY, the n-gram ban and bad words. */
#include "reference/stages/repeats.h"
#include "oracle/follow/history.h"
#include "oracle/follow/ids.h"
#include "support/rng.h"
#include "tests/oracle/fixture.h"

enum { VOCAB = 5, LONGEST = 60 };

static dc_ids any_ids(dc_rng *rng, int32_t *ids, size_t count, size_t letters) {
    for (size_t i = 0; i < count; i++)
        ids[i] = (int32_t)dc_rng_below(rng, letters);
    return (dc_ids){ids, count};
}

Test(oracle_repeats, the_linear_search_agrees_with_the_definitions_as_a_history_grows) {
    dc_rng rng = {31};
    size_t wrong = 0, lowered = 0, banned = 0;
    for (int trial = 0; trial < 150; trial++) {
        int32_t ids[LONGEST], letters[4][4], bans[LONGEST];
        dc_ids breakers[4];
        for (size_t i = 0; i < 4; i++)
            breakers[i] = any_ids(&rng, letters[i], 1 + dc_rng_below(&rng, 4), VOCAB);
        dc_params params = dc_default_params();
        params.dry_multiplier = 0.8;
        params.dry_allowed_length = (int64_t)dc_rng_below(&rng, 4);
        params.dry_window = trial % 2 ? -1 : (int64_t)dc_rng_below(&rng, 30);
        params.dry_breakers = (dc_words){breakers, dc_rng_below(&rng, 5)};
        params.penalty_window = 2;
        any_ids(&rng, ids, LONGEST, 2 + trial % 3);
        dc_history history;
        cr_assert(dc_history_open(&history, VOCAB, (dc_ids){0}, &params));
        for (dc_ids text = {ids, 0}; text.count <= LONGEST; text.count++) {
            dc_span spans[DC_PENALTIES];
            const size_t n = 1 + trial % 4;
            size_t count;
            dc_history_spans(dc_dialect_preset("vllm"), &params, 0, text.count, spans);
            cr_assert(dc_history_replace(&history, 0, text) && dc_history_count(&history, spans) &&
                      dc_history_find_repeats(&history, &params) &&
                      dc_find_ngram_bans(&history.repeats, n, text, bans, &count));
            for (int32_t id = 0; id < VOCAB; id++) {
                const dc_token token = dc_history_token(&history, id);
                wrong += token.dry != dc_dry_of_token(&params, text, id);
                wrong +=
                    token.count != dc_history_occurrences(&history, id, spans[DC_FREQUENCY], 0, text.count);
                wrong += dc_ids_hold((dc_ids){bans, count}, id) != dc_repeats_ngram(n, text, id);
                lowered += token.dry != 0;
            }
            banned += count;
        }
        dc_history_free(&history);
    }
    cr_expect_eq(wrong, 0, "%zu disagree", wrong);
    cr_expect(lowered > 3000 && banned > 3000);
}

#define DRY(prompt, more, penalized, token)                          \
    LINES(VLLM(4, prompt, "'dry_multiplier':0.5,'dry_base':2" more), \
          STEP("'raw':[0,0,0,9],'penalized':[" penalized "],'tokens':[" token "]"))

Test(oracle_repeats, dry_lowers_the_token_that_would_continue_a_repeat) {
    t_expect_verdict(DRY("0,1,2,3,0,1,2", "", "0,0,0,8", "3"), "pass");
    t_expect_verdict(DRY("0,1,2,3,0,1,2", "", "0,0,0,9", "3"), "penalty 0/0/3");
    t_expect_verdict(DRY("0,1,2,3,0,1,2", "", "0,0,0,8.5", "3"), "penalty 0/0/3");
    t_expect_verdict(DRY("0,1,2,3,0,1,2", ",'dry_window':6", "0,0,0,8.5", "3"), "pass");
    t_expect_verdict(DRY("0,1,2,3,0,1,2", ",'dry_breakers':[[3,0]]", "0,0,0,8.5", "3"), "pass");
    t_expect_verdict(DRY("0,1,2,3,0,1,2", ",'dry_breakers':[[3]]", "0,0,0,9", "3"), "pass");
    t_expect_verdict(DRY("0,1,2,3,0,1,2", ",'repetition_penalty':3", "0,0,0,2", "3"), "pass");
    t_expect_message(DRY("0,1,2,3,0,1,2", "", "0,0,0,9", "3"), "DRY subtracts 1");
}

Test(oracle_repeats, the_common_mistakes_of_dry_are_named) {
    t_expect_in(t_causes(t_judge(DRY("0,1,2,3,0,1,2", ",'repetition_penalty':3", "0,0,0,3", "3"))),
                "dry-ignored");
    t_expect_in(t_causes(t_judge(DRY("0,1,2,3,0,1,2", "", "0,0,0,7", "3"))), "dry-length-off-by-one");
    t_expect_in(t_causes(t_judge(DRY("0,1,2,3,0,1,2", ",'dry_breakers':[[3]]", "0,0,0,8", "3"))),
                "dry-breakers-lost");
    t_expect_in(t_causes(t_judge(DRY("0,1,2,3,0,1,2", ",'dry_window':4", "0,0,0,8", "3"))),
                "dry-window-ignored");
}

Test(oracle_repeats, the_exponent_of_dry_stops_where_f32_would_overflow) {
    dc_params params = dc_default_params();
    params.dry_multiplier = 1;
    params.dry_base = 10;
    cr_expect_eq(dc_dry_amount(&params, 100000), 1e38f);
    cr_expect_eq(dc_dry_amount(&params, 39), 1e37f);
    params.dry_base = 1;
    cr_expect_eq(dc_dry_amount(&params, 100000), 1);
}

Test(oracle_repeats, the_oracle_works_out_bans_itself) {
#define BANNING(dialect, prompt, params, steps) \
    LINES(HEADER(4, dialect), REQUEST_AS("a", prompt, params), steps)
#define MASKED STEP("'raw':[0,9,1,0],'penalized':[0,'-inf',1,0],'tokens':[2]")
    t_expect_verdict(BANNING("'vllm'", "0,1,0", "'no_repeat_ngram_size':2", MASKED), "pass");
    t_expect_verdict(BANNING("'vllm'", "0,1,0", "'no_repeat_ngram_size':3", MASKED), "penalty 0/0/1");
    t_expect_verdict(BANNING("'vllm'", "0,1", "'no_repeat_ngram_size':2", ROUND("0,1", "0,1,2", "")),
                     "pick 0/1/1");
    t_expect_verdict(BANNING("'transformers'", "0", "'bad_words':[[0,1]]", MASKED), "pass");
    t_expect_verdict(BANNING("'vllm'", "0", "'bad_words':[[0,1]]", MASKED), "penalty 0/0/1");
    t_expect_verdict(BANNING("'vllm'", "3", "'bad_words':[[0,1,2]]", ROUND("0,1", "0,1,2", "")),
                     "pick 0/2/2");
}
