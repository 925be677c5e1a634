#include <criterion/criterion.h>
#include <math.h>

#include "oracle/evidence/sums.h"
#include "support/rng.h"
#include "tests/oracle/sums_cases.h"

Test(oracle_sums, they_agree_with_plain_loops_in_double) {
    cr_expect_eq(t_sums_disagreements(), 0);
}

Test(oracle_sums, every_width_gives_the_same_bits) {
    enum { COUNT = 5 * DC_SUM_BLOCK };
    static float logits[COUNT], want[COUNT], got[COUNT];
    uint64_t want_marks[COUNT / 64], got_marks[COUNT / 64];
    dc_rng rng = {6};
    for (size_t i = 0; i < COUNT; i++)
        logits[i] = i % 17 == 3 ? NAN : i % 19 == 5 ? -INFINITY : 7 - 30 * dc_rng_float(&rng);
    const dc_summers *widest = dc_summers_at(0), *other;
    widest->exponentiate(logits, COUNT, 7, 1.5f, -20, want);
    widest->mark_above(logits, COUNT, 1, want_marks);
    for (size_t width = 0; (other = dc_summers_at(width)); width++) {
        other->exponentiate(logits, COUNT, 7, 1.5f, -20, got);
        other->mark_above(logits, COUNT, 1, got_marks);
        cr_expect_arr_eq(got, want, sizeof want);
        cr_expect_arr_eq(got_marks, want_marks, sizeof want_marks);
        cr_expect_eq(other->greatest(logits, COUNT, 2), widest->greatest(logits, COUNT, 2));
        cr_expect_eq(other->sum_above(want, logits, COUNT, -3), widest->sum_above(want, logits, COUNT, -3));
        cr_expect_eq(other->weigh_tail(logits, COUNT, 7, 1.5f, 0),
                     widest->weigh_tail(logits, COUNT, 7, 1.5f, 0));
    }
}
