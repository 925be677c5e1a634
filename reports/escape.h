/* Users' text stays text: everything that comes from a trace, a source file or a program goes through here.
 */
#ifndef DC_REPORTS_ESCAPE_H
#define DC_REPORTS_ESCAPE_H

#include <stdarg.h>
#include <stdio.h>

#include "support/fail.h"

/* In all three, control characters, direction overrides and bytes that are not UTF-8 come out as visible
 * escapes such as \x1b. */
typedef enum dc_markup {
    DC_TERMINAL,
    DC_MARKDOWN, /* inline, also within a table cell */
    DC_XML       /* and HTML; element text or a quoted attribute */
} dc_markup;

/* On one line: a newline is escaped too. */
void dc_put_text(FILE *out, dc_markup markup, const char *text);
/* Keeps newlines and tabs, and starts each line with `indent`. Ends with a newline unless `text` is empty. */
void dc_put_lines(FILE *out, dc_markup markup, const char *indent, const char *text);
/* The line "decodecheck: MESSAGE", for a terminal. */
DC_PRINTF(2, 0) void dc_put_message(FILE *out, const char *format, va_list args);

#endif
