/* The ratio rule: a draft x is accepted if and only if q(x) > 0 and u * q(x) < p(x). A rejected draft is
 * corrected from the residual max(p - q, 0), or from p if that is empty.
 *
 * This is the rule as the oracle holds an engine to it, with p known only between two values. It shares
 * nothing with seam.c, which engines call. */
#ifndef DC_REFERENCE_ACCEPT_RATIO_H
#define DC_REFERENCE_ACCEPT_RATIO_H

#include "decodecheck/capture.h"

typedef struct dc_ratio_test {
    double least, p, greatest; /* the draft's p: ours, between what a correct engine could make of it */
    double q;
    dc_uniform u; /* not drawn: it could have been anything in [0, 1) */
} dc_ratio_test;

bool dc_ratio_must_accept(dc_ratio_test test);
bool dc_ratio_must_reject(dc_ratio_test test);

#endif
