#include "support/fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void dc_error_set(dc_error *error, const char *format, ...) {
    if (!error)
        return;
    dc_error fresh; /* an argument may point into `error` */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *error = fresh;
}

void dc_error_prefix(dc_error *error, const char *format, ...) {
    if (!error)
        return;
    char prefix[sizeof error->message / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof prefix, format, args);
    va_end(args);
    dc_error_set(error, "%s: %s", prefix, error->message);
}
