#include "bench/engine/rig.h"

#include <stdlib.h>
#include <time.h>

void rig_fail(const dc_error *error) {
    dc_put_lines(stderr, DC_TERMINAL, "", error ? error->message : "out of memory");
    exit(2);
}

void rig_open(rig *self, char *const paths[3]) {
    dc_error error;
    dc_workload unused;
    dc_workload_init(&unused);
    self->fixture = paths[0];
    rig_require(dc_models_open(&self->models, &unused, paths[1], paths[2], &error), &error);
}

void rig_workload(const rig *self, const char *const *layers, dc_workload *workload) {
    dc_error error;
    dc_workload_init(workload);
    rig_require(dc_workload_apply_file(workload, self->fixture, &error), &error);
    for (; *layers; layers++)
        rig_require(dc_workload_apply_text(workload, *layers, &error), &error);
    rig_require(dc_models_fit(&self->models, workload, &error), &error);
}

double rig_cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double rig_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

dc_table rig_table(const char *const *header) {
    dc_table table = {0};
    while (header[table.columns])
        table.columns++;
    for (size_t i = 0; header[i]; i++)
        dc_table_cell(&table, "%s", header[i]);
    return table;
}

void rig_print(dc_table *table) {
    rig_require(dc_table_print(stdout, DC_MARKDOWN, table), NULL);
    putchar('\n');
    fflush(stdout);
}
