/* Filling a dc_error. Each returns false, for `return dc_fail(...)`. `error` may be NULL. */
#ifndef DC_SUPPORT_FAIL_H
#define DC_SUPPORT_FAIL_H

#include <stdbool.h>

#include "decodecheck/error.h"

#define DC_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
// NOLINTNEXTLINE(bugprone-sizeof-expression): the items may be pointers
#define DC_COUNT(array) (sizeof(array) / sizeof *(array))

DC_PRINTF(2, 3) void dc_error_set(dc_error *error, const char *format, ...);
/* Puts "TEXT: " ahead of the message. */
DC_PRINTF(2, 3) void dc_error_prefix(dc_error *error, const char *format, ...);

/* Macros over an inline function, so that static analysis sees the false. */
static inline bool dc_false(void) {
    return false;
}
#define dc_fail(...) (dc_error_set(__VA_ARGS__), dc_false())
#define dc_fail_within(...) (dc_error_prefix(__VA_ARGS__), dc_false())
#define dc_fail_memory(error) dc_fail(error, "out of memory")

#endif
