#include "runners/adapters/record.h"
#include "runners/adapters/live/live.h"
#include "runners/cli/cli.h"

enum { KEEP = 20, KEEP_MIB = 256, BACKLOG_MIB = 256, MOST = 1000000 };

static bool read_live_options(const dc_args *args, dc_record_options *options, dc_error *error) {
    static const char *const LIVE_ONLY[] = {"whole-rows", "keep", "keep-mb", "backlog-mb", "strict", "json"};
    if (!dc_flag(args, "live")) {
        for (size_t i = 0; i < DC_COUNT(LIVE_ONLY); i++)
            if (dc_flag(args, LIVE_ONLY[i]))
                return dc_fail(error, "--%s needs --live", LIVE_ONLY[i]);
        return true;
    }
    if (dc_flag(args, "digests") && dc_flag(args, "whole-rows"))
        return dc_fail(error, "give --digests or --whole-rows, not both");
    int64_t keep = KEEP, keep_mib = KEEP_MIB, backlog_mib = BACKLOG_MIB;
    if (!dc_arg_int(args, "keep", 0, MOST, &keep, error) ||
        !dc_arg_int(args, "keep-mb", 1, MOST, &keep_mib, error) ||
        !dc_arg_int(args, "backlog-mb", 1, MOST, &backlog_mib, error))
        return false;
    options->digests = !dc_flag(args, "whole-rows");
    options->backlog = (uint64_t)backlog_mib << 20;
    options->keep = (uint64_t)keep;
    options->keep_bytes = (uint64_t)keep_mib << 20;
    options->strict = dc_flag(args, "strict");
    options->json = dc_arg(args, "json", NULL);
    return true;
}

static int run(const dc_args *args) {
    const bool live = dc_flag(args, "live");
    dc_record_options options = {.argv = args->rest,
                                 .output = dc_arg(args, "output", live ? "decodecheck-failures" : ""),
                                 .client_log = dc_arg(args, "client-log", NULL),
                                 .differences = dc_flag(args, "differences"),
                                 .engine = dc_arg(args, "engine", NULL),
                                 .digests = dc_flag(args, "digests")};
    if (args->operand_count > 0 || args->rest_count == 0)
        return dc_complain("record needs the program after \"--\" (see `decodecheck record --help`)");
    if (!options.output[0] || (options.output[0] == '-' && !options.output[1]))
        return dc_complain("record needs -o %s (see `decodecheck record --help`)",
                           live ? "FOLDER for the failing requests" : "FILE for the trace");
    dc_error error;
    if (!read_live_options(args, &options, &error))
        return dc_complain("%s", error.message);
    if (live) /* standard output is the program's */
        return (int)dc_record_live(&options, stderr);
    return dc_record(&options, stderr, &error) ? DC_EXIT_OK : dc_complain("%s", error.message);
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
        "failed, or the client's log does not fit the run.\n"
        "\n"
        "With --live, vLLM or SGLang is judged as it runs, and each finding is printed when it happens. "
        "Only\n"
        "failing requests are kept, in the folder that -o names (decodecheck-failures). If the checker "
        "falls\n"
        "behind, rows are dropped and counted as a gap. The verdict and the exit code are those of `check`.",
    .options =
        (const dc_option[]){
            {"output", "TRACE", "the trace to write; its rows go to TRACE.rows", 'o'},
            {"engine", "NAME", "vllm, sglang or llama.cpp, if the command does not show which", 0},
            {"client-log", "FILE", "llama.cpp: take settings, output and draft counts from the client's log",
             0},
            {"differences", NULL, "store penalized rows as differences, which halves the size", 0},
            {"digests", NULL, "vLLM, SGLang: store a digest of each row, made on the device", 0},
            {"live", NULL, "judge as the engine runs, from digests", 0},
            {"whole-rows", NULL, "live: judge whole rows, which slows the engine", 0},
            {"keep", "N", "live: the most failing requests to keep; 20", 0},
            {"keep-mb", "MIB", "live: the most that their traces may take together; 256", 0},
            {"backlog-mb", "MIB", "live: what a process may have waiting before it drops rows; 256", 0},
            {"strict", NULL, "live: exit 2 if a pass has a gap", 0},
            {"json", "FILE", "live: write the verdict there too, as `check --format json` does", 0},
            {0}},
    .example = "decodecheck record -o run.jsonl -- vllm serve MODEL\n"
               "decodecheck record -o run.jsonl -- llama-server -m model.gguf\n"
               "decodecheck check run.jsonl\n"
               "decodecheck record --live -- vllm serve MODEL",
    .run = run};
