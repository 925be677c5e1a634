/* What reporting commands share: --format text|json|markdown, and their messages. */
#ifndef DC_CLI_REPORT_H
#define DC_CLI_REPORT_H

#include <cjson/cJSON.h>

#include "reports/page.h"
#include "runners/cli/cli.h"

#define DC_FORMAT_OPTION \
    { "format", "text|json|markdown", "the form of the report (default: text)", 0 }

bool dc_wants_json(const dc_args *args);
/* A page on standard output, in the chosen format. */
dc_page dc_report_page(const dc_args *args);

/* Each returns `status`, or DC_EXIT_ERROR if the report could not be made. The second deletes `root`. */
int dc_end_page(const dc_page *page, int status);
int dc_end_json(cJSON *root, int status);

/* Under --format json, prints an object with the message. For dc_command.on_bad_usage. */
void dc_print_error_json(const dc_args *args, const char *message);
/* Does that and complains. Returns DC_EXIT_ERROR. */
int dc_report_error(const dc_args *args, const char *message);

/* Callbacks for the reading of traces. */
void dc_show_warning(void *user, const char *message);
void dc_show_reading(void *user, const char *trace, size_t line);

#endif
