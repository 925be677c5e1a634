/* "Did you mean": the known name that a mistyped word is closest to. */
#ifndef DC_SUPPORT_NEAREST_H
#define DC_SUPPORT_NEAREST_H

#include <stddef.h>

#include "support/fail.h"

/* Start from {.word = WORD} and offer each known name. */
typedef struct dc_nearest {
    const char *word;
    const char *name; /* the closest so far, or NULL while none is close */
    size_t distance;
} dc_nearest;

void dc_nearest_offer(dc_nearest *nearest, const char *name);

/* Fails with: unknown WHAT "WORD"; did you mean "NAME"? If none of `names` (NULL-terminated) is close, it
 * lists them. */
void dc_error_unknown(dc_error *error, const char *what, const char *word, const char *const *names);
#define dc_fail_unknown(...) (dc_error_unknown(__VA_ARGS__), dc_false())

#endif
