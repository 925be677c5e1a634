/* Stands in for Criterion in `make mutants-oracle`. Criterion starts the program anew for each test, which
 * takes far longer than most tests do. Here a test ends at its first failed assertion, with no message. */
#ifndef DC_MUTANTS_OWN_QUICK_CRITERION_H
#define DC_MUTANTS_OWN_QUICK_CRITERION_H

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void quick_register(const char *name, void (*test)(void));

#define Test(suite, name)                                                      \
    static void suite##_##name(void);                                          \
    __attribute__((constructor)) static void register_##suite##_##name(void) { \
        quick_register(#suite "/" #name, suite##_##name);                      \
    }                                                                          \
    static void suite##_##name(void)

enum { QUICK_SKIPPED = 77 };

#define cr_skip_test(...) exit(QUICK_SKIPPED)
#define cr_assert_fail(...) exit(EXIT_FAILURE)
#define cr_assert(holds, ...) ((holds) ? (void)0 : exit(EXIT_FAILURE))
#define cr_assert_not(a, ...) cr_assert(!(a))
#define cr_assert_null(a, ...) cr_assert((a) == NULL)
#define cr_assert_not_null(a, ...) cr_assert((a) != NULL)
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b))
#define cr_assert_neq(a, b, ...) cr_assert((a) != (b))
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b))
#define cr_assert_leq(a, b, ...) cr_assert((a) <= (b))
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b))
#define cr_assert_geq(a, b, ...) cr_assert((a) >= (b))
#define cr_assert_float_eq(a, b, margin, ...) cr_assert(fabs((double)(a) - (double)(b)) <= (margin))
#define cr_assert_str_eq(a, b, ...) cr_assert(strcmp(a, b) == 0)
#define cr_assert_str_neq(a, b, ...) cr_assert(strcmp(a, b) != 0)
#define cr_assert_str_empty(a, ...) cr_assert(*(a) == 0)
#define cr_assert_arr_eq(a, b, size, ...) cr_assert(memcmp(a, b, size) == 0)

#define cr_expect cr_assert
#define cr_expect_fail cr_assert_fail
#define cr_expect_not cr_assert_not
#define cr_expect_null cr_assert_null
#define cr_expect_not_null cr_assert_not_null
#define cr_expect_eq cr_assert_eq
#define cr_expect_neq cr_assert_neq
#define cr_expect_lt cr_assert_lt
#define cr_expect_leq cr_assert_leq
#define cr_expect_gt cr_assert_gt
#define cr_expect_geq cr_assert_geq
#define cr_expect_float_eq cr_assert_float_eq
#define cr_expect_str_eq cr_assert_str_eq
#define cr_expect_str_neq cr_assert_str_neq
#define cr_expect_str_empty cr_assert_str_empty
#define cr_expect_arr_eq cr_assert_arr_eq

#endif
