#include "support/output.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/files.h"

/* The rows move first, so a trace never stands beside older rows than its own. */
static const char *const SUFFIXES[] = {".rows", ""};

static size_t first_suffix(dc_output_kind kind) {
    return kind == DC_TRACE_AND_ROWS ? 0 : 1;
}

static bool fail_errno(dc_error *error, const char *path) {
    return dc_fail(error, "%s: %s", path, strerror(errno));
}

static bool is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool dc_output_spares(const char *output, dc_output_kind kind, const char *input, dc_error *error) {
    for (size_t i = first_suffix(kind); output && input && i < DC_COUNT(SUFFIXES); i++) {
        char path[PATH_MAX + 8];
        snprintf(path, sizeof path, "%s%s", output, SUFFIXES[i]);
        struct stat written, read;
        if (strcmp(path, input) == 0 ||
            (stat(path, &written) == 0 && stat(input, &read) == 0 && is_same(&written, &read)))
            return dc_fail(error, "writing %s would overwrite the input %s; choose another name", path,
                           input);
    }
    return true;
}

/* Where a link leads, so that it stays a link. NULL without memory. */
static const char *resolved(dc_arena *arena, const char *path) {
    char *real = realpath(path, NULL);
    const char *copy = dc_arena_text(arena, real ? real : path);
    free(real);
    return copy;
}

static bool is_written_directly(const char *output, dc_output_kind kind) {
    struct stat status, standard;
    if (stat(output, &status) != 0) /* a link to a file that is not there yet counts too */
        return kind == DC_TRACE_AND_ROWS || lstat(output, &status) == 0;
    return !S_ISREG(status.st_mode) || (fstat(STDOUT_FILENO, &standard) == 0 && is_same(&status, &standard));
}

static bool make_folder(dc_output *draft, dc_error *error) {
    const char *real = resolved(&draft->arena, draft->output), *slash = strrchr(draft->output, '/');
    char *parent = real ? dc_path_folder(real) : NULL;
    char *folder = parent ? dc_arena_printf(&draft->arena, "%s/decodecheck-draft-XXXXXX", parent) : NULL;
    free(parent);
    char *path =
        folder ? dc_arena_printf(&draft->arena, "%s/%s", folder, slash ? slash + 1 : draft->output) : NULL;
    if (!path)
        return dc_fail_memory(error);
    if ((access(real, W_OK) != 0 && errno != ENOENT) || !mkdtemp(folder))
        return fail_errno(error, draft->output);
    memcpy(path, folder, strlen(folder)); // NOLINT(bugprone-not-null-terminated-result): the name follows
    draft->folder = folder;
    draft->path = path;
    return true;
}

bool dc_output_begin(dc_output *draft, const char *output, dc_output_kind kind, dc_error *error) {
    *draft = (dc_output){.path = output, .output = output, .kind = kind};
    if (is_written_directly(output, kind) || make_folder(draft, error))
        return true;
    dc_arena_free(&draft->arena);
    return false;
}

static bool move_into_place(dc_output *draft, const char *suffix, dc_error *error) {
    const char *from = dc_arena_printf(&draft->arena, "%s%s", draft->path, suffix);
    const char *named = dc_arena_printf(&draft->arena, "%s%s", draft->output, suffix);
    const char *to = named ? resolved(&draft->arena, named) : NULL;
    if (!from || !to)
        return dc_fail_memory(error);
    if (suffix[0] && access(from, F_OK) != 0) /* a trace with no rows */
        return true;
    struct stat old;
    if (stat(to, &old) == 0)
        chmod(from, old.st_mode & 0777); /* some file systems have no modes */
    return rename(from, to) == 0 || fail_errno(error, named);
}

bool dc_output_end(dc_output *draft, bool finished, dc_error *error) {
    if (draft->folder && !finished && error)
        dc_error_prefix(error, "%s is left as it was", draft->output);
    for (size_t i = first_suffix(draft->kind); draft->folder && finished && i < DC_COUNT(SUFFIXES); i++)
        finished = move_into_place(draft, SUFFIXES[i], error);
    if (draft->folder)
        dc_folder_remove(draft->folder, NULL);
    dc_arena_free(&draft->arena);
    return finished;
}

bool dc_output_write(const char *output, const void *bytes, size_t size, dc_error *error) {
    dc_output draft;
    return dc_output_begin(&draft, output, DC_ONE_FILE, error) &&
           dc_output_end(&draft, dc_file_write(draft.path, bytes, size, error), error);
}
