/* The vector code's tests as a plain program, for `make test-arm`. */
#include <stdio.h>

#include "tests/oracle/scan_cases.h"
#include "tests/oracle/sums_cases.h"

int main(void) {
    int failed = 0, passed = 0;
    for (dc_dtype dtype = DC_F32; dtype <= DC_BF16; dtype++) {
        const dc_kernels *kernels = dc_kernels_at(0);
        const size_t wrong = t_scan_disagreements(0, dtype) + t_widen_disagreements(0, dtype) +
                             t_proof_disagreements(0, dtype) + t_near_proof_disagreements(0, dtype);
        printf("%s %s, %s\n", wrong ? "FAIL" : "ok", dc_kernels_name(kernels), dc_dtype_name(dtype));
        failed += wrong != 0;
        passed += wrong == 0;
    }
    const bool sums_agree = t_sums_disagreements() == 0;
    printf("%s sums\n", sums_agree ? "ok" : "FAIL");
    failed += !sums_agree;
    passed += sums_agree;
    printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
