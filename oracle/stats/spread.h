/* The median and range of some values. */
#ifndef DC_ORACLE_STATS_SPREAD_H
#define DC_ORACLE_STATS_SPREAD_H

#include <stddef.h>

typedef struct dc_spread {
    double median, low, high;
} dc_spread;

/* Sorts `values`, of which there is at least one, and none NaN. */
dc_spread dc_spread_of(double *values, size_t count);

#endif
