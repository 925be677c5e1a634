/* cJSON without its traps: numbers that read back exactly, non-finite values, valid UTF-8, strict ends. */
#ifndef DC_SUPPORT_JSON_H
#define DC_SUPPORT_JSON_H

#include <cjson/cJSON.h>
#include <stdint.h>
#include <stdio.h>

#include "support/fail.h"

/* ---- Writing. Each adds to an object, or to an array if `key` is NULL, and returns the new item.
 * Without memory it returns NULL and marks the parent, so that dc_json_print refuses the whole document. */

cJSON *dc_json_add(cJSON *parent, const char *key, cJSON *item);
cJSON *dc_json_object(cJSON *parent, const char *key);
cJSON *dc_json_array(cJSON *parent, const char *key);
/* NULL gives null. A byte that is not UTF-8 becomes U+FFFD. */
cJSON *dc_json_text(cJSON *parent, const char *key, const char *text);
cJSON *dc_json_bool(cJSON *parent, const char *key, bool value);
cJSON *dc_json_int(cJSON *parent, const char *key, int64_t value);
/* The shortest digits that read back as the same value; "nan", "inf" and "-inf" as strings. */
cJSON *dc_json_double(cJSON *parent, const char *key, double value);
cJSON *dc_json_float(cJSON *parent, const char *key, float value);
/* Prints one line and deletes `root`. False if any part of it could not be made. */
bool dc_json_print(FILE *out, cJSON *root);

/* ---- Reading files that people write. */

/* Allows a BOM; refuses trailing text and repeated keys. Errors have the form "PATH:LINE: cause". */
cJSON *dc_json_load(const char *path, dc_error *error);
/* Puts "PATH:LINE: " ahead of the error, for an item of the unchanged tree that dc_json_load gave. False. */
bool dc_json_fail_at(const char *path, const cJSON *root, const cJSON *item, dc_error *error);
/* The first member that is not in `keys` (NULL-terminated), or NULL. */
const cJSON *dc_json_unknown_member(const cJSON *object, const char *const *keys);
/* Refuses a member that is not in `keys` (NULL-terminated), and names the nearest one. */
bool dc_json_known_keys(const cJSON *object, const char *const *keys, dc_error *error);
/* The same, and refuses a key that is given twice, for a tree that did not come from dc_json_load. */
bool dc_json_distinct_keys(const cJSON *object, const char *const *keys, dc_error *error);
/* A whole number, also one written 3.0, within [low, high]. `what` names it in an error. */
bool dc_json_read_int(const cJSON *item, const char *what, int64_t low, int64_t high, int64_t *value,
                      dc_error *error);

#endif
