/* As scan_cases.h, for the passes of a sampled row. */
#ifndef DC_TESTS_ORACLE_SUMS_CASES_H
#define DC_TESTS_ORACLE_SUMS_CASES_H

#include <stddef.h>

/* With plain loops in double. */
size_t t_sums_disagreements(void);

#endif
