#include "runners/adapters/llamacpp/record.h"
#include "runners/adapters/llamacpp/report.h"
#include "runners/cli/cli.h"

static int run(const dc_args *args) {
    const dc_record_options options = {.argv = args->rest,
                                       .output = dc_arg(args, "output", ""),
                                       .client_log = dc_arg(args, "client-log", NULL),
                                       .differences = dc_flag(args, "differences")};
    if (args->operand_count > 0 || args->rest_count == 0)
        return dc_complain("record needs the program after \"--\" (see `decodecheck record --help`)");
    if (!options.output[0] || (options.output[0] == '-' && !options.output[1]))
        return dc_complain("record needs -o FILE for the trace (see `decodecheck record --help`)");
    dc_record_summary summary = {0};
    dc_error error;
    const bool ok = dc_record_run(&options, &summary, &error);
    if (summary.written) /* standard output is the program's */
        dc_report_recording(stderr, options.output, &summary);
    dc_arena_free(&summary.arena);
    return ok ? DC_EXIT_OK : dc_complain("%s", error.message);
}

const dc_command dc_command_record = {
    .name = "record",
    .summary = "capture a trace from an unmodified llama.cpp server or CLI",
    .usage = "-o TRACE [options] -- PROGRAM [ARGUMENT...]",
    .description =
        "Runs a program that links libllama dynamically, with a shim preloaded that sees each pick and the\n"
        "logits behind it. The program keeps the terminal. When it ends, or is stopped by Ctrl-C or "
        "SIGTERM,\n"
        "the trace is written and sealed. Requests that the oracle cannot model (DRY, XTC, mirostat and\n"
        "others) get no rows, and are counted by reason. Linux only.\n"
        "\n"
        "Settings come from the sampler's constructors, unless --client-log gives what the client asked\n"
        "for. That file is read when the program has ended, and has one line for each request:\n"
        "{\"request\": BODY, \"response\": BODY}. A streamed response is a list of its events, or its text.\n"
        "\n"
        "Exits with 0 if rows were recorded. Exits with 2 if none were, the program failed, or the client's\n"
        "log does not fit the run.",
    .options =
        (const dc_option[]){
            {"output", "TRACE", "the trace to write; its rows go to TRACE.rows", 'o'},
            {"client-log", "FILE", "take settings, output and draft counts from the client's log", 0},
            {"differences", NULL, "store penalized rows as differences, which halves the size", 0},
            {0}},
    .example = "decodecheck record -o run.jsonl -- llama-server -m model.gguf\n"
               "decodecheck check run.jsonl",
    .run = run};
