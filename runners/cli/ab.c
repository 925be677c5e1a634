#include "runners/tools/ab/report.h"

#include <string.h>

#include "runners/cli/report.h"

#define MOST_REPEATS 10000
#define MOST_SECONDS 1e7

static void show_progress(size_t number, size_t total, size_t arm, bool is_warmup) {
    dc_progress("run %zu of %zu: %s%s", number, total, dc_ab_arm_name(arm), is_warmup ? " (warm-up)" : "");
}

static bool read_options(const dc_args *args, dc_ab_options *options, dc_error *error) {
    if (args->operand_count != 2)
        return dc_fail(error, "ab takes two commands, each in quotes (see `decodecheck ab --help`)");
    int64_t blocks = 3, warmups = 1;
    *options = (dc_ab_options){.commands = {args->operands[0], args->operands[1]},
                               .cooldown = 0.5,
                               .trace_clock = strcmp(dc_arg(args, "clock", "wall"), "trace") == 0,
                               .progress = show_progress};
    if (!dc_arg_int(args, "blocks", DC_AB_FEWEST_BLOCKS, MOST_REPEATS, &blocks, error) ||
        !dc_arg_int(args, "warmups", 0, MOST_REPEATS, &warmups, error) ||
        !dc_arg_double(args, "cooldown", 0, MOST_SECONDS, &options->cooldown, error) ||
        !dc_arg_double(args, "timeout", 0, MOST_SECONDS, &options->timeout, error))
        return false;
    options->blocks = (size_t)blocks;
    options->warmups = (size_t)warmups;
    options->cancel = dc_cancel_on_signals();
    return true;
}

static int report(const dc_args *args, const dc_ab_result *result) {
    const int status = result->verdict == DC_AB_OUTPUTS_DIFFER ? DC_EXIT_FINDING : DC_EXIT_OK;
    if (dc_wants_json(args))
        return dc_end_json(dc_report_ab_json(result), status);
    dc_page page = dc_report_page(args);
    dc_report_ab(&page, result);
    return dc_end_page(&page, status);
}

static int run(const dc_args *args) {
    dc_ab_options options;
    dc_ab_result result;
    dc_error error;
    if (!read_options(args, &options, &error))
        return dc_report_error(args, error.message);
    const int status = dc_ab_run_all(&options, &result, &error) ? report(args, &result)
                                                                : dc_report_error(args, error.message);
    if (result.failure_output)
        dc_put_lines(stderr, DC_TERMINAL, "  ", result.failure_output);
    dc_ab_result_free(&result);
    return status;
}

const dc_command dc_command_ab = {
    .name = "ab",
    .summary = "time two commands fairly, if their outputs are the same",
    .usage = "CMD_A CMD_B [options]",
    .description =
        "Runs two shell commands in blocks of A, B, B, A, after warm-ups that are discarded and with a\n"
        "cool-down between runs. It gives each arm's median and range of tokens per second, and the steps'\n"
        "timings side by side. There is a winner only if the ranges do not overlap and every run gave the\n"
        "same output.\n"
        "\n"
        "A command reports its tokens as a trace, whose steps need no rows. It writes that to the path in\n"
        "$DECODECHECK_TRACE, as `decodecheck run` does by itself, or else prints it on standard output.\n"
        "\n"
        "Exit code: 0 if the outputs are the same, 1 if they differ, 2 if a command fails or gives no trace.",
    .options =
        (const dc_option[]){
            {"blocks", "N", "blocks of four runs, at least 2 (default: 3)", 0},
            {"warmups", "N", "discarded runs of each command (default: 1)", 0},
            {"cooldown", "SECONDS", "rest between runs (default: 0.5)", 0},
            {"clock", "wall|trace", "time the whole process, or add up the steps' ms (default: wall)", 0},
            {"timeout", "SECONDS", "give up on a run after this long (default: never)", 0},
            DC_FORMAT_OPTION,
            {0}},
    .example = "decodecheck ab 'decodecheck run --drafter none' 'decodecheck run'\n"
               "decodecheck ab './old --trace \"$DECODECHECK_TRACE\"' './new --trace \"$DECODECHECK_TRACE\"'",
    .run = run,
    .on_bad_usage = dc_print_error_json};
