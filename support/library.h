/* Optional libraries are loaded when a command needs them, so that `check` starts fast and runs without them.
 */
#ifndef DC_SUPPORT_LIBRARY_H
#define DC_SUPPORT_LIBRARY_H

#include "support/fail.h"

/* Opens the first of `names` (NULL-terminated) that loads. The error tells the user to install `package`. */
void *dc_library_open(const char *const *names, const char *package, dc_error *error);
/* Stores the function `name` in the function pointer at `slot`. */
bool dc_library_bind(void *library, const char *name, void *slot, dc_error *error);

#endif
