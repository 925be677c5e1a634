/* Whole files and folders. Errors name the path. Returned text is malloc'd. */
#ifndef DC_SUPPORT_FILES_H
#define DC_SUPPORT_FILES_H

#include <stddef.h>

#include "support/fail.h"

/* The bytes, with a NUL behind them. `size` may be NULL. A file above `limit` bytes is an error. */
char *dc_file_read(const char *path, size_t limit, size_t *size, dc_error *error);
bool dc_file_write(const char *path, const void *bytes, size_t size, dc_error *error);
/* Like mkdir -p. */
bool dc_folder_make(const char *path, dc_error *error);
/* A new, private folder under $TMPDIR. */
char *dc_folder_temporary(dc_error *error);
/* Like rm -rf; follows no link. */
bool dc_folder_remove(const char *path, dc_error *error);
/* "FOLDER/NAME", or NAME if it is absolute. NULL without memory. */
char *dc_path_join(const char *folder, const char *name);
/* The folder that holds `path`; "." if it names none. NULL without memory. */
char *dc_path_folder(const char *path);
/* The rest of `path` after `folder` ("" for the folder itself), or NULL if it is elsewhere. Both are real. */
const char *dc_path_below(const char *folder, const char *path);
/* The running program's absolute path. */
char *dc_path_of_program(dc_error *error);

#endif
