#include <criterion/criterion.h>
#include <float.h>
#include <math.h>

#include "reference/pick.h"

Test(pick, the_best_token_is_the_lowest_of_a_tie_and_never_unselectable) {
    cr_assert_eq(dc_best_token((float[]){NAN, -3, 2, 2}, 4), 2);
    cr_assert_eq(dc_best_token((float[]){-INFINITY, -FLT_MAX}, 2), 1);
    cr_assert_eq(dc_best_token((float[]){-0.0f, 0}, 2), 0);
    cr_assert_eq(dc_best_token((float[]){NAN, -INFINITY}, 2), -1);
}

Test(pick, ties_follow_the_dialect) {
    const float logits[] = {NAN, 2, 2, 1};
    cr_assert(dc_is_right_pick(&(dc_dialect){0}, logits, 4, 1));
    cr_assert_not(dc_is_right_pick(&(dc_dialect){0}, logits, 4, 2));
    cr_assert(dc_is_right_pick(&(dc_dialect){.ties = DC_TIES_ANY}, logits, 4, 2));
    cr_assert_not(dc_is_right_pick(&(dc_dialect){.ties = DC_TIES_ANY}, logits, 4, 3));
}

Test(pick, denormals_tie_with_zero_only_under_flush_to_zero) {
    cr_assert_not(dc_is_right_pick(&(dc_dialect){0}, (float[]){0, FLT_MIN / 2}, 2, 0));
    cr_assert(dc_is_right_pick(&(dc_dialect){.flush_to_zero = true}, (float[]){0, FLT_MIN / 2}, 2, 0));
    cr_assert_not(dc_is_right_pick(&(dc_dialect){.flush_to_zero = true}, (float[]){0, FLT_MIN}, 2, 0));
}

Test(pick, rounded_log_probabilities_blur_by_their_own_ulp) {
    const float logits[] = {0.5f, 0.5f, 0.5f, 0.5f, -INFINITY}; /* each has log p = -1.39 */
    cr_assert_eq(dc_pick_blur(&(dc_dialect){.pick_from = DC_PICK_LOGPROBS}, DC_BF16, logits, 5), 0x1p-7);
    cr_assert_eq(dc_pick_blur(&(dc_dialect){0}, DC_BF16, logits, 5), 0);
}
