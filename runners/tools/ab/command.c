#include "runners/tools/ab/command.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/files.h"
#include "support/process.h"

#define FAILURE_OUTPUT_BYTES 2000

static bool looks_like_trace(const char *text) {
    return strstr(text, "\"trace\"") && strstr(text, "\"vocab\"");
}

static bool collect_trace(const dc_process_result *process, const char *trace, dc_error *error) {
    if (process->end != DC_EXITED || process->status != 0) {
        dc_process_describe(process, error);
        return false;
    }
    if (access(trace, F_OK) == 0)
        return true;
    if (looks_like_trace(process->out))
        return dc_file_write(trace, process->out, process->out_size, error);
    return dc_fail(error, "reported no tokens: it must write a trace to the path in $" DC_TRACE_VARIABLE
                          ", or print one (steps need no rows)");
}

bool dc_ab_command(const dc_ab_options *options, size_t arm, const char *trace, double *seconds,
                   char **failure_output, dc_error *error) {
    dc_arena arena = {0};
    const char *const env[] = {dc_arena_printf(&arena, DC_TRACE_VARIABLE "=%s", trace), NULL};
    const char *const argv[] = {"/bin/sh", "-c", options->commands[arm], NULL};
    const dc_process_spec spec = {
        .argv = argv, .env = env, .timeout = options->timeout, .cancel = options->cancel};
    dc_process_result process;
    const bool started = env[0] ? dc_process_run(&spec, &process, error) : dc_fail_memory(error);
    dc_arena_free(&arena);
    if (!started)
        return false;
    *seconds = process.seconds;
    const bool ok = collect_trace(&process, trace, error);
    if (!ok) {
        const size_t skipped =
            process.err_size > FAILURE_OUTPUT_BYTES ? process.err_size - FAILURE_OUTPUT_BYTES : 0;
        *failure_output = strdup(process.err + skipped);
    }
    dc_process_result_free(&process);
    return ok;
}
