#include "reports/page.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

static void start_element(dc_page *page) {
    if (page->started && page->markup != DC_XML)
        fputc('\n', page->out);
    page->started = true;
}

DC_PRINTF(4, 0)
static void put_element(dc_page *page, const char *open, const char *close, const char *format,
                        va_list args) {
    char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (memory)
        vfprintf(memory, format, args);
    if (memory && fclose(memory) == 0 && text) {
        start_element(page);
        fputs(open, page->out);
        dc_put_text(page->out, page->markup, text);
        fprintf(page->out, "%s\n", close);
    } else {
        page->failed = true;
    }
    free(text);
}

void dc_page_heading(dc_page *page, const char *format, ...) {
    static const char *const OPEN[] = {[DC_TERMINAL] = "== ", [DC_MARKDOWN] = "### ", [DC_XML] = "<h2>"};
    va_list args;
    va_start(args, format);
    put_element(page, OPEN[page->markup], page->markup == DC_XML ? "</h2>" : "", format, args);
    va_end(args);
}

void dc_page_paragraph(dc_page *page, const char *format, ...) {
    const bool html = page->markup == DC_XML;
    va_list args;
    va_start(args, format);
    put_element(page, html ? "<p>" : "", html ? "</p>" : "", format, args);
    va_end(args);
}

void dc_page_block(dc_page *page, const char *text) {
    start_element(page);
    if (page->markup == DC_XML) {
        fputs("<pre>", page->out);
        dc_put_lines(page->out, DC_XML, "", text);
        fputs("</pre>\n", page->out);
    } else {
        /* Markdown shows indented lines as they are, and no text within them can end the block. */
        dc_put_lines(page->out, DC_TERMINAL, "    ", text);
    }
}

void dc_page_table(dc_page *page, dc_table *table) {
    start_element(page);
    page->failed |= !dc_table_print(page->out, page->markup, table);
}

DC_PRINTF(2, 3) static dc_figure figure_of(bool known, const char *format, ...) {
    dc_figure figure = {"n/a"};
    va_list args;
    va_start(args, format);
    if (known)
        vsnprintf(figure.text, sizeof figure.text, format, args);
    va_end(args);
    return figure;
}

dc_figure dc_fixed(double value, int decimals) {
    return figure_of(!isnan(value), "%.*f", decimals, value);
}

dc_figure dc_significant(double value, int digits) {
    const bool needs_exponent = fabs(value) >= pow(10, digits) - 0.5;
    if (needs_exponent && fabs(value) < 1e15)
        return dc_fixed(value, 0);
    return figure_of(!isnan(value), "%.*g", digits, value);
}

dc_figure dc_percent(double share) {
    return figure_of(!isnan(share), "%.1f%%", 100 * share);
}

dc_figure dc_range(double low, double high, int decimals) {
    return figure_of(!isnan(low), "%.*f to %.*f", decimals, low, decimals, high);
}
