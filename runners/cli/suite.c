#include "runners/tools/suite/report.h"

#include <string.h>

#include "runners/cli/report.h"
#include "runners/tools/suite/output.h"
#include "support/output.h"

static dc_suite_format format_of(const dc_args *args) {
    static const char *const names[] = {"text", "markdown", "json", "junit"};
    int format = DC_SUITE_JUNIT;
    while (format > 0 && strcmp(dc_arg(args, "format", "text"), names[format]) != 0)
        format--;
    return (dc_suite_format)format;
}

static void show_progress(const dc_cell *cell, size_t index, size_t count) {
    dc_progress("cell %zu of %zu: %s", index + 1, count, cell->name);
}

static bool collect(const dc_args *args, const char *option, dc_arena *arena, dc_strings *words,
                    dc_error *error) {
    for (const char *value; (value = dc_arg_at(args, option, words->count));)
        if (!dc_strings_add(arena, words, value))
            return dc_fail_memory(error);
    return true;
}

static bool read_options(const dc_args *args, dc_suite_output *output, dc_suite_options *options,
                         dc_error *error) {
    if (args->operand_count != 1)
        return dc_fail(error, "suite takes one file (see `decodecheck suite --help`)");
    int64_t jobs = 1;
    if (!dc_arg_int(args, "jobs", 1, 256, &jobs, error) ||
        !dc_suite_output_name(dc_arg(args, "output", "suite-results"), output, error))
        return false;
    *options = (dc_suite_options){.run_folder = output->run_folder,
                                  .jobs = (size_t)jobs,
                                  .keep = dc_flag(args, "keep"),
                                  .on_start = show_progress};
    return collect(args, "set", &output->arena, &options->set, error) &&
           collect(args, "only", &output->arena, &options->only, error);
}

static bool load_and_run(const dc_args *args, dc_suite_output *output, dc_suite *suite, dc_error *error) {
    dc_suite_options options;
    if (!read_options(args, output, &options, error) ||
        !dc_output_spares(output->summary, DC_ONE_FILE, args->operands[0], error) ||
        !dc_output_spares(output->junit, DC_ONE_FILE, args->operands[0], error))
        return false;
    if (!dc_flag(args, "list"))
        dc_suite_output_clear(output);
    if (!dc_suite_load(args->operands[0], &options, suite, error))
        return false;
    if (dc_flag(args, "list")) {
        dc_report_suite_plan(stdout, suite);
        return true;
    }
    options.cancel = dc_cancel_on_signals();
    if (!dc_suite_output_claim(output, error) || !dc_suite_run(suite, &options, error) ||
        !dc_suite_output_write(output, suite, error))
        return false;
    dc_progress_done();
    return dc_report_suite(stdout, suite, format_of(args)) || dc_fail_memory(error);
}

static int run(const dc_args *args) {
    dc_suite_output output = {0};
    dc_suite suite = {0};
    dc_error error;
    const bool ok = load_and_run(args, &output, &suite, &error);
    const int status = ok ? (int)suite.verdict : dc_complain("%s", error.message);
    if (!ok)
        dc_print_error_json(args, error.message);
    dc_suite_free(&suite);
    dc_arena_free(&output.arena);
    return status;
}

const dc_command dc_command_suite = {
    .name = "suite",
    .summary = "run an engine over a matrix of settings and validators, and check each trace",
    .usage = "FILE.json [options]",
    .description =
        "Runs the file's command once for each cell of its matrix, with no shell, and checks the trace that\n"
        "the cell leaves at {trace}. A cell fails on a finding, a crash, a time-out, a missing or stale "
        "trace,\n"
        "or output that matches a \"fail_on\" pattern. Writes summary.txt and junit.xml to the output "
        "folder,\n"
        "and keeps failing cells' traces there. A small file (docs/suite.md has every key):\n"
        "\n"
        "  {\"command\": [\"./engine\", \"--capture\", \"{trace}\", \"--repetition\", \"{repetition}\"],\n"
        "   \"matrix\": {\"repetition\": [1, 1.3],\n"
        "              \"validation\": [{\"name\": \"off\"},\n"
        "                             {\"name\": \"on\", \"env\": {\"MTL_SHADER_VALIDATION\": \"1\"},\n"
        "                              \"fail_on\": [\"Invalid device (load|store)\"]}]},\n"
        "   \"control\": {\"repetition\": 1},\n"
        "   \"require\": {\"rows\": 1000, \"mid_round_rejections\": 1, \"changed_transcript\": true}}\n"
        "\n"
        "Exit codes: 0 every cell passed and every demand was met, 1 not so, 2 a wrong file or bad usage.",
    .options =
        (const dc_option[]){
            {"output", "FOLDER", "where reports and failing traces go (default suite-results)", 'o'},
            {"format", "text|markdown|json|junit", "what to print (default text)", 0},
            {"only", "AXIS=CHOICE", "run only the cells with this choice; may repeat", 0},
            {"set", "NAME=VALUE", "replace one of the file's \"values\"; may repeat", 0},
            {"jobs", "N", "cells to run at once (default 1)", 'j'},
            {"keep", NULL, "keep passing cells' traces too", 0},
            {"list", NULL, "print each cell's command and run nothing", 0},
            {0}},
    .example = "decodecheck suite nightly.json -o results\n"
               "decodecheck suite nightly.json --only validation=on --keep",
    .run = run,
    .on_bad_usage = dc_print_error_json,
};
