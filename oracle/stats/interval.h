/* A confidence interval for a ratio of two totals, such as accepted / proposed.
 *
 * The rounds of one request are not independent (an easy prompt is easy throughout), so the unit is the
 * request: this is the ratio estimator's standard error, with Student's t for the few requests of a test. */
#ifndef DC_ORACLE_STATS_INTERVAL_H
#define DC_ORACLE_STATS_INTERVAL_H

#include <stdint.h>

/* Sums over requests of y, x and their products. Zeroed is empty. */
typedef struct dc_ratio {
    uint64_t count;
    double y, x, yy, xy, xx;
} dc_ratio;

/* Both ends are NaN if there is none. */
typedef struct dc_interval {
    double low, high;
} dc_interval;

void dc_ratio_add(dc_ratio *ratio, double y, double x);
/* The 95% interval of sum(y) / sum(x), clipped to [least, most]. It takes two requests. */
dc_interval dc_ratio_interval(const dc_ratio *ratio, double least, double most);
/* The t for which Student's distribution puts 95% within [-t, t]. `freedom` is at least 1. */
double dc_student_95(uint64_t freedom);

#endif
