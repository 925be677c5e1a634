#include <stdlib.h>
#include <string.h>

#include "reports/fit.h"
#include "runners/cli/cli.h"

static int run(const dc_args *args) {
    if (args->operand_count != 1)
        return dc_complain("dialect takes one trace (see `decodecheck dialect --help`)");
    dc_error error;
    const dc_trace_options options = {.dialect = dc_dialect_preset("vllm"), .rewindable = true};
    dc_trace *trace = dc_trace_open(args->operands[0], &options, &error);
    if (!trace)
        return dc_complain("%s", error.message);
    dc_progress("trying dialects on %s", args->operands[0]);
    dc_fit *fit = malloc(sizeof *fit);
    bool ok = fit ? dc_fit_dialects(trace, fit, &error) : dc_fail_memory(&error);
    dc_progress_done();
    const bool json = strcmp(dc_arg(args, "format", "text"), "json") == 0;
    ok = ok && ((json ? dc_report_fit_json : dc_report_fit_text)(stdout, fit) || dc_fail_memory(&error));
    const int status = !ok                  ? dc_complain("%s", error.message)
                       : fit->proposal.fits ? DC_EXIT_OK
                                            : DC_EXIT_FINDING;
    free(fit);
    dc_trace_close(trace);
    return status;
}

const dc_command dc_command_dialect = {
    .name = "dialect",
    .summary = "say which presets and dialect fields fit a trace",
    .usage = "TRACE [options]",
    .description =
        "For an engine that has no dialect yet. Tries every preset and every value of every field, and\n"
        "prints a dialect object that fits. The dialect in the trace's header plays no part.\n"
        "\n"
        "Exit 0: some dialect fits. 1: none does. 2: bad input.",
    .options = (const dc_option[]){{"format", "text|json", "how to report; the default is text", 0}, {0}},
    .example = "decodecheck dialect run.jsonl",
    .run = run};
