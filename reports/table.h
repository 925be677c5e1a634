/* A table of text cells, printed with aligned columns, as Markdown or as HTML. Cells are escaped. */
#ifndef DC_REPORTS_TABLE_H
#define DC_REPORTS_TABLE_H

#include "reports/escape.h"
#include "support/arena.h"

/* Start from {.columns = N}. The first row is the header. Columns of numbers align right. */
typedef struct dc_table {
    size_t columns;
    char **cells;
    size_t count, capacity;
    dc_arena arena;
    bool failed;
} dc_table;

/* A table that has its header row: DC_TABLE("name", "count"). `titles` ends with NULL. */
dc_table dc_table_titled(const char *const *titles);
#define DC_TABLE(...) dc_table_titled((const char *const[]){__VA_ARGS__, NULL})

/* Adds the next cell, row by row. */
DC_PRINTF(2, 3) void dc_table_cell(dc_table *table, const char *format, ...);
/* Prints the table and frees it. False if a cell could not be stored. */
bool dc_table_print(FILE *out, dc_markup markup, dc_table *table);

#endif
