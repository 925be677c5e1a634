#include "runners/cli/report.h"

#include <string.h>

#include "support/json.h"

static bool format_is(const dc_args *args, const char *format) {
    return strcmp(dc_arg(args, "format", "text"), format) == 0;
}

bool dc_wants_json(const dc_args *args) {
    return format_is(args, "json");
}

dc_page dc_report_page(const dc_args *args) {
    dc_progress_done();
    return (dc_page){.out = stdout, .markup = format_is(args, "markdown") ? DC_MARKDOWN : DC_TERMINAL};
}

int dc_end_page(const dc_page *page, int status) {
    return page->failed ? dc_complain("out of memory while writing the report") : status;
}

int dc_end_json(cJSON *root, int status) {
    dc_progress_done();
    return dc_json_print(stdout, root) ? status : dc_complain("out of memory while writing the report");
}

void dc_print_error_json(const dc_args *args, const char *message) {
    if (!dc_wants_json(args))
        return;
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_text(root, "verdict", "error");
    dc_json_text(root, "error", message);
    dc_end_json(root, DC_EXIT_ERROR);
}

int dc_report_error(const dc_args *args, const char *message) {
    dc_print_error_json(args, message);
    return dc_complain("%s", message);
}

void dc_show_warning(void *user, const char *message) {
    (void)user;
    dc_complain("warning: %s", message);
}

void dc_show_reading(void *user, const char *trace, size_t line) {
    (void)user;
    if (line % 64 == 0)
        dc_progress("reading line %zu of %s", line, trace);
}
