/* How many rounds it takes to catch each sampling fault, at temperature 0.7 and k = 2, with no penalties.
 *
 *     detection [FIXTURE MODEL DRAFTER]
 *
 * On a seeded 12-token model, then on real weights if they are given. Exits 1 if any run needs too many. */
#include <math.h>

#include "bench/engine/rig.h"

enum { MOST_ROUNDS = 10000, SMALL_SEEDS = 100, REAL_SEEDS = 3 };

static const char SETTINGS[] =
    "{\"request_count\":4000,\"params\":{\"repetition_penalty\":1,\"frequency_penalty\":0,"
    "\"presence_penalty\":0,\"max_tokens\":64}}";

/* `real` is NULL for the small model. Infinite if the fault was not caught. */
static double rounds_to_catch(const rig *real, const dc_fault *fault, uint64_t seed,
                              dc_step_detail *evidence) {
    dc_error error;
    dc_workload workload;
    dc_checked_run_result result;
    dc_checked_run checked = {
        .workload = &workload, .fault = fault, .stop_early = true, .max_rounds = MOST_ROUNDS};
    if (real) {
        rig_workload(real, RIG_LIST(fault->settings, SETTINGS), &workload);
        workload.seed = seed;
        checked.models = &real->models;
        rig_require(dc_run_checked(&checked, &result, &error), &error);
    } else {
        dc_workload_init(&workload);
        workload.seed = seed;
        workload.vocab = 12;
        rig_require(dc_workload_apply_text(&workload, fault->settings, &error) &&
                        dc_workload_apply_text(&workload, SETTINGS, &error) &&
                        dc_run_checked_seeded(checked, &workload, &result, &error),
                    &error);
    }
    const bool caught = result.check->findings_by_check[DC_CHECK_DISTRIBUTION] > 0;
    const double rounds = caught ? (double)result.transcript.rounds : INFINITY;
    *evidence = workload.evidence;
    dc_checked_run_result_free(&result);
    dc_workload_free(&workload);
    return rounds;
}

/* Returns how many runs missed their fault. */
static size_t measure(const rig *real, size_t seeds) {
    dc_table table = rig_table(RIG_LIST("fault", "evidence", "fewest rounds", "median", "most", "missed"));
    size_t all_missed = 0;
    for (const dc_fault *fault = dc_sampling_faults; fault->name; fault++) {
        double rounds[SMALL_SEEDS];
        size_t missed = 0;
        dc_step_detail evidence = DC_DETAIL_TOKENS;
        for (size_t i = 0; i < seeds; i++) {
            rounds[i] = rounds_to_catch(real, fault, i + 1, &evidence);
            missed += isinf(rounds[i]) != 0;
            if (real)
                fprintf(stderr, "%s, seed %zu: %.0f rounds\n", fault->name, i + 1, rounds[i]);
        }
        const double median = rig_median(rounds, seeds);
        dc_table_cell(&table, "%s", fault->name);
        dc_table_cell(&table, "%s", dc_step_detail_names[evidence]);
        dc_table_cell(&table, "%.0f", rounds[0]);
        dc_table_cell(&table, "%.0f", median);
        dc_table_cell(&table, "%.0f", rounds[seeds - 1]);
        dc_table_cell(&table, "%zu", missed);
        all_missed += missed;
    }
    printf("%s, seeds 1 to %zu\n\n", real ? "Real weights" : "12 tokens", seeds);
    rig_print(&table);
    return all_missed;
}

int main(int argc, char **argv) {
    rig_require(argc == 1 || argc == 4, &(dc_error){"usage: detection [FIXTURE MODEL DRAFTER]"});
    size_t missed = measure(NULL, SMALL_SEEDS);
    if (argc == 4) {
        rig real;
        rig_open(&real, argv + 1);
        missed += measure(&real, REAL_SEEDS);
        dc_models_close(&real.models);
    }
    printf("%zu runs were not caught within %d rounds\n", missed, MOST_ROUNDS);
    return missed > 0;
}
