/* Copying a folder so that nothing in the copy leads back to it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "mutants/campaign/build_folder.h"
#include "mutants/campaign/products.h"
#include "mutants/campaign/tree.h"
#include "support/files.h"

/* A file up to this size is read whole, and searched for paths if it is text. */
enum { BUFFER = 32 << 20 };

typedef struct copier {
    const dc_relocation *move;
    const dc_copy_rules *rules;
    char *buffer;            /* [BUFFER + 1] */
    struct timespec started; /* the time of every relocated file, so that what depends on it is built again */
    dc_arena arena;          /* for one entry */
} copier;

/* A link that ends in the tree must end in the copy, however it gets there; any other keeps its target. */
static bool copy_link(copier *in, const char *from, const char *to) {
    char text[PATH_MAX], real[PATH_MAX];
    const ssize_t length = readlink(from, text, sizeof text - 1);
    if (length < 0)
        return false;
    text[length] = 0;
    const char *target = text;
    if (text[0] == '/' || strstr(text, "..")) {
        const bool resolves = realpath(from, real) != NULL;
        const char *below = resolves ? dc_path_below(in->move->root, real) : NULL;
        target = below ? dc_arena_printf(&in->arena, "%s/%s", in->move->copy, below)
                       : dc_relocate(in->move, &in->arena, resolves ? real : text);
    }
    return target && symlink(target, to) == 0;
}

static bool copy_bytes(copier *in, FILE *source, FILE *target, bool *relocated) {
    size_t size = fread(in->buffer, 1, BUFFER, source);
    in->buffer[size] = 0;
    if (size < BUFFER && strlen(in->buffer) == size) {
        const char *text = dc_relocate(in->move, &in->arena, in->buffer);
        *relocated = text != in->buffer;
        return text && !ferror(source) && fwrite(text, 1, strlen(text), target) == strlen(text);
    }
    for (; size && !*in->rules->cancel; size = fread(in->buffer, 1, BUFFER, source))
        if (fwrite(in->buffer, 1, size, target) != size)
            return false;
    return !ferror(source);
}

/* Close-on-exec matters here: a program cannot be run while another copy's child holds it open for writing.
 */
static FILE *open_file(const char *path, int flags, mode_t mode) {
    const int file = open(path, flags | O_CLOEXEC, mode);
    return file < 0 ? NULL : fdopen(file, flags == O_RDONLY ? "rb" : "wb");
}

static struct timespec time_of_copy(const copier *in, const char *from, const struct stat *status,
                                    bool relocated) {
    enum { LONG_AGO = 1000000 };
    if (relocated)
        return dc_is_build_record(from) ? status->st_mtim : in->started;
    const dc_relocation *other = in->move->other;
    const bool leads_back =
        dc_product_names(from, in->move->root) || (other && dc_product_names(from, other->root));
    return leads_back ? (struct timespec){.tv_sec = LONG_AGO} : status->st_mtim;
}

static bool copy_file(copier *in, const char *from, const char *to, const struct stat *status) {
    FILE *source = open_file(from, O_RDONLY, 0);
    if (!source)
        return errno == EACCES || errno == ENOENT;
    FILE *target = open_file(to, O_WRONLY | O_CREAT | O_EXCL, (status->st_mode & 0777) | S_IRUSR | S_IWUSR);
    bool relocated = false;
    bool ok = target != NULL;
    if (ok && strcmp(strrchr(from, '/'), "/.ninja_deps") == 0)
        ok = dc_ninja_deps_copy(in->move, source, target);
    else if (ok)
        ok = copy_bytes(in, source, target, &relocated);
    if (ok && relocated)
        dc_build_record_finish(from, target);
    ok = (!target || fclose(target) == 0) && ok;
    const int cause = errno;
    fclose(source);
    errno = cause;
    const struct timespec times[2] = {status->st_atim, time_of_copy(in, from, status, relocated)};
    return ok && utimensat(AT_FDCWD, to, times, 0) == 0;
}

static dc_walk_step copy_entry(void *context, const char *path, const char *relative,
                               const struct stat *status, dc_error *error) {
    copier *in = context;
    dc_arena_free(&in->arena);
    if (*in->rules->cancel) {
        dc_error_set(error, "interrupted");
        return DC_WALK_FAIL;
    }
    const bool linked = dc_tree_matches(in->rules->link, relative);
    if (!linked && dc_tree_leaves_out(in->rules, relative))
        return DC_WALK_SKIP;
    const char *to = dc_arena_printf(&in->arena, "%s/%s", in->move->copy, relative);
    bool ok = to != NULL;
    if (ok && linked)
        ok = symlink(path, to) == 0;
    else if (ok && S_ISDIR(status->st_mode))
        ok = mkdir(to, (status->st_mode & 0777) | S_IRWXU) == 0;
    else if (ok && S_ISLNK(status->st_mode))
        ok = copy_link(in, path, to);
    else if (ok && S_ISREG(status->st_mode))
        ok = copy_file(in, path, to, status);
    if (!ok)
        dc_error_set(error, "cannot copy %s to %s: %s (--exclude leaves it out)", relative, in->move->copy,
                     strerror(errno));
    return !ok ? DC_WALK_FAIL : linked ? DC_WALK_SKIP : DC_WALK_ON;
}

bool dc_tree_copy(const dc_relocation *move, const dc_copy_rules *rules, dc_error *error) {
    struct stat folder;
    if (stat(move->copy, &folder) != 0)
        return dc_fail(error, "%s: %s", move->copy, strerror(errno));
    copier in = {.move = move, .rules = rules, .buffer = malloc(BUFFER + 1), .started = folder.st_mtim};
    const bool ok = in.buffer ? dc_tree_walk(move->root, copy_entry, &in, error) : dc_fail_memory(error);
    free(in.buffer);
    dc_arena_free(&in.arena);
    return ok;
}
