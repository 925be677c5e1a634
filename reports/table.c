#include "reports/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void dc_table_cell(dc_table *table, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : dc_arena_alloc(&table->arena, (size_t)length + 1, 1);
    if (!text || !DC_RESERVE(table->cells, table->capacity, table->count + 1)) {
        table->failed = true;
        return;
    }
    va_start(args, format);
    vsnprintf(text, (size_t)length + 1, format, args);
    va_end(args);
    table->cells[table->count++] = text;
}

dc_table dc_table_titled(const char *const *titles) {
    dc_table table = {0};
    for (; titles[table.columns]; table.columns++)
        dc_table_cell(&table, "%s", titles[table.columns]);
    return table;
}

typedef struct column {
    size_t width;
    bool numeric;
} column;

/* In characters. */
static size_t width_of(const char *text) {
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

/* Such as 12, -1.5e-3, 40%, 3/4 or "2.0 s". */
static bool is_number(const char *text) {
    text += *text == '-' || *text == '+' || *text == '<' || *text == '>';
    if (*text < '0' || *text > '9')
        return false;
    const char *unit = text + strspn(text, "0123456789.,/e+-");
    return strlen(unit) <= (*unit == ' ' ? 4u : 1u);
}

static bool is_numeric(const dc_table *table, size_t index) {
    bool any = false;
    for (size_t i = table->columns + index; i < table->count; i += table->columns) {
        const char *cell = table->cells[i];
        if (is_number(cell))
            any = true;
        else if (*cell && strcmp(cell, "-") != 0 && strcmp(cell, "n/a") != 0)
            return false;
    }
    return any;
}

/* Replaces each cell by its escaped form, which is what takes up room, and measures the columns. */
static bool prepare(dc_table *table, dc_markup markup, column *columns) {
    for (size_t i = 0; i < table->columns; i++)
        columns[i] = (column){markup == DC_MARKDOWN ? 3 : 0, is_numeric(table, i)};
    for (size_t i = 0; i < table->count; i++) {
        char *escaped = NULL;
        size_t size;
        FILE *memory = open_memstream(&escaped, &size);
        if (!memory)
            return false;
        dc_put_text(memory, markup, table->cells[i]);
        table->cells[i] = fclose(memory) == 0 && escaped ? dc_arena_text(&table->arena, escaped) : NULL;
        free(escaped);
        if (!table->cells[i])
            return false;
        column *own = &columns[i % table->columns];
        const size_t width = width_of(table->cells[i]);
        own->width = width > own->width ? width : own->width;
    }
    return true;
}

static void print_plain_row(FILE *out, char *const *cells, const column *columns, size_t count) {
    int owed = 0; /* spaces are written only ahead of text, so that no line ends in them */
    for (size_t i = 0; i < count; i++) {
        const int padding = (int)(columns[i].width - width_of(cells[i]));
        owed += columns[i].numeric ? padding : 0;
        if (*cells[i]) {
            fprintf(out, "%*s%s", owed, "", cells[i]);
            owed = 0;
        }
        owed += 2 + (columns[i].numeric ? 0 : padding);
    }
    fputc('\n', out);
}

static void print_markdown_row(FILE *out, char *const *cells, const column *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const int padding = (int)(columns[i].width - width_of(cells[i]));
        const int before = columns[i].numeric ? padding : 0;
        fprintf(out, "| %*s%s%*s ", before, "", cells[i], padding - before, "");
    }
    fputs("|\n", out);
}

static void print_markdown_rule(FILE *out, const column *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fputs("| ", out);
        for (size_t dash = 1; dash < columns[i].width; dash++)
            fputc('-', out);
        fputs(columns[i].numeric ? ": " : "- ", out);
    }
    fputs("|\n", out);
}

static void print_html_row(FILE *out, char *const *cells, const column *columns, size_t count,
                           const char *tag) {
    fputs("<tr>", out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "<%s%s>%s</%s>", tag, columns[i].numeric ? " style=\"text-align:right\"" : "", cells[i],
                tag);
    fputs("</tr>\n", out);
}

static void print_rows(FILE *out, dc_markup markup, const dc_table *table, const column *columns) {
    if (markup == DC_XML)
        fputs("<table>\n", out);
    for (size_t first = 0; first < table->count; first += table->columns) {
        char *const *cells = table->cells + first;
        if (markup == DC_TERMINAL)
            print_plain_row(out, cells, columns, table->columns);
        else if (markup == DC_MARKDOWN)
            print_markdown_row(out, cells, columns, table->columns);
        else
            print_html_row(out, cells, columns, table->columns, first == 0 ? "th" : "td");
        if (markup == DC_MARKDOWN && first == 0)
            print_markdown_rule(out, columns, table->columns);
    }
    if (markup == DC_XML)
        fputs("</table>\n", out);
}

bool dc_table_print(FILE *out, dc_markup markup, dc_table *table) {
    while (table->columns && table->count % table->columns && !table->failed)
        dc_table_cell(table, "%s", "");
    column *columns = dc_arena_alloc(&table->arena, table->columns, sizeof *columns);
    const bool ok = table->columns && columns && !table->failed && prepare(table, markup, columns);
    if (ok)
        print_rows(out, markup, table, columns);
    free(table->cells);
    dc_arena_free(&table->arena);
    *table = (dc_table){.columns = table->columns};
    return ok;
}
