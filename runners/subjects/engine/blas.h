/* The two matrix products that the engine needs, from OpenBLAS, which is loaded at run time. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_BLAS_H
#define DC_RUNNERS_SUBJECTS_ENGINE_BLAS_H

#include <stddef.h>

#include "support/fail.h"

typedef struct dc_blas {
    void (*sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                  const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
    void (*sgemv)(int order, int transpose, int m, int n, float alpha, const float *a, int lda,
                  const float *x, int incx, float beta, float *y, int incy);
} dc_blas;

/* A map from `in` values to `out` values, stored [in][out], or [out][in] if `transposed`. */
typedef struct dc_linear_map {
    const float *values;
    size_t in, out;
    size_t stride; /* between stored rows */
    bool transposed;
} dc_linear_map;

bool dc_blas_load(dc_blas *blas, dc_error *error);
/* y[out] = x[in] * matrix, by sgemv. */
void dc_blas_row(const dc_blas *blas, const float *x, dc_linear_map matrix, float *y);
/* The same for `count` rows at once, by sgemm, which adds in another order and so rounds differently. */
void dc_blas_rows(const dc_blas *blas, size_t count, const float *x, size_t x_stride, dc_linear_map matrix,
                  float *y, size_t y_stride);

#endif
