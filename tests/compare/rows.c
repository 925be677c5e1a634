/* How far apart two rows are, and how far they may be. */
#include "oracle/compare/rows.h"

#include <math.h>

#include "tests/compare/pair.h"

Test(compare, a_common_shift_counts_only_as_far_as_a_penalty_scales_it) {
#define SHIFTED PICK(2, "10,12,12.002,10")
    cr_expect_float_eq(
        t_number(expect_verdict(START("") NEAR_1, START("") SHIFTED, "drift", 0), "forks.0.shift"), 10, 1e-3);
    expect_verdict(START("'repetition_penalty':1.3") NEAR_1, START("'repetition_penalty':1.3") SHIFTED,
                   "forward", 1);
}

Test(compare, non_finite_logits_must_agree) {
    const char *masked = START("") PICK(1, "'-inf',2.001,2,'nan'");
    expect_verdict(masked, START("") PICK(2, "'-inf',2,2.002,'nan'"), "drift", 0);
    expect_verdict(masked, START("") PICK(2, "-50,2,2.002,'nan'"), "forward", 1);
    expect_verdict(masked, START("") PICK(2, "'-inf',2,2.002,0"), "forward", 1);
}

Test(compare, half_precision_rows_may_differ_by_their_rounding) {
    /* Four bf16 values a row: 0x4180 is 16, and each step up adds 0.125. */
    t_write("rows.bin", "\x01\x41\x82\x41\x80\x41\x01\x41"
                        "\x01\x41\x80\x41\x82\x41\x01\x41"
                        "\x01\x41\x80\x41\x98\x41\x01\x41");
#define BF16(token, offset) \
    START("")               \
    STEP("'tokens':[" #token "],'raw':{'file':'rows.bin','dtype':'bf16','shape':[1,4],'offset':" #offset "}")
    cr_expect_eq(t_number(expect_verdict(BF16(1, 0), BF16(2, 8), "drift", 0), "forks.0.threshold"), 0.5);
    expect_verdict(BF16(1, 0), BF16(2, 16), "forward", 1);
    expect_verdict(START("") PICK(1, "8,16.25,16,8"), START("") PICK(2, "8,16,16.25,8"), "forward", 1);
}

Test(compare, sees_a_half_precision_model_behind_f32_rows) {
    float row[100];
    for (size_t i = 0; i < DC_COUNT(row); i++)
        row[i] = 16 + 0.125f * (float)i;
    row[0] = -0x1p127f; /* a mask must not widen the threshold */
    cr_expect_eq(dc_row_precision(row, 100, DC_F32), DC_BF16);
    cr_expect_eq(dc_row_precision(row, 8, DC_F32), DC_F32);
    cr_expect_eq(dc_default_threshold(row, 100, DC_BF16), 0.5);
    cr_expect_eq(dc_default_threshold(row, 100, DC_F16), 0.1);
    row[50] += 0.001f;
    cr_expect_eq(dc_row_precision(row, 100, DC_F32), DC_F32);
}

Test(compare, a_shift_is_taken_off_only_where_that_helps_and_masks_have_no_say) {
    dc_row_distance found;
    const float masked[] = {-INFINITY, -INFINITY, -INFINITY, 0, 1};
    cr_assert(dc_row_distance_of(masked, (float[]){-INFINITY, -INFINITY, -INFINITY, 1, 2}, 5, 0, &found));
    cr_expect(found.shift == 1 && found.distance == 0 && found.largest == 1 && found.largest_at == 3);
    cr_assert(dc_row_distance_of((float[]){0, 0, 0}, (float[]){1, 1, -2}, 3, 0, &found));
    cr_expect(found.shift == 0 && found.distance == 2 && found.largest_at == 2);
    expect_verdict(START("'repetition_penalty':0.9") NEAR_1,
                   START("'repetition_penalty':0.9") PICK(2, "-10,-8,-7.998,-10"), "forward", 1);
}

Test(compare, the_threshold_follows_the_mean_size_of_the_logits_too) {
    const float row[] = {-1, -127, -127, -1};
    cr_expect_eq(dc_default_threshold(row, 4, DC_BF16), 2);
    cr_expect_eq(dc_default_threshold(row, 4, DC_F16), 0.25);
    cr_expect_eq(dc_default_threshold(row, 4, DC_F32), 0.1);
    cr_expect_eq(dc_default_threshold((float[]){-INFINITY}, 1, DC_BF16), 0.1);
}

Test(compare, sixty_four_values_show_a_half_type) {
    float row[66] = {NAN, 0};
    for (size_t i = 2; i < DC_COUNT(row); i++)
        row[i] = 1 + 0x1p-10f * (float)i;
    cr_expect_eq(dc_row_precision(row, 66, DC_F32), DC_F16);
    cr_expect_eq(dc_row_precision(row, 65, DC_F32), DC_F32);
}

Test(compare, the_coarser_side_sets_the_threshold) {
    t_write("rows.bin", "\x01\x41\x82\x41\x80\x41\x01\x41");
    expect_verdict(BF16(1, 0), START("") PICK(2, "8.0625,16,16.2,8.0625"), "drift", 0);
}
