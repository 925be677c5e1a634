#include "mutants/campaign/survivors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/output.h"

static bool read_survivors(dc_survivors *survivors, dc_error *error) {
    static const char *const KEYS[] = {"version", "survivors", NULL};
    const cJSON *version = cJSON_GetObjectItemCaseSensitive(survivors->root, "version");
    const cJSON *names = cJSON_GetObjectItemCaseSensitive(survivors->root, "survivors");
    int64_t number;
    if (!cJSON_IsObject(names))
        return dc_fail(error, "a file of survivors has the form {\"survivors\": {\"ID\": \"NAME\"}}");
    if ((version && !dc_json_read_int(version, "version", 1, 1, &number, error)) ||
        !dc_json_known_keys(survivors->root, KEYS, error))
        return false;
    for (const cJSON *item = names->child; item; item = item->next)
        if (!cJSON_IsString(item) || strlen(item->string) != 8 ||
            strspn(item->string, "0123456789abcdef") != 8)
            return dc_fail(error,
                           "\"%s\" must be a mutant's id, as --list gives it, with its name as a string",
                           item->string);
    survivors->names = names;
    return true;
}

bool dc_survivors_load(dc_survivors *survivors, const char *path, bool updating, dc_error *error) {
    *survivors = (dc_survivors){.path = path, .updating = updating};
    if (updating && access(path, F_OK) != 0)
        return true;
    survivors->root = dc_json_load(path, error);
    return survivors->root && (read_survivors(survivors, error) || dc_fail_within(error, "%s", path));
}

bool dc_survivors_list(const dc_survivors *survivors, const dc_mutant *mutant) {
    return cJSON_GetObjectItemCaseSensitive(survivors->names, mutant->id) != NULL;
}

/* Whether a stored entry outlives a run that did not store it again. */
static bool stays(const dc_mutants *set, const cJSON *entry) {
    const char *name = entry->valuestring;
    char path[1024];
    snprintf(path, sizeof path, "%.*s", (int)strcspn(name, ":"), name);
    bool file_was_searched = false;
    for (const dc_mutant *mutant = set->items; mutant < set->items + set->count; mutant++) {
        if (strcmp(mutant->id, entry->string) == 0)
            return !mutant->selected;
        file_was_searched |=
            mutant->kind != DC_PATCH && strcmp(set->sources[mutant->edits->source].path, path) == 0;
    }
    const bool is_patch = strncmp(name + strlen(path), ": patch ", strlen(": patch ")) == 0;
    return (is_patch || !file_was_searched) && access(path, F_OK) == 0;
}

typedef struct survivor {
    const char *id, *name;
} survivor;

static int compare_names(const void *first, const void *second) {
    return strcmp(((const survivor *)first)->name, ((const survivor *)second)->name);
}

/* One entry a line, sorted, so that a change reads well as a diff. Malloc'd; NULL without memory. */
static char *render(survivor *items, size_t count) {
    qsort(items, count, sizeof *items, compare_names);
    cJSON *root = cJSON_CreateObject();
    bool ok = dc_json_int(root, "version", 1);
    cJSON *names = dc_json_object(root, "survivors");
    for (size_t i = 0; ok && i < count; i++)
        if (!cJSON_GetObjectItemCaseSensitive(names, items[i].id))
            ok = dc_json_text(names, items[i].id, items[i].name);
    char *text = ok && names ? cJSON_Print(root) : NULL;
    cJSON_Delete(root);
    return text;
}

static bool replace_file(const char *path, const char *text, dc_arena *arena, dc_error *error) {
    const char *lines = dc_arena_printf(arena, "%s\n", text);
    return lines ? dc_output_write(path, lines, strlen(lines), error) : dc_fail_memory(error);
}

bool dc_survivors_update(const dc_survivors *survivors, const dc_mutants *set, const bool *survived,
                         dc_error *error) {
    dc_arena arena = {NULL};
    survivor *items =
        dc_arena_alloc(&arena, set->count + (size_t)cJSON_GetArraySize(survivors->names), sizeof *items);
    if (!items)
        return dc_fail_memory(error);
    size_t count = 0;
    for (const cJSON *entry = survivors->names ? survivors->names->child : NULL; entry; entry = entry->next)
        if (stays(set, entry))
            items[count++] = (survivor){entry->string, entry->valuestring};
    for (size_t i = 0; i < set->count; i++)
        if (survived[i])
            items[count++] = (survivor){set->items[i].id, set->items[i].name};
    char *text = render(items, count);
    if (!text)
        dc_error_set(error, "out of memory");
    const bool ok = text && replace_file(survivors->path, text, &arena, error);
    free(text);
    dc_arena_free(&arena);
    return ok;
}

void dc_survivors_free(dc_survivors *survivors) {
    cJSON_Delete(survivors->root);
}
