#include "oracle/stats/spread.h"

#include <stdlib.h>

static int by_value(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

dc_spread dc_spread_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return (dc_spread){(values[(count - 1) / 2] + values[count / 2]) / 2, values[0], values[count - 1]};
}
