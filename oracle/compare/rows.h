/* How far apart two raw rows for the same position are, and how far rounding alone may take them. */
#ifndef DC_ORACLE_COMPARE_ROWS_H
#define DC_ORACLE_COMPARE_ROWS_H

#include "decodecheck/capture.h"

/* Entries that are the same infinity, or both NaN, are equal. One that is so in only one row is infinitely
 * far from the other. */
typedef struct dc_row_distance {
    double largest; /* of |b - a| */
    int32_t largest_at;
    double shift;    /* the median of b - a; 0 where taking it off would not bring the rows closer */
    double distance; /* the largest |b - a - shift|, plus |shift| at its weight; never above `largest` */
} dc_row_distance;

/* A common shift changes no probability, so it counts only by `shift_weight`. False without memory. */
bool dc_row_distance_of(const float *a, const float *b, size_t vocab, double shift_weight,
                        dc_row_distance *result);

/* The type that a row was computed in: an f32 row may be a half-precision model's, widened. */
dc_dtype dc_row_precision(const float *row, size_t vocab, dc_dtype stored);
/* The default distance above which rows are far apart. */
double dc_default_threshold(const float *row, size_t vocab, dc_dtype precision);

#endif
