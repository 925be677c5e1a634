#include "oracle/diagnose/attempt.h"

#include "tests/oracle/fixture.h"

/* The tokens that it has read are spoilt after each row, so reading one again would miscount it. */
Test(oracle_attempt, a_row_reads_only_the_tokens_that_are_new) {
    dc_params params = dc_default_params();
    params.frequency_penalty = 1;
    const dc_followed request = {.params = params};
    const dc_dialect *dialect = dc_dialect_preset("vllm");
    dc_row_space space = dc_row_space_for(2);
    dc_attempt attempt = dc_attempt_of(DC_NO_UNKNOWN, 0, 0);
    int32_t output[50] = {0};
    for (size_t count = 1; count <= DC_COUNT(output); count++) {
        const float raw[] = {0, 0}, got[] = {-(float)count, 0};
        const dc_step step = {.raw = {raw, DC_F32, 1, 2}, .penalized = {got, DC_F32, 1, 2}};
        const dc_assumptions assumed = {
            .output = {output, count}, .dialect = *dialect, .params = params, .formula = dc_formula_right};
        dc_row row;
        cr_assert(dc_row_open(&row, &space, dialect, &request, &step, 0));
        cr_assert_eq(dc_attempt_row(&attempt, &assumed, &row), DC_REPRODUCED);
        output[count - 1] = 1;
    }
    dc_history_free(&attempt.history);
    dc_row_space_free(&space);
}
