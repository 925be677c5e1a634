#include "tests/oracle/sums_cases.h"

#include <math.h>
#include <stdbool.h>

#include "oracle/evidence/sums.h"
#include "support/rng.h"

enum { MOST = 9000 };

static bool is_tail_right(const float *logits, size_t count, float ceiling) {
    double tail = 0;
    for (size_t i = 0; i < count; i++)
        tail += logits[i] <= ceiling ? exp((logits[i] - 7.0) * 0.3f) : 0;
    return fabs(dc_weigh_tail(logits, count, 7, 0.3f, ceiling) - tail) <= 1e-5 * tail + 1e-36 * (double)count;
}

static bool is_list_right(const float *values, size_t count, float bar) {
    static int32_t ids[MOST + DC_LIST_SLACK];
    const size_t listed = dc_list_above(values, count, bar, ids, count);
    size_t next = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] > bar && (next == listed || ids[next++] != (int32_t)i))
            return false;
    const size_t cut = dc_list_above(values, count, bar, ids, 3);
    return next == listed && (listed <= 3 ? cut == listed : cut > 3 && cut <= 3 + DC_LIST_SLACK);
}

size_t t_sums_disagreements(void) {
    static float logits[MOST], weights[MOST];
    dc_rng rng = {5};
    size_t wrong = 0;
    for (size_t count = 1; count < MOST; count += count < 40 ? 1 : count < 1100 ? 53 : 1531) {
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
        wrong += !is_tail_right(logits, count, bar) + !is_list_right(logits, count, logits[0]);
    }
    return wrong;
}
