#include "mutants/mutant.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/files.h"
#include "support/map.h"
#include "support/rng.h"

enum { MAX_SOURCE = 64 << 20 };

const char *dc_operator_name(dc_operator kind) {
    static const char *const NAMES[DC_OPERATOR_COUNT] = {
        "break-continue", "drop-operand", "force-condition", "delete-statement", "delete-guard",
        "boundary",       "equality",     "arithmetic",      "constant",         "min-max",
        "patch",          "any-all",      "cumprod-cumsum",  "slice-end",        "drop-clone"};
    return NAMES[kind];
}

static const char *path_from_root(dc_mutants *set, const char *path, dc_error *error) {
    char *real = realpath(path, NULL);
    const char *below = real ? dc_path_below(set->root, real) : NULL;
    const char *relative = NULL;
    struct stat status;
    if (!real || stat(real, &status) != 0)
        dc_error_set(error, "%s: %s", path, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        dc_error_set(error, "%s: not a file", path);
    else if (!below)
        dc_error_set(error,
                     "%s is outside the current folder, and only that is copied: run from one that holds it",
                     real);
    else if (!(relative = dc_arena_text(&set->arena, below)))
        dc_error_set(error, "out of memory");
    free(real);
    return relative;
}

bool dc_mutants_load_source(dc_mutants *set, const char *path, size_t *index, dc_error *error) {
    dc_source_file source = {.path = path_from_root(set, path, error)};
    if (!source.path)
        return false;
    for (*index = 0; *index < set->source_count; ++*index)
        if (strcmp(set->sources[*index].path, source.path) == 0)
            return true;
    char *text = dc_file_read(path, MAX_SOURCE, &source.size, error);
    if (!text)
        return false;
    source.text = dc_arena_copy(&set->arena, text, source.size + 1, 1);
    source.language = dc_language_of(source.path);
    free(text);
    if (!source.text || !DC_RESERVE(set->sources, set->source_capacity, set->source_count + 1))
        return dc_fail_memory(error);
    if (strlen(source.text) != source.size)
        return dc_fail(error, "%s: not a text file, or UTF-16", path);
    set->sources[set->source_count++] = source;
    return true;
}

bool dc_mutants_add(dc_mutants *set, const dc_mutant *mutant) {
    const dc_edit *edits = dc_arena_copy(&set->arena, mutant->edits, mutant->edit_count, sizeof *edits);
    if (!edits || !mutant->name || !DC_RESERVE(set->items, set->capacity, set->count + 1))
        return false;
    set->items[set->count] = *mutant;
    set->items[set->count].edits = edits;
    set->items[set->count++].selected = true;
    return true;
}

static int compare_sizes(size_t a, size_t b) {
    return (a > b) - (a < b);
}

/* In the order of the sources, the wider edit first. 0 for two sites that give the same text. */
static int compare_mutants(const void *first, const void *second) {
    const dc_mutant *a = first, *b = second;
    int order = compare_sizes(a->edits->source, b->edits->source);
    order = order ? order : compare_sizes(a->edits->start, b->edits->start);
    order = order ? order : compare_sizes(b->edits->end, a->edits->end);
    order = order ? order : strcmp(a->edits->replacement, b->edits->replacement);
    return order || !(a->patch || b->patch) ? order : strcmp(a->name, b->name);
}

static char *without_space(dc_arena *arena, const char *text) {
    char *packed = dc_arena_alloc(arena, strlen(text) + 1, 1);
    for (char *at = packed; at && *text; text++)
        if (!isspace((unsigned char)*text))
            *at++ = *text;
    return packed;
}

typedef struct namesakes {
    size_t count, numbered;
} namesakes;

static namesakes *namesakes_of(dc_map *names, dc_arena *arena, const char *name) {
    const char *key = without_space(arena, name);
    dc_map_entry *entry = key ? dc_map_insert(names, key) : NULL;
    if (entry && !entry->value)
        entry->value = dc_arena_alloc(arena, 1, sizeof(namesakes));
    return entry ? entry->value : NULL;
}

/* The first of several is numbered too: a config that named it alone then fails as ambiguous, and cannot
 * come to mean the newcomer. */
static bool number_namesakes(dc_mutants *set, dc_map *names, dc_arena *arena) {
    for (size_t i = 0; i < set->count; i++) {
        namesakes *group = namesakes_of(names, arena, set->items[i].name);
        if (!group)
            return false;
        group->count++;
    }
    for (size_t i = 0; i < set->count; i++) {
        dc_mutant *mutant = &set->items[i];
        namesakes *group = namesakes_of(names, arena, mutant->name);
        if (group && group->count > 1)
            mutant->name = dc_arena_printf(&set->arena, "%s #%zu", mutant->name, ++group->numbered);
        const char *key = group && mutant->name ? without_space(arena, mutant->name) : NULL;
        if (!key)
            return false;
        snprintf(mutant->id, sizeof mutant->id, "%08x", (unsigned)(dc_hash(key, strlen(key)) >> 32));
    }
    return true;
}

bool dc_mutants_finish(dc_mutants *set) {
    if (set->count == 0)
        return true;
    qsort(set->items, set->count, sizeof *set->items, compare_mutants);
    size_t kept = 1;
    for (size_t i = 1; i < set->count; i++)
        if (compare_mutants(&set->items[kept - 1], &set->items[i]) != 0)
            set->items[kept++] = set->items[i];
    set->count = kept;
    dc_map names = {.entries = NULL};
    dc_arena arena = {NULL};
    const bool ok = number_namesakes(set, &names, &arena);
    dc_map_free(&names, NULL);
    dc_arena_free(&arena);
    return ok;
}

void dc_mutants_free(dc_mutants *set) {
    free(set->sources);
    free(set->items);
    free(set->unparsed);
    dc_arena_free(&set->arena);
}

static bool find_packed(const dc_mutants *set, dc_arena *arena, const char *selector, size_t *index,
                        dc_error *error) {
    const char *wanted = without_space(arena, selector);
    size_t found = 0, other = 0;
    for (size_t i = 0; i < set->count; i++) {
        const char *name = without_space(arena, set->items[i].name);
        if (!wanted || !name)
            return dc_fail_memory(error);
        if (strcmp(wanted, set->items[i].id) == 0 || strcmp(wanted, name) == 0) {
            *index = i;
            return true;
        }
        if (*wanted && strstr(name, wanted))
            *(found++ ? &other : index) = i;
    }
    if (found > 1)
        return dc_fail(error, "\"%s\" fits %zu mutants, such as \"%s\" and \"%s\"", selector, found,
                       set->items[*index].name, set->items[other].name);
    return found || dc_fail(error, "no mutant is named \"%s\"; --list prints the names", selector);
}

bool dc_mutants_find(const dc_mutants *set, const char *selector, size_t *index, dc_error *error) {
    dc_arena arena = {NULL};
    const bool ok = find_packed(set, &arena, selector, index, error);
    dc_arena_free(&arena);
    return ok;
}

dc_position dc_source_position(const dc_source_file *source, size_t offset) {
    dc_position position = {1, 1};
    for (size_t at = 0; at < offset; at++)
        if (source->text[at] == '\n')
            position = (dc_position){position.line + 1, 1};
        else
            position.column += (source->text[at] & 0xc0) != 0x80;
    return position;
}
