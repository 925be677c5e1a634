/* A report as headings, paragraphs and tables, written once for the terminal, Markdown and HTML.
 * All text is escaped, so it may hold the user's. */
#ifndef DC_REPORTS_PAGE_H
#define DC_REPORTS_PAGE_H

#include "reports/table.h"

/* Start from {.out = ..., .markup = ...}. */
typedef struct dc_page {
    FILE *out;
    dc_markup markup;
    bool started;
    bool failed; /* something was left out for want of memory */
} dc_page;

DC_PRINTF(2, 3) void dc_page_heading(dc_page *page, const char *format, ...);
DC_PRINTF(2, 3) void dc_page_paragraph(dc_page *page, const char *format, ...);
/* Lines whose breaks and spaces matter. */
void dc_page_block(dc_page *page, const char *text);
/* Prints the table and frees it. */
void dc_page_table(dc_page *page, dc_table *table);

/* A short text, returned by value so that it can stand among printf's arguments: dc_fixed(x, 2).text. */
typedef struct dc_figure {
    char text[64];
} dc_figure;

/* Each gives "n/a" for NaN. */
dc_figure dc_fixed(double value, int decimals);
dc_figure dc_significant(double value, int digits);
dc_figure dc_percent(double share);
dc_figure dc_range(double low, double high, int decimals);

/* The ending of a plural: "" for 1, or else "s". */
static inline const char *dc_plural(unsigned long long count) {
    return count == 1 ? "" : "s";
}

#endif
