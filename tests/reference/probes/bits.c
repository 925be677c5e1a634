/* Prints a hash of the reference's results. tests/reference/flags.c builds it under several sets of flags. */
#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>

#include "reference/stages/penalty.h"
#include "support/rng.h"

int main(void) {
    fesetenv(FE_DFL_ENV); /* as the checker does */
    dc_rng rng = {7};
    uint64_t hash = 0;
    for (size_t trial = 0; trial < 100000; trial++) {
        const dc_dialect *dialect = dc_dialect_preset(dc_dialect_preset_name(trial % 7));
        const dc_rule rule = {dialect, 1.3, 0.3, trial % 3 ? 0.7 : -0.9, trial % 5 ? DC_F32 : DC_BF16};
        const uint32_t bits = (uint32_t)dc_rng_next(&rng);
        const float raw = dc_float_of(trial % 4 ? (bits & 0x80ffffff) | 0x40000000 : bits);
        const dc_token token = {.seen = 1,
                                .count = dc_rng_below(&rng, 9),
                                .present = true,
                                .biased = trial % 11 < 3,
                                .bias = 0.1};
        dc_form forms[DC_MAX_FORMS];
        for (size_t form = dc_forms(dialect, forms); form-- > 0;) {
            const uint32_t want = dc_bits_of(dc_penalize(&rule, forms[form], &token, raw).value);
            hash = dc_mix(hash + want);
            hash = dc_mix(hash + dc_match_logit(&rule, &token, raw, dc_float_of(want + trial % 4)).ok);
        }
    }
    printf("%" PRIx64 "\n", hash);
    return 0;
}
