#include "runners/subjects/engine/blas.h"

#include "support/library.h"

/* Fixed by the CBLAS standard. */
enum { ROW_MAJOR = 101, AS_STORED = 111, TRANSPOSED = 112 };

bool dc_blas_load(dc_blas *blas, dc_error *error) {
    static const char *const names[] = {"libopenblas.so.0",
                                        "libopenblas.so",
                                        "libopenblas.dylib",
                                        "/opt/homebrew/opt/openblas/lib/libopenblas.dylib",
                                        "/usr/local/opt/openblas/lib/libopenblas.dylib",
                                        NULL};
    /* Never closed: the library owns a thread pool, and loading it again costs nothing. */
    void *library = dc_library_open(names, "OpenBLAS (Debian: libopenblas-dev; Homebrew: openblas)", error);
    return library && dc_library_bind(library, "cblas_sgemm", &blas->sgemm, error) &&
           dc_library_bind(library, "cblas_sgemv", &blas->sgemv, error);
}

void dc_blas_row(const dc_blas *blas, const float *x, dc_linear_map matrix, float *y) {
    const int in = (int)matrix.in, out = (int)matrix.out, stride = (int)matrix.stride;
    /* Some versions scale y by a beta of 0 instead of overwriting it, which would keep a stale NaN. */
    for (int i = 0; i < out; i++)
        y[i] = 0;
    if (matrix.transposed)
        blas->sgemv(ROW_MAJOR, AS_STORED, out, in, 1, matrix.values, stride, x, 1, 1, y, 1);
    else
        blas->sgemv(ROW_MAJOR, TRANSPOSED, in, out, 1, matrix.values, stride, x, 1, 1, y, 1);
}

void dc_blas_rows(const dc_blas *blas, size_t count, const float *x, size_t x_stride, dc_linear_map matrix,
                  float *y, size_t y_stride) {
    blas->sgemm(ROW_MAJOR, AS_STORED, matrix.transposed ? TRANSPOSED : AS_STORED, (int)count, (int)matrix.out,
                (int)matrix.in, 1, x, (int)x_stride, matrix.values, (int)matrix.stride, 0, y, (int)y_stride);
}
