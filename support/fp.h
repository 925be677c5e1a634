/* An engine linked with -ffast-math flushes denormals in the whole process, and any caller may have changed
 * the rounding or unmasked a trap. The oracle's answers must not depend on that. */
#ifndef DC_SUPPORT_FP_H
#define DC_SUPPORT_FP_H

#include <fenv.h>

static inline fenv_t dc_fp_enter(void) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

static inline void dc_fp_leave(const fenv_t *callers) {
    fesetenv(callers);
}

/* The first line of each public function that reads or judges: the default floating-point environment holds
 * until it returns, and then the caller's again. */
#define DC_DEFAULT_FP const fenv_t callers_fp __attribute__((cleanup(dc_fp_leave), unused)) = dc_fp_enter()

#endif
