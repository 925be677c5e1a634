/* Seeded comparisons of the vector code with the plain reference. They need no test framework, so that
 * `make test-arm` can run them under emulation. Each returns the number of disagreements. */
#ifndef DC_TESTS_ORACLE_SCAN_CASES_H
#define DC_TESTS_ORACLE_SCAN_CASES_H

#include "oracle/evidence/scan.h"

size_t t_scan_disagreements(const dc_kernels *kernels, dc_dtype dtype);
size_t t_widen_disagreements(const dc_kernels *kernels, dc_dtype dtype);
/* Both ways: a proof of a logit that the reference refuses, and none of an ordinary one that has its bits. */
size_t t_proof_disagreements(const dc_kernels *kernels, dc_dtype dtype);

#endif
