#include "runners/tools/suite/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runners/tools/suite/report.h"
#include "support/files.h"
#include "support/output.h"

static const char *absolute(dc_arena *arena, const char *path) {
    if (*path == '/')
        return path;
    char *here = realpath(".", NULL);
    const char *joined = here ? dc_arena_printf(arena, "%s/%s", here, path) : NULL;
    free(here);
    return joined;
}

bool dc_suite_output_name(const char *folder, dc_suite_output *output, dc_error *error) {
    *output = (dc_suite_output){.folder = folder};
    if (!*folder)
        return dc_fail(error, "the output folder has no name");
    dc_arena *arena = &output->arena;
    char date[32];
    const time_t now = time(NULL);
    struct tm parts;
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", gmtime_r(&now, &parts));
    const char *base = absolute(arena, folder);
    output->run_folder = base ? dc_arena_printf(arena, "%s/run-%s-%ld", base, date, (long)getpid()) : NULL;
    output->marker = dc_arena_printf(arena, "%s/.decodecheck-suite", folder);
    output->summary = dc_arena_printf(arena, "%s/summary.txt", folder);
    output->junit = dc_arena_printf(arena, "%s/junit.xml", folder);
    return (output->run_folder && output->marker && output->summary && output->junit) ||
           dc_fail(error, "%s: %s", folder, strerror(errno));
}

static bool is_ours(const dc_suite_output *output) {
    return access(output->marker, F_OK) == 0;
}

void dc_suite_output_clear(const dc_suite_output *output) {
    if (is_ours(output)) {
        remove(output->summary);
        remove(output->junit);
    }
}

/* Other files may share the folder, as long as none would be replaced. */
bool dc_suite_output_claim(const dc_suite_output *output, dc_error *error) {
    const char *const reports[] = {output->summary, output->junit};
    for (size_t i = 0; !is_ours(output) && i < DC_COUNT(reports); i++) {
        struct stat status;
        if (lstat(reports[i], &status) == 0)
            return dc_fail(error,
                           "%s exists and is not from a suite; move it, or choose another folder with -o",
                           reports[i]);
    }
    return dc_folder_make(output->folder, error) && dc_file_write(output->marker, "", 0, error);
}

static bool write_report(const char *path, const dc_suite *suite, dc_suite_format format, dc_error *error) {
    dc_output draft;
    if (!dc_output_begin(&draft, path, DC_ONE_FILE, error))
        return false;
    FILE *out = fopen(draft.path, "w");
    const bool written = out && dc_report_suite(out, suite, format) && !ferror(out);
    const bool finished =
        (out && fclose(out) == 0 && written) || dc_fail(error, "%s: %s", path, strerror(errno));
    return dc_output_end(&draft, finished, error);
}

bool dc_suite_output_write(const dc_suite_output *output, const dc_suite *suite, dc_error *error) {
    return write_report(output->summary, suite, DC_SUITE_TEXT, error) &&
           write_report(output->junit, suite, DC_SUITE_JUNIT, error);
}
