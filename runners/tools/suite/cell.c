/* Runs one cell and judges all that needs no other cell. */
#include "runners/tools/suite/cell.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "support/clock.h"
#include "support/files.h"
#include "support/process.h"

enum { LAST_LINES = 10, LAST_BYTES = 2000, QUOTED_BYTES = 600 };

const char *dc_cell_failure_name(dc_cell_failure failure) {
    static const char *const names[DC_CELL_FAILURE_COUNT] = {
        "finding",     "validator",     "crash",       "exit",      "timeout",  "limit",     "not-started",
        "not-printed", "missing-trace", "stale-trace", "bad-trace", "coverage", "not-caught"};
    return names[failure];
}

void dc_cell_fail(dc_cell *cell, dc_cell_failure failure, const char *format, ...) {
    cell->verdict = DC_CELL_FAIL;
    if (cell->failures[failure])
        return;
    char line[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    const char *copy = dc_arena_text(&cell->arena, line);
    cell->failures[failure] = copy ? copy : "(no memory for the reason)";
}

static bool append_log(const char *path, const dc_process_result *run, dc_error *error) {
    FILE *log = fopen(path, "ab");
    const bool written = log && fwrite(run->out, 1, run->out_size, log) == run->out_size;
    return (log && fclose(log) == 0 && written) || dc_fail(error, "%s: %s", path, strerror(errno));
}

/* Takes out what would hide a message from the patterns: NULs and colour codes. Returns the new size. */
static size_t make_plain(char *text, size_t size) {
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        const size_t colour =
            text[i] == '\x1b' && text[i + 1] == '[' ? 2 + strspn(text + i + 2, "0123456789;") : 0;
        if (colour && text[i + colour] == 'm')
            i += colour;
        else
            text[kept++] = text[i] ? text[i] : ' ';
    }
    text[kept] = 0;
    return kept;
}

static const char *last_lines(const char *text, size_t size) {
    const char *at = text + size;
    for (int newlines = 0; at > text && text + size - at < LAST_BYTES; at--)
        if (at[-1] == '\n' && at < text + size && ++newlines == LAST_LINES)
            break;
    return at;
}

static void judge_end(dc_cell *cell, const char *what, const dc_process_result *run) {
    static const dc_cell_failure failures[] = {[DC_EXITED] = DC_CELL_EXIT,
                                               [DC_SIGNALLED] = DC_CELL_CRASH,
                                               [DC_TIMED_OUT] = DC_CELL_TIMEOUT,
                                               [DC_OUT_OF_MEMORY] = DC_CELL_LIMIT,
                                               [DC_TOO_MUCH_OUTPUT] = DC_CELL_LIMIT};
    if (run->end == DC_CANCELLED || (run->end == DC_EXITED && run->status == 0))
        return;
    dc_error how;
    dc_process_describe(run, &how);
    dc_cell_fail(cell, failures[run->end], "%s %s", what, how.message);
}

static bool judge_output(dc_cell *cell, const dc_strings *must_print, char *output, dc_error *error) {
    const char *line;
    for (size_t i = 0; i < cell->fail_on.count; i++) {
        if (!dc_pattern_find(cell->fail_on.items[i], output, &line, error))
            return false;
        const size_t length = line ? strcspn(line, "\r\n") : 0;
        if (line)
            dc_cell_fail(cell, DC_CELL_VALIDATOR, "/%s/ matches: %.*s", cell->fail_on.items[i],
                         length < QUOTED_BYTES ? (int)length : QUOTED_BYTES, line);
    }
    for (size_t i = 0; must_print && i < must_print->count; i++) {
        if (!dc_pattern_find(must_print->items[i], output, &line, error))
            return false;
        if (!line)
            dc_cell_fail(cell, DC_CELL_NOT_PRINTED, "no line of output matches /%s/", must_print->items[i]);
    }
    return true;
}

/* Runs the cell's `setup` or its `argv`. */
static bool run_command(dc_cell *cell, const dc_strings *command, const char *log,
                        const dc_suite_options *options, dc_error *error) {
    const bool is_setup = command == &cell->setup;
    const dc_process_spec spec = {.argv = command->items,
                                  .env = cell->env.items,
                                  .cwd = cell->cwd,
                                  .merge_output = true,
                                  .timeout = cell->timeout,
                                  .max_memory = cell->max_memory,
                                  .cancel = options->cancel};
    dc_process_result run;
    dc_error why;
    if (!dc_process_run(&spec, &run, &why)) {
        dc_cell_fail(cell, DC_CELL_NOT_STARTED, "%s", why.message);
        return true;
    }
    judge_end(cell, is_setup ? "the setup" : "the command", &run);
    bool ok = append_log(log, &run, error);
    const size_t size = make_plain(run.out, run.out_size);
    cell->last_output = dc_arena_text(&cell->arena, last_lines(run.out, size));
    ok = ok && judge_output(cell, is_setup ? NULL : &cell->must_print, run.out, error);
    dc_process_result_free(&run);
    return ok;
}

static bool judge_trace(dc_cell *cell, const dc_trace_stamp *stamp, dc_error *error) {
    const dc_freshness freshness = dc_trace_freshness(cell->trace, stamp);
    struct stat status;
    if (freshness == DC_TRACE_MISSING)
        dc_cell_fail(cell, DC_CELL_MISSING_TRACE, "the command left no trace at %s", cell->trace);
    else if (freshness == DC_TRACE_STALE)
        dc_cell_fail(cell, DC_CELL_STALE_TRACE, "%s was not written while the command ran", cell->trace);
    else if (stat(cell->trace, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        dc_cell_fail(cell, DC_CELL_BAD_TRACE, "%s is not a regular file", cell->trace);
    else if (!dc_cell_check_trace(cell))
        return dc_fail_memory(error);
    const dc_result *result = cell->result;
    if (result && result->verdict == DC_FAIL)
        dc_cell_fail(cell, DC_CELL_FINDING, "the trace has %" PRIu64 " finding%s", result->total_findings,
                     result->total_findings == 1 ? "" : "s");
    if (result && result->verdict == DC_ERROR)
        dc_cell_fail(cell, DC_CELL_BAD_TRACE, "%s",
                     result->error ? result->error : "it could not be checked");
    return true;
}

static bool has_finding(const dc_result *result, const char *name) {
    for (int check = 0; check < DC_CHECK_COUNT; check++)
        if (result->findings_by_check[check] && strcmp(name, dc_check_name((dc_check)check)) == 0)
            return true;
    dc_causes causes = 0;
    for (size_t i = 0; i < result->group_count; i++)
        causes |= result->groups[i].first.causes;
    for (size_t cause = 0; dc_cause_name(cause); cause++)
        if ((causes >> cause & 1) && strcmp(name, dc_cause_name(cause)) == 0)
            return true;
    return false;
}

/* A planted fault counts as caught only if nothing else went wrong that would make the run mean nothing. */
static void judge_expectation(dc_cell *cell) {
    bool caught = cell->result && has_finding(cell->result, cell->expect), unsound = false;
    for (int failure = 0; failure < DC_CELL_FAILURE_COUNT; failure++) {
        if (!cell->failures[failure])
            continue;
        if (strcmp(cell->expect, dc_cell_failure_name((dc_cell_failure)failure)) == 0)
            caught = true;
        else
            unsound |= failure == DC_CELL_CRASH || failure == DC_CELL_TIMEOUT || failure == DC_CELL_LIMIT ||
                       failure == DC_CELL_NOT_PRINTED;
    }
    if (!caught)
        dc_cell_fail(cell, DC_CELL_NOT_CAUGHT, "expected the failure \"%s\"", cell->expect);
    else if (!unsound)
        cell->verdict = DC_CELL_CAUGHT;
}

static bool is_cancelled(const dc_suite_options *options) {
    return options->cancel && *options->cancel;
}

bool dc_cell_run(dc_cell *cell, const dc_suite_options *options, dc_error *error) {
    const double started = dc_now();
    const char *log = dc_arena_printf(&cell->arena, "%s/output.log", cell->folder);
    if (!log)
        return dc_fail_memory(error);
    cell->verdict = DC_CELL_PASS;
    bool ok = dc_folder_make(cell->folder, error) &&
              (cell->setup.count == 0 || run_command(cell, &cell->setup, log, options, error));
    if (ok && cell->verdict == DC_CELL_PASS && !is_cancelled(options)) {
        dc_trace_stamp stamp;
        ok = dc_trace_stamp_take(cell->trace, log, &stamp, error) &&
             run_command(cell, &cell->argv, log, options, error);
        if (ok && !cell->failures[DC_CELL_NOT_STARTED] && !is_cancelled(options))
            ok = judge_trace(cell, &stamp, error);
        if (ok && cell->expect)
            judge_expectation(cell);
    }
    if (!ok || is_cancelled(options)) {
        cell->verdict = DC_CELL_NOT_RUN;
        memset(cell->failures, 0, sizeof cell->failures);
    }
    cell->seconds = dc_now() - started;
    return ok;
}
