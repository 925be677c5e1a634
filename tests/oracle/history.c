#include <criterion/criterion.h>

#include "oracle/follow/history.h"
#include "support/fail.h"
#include "support/rng.h"

static size_t wrong_counts(const dc_history *history, const dc_span spans[DC_PENALTIES], const int32_t *pool,
                           size_t pool_size) {
    size_t wrong = 0, touched = 0;
    for (size_t i = 0; i < pool_size; i++) {
        size_t want[DC_PENALTIES] = {0};
        for (int penalty = 0; penalty < DC_PENALTIES; penalty++)
            for (size_t at = spans[penalty].begin; at < spans[penalty].end; at++)
                want[penalty] +=
                    history->tokens[at] == pool[i] && pool[i] >= 0 && (size_t)pool[i] < history->vocab;
        const dc_token token = dc_history_token(history, pool[i]);
        wrong += token.seen != want[0] || token.count != want[1] || token.present != (want[2] > 0);
        wrong += token.biased != (pool[i] == 300) || (token.biased && token.bias != 2);
        touched += want[0] || want[1] || want[2] || token.biased;
    }
    return wrong + (touched != history->touched);
}

Test(oracle_history, sliding_counts_equal_counting_from_nothing) {
    enum { POOL = 40 };
    int32_t pool[POOL] = {-1, 70000, 0, 69999, 300}, tokens[200];
    for (int i = 5; i < POOL; i++)
        pool[i] = i * 1733;
    dc_rng rng = {3};
    size_t wrong = 0;
    for (int trial = 0; trial < 28; trial++) {
        const dc_dialect *dialect = dc_dialect_preset(dc_dialect_preset_name(trial % 7));
        dc_params params = dc_default_params();
        params.penalty_window = trial % 4 ? (int64_t)dc_rng_below(&rng, 150) : DC_UNLIMITED;
        params.presence_window = trial % 3 ? DC_SHARED_WINDOW : 3;
        params.logit_bias = &(dc_bias){300, 2};
        params.logit_bias_count = 1;
        dc_history history;
        cr_assert(dc_history_open(&history, 70000, (dc_ids){pool + 2, (size_t)trial}, &params));
        for (int step = 0; step < 50; step++) {
            const size_t count = dc_rng_below(&rng, step % 10 ? 5 : 200),
                         output = history.length - history.prompt_length;
            for (size_t i = 0; i < count; i++)
                tokens[i] = pool[dc_rng_below(&rng, step % 2 ? POOL : 6)];
            const size_t dropped = dc_rng_below(&rng, 1 + (uint32_t)(step % 13 && output > 3 ? 3 : output));
            dc_span spans[DC_PENALTIES];
            cr_assert(dc_history_replace(&history, history.length - dropped, (dc_ids){tokens, count}));
            dc_history_spans(dialect, &params, history.prompt_length,
                             history.length - (count > 0 && step % 2), spans);
            cr_assert(dc_history_count(&history, spans));
            wrong += wrong_counts(&history, spans, pool, POOL);
        }
        dc_history_free(&history);
    }
    cr_expect_eq(wrong, 0);
}

Test(oracle_history, the_table_is_in_order_whatever_the_number_of_digits) {
    static const size_t VOCABS[] = {256, 257, 512, 65536, 65537, 131073};
    for (size_t i = 0; i < DC_COUNT(VOCABS); i++) {
        const int32_t last = (int32_t)VOCABS[i] - 1, prompt[] = {last, 255, last / 2 + 1, 1, 0};
        const dc_params params = dc_default_params();
        dc_history history;
        dc_span spans[DC_PENALTIES] = {{0, 5}, {0, 4}, {0, 3}};
        cr_assert(dc_history_open(&history, VOCABS[i], (dc_ids){prompt, DC_COUNT(prompt)}, &params));
        cr_assert(dc_history_count(&history, spans));
        const int32_t *ids = dc_history_column(&history, DC_ID);
        for (size_t entry = 1; entry < history.touched; entry++)
            cr_expect_lt(ids[entry - 1], ids[entry], "vocabulary %zu", VOCABS[i]);
        cr_expect(dc_history_token(&history, 0).count == 0 && !dc_history_token(&history, 1).present);
        dc_history_free(&history);
    }
}

Test(oracle_history, tokens_that_no_penalty_reads_take_no_entry) {
    const dc_params params = dc_default_params();
    dc_history history;
    cr_assert(dc_history_open(&history, 9, (dc_ids){(int32_t[]){1, 2, 3}, 3}, &params));
    cr_assert(dc_history_count(&history, (dc_span[]){{0, 1}, {2, 3}, {2, 3}}));
    cr_expect_eq(history.touched, 2);
    dc_history_free(&history);
}
