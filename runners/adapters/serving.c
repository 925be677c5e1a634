#include "runners/adapters/serving.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reports/escape.h"
#include "support/arena.h"
#include "support/files.h"
#include "support/process.h"

/* These names are shared with the Python package. */
#define SPOOL_VARIABLE "DECODECHECK_SPOOL"
#define BACKLOG_VARIABLE "DECODECHECK_BACKLOG"
#define DIGESTS_VARIABLE "DECODECHECK_DIGESTS"
#define INTERPRETER_FILE "python"

enum { MERGER_REFUSED = 2, LONGEST_PATH = 4096 };

bool dc_serving_launch(const dc_record_options *options, const char *folder, dc_launch_end *end,
                       dc_error *error) {
    dc_arena arena = {0};
    const char *const settings[] = {dc_arena_printf(&arena, SPOOL_VARIABLE "=%s", folder),
                                    dc_arena_printf(&arena, BACKLOG_VARIABLE "=%" PRIu64, options->backlog),
                                    options->digests ? DIGESTS_VARIABLE "=1" : DIGESTS_VARIABLE "=", NULL};
    const bool ok = settings[0] && settings[1] ? dc_launch_program(options->argv, settings, end, error)
                                               : dc_fail_memory(error);
    dc_arena_free(&arena);
    return ok;
}

char *dc_serving_interpreter(const char *folder) {
    char *note = dc_path_join(folder, INTERPRETER_FILE);
    char *python = note ? dc_file_read(note, LONGEST_PATH, NULL, NULL) : NULL;
    free(note);
    if (python && python[0]) /* it is empty while it is being written */
        return python;
    free(python);
    return NULL;
}

static void put_lines(FILE *out, char *text) {
    fputc('\n', out);
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        dc_put_text(out, DC_TERMINAL, line);
        fputc('\n', out);
    }
}

static const char *last_line(char *text) {
    size_t size = strlen(text);
    while (size > 0 && text[size - 1] == '\n')
        text[--size] = '\0';
    const char *newline = strrchr(text, '\n');
    return newline ? newline + 1 : text;
}

/* Unless the merger gives its answer, the spools are all that is left of the run, and `keep` is set. */
static bool merge(const char *python, const char *folder, const dc_record_options *options, FILE *report,
                  bool *keep, dc_error *error) {
    const char *const argv[] = {
        python, "-m", DC_MERGER, folder, options->output, options->differences ? "--differences" : NULL,
        NULL};
    dc_process_result result;
    *keep = true;
    if (!dc_launch_may_replace(options->output, error) ||
        !dc_process_run(&(dc_process_spec){.argv = argv}, &result, error))
        return false;
    *keep = result.end != DC_EXITED || (result.status != 0 && result.status != MERGER_REFUSED);
    if (result.out_size > 0)
        put_lines(report, result.out);
    const bool ok = !*keep && result.status == 0;
    if (result.err_size > 0)
        dc_error_set(error, "%s", last_line(result.err));
    else
        dc_process_describe(&result, error);
    dc_process_result_free(&result);
    return ok;
}

static bool fail_without_plugin(const dc_record_options *options, dc_launch_end end, dc_error *error) {
    if (dc_launch_ended_well(options->argv[0], end, error))
        dc_error_set(error, DC_NO_PLUGIN);
    const bool stale = access(options->output, F_OK) == 0;
    return dc_fail_within(error, "no rows were captured, so %s %s", options->output,
                          stale ? "is still that of an earlier run" : "was not written");
}

static bool convert(const dc_record_options *options, dc_launch_end end, const char *folder, FILE *report,
                    bool *keep, dc_error *error) {
    char *python = dc_serving_interpreter(folder);
    if (!python)
        return fail_without_plugin(options, end, error);
    const bool merged = merge(python, folder, options, report, keep, error);
    free(python);
    if (*keep)
        return dc_fail_within(error,
                              "the events are kept in %s, for `python -m " DC_MERGER
                              " FOLDER TRACE`, since their merge failed",
                              folder);
    if (merged)
        return dc_launch_ended_well(options->argv[0], end, error);
    dc_error ending;
    if (!dc_launch_ended_well(options->argv[0], end, &ending))
        dc_error_prefix(error, "%s", ending.message);
    return false;
}

bool dc_record_serving(const dc_record_options *options, FILE *report, dc_error *error) {
    if (!dc_launch_may_replace(options->output, error))
        return false;
    char *folder = dc_launch_make_folder(options->output, error);
    if (!folder)
        return false;
    dc_launch_end end;
    bool keep = false;
    const bool ok = dc_serving_launch(options, folder, &end, error) &&
                    convert(options, end, folder, report, &keep, error);
    if (!keep)
        dc_folder_remove(folder, NULL);
    free(folder);
    return ok;
}
