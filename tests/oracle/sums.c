#include <criterion/criterion.h>
#include <math.h>

#include "oracle/evidence/sums.h"
#include "support/rng.h"

Test(oracle_sums, they_agree_with_plain_loops_in_double) {
    enum { MOST = 1100 };
    static float logits[MOST], weights[MOST];
    dc_rng rng = {5};
    int wrong = 0;
    for (size_t count = 1; count < MOST; count += count < 40 ? 1 : 53) {
        for (size_t i = 0; i < count; i++)
            logits[i] = i % 17 == 3 ? NAN : i % 19 == 5 ? -INFINITY : 7 - 70 * dc_rng_float(&rng);
        const float bar = logits[0] - 30, ceiling = logits[0] + (count % 2 ? 0 : 20);
        dc_exponentiate(logits, count, 7, 1.5f, bar, weights);
        float greatest = -INFINITY;
        double sum = 0, above = 0;
        for (size_t i = 0; i < count; i++) {
            const double z = (logits[i] - 7.0) * 1.5, want = logits[i] > bar ? exp(z) : 0;
            wrong += want ? !(fabs(weights[i] - want) <= want * (3e-7 - 2e-7 * z) + 1e-37) : weights[i] != 0;
            greatest = logits[i] <= ceiling ? fmaxf(greatest, logits[i]) : greatest;
            sum += logits[i] > logits[0] ? weights[i] : 0;
            above += logits[i] > logits[0];
        }
        wrong += dc_greatest(logits, count, ceiling) != greatest ||
                 dc_sum_above(NULL, logits, count, logits[0]) != above;
        wrong += !(fabs(dc_sum_above(weights, logits, count, logits[0]) - sum) <= 1e-6 * sum);
    }
    cr_expect_eq(wrong, 0);
}
