/* The soak test: no honest sampler may fail.
 *
 *     soak LOGITS [FIRST_SEED]
 *
 * It checks about that many logits. Large rows strain the margins of rounding, and long traces of small rows
 * strain the bets. So that a pass means something, engines with a wrong temperature must fail. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/soak/program/engine.h"

static const struct {
    size_t vocab;
    uint64_t rows; /* of one trace */
    double share;  /* of the logits */
} SIZES[] = {{12, 2000, 0.06}, {509, 400, 0.14}, {151936, 12, 0.8}};

enum { FAULTY_TRACES = 20 };

/* Prints one line of the table, and gives the number of false alarms. */
static uint64_t soak(size_t vocab, uint64_t rows, double logits, uint64_t seed) {
    uint64_t traces = 0, checked = 0, tested = 0, alarms = 0;
    double least_p = 1;
    for (; (double)(checked * vocab) < logits; seed++, traces++) {
        dc_result *result = soak_run_trace(seed, vocab, rows, false);
        if (!result)
            return 1;
        /* A short trace whose every pick ties settles nothing. That is an error, and no alarm. */
        if (result->total_findings || result->coverage.rows < rows) {
            alarms++;
            printf("FAIL vocabulary %zu, seed %" PRIu64 ": %s\n", vocab, seed,
                   result->finding_count ? result->findings[0].message : result->error);
        }
        checked += result->coverage.rows ? result->coverage.rows : rows;
        tested += result->distribution.tokens;
        least_p = result->distribution.p_value < least_p ? result->distribution.p_value : least_p;
        dc_result_free(result);
    }
    printf("soak: vocabulary %zu: %" PRIu64 " traces, %" PRIu64 " rows, %.2g logits, %" PRIu64
           " tokens bet on, least p %.2g, %" PRIu64 " false alarms\n",
           vocab, traces, checked, (double)(checked * vocab), tested, least_p, alarms);
    return alarms;
}

/* Not all of them can fail: top_k 1 hides any temperature, and one seed leaves little evidence. */
static bool catches_faults(void) {
    int caught = 0;
    for (uint64_t seed = 0; seed < FAULTY_TRACES; seed++) {
        dc_result *result = soak_run_trace(seed, SIZES[0].vocab, SIZES[0].rows, true);
        caught += result && result->verdict == DC_FAIL;
        dc_result_free(result);
    }
    printf("soak: %d of %d traces with a wrong temperature failed\n", caught, FAULTY_TRACES);
    return caught >= FAULTY_TRACES / 3;
}

int main(int argc, char **argv) {
    const double logits = argc > 1 ? strtod(argv[1], NULL) : 0;
    if (!(logits > 0)) {
        fputs("usage: soak LOGITS [FIRST_SEED]\n", stderr);
        return 2;
    }
    const uint64_t seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    uint64_t alarms = 0;
    for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++)
        alarms += soak(SIZES[i].vocab, SIZES[i].rows, logits * SIZES[i].share, seed);
    const bool sharp = catches_faults();
    return alarms || !sharp;
}
