#include "reports/compare.h"

#include <string.h>

#include "runners/cli/report.h"

static bool compare(const dc_args *args, dc_comparison *comparison, dc_error *error) {
    dc_compare_options options = {.has_threshold = dc_flag(args, "threshold"),
                                  .listener = {.warn = dc_show_warning, .progress = dc_show_reading}};
    if (args->operand_count < 2)
        return dc_fail(error, "compare needs at least two traces (see `decodecheck compare --help`)");
    size_t from_input = 0;
    for (size_t i = 0; i < args->operand_count; i++)
        from_input += strcmp(args->operands[i], "-") == 0;
    if (from_input > 1)
        return dc_fail(error, "only one trace can come from standard input");
    return dc_arg_double(args, "threshold", 0, 1e30, &options.threshold, error) &&
           dc_compare(args->operands, args->operand_count, &options, comparison, error);
}

/* Says why if the report's verdict alone does not. */
static int exit_status(const dc_args *args, const dc_comparison *comparison) {
    if (comparison->verdict == DC_INCOMPARABLE)
        return dc_complain(DC_INCOMPARABLE_ERROR);
    if (comparison->verdict > DC_DRIFT)
        return DC_EXIT_FINDING;
    if (comparison->verdict == DC_DRIFT && dc_flag(args, "strict")) {
        dc_complain("drift fails under --strict");
        return DC_EXIT_FINDING;
    }
    if (!comparison->rounds_identical && dc_flag(args, "same-rounds")) {
        dc_complain("the rounds differ, which fails under --same-rounds");
        return DC_EXIT_FINDING;
    }
    return DC_EXIT_OK;
}

static int report(const dc_args *args, const dc_comparison *comparison) {
    const int status = exit_status(args, comparison);
    if (dc_wants_json(args))
        return dc_end_json(dc_report_comparison_json(comparison), status);
    dc_page page = dc_report_page(args);
    dc_report_comparison(&page, comparison);
    return dc_end_page(&page, status);
}

static int run(const dc_args *args) {
    dc_comparison comparison = {0};
    dc_error error;
    const int status =
        compare(args, &comparison, &error) ? report(args, &comparison) : dc_report_error(args, error.message);
    dc_comparison_free(&comparison);
    return status;
}

const dc_command dc_command_compare = {
    .name = "compare",
    .summary = "say whether runs gave the same outputs and rounds, and why not",
    .usage = "A B... [options]",
    .description =
        "Pairs the requests of two or more traces by id. Each run is compared with the first, and each\n"
        "speculative run with the one before it. The first fork of a request is one of:\n"
        "  fault        one side's decision is wrong by its own logits, or it delivered other tokens\n"
        "  forward      both are right, but the raw rows are far apart, as after a corrupt cache\n"
        "  unexplained  the request is sampled, cut short or missing, or the fork has no rows\n"
        "  drift        both are right, and the raw rows differ slightly\n"
        "\n"
        "Rows are far apart when some logit differs by more than the threshold. By default that is 0.1, or\n"
        "for f16 and bf16 logits 4 ulps at their size if that is more. Rows are read only at forks.\n"
        "\n"
        "Exit code: 0 for identical or drift, 1 otherwise, 2 for bad input or other prompts or settings.",
    .options =
        (const dc_option[]){{"strict", NULL, "fail on drift too", 0},
                            {"same-rounds", NULL, "fail unless the speculative runs have the same rounds", 0},
                            {"threshold", "LOGITS", "the largest raw difference that is still drift", 0},
                            DC_FORMAT_OPTION,
                            {0}},
    .example = "decodecheck compare plain.jsonl speculative.jsonl\n"
               "decodecheck compare plain.jsonl before.jsonl after.jsonl --same-rounds --format markdown",
    .run = run,
    .on_bad_usage = dc_print_error_json};
