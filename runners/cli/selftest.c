#include <string.h>

#include "runners/cli/cli.h"
#include "runners/subjects/engine/selftest_report.h"

static const dc_option OPTIONS[] = {{"seed", "N", "for weights, prompts and sampling (default 1)", 0},
                                    {"clean-runs", "N", "honest runs to make (default 200)", 0},
                                    {"format", "text|json", "the report's form", 0},
                                    {0}};

/* A signal ends the selftest between two runs, so that its scratch folder is removed. */
static bool show_progress(const char *stage, size_t done, size_t total) {
    dc_progress("%s: %zu of %zu", stage, done, total);
    return *dc_cancel_on_signals() == 0;
}

static int report(const dc_args *args, const dc_selftest *selftest) {
    const bool json = strcmp(dc_arg(args, "format", "text"), "json") == 0;
    dc_progress_done();
    if (!(json ? dc_report_selftest_json(stdout, selftest) : dc_report_selftest_text(stdout, selftest)))
        return dc_complain("out of memory");
    return dc_selftest_passed(selftest) ? DC_EXIT_OK : DC_EXIT_FINDING;
}

static int run(const dc_args *args) {
    int64_t seed = 1, clean_runs = DC_CLEAN_RUNS;
    dc_error error;
    if (args->operand_count > 0)
        return dc_complain("selftest takes no operand, such as \"%s\"", args->operands[0]);
    if (!dc_arg_int(args, "seed", 0, DC_ENGINE_MAX_SEED, &seed, &error) ||
        !dc_arg_int(args, "clean-runs", 0, 1000000, &clean_runs, &error))
        return dc_complain("%s", error.message);
    dc_selftest selftest = {.seed = (uint64_t)seed};
    const bool ran = dc_selftest_faults(&selftest, show_progress, &error) &&
                     dc_selftest_clean(&selftest, (size_t)clean_runs, show_progress, &error);
    const int status = ran ? report(args, &selftest) : dc_complain("%s", error.message);
    dc_selftest_free(&selftest);
    return status;
}

const dc_command dc_command_selftest = {
    .name = "selftest",
    .summary = "plant every fault in the built-in engine, and see that each is caught",
    .usage = "[options]",
    .description =
        "Runs the built-in engine on seeded weights with each fault of `run --list-faults`, beside a "
        "control\n"
        "run without it, and prints which check caught the fault and after how many rows. A fault that is a\n"
        "known cause must also be named. Then it makes clean runs, greedy and sampled, in every dialect.\n"
        "\n"
        "Exits 0 if every fault is caught and no clean run raises anything, 1 if not, 2 if it cannot run.\n"
        "With 200 clean runs or more, it also exits 1 if they leave a stage unreached.",
    .options = OPTIONS,
    .example = "decodecheck selftest\n"
               "decodecheck selftest --seed 7 --clean-runs 2000",
    .run = run};
