/* Seeded comparisons of the vector code with the plain reference. They need no test framework, so that
 * `make test-arm` can run them under emulation. Each takes an index of dc_kernels_at, and returns the number
 * of disagreements. */
#ifndef DC_TESTS_ORACLE_SCAN_CASES_H
#define DC_TESTS_ORACLE_SCAN_CASES_H

#include "oracle/evidence/scan.h"

size_t t_scan_disagreements(size_t width, dc_dtype dtype);
size_t t_widen_disagreements(size_t width, dc_dtype dtype);
/* Both ways: a proof of a logit that the reference refuses, and none of an ordinary one that has its bits. */
size_t t_proof_disagreements(size_t width, dc_dtype dtype);
/* A proof, or a distance, that the reference does not give; or too few proofs of inexact logits. */
size_t t_near_proof_disagreements(size_t width, dc_dtype dtype);

#endif
