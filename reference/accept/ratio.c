#include "reference/accept/ratio.h"

bool dc_ratio_must_accept(dc_ratio_test test) {
    return test.q > 0 && (test.u.drawn ? test.u.value : 1) * test.q < test.least;
}

bool dc_ratio_must_reject(dc_ratio_test test) {
    return test.q == 0 || (test.u.drawn ? test.u.value : 0) * test.q >= test.greatest;
}
