/* What the parts of dc_suite_load share. A layer is the top of the file or a choice: an object whose keys add
 * to a cell. */
#ifndef DC_RUNNERS_TOOLS_SUITE_LOADER_H
#define DC_RUNNERS_TOOLS_SUITE_LOADER_H

#include "runners/tools/suite/suite.h"
#include "support/json.h"

typedef struct dc_suite_loader {
    dc_suite *suite;
    dc_arena *arena;
    const dc_suite_options *options;
    const cJSON *root;
    const char *folder;   /* of the file, absolute */
    const char *program;  /* ours */
    const cJSON *culprit; /* the item that an error is about, or NULL */
    dc_error *error;
} dc_suite_loader;

#define dc_suite_refuse(loader, item, ...) ((loader)->culprit = (item), dc_fail((loader)->error, __VA_ARGS__))

/* A member, where null counts as absent. */
static inline const cJSON *dc_suite_member(const cJSON *object, const char *key) {
    const cJSON *item = cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
    return cJSON_IsNull(item) ? NULL : item;
}

/* ---- placeholders.c */

/* A string, number or boolean as text. NULL after an error. */
const char *dc_suite_scalar(dc_suite_loader *loader, const cJSON *item, const char *what);
/* The same with its placeholders replaced. `values` maps names to text. */
const char *dc_suite_expand(dc_suite_loader *loader, const cJSON *item, const char *what,
                            const dc_map *values);
/* Refuses a name that could not stand in a placeholder, or that a built-in one has. */
bool dc_suite_check_name(dc_suite_loader *loader, const cJSON *member);

/* ---- layers.c */

bool dc_suite_check_keys(dc_suite_loader *loader, const cJSON *layer);
/* Adds to `demands`. `object` may be NULL. */
bool dc_suite_read_demands(dc_suite_loader *loader, const cJSON *object, dc_demands *demands);
/* Fills a cell that has its name, choices and folder. A layer that is no object adds nothing. */
bool dc_suite_apply_layers(dc_suite_loader *loader, const cJSON *const *layers, size_t count, dc_cell *cell);

#endif
