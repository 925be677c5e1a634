#include <criterion/criterion.h>

#include "tests/oracle/scan_cases.h"

static void expect_agreement(size_t (*disagreements)(size_t, dc_dtype)) {
    cr_assert_not_null(dc_kernels_at(0));
    for (size_t i = 0; dc_kernels_at(i); i++)
        for (dc_dtype dtype = DC_F32; dtype <= DC_BF16; dtype++)
            cr_expect_eq(disagreements(i, dtype), 0, "%s, %s", dc_kernels_name(dc_kernels_at(i)),
                         dc_dtype_name(dtype));
}

Test(oracle_scan, the_portable_kernels_are_the_last_of_those_tested) {
    size_t count = 0;
    while (dc_kernels_at(count))
        count++;
    cr_assert_gt(count, 0);
    cr_expect_str_eq(dc_kernels_name(dc_kernels_at(count - 1)), "128-bit");
}

Test(oracle_scan, it_counts_as_a_plain_loop_does) {
    expect_agreement(t_scan_disagreements);
}

Test(oracle_scan, it_widens_every_half) {
    expect_agreement(t_widen_disagreements);
}

Test(oracle_scan, it_proves_only_what_the_reference_accepts) {
    expect_agreement(t_proof_disagreements);
}

Test(oracle_scan, it_measures_an_inexact_logit_as_the_reference_does) {
    expect_agreement(t_near_proof_disagreements);
}
