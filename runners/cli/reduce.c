#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fixtures/json/event_json.h"
#include "fixtures/trace/watch.h"
#include "oracle/reduce/reduce.h"
#include "runners/cli/cli.h"
#include "support/output.h"

/* Whether the file is there and starts as no fixture does. */
static bool may_hold_rows(const char *path) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    char start[8] = "";
    const size_t size = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    return size && strcmp(start, "{\"type\"") != 0;
}

/* The output is touched only once the whole fixture is made. */
static int write_reduced(dc_trace *trace, const dc_finding *finding, const char *path) {
    char *text = NULL;
    size_t size = 0;
    dc_error error;
    FILE *memory = open_memstream(&text, &size);
    bool ok = memory ? dc_reduce(trace, finding, memory, &error) : dc_fail_memory(&error);
    ok = (!memory || fclose(memory) == 0 || dc_fail_memory(&error)) && ok;
    dc_progress_done();
    if (ok && !path)
        fwrite(text, 1, size, stdout);
    ok = ok && (!path || dc_output_write(path, text, size, &error));
    free(text);
    return ok ? DC_EXIT_OK : dc_complain("%s", error.message);
}

static int reduce(dc_trace *trace, const char *output) {
    const char *name = dc_trace_header_of(trace)->name;
    dc_progress("reducing %s", name);
    if (output)
        dc_trace_watch(trace, output);
    dc_result *result = dc_check_trace(trace, &(dc_check_options){.max_findings = 1});
    int status;
    if (dc_trace_reads_watched(trace))
        status = dc_complain("%s is the trace or one of its row files; choose another name", output);
    else if (!result || result->verdict == DC_ERROR)
        status = dc_complain("%s", result ? result->error : "out of memory");
    else if (result->verdict == DC_PASS)
        status = dc_complain("%s passes, so there is no finding to keep", name);
    else if (result->findings[0].check == DC_CHECK_DISTRIBUTION)
        status =
            dc_complain("%s: a distribution finding rests on many draws, and no few tokens show it", name);
    else if (result->error && output && may_hold_rows(output))
        status = dc_complain(
            "%s may hold rows of the part of the trace that cannot be read; choose another name", output);
    else
        status = write_reduced(trace, &result->findings[0], output);
    dc_result_free(result);
    return status;
}

static int run(const dc_args *args) {
    if (args->operand_count != 1)
        return dc_complain("reduce takes one trace (see `decodecheck reduce --help`)");
    const char *output = dc_arg(args, "output", NULL), *named = dc_arg(args, "dialect", NULL);
    dc_error error;
    dc_dialect dialect;
    if (named && !dc_dialect_from_text(named, &dialect, &error))
        return dc_complain("--dialect: %s", error.message);
    const dc_trace_options options = {.dialect = named ? &dialect : NULL, .rewindable = true};
    dc_trace *trace = dc_trace_open(args->operands[0], &options, &error);
    if (!trace)
        return dc_complain("%s", error.message);
    const int status = reduce(trace, output);
    dc_trace_close(trace);
    return status;
}

const dc_command dc_command_reduce = {
    .name = "reduce",
    .summary = "cut a failing trace down to a few tokens that keep its first finding",
    .usage = "TRACE [options]",
    .description =
        "Writes a self-contained fixture with inline rows, fit for a bug report or a regression test. It\n"
        "keeps the finding's values and, where one step can show it, its cause. Token ids are renumbered\n"
        "from 0; the header's meta lists the original ones.\n"
        "\n"
        "Exit 0: the fixture was written. 2: bad input, or no finding that a few tokens can show.",
    .options =
        (const dc_option[]){{"output", "FILE", "where to write it; the default is standard output", 'o'},
                            {"dialect", "NAME", "a preset, or a JSON object, in place of the trace's", 0},
                            {0}},
    .example = "decodecheck reduce run.jsonl -o bug.jsonl",
    .run = run};
