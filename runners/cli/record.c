#include "runners/adapters/record.h"
#include "runners/cli/cli.h"

static int run(const dc_args *args) {
    const dc_record_options options = {.argv = args->rest,
                                       .output = dc_arg(args, "output", ""),
                                       .client_log = dc_arg(args, "client-log", NULL),
                                       .differences = dc_flag(args, "differences"),
                                       .engine = dc_arg(args, "engine", NULL)};
    if (args->operand_count > 0 || args->rest_count == 0)
        return dc_complain("record needs the program after \"--\" (see `decodecheck record --help`)");
    if (!options.output[0] || (options.output[0] == '-' && !options.output[1]))
        return dc_complain("record needs -o FILE for the trace (see `decodecheck record --help`)");
    dc_error error;
    const bool ok = dc_record(&options, stderr, &error); /* standard output is the program's */
    return ok ? DC_EXIT_OK : dc_complain("%s", error.message);
}

const dc_command dc_command_record = {
    .name = "record",
    .summary = "capture a trace from an unmodified vLLM, SGLang or llama.cpp",
    .usage = "-o TRACE [options] -- PROGRAM [ARGUMENT...]",
    .description =
        "Runs the engine, which keeps the terminal. When it ends, or is stopped by Ctrl-C or SIGTERM, the\n"
        "trace is written and sealed. Requests that the oracle cannot model get no rows, and are counted by\n"
        "reason.\n"
        "\n"
        "vLLM and SGLang load decodecheck as a plugin, so install it in their environment with pip.\n"
        "\n"
        "A program of llama.cpp must link libllama dynamically, and runs with a shim preloaded (Linux "
        "only).\n"
        "Its settings come from the sampler's constructors, unless --client-log gives what the client asked\n"
        "for. That file is read when the program has ended, and has one line for each request:\n"
        "{\"request\": BODY, \"response\": BODY}. A streamed response is a list of its events, or its text.\n"
        "\n"
        "Exits with 0 if rows were recorded. Exits with 2 if none were, the program or the capture\n"
        "failed, or the client's log does not fit the run.",
    .options =
        (const dc_option[]){
            {"output", "TRACE", "the trace to write; its rows go to TRACE.rows", 'o'},
            {"engine", "NAME", "vllm, sglang or llama.cpp, if the command does not show which", 0},
            {"client-log", "FILE", "llama.cpp: take settings, output and draft counts from the client's log",
             0},
            {"differences", NULL, "store penalized rows as differences, which halves the size", 0},
            {0}},
    .example = "decodecheck record -o run.jsonl -- vllm serve MODEL\n"
               "decodecheck record -o run.jsonl -- llama-server -m model.gguf\n"
               "decodecheck check run.jsonl",
    .run = run};
