/* A trace at a fixed path is overwritten by the next cell, so it is copied while it is still there. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runners/tools/suite/cell.h"
#include "support/files.h"
#include "support/json.h"

static bool copy_bytes(const char *from, const char *to, dc_error *error) {
    FILE *in = fopen(from, "rb"), *out = in ? fopen(to, "wb") : NULL;
    bool ok = out != NULL;
    char buffer[1 << 16];
    for (size_t size; ok && (size = fread(buffer, 1, sizeof buffer, in));)
        ok = fwrite(buffer, 1, size, out) == size;
    ok = ok && !ferror(in);
    ok = (!out || fclose(out) == 0) && ok;
    if (!ok)
        dc_error_set(error, "cannot copy %s to %s: %s", from, to, strerror(errno));
    if (in)
        fclose(in);
    return ok;
}

/* What is no regular file is left out: the trace's verdict has already said so. */
static bool copy_file(const char *from_folder, const char *to_folder, const char *name, dc_error *error) {
    char *from = dc_path_join(from_folder, name), *to = dc_path_join(to_folder, name);
    char *parent = to ? dc_path_folder(to) : NULL;
    struct stat status;
    bool ok = (from && parent) || dc_fail_memory(error);
    if (ok && stat(from, &status) == 0 && S_ISREG(status.st_mode))
        ok = dc_folder_make(parent, error) && copy_bytes(from, to, error);
    free(from);
    free(to);
    free(parent);
    return ok;
}

static bool stays_inside(const char *name) {
    return *name != '/' && strncmp(name, "../", 3) != 0 && !strstr(name, "/../");
}

/* Searches the text and does not parse events, so that it works on a trace that the reader refuses. */
static bool note_row_files(const char *line, dc_map *names) {
    static const char key[] = "\"file\"";
    bool ok = true;
    for (const char *at = line; ok && (at = strstr(at, key));) {
        at += strlen(key);
        at += strspn(at, " \t:");
        cJSON *name = *at == '"' ? cJSON_ParseWithOpts(at, NULL, false) : NULL;
        const char *text = cJSON_GetStringValue(name);
        if (text && stays_inside(text))
            ok = dc_map_insert(names, text) != NULL;
        cJSON_Delete(name);
    }
    return ok;
}

static bool list_files(const char *trace, dc_map *names) {
    const char *name = strrchr(trace, '/') + 1;
    char renamed_rows[1024]; /* a trace that was renamed together with its rows still names the old file */
    snprintf(renamed_rows, sizeof renamed_rows, "%s.rows", name);
    bool ok = dc_map_insert(names, name) && dc_map_insert(names, renamed_rows);
    FILE *in = fopen(trace, "rb");
    if (!in)
        return ok;
    char *line = NULL;
    size_t capacity = 0;
    while (ok && getline(&line, &capacity, in) > 0)
        ok = note_row_files(line, names);
    free(line);
    fclose(in);
    return ok;
}

bool dc_cell_keep_trace(const dc_cell *cell, dc_error *error) {
    if (!cell->result || dc_path_below(cell->folder, cell->trace))
        return true;
    dc_map names = {0};
    char *folder = dc_path_folder(cell->trace);
    bool ok = (folder && list_files(cell->trace, &names)) || dc_fail_memory(error);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = copy_file(folder, cell->folder, names.entries[i].key, error);
    dc_map_free(&names, NULL);
    free(folder);
    return ok;
}
