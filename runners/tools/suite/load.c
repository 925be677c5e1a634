/* Reads a suite file and lays out the cells of its matrix. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "runners/tools/suite/loader.h"
#include "support/files.h"
#include "support/nearest.h"

enum { MAX_CELLS = 10000, MAX_AXES = 32 };

typedef struct matrix {
    dc_suite_loader *loader;
    dc_strings choices[MAX_AXES + 1]; /* an empty list follows the last axis */
    const cJSON *lists[MAX_AXES];
    dc_strings wanted[MAX_AXES]; /* by --only; an empty list wants all */
    dc_strings *excluded;        /* selections */
    size_t excluded_count;
    size_t size;
    size_t at[MAX_AXES]; /* the current cell's choices */
} matrix;

static size_t index_of(const dc_strings *words, const char *word) {
    size_t index = 0;
    while (index < words->count && strcmp(words->items[index], word) != 0)
        index++;
    return index;
}

static bool read_choice(dc_suite_loader *loader, const cJSON *choice, const char *axis, dc_strings *names) {
    const cJSON *label = cJSON_IsObject(choice) ? dc_suite_member(choice, "name") : choice;
    if (cJSON_IsObject(choice) && !dc_suite_check_keys(loader, choice))
        return false;
    if (!label)
        return dc_suite_refuse(loader, choice, "a choice of \"%s\" has no \"name\"", axis);
    const char *name = dc_suite_scalar(loader, label, axis);
    if (name && dc_strings_has(names, name))
        return dc_suite_refuse(loader, choice, "\"%s\" has the choice \"%s\" twice", axis, name);
    return name && (dc_strings_add(loader->arena, names, name) || dc_fail_memory(loader->error));
}

static bool read_axes(matrix *grid, const cJSON *axes) {
    dc_suite_loader *loader = grid->loader;
    if (axes && !cJSON_IsObject(axes))
        return dc_suite_refuse(loader, axes, "\"matrix\" must be an object: {\"AXIS\": [choices]}");
    size_t index = 0;
    for (const cJSON *axis = axes ? axes->child : NULL; axis; axis = axis->next, index++) {
        if (!dc_suite_check_name(loader, axis))
            return false;
        if (!cJSON_IsArray(axis) || !axis->child)
            return dc_suite_refuse(loader, axis, "the axis \"%s\" must be a list of at least one choice",
                                   axis->string);
        grid->size *= (size_t)cJSON_GetArraySize(axis);
        if (index == MAX_AXES || grid->size > MAX_CELLS)
            return dc_suite_refuse(loader, axis, "a matrix has at most %d axes and %d cells", MAX_AXES,
                                   MAX_CELLS);
        grid->lists[index] = axis;
        for (const cJSON *choice = axis->child; choice; choice = choice->next)
            if (!read_choice(loader, choice, axis->string, &grid->choices[index]))
                return false;
        if (!dc_strings_add(loader->arena, &loader->suite->axes, dc_arena_text(loader->arena, axis->string)))
            return dc_fail_memory(loader->error);
    }
    return true;
}

static bool find_choice(const matrix *grid, const char *axis, const char *choice, size_t *index) {
    const dc_strings *axes = &grid->loader->suite->axes;
    dc_error *error = grid->loader->error;
    *index = index_of(axes, axis);
    if (*index == axes->count)
        return axes->count ? dc_fail_unknown(error, "axis", axis, axes->items)
                           : dc_fail(error, "there is no \"matrix\" to choose \"%s\" from", axis);
    return dc_strings_has(&grid->choices[*index], choice) ||
           dc_fail_unknown(error, "choice", choice, grid->choices[*index].items);
}

/* {"AXIS": "CHOICE", ...} becomes one entry for each axis, NULL where any choice will do. */
static bool read_selection(const matrix *grid, const cJSON *object, const char *what, dc_strings *selection) {
    dc_suite_loader *loader = grid->loader;
    if (!cJSON_IsObject(object) || !object->child)
        return dc_suite_refuse(loader, object, "%s must name a choice: {\"AXIS\": \"CHOICE\"}", what);
    selection->count = loader->suite->axes.count;
    selection->items = dc_arena_alloc(loader->arena, selection->count + 1, sizeof *selection->items);
    if (!selection->items)
        return dc_fail_memory(loader->error);
    for (const cJSON *item = object->child; item; item = item->next) {
        const char *choice = dc_suite_scalar(loader, item, item->string);
        size_t axis;
        if (!choice || !find_choice(grid, item->string, choice, &axis)) {
            loader->culprit = item;
            return false;
        }
        selection->items[axis] = choice;
    }
    return true;
}

static bool read_exclusions(matrix *grid, const cJSON *list) {
    dc_suite_loader *loader = grid->loader;
    if (list && !cJSON_IsArray(list))
        return dc_suite_refuse(loader, list, "\"exclude\" must be a list: [{\"AXIS\": \"CHOICE\"}]");
    grid->excluded = dc_arena_alloc(loader->arena, (size_t)cJSON_GetArraySize(list), sizeof *grid->excluded);
    if (!grid->excluded)
        return dc_fail_memory(loader->error);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        if (!read_selection(grid, item, "an entry of \"exclude\"", &grid->excluded[grid->excluded_count++]))
            return false;
    return true;
}

static bool read_only(matrix *grid) {
    dc_suite_loader *loader = grid->loader;
    for (size_t i = 0; i < loader->options->only.count; i++) {
        const char *word = loader->options->only.items[i], *equals = strchr(word, '=');
        if (!equals)
            return dc_fail(loader->error, "--only takes AXIS=CHOICE, not \"%s\"", word);
        const char *axis = dc_arena_printf(loader->arena, "%.*s", (int)(equals - word), word);
        size_t index;
        if (axis && !find_choice(grid, axis, equals + 1, &index))
            return dc_fail_within(loader->error, "--only");
        if (!axis || !dc_strings_add(loader->arena, &grid->wanted[index], equals + 1))
            return dc_fail_memory(loader->error);
    }
    return true;
}

static bool is_excluded(const matrix *grid, const dc_cell *cell) {
    for (size_t i = 0; i < grid->excluded_count; i++) {
        const char **selection = grid->excluded[i].items;
        bool matches = true;
        for (size_t axis = 0; axis < cell->choices.count; axis++)
            matches &= !selection[axis] || strcmp(selection[axis], cell->choices.items[axis]) == 0;
        if (matches)
            return true;
    }
    return false;
}

static bool is_wanted(const matrix *grid, const dc_cell *cell) {
    for (size_t axis = 0; axis < cell->choices.count; axis++)
        if (grid->wanted[axis].count && !dc_strings_has(&grid->wanted[axis], cell->choices.items[axis]))
            return false;
    return true;
}

/* The number keeps folders apart. The rest is for people, and safe in any file system. */
static bool name_cell(dc_suite_loader *loader, dc_cell *cell, size_t number) {
    const dc_suite *suite = loader->suite;
    char slug[100];
    size_t used = (size_t)snprintf(slug, sizeof slug, "%zu", number);
    cell->name = suite->axes.count ? "" : suite->name;
    for (size_t axis = 0; cell->name && axis < cell->choices.count; axis++) {
        const char *choice = cell->choices.items[axis];
        cell->name = dc_arena_printf(loader->arena, "%s%s%s=%s", cell->name, axis ? " " : "",
                                     suite->axes.items[axis], choice);
        snprintf(slug + used, sizeof slug - used, "-%s", choice);
        used = strlen(slug);
    }
    for (char *at = slug; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-' && *at != '.')
            *at = '_';
    cell->folder = dc_arena_printf(loader->arena, "%s/%s", loader->options->run_folder, slug);
    return (cell->name && cell->folder) || dc_fail_memory(loader->error);
}

/* Moves to the next cell. The last axis turns fastest. */
static void advance(matrix *grid) {
    for (size_t axis = grid->loader->suite->axes.count; axis-- > 0;) {
        if (++grid->at[axis] < grid->choices[axis].count)
            return;
        grid->at[axis] = 0;
    }
}

/* `index` is the current cell's place in the full matrix. */
static bool add_cell(const matrix *grid, size_t index) {
    dc_suite_loader *loader = grid->loader;
    dc_suite *suite = loader->suite;
    dc_cell cell = {0};
    const cJSON *layers[MAX_AXES + 1] = {loader->root};
    for (size_t axis = 0; grid->choices[axis].items; axis++) {
        const size_t choice = grid->at[axis];
        layers[axis + 1] = cJSON_GetArrayItem(grid->lists[axis], (int)choice);
        if (!dc_strings_add(loader->arena, &cell.choices, grid->choices[axis].items[choice]))
            return dc_fail_memory(loader->error);
    }
    if (is_excluded(grid, &cell))
        return true;
    if (!name_cell(loader, &cell, index + 1))
        return false;
    if (!dc_suite_apply_layers(loader, layers, suite->axes.count + 1, &cell))
        return suite->axes.count && loader->culprit
                   ? dc_fail_within(loader->error, "in the cell %s", cell.name)
                   : false;
    if (is_wanted(grid, &cell))
        suite->cells[suite->cell_count++] = cell;
    else
        suite->partial = true;
    return true;
}

static bool check_shared_traces(dc_suite_loader *loader) {
    const dc_suite *suite = loader->suite;
    dc_map paths = {0};
    bool ok = true;
    for (size_t i = 0; ok && loader->options->jobs > 1 && i < suite->cell_count; i++) {
        const char *path = suite->cells[i].trace;
        if (dc_map_find(&paths, path))
            ok = dc_fail(loader->error,
                         "several cells write %s, so they cannot run at once: leave out --jobs", path);
        else
            ok = dc_map_insert(&paths, path) || dc_fail_memory(loader->error);
    }
    dc_map_free(&paths, NULL);
    return ok;
}

static bool read_cells(dc_suite_loader *loader) {
    dc_suite *suite = loader->suite;
    const cJSON *root = loader->root, *control = dc_suite_member(root, "control");
    matrix grid = {.loader = loader, .size = 1};
    if (!read_axes(&grid, dc_suite_member(root, "matrix")) ||
        !read_exclusions(&grid, dc_suite_member(root, "exclude")) ||
        (control && !read_selection(&grid, control, "\"control\"", &suite->control)) || !read_only(&grid) ||
        !dc_suite_read_demands(loader, dc_suite_member(root, "require"), &suite->demands))
        return false;
    suite->cells = dc_arena_alloc(loader->arena, grid.size, sizeof *suite->cells);
    if (!suite->cells)
        return dc_fail_memory(loader->error);
    for (size_t i = 0; i < grid.size; i++, advance(&grid))
        if (!add_cell(&grid, i))
            return false;
    if (suite->cell_count == 0)
        return dc_fail(loader->error, "no cell is left to run");
    return check_shared_traces(loader);
}

static bool read_heading(dc_suite_loader *loader, const char *path) {
    const cJSON *version = dc_suite_member(loader->root, "version"),
                *name = dc_suite_member(loader->root, "name");
    if (version && !(cJSON_IsNumber(version) && version->valuedouble == 1))
        return dc_suite_refuse(loader, version,
                               "\"version\" must be 1, the only one that this release reads");
    if (!dc_suite_check_keys(loader, loader->root))
        return false;
    if (name)
        return (loader->suite->name = dc_suite_scalar(loader, name, "name")) != NULL;
    const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path, *dot = strrchr(file, '.');
    const size_t length = dot && dot != file ? (size_t)(dot - file) : strlen(file);
    loader->suite->name = dc_arena_printf(loader->arena, "%.*s", (int)length, file);
    return loader->suite->name || dc_fail_memory(loader->error);
}

static bool find_places(dc_suite_loader *loader, const char *path) {
    char *relative = dc_path_folder(path), *folder = relative ? realpath(relative, NULL) : NULL;
    if (!folder)
        dc_error_set(loader->error, "cannot find its folder: %s", strerror(errno));
    char *program = folder ? dc_path_of_program(loader->error) : NULL;
    bool ok = program != NULL;
    if (ok) {
        loader->folder = dc_arena_text(loader->arena, folder);
        loader->program = dc_arena_text(loader->arena, program);
        ok = (loader->folder && loader->program) || dc_fail_memory(loader->error);
    }
    free(relative);
    free(folder);
    free(program);
    return ok;
}

bool dc_suite_load(const char *path, const dc_suite_options *options, dc_suite *suite, dc_error *error) {
    *suite = (dc_suite){0};
    cJSON *root = dc_json_load(path, error);
    if (!root)
        return false;
    dc_suite_loader loader = {
        .suite = suite, .arena = &suite->arena, .options = options, .root = root, .error = error};
    const bool ok = read_heading(&loader, path) && find_places(&loader, path) && read_cells(&loader);
    if (!ok)
        dc_json_fail_at(path, root, loader.culprit, error);
    cJSON_Delete(root);
    return ok;
}
