#include "support/files.h"

#include <errno.h>
#include <ftw.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include "support/arena.h"

static bool fail_errno(dc_error *error, const char *path) {
    return dc_fail(error, "%s: %s", path, strerror(errno));
}

char *dc_file_read(const char *path, size_t limit, size_t *size, dc_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        fail_errno(error, path);
        return NULL;
    }
    enum { CHUNK = 1 << 16 };
    char *bytes = NULL;
    size_t used = 0, capacity = 0;
    bool ok;
    do {
        ok = DC_RESERVE(bytes, capacity, used + CHUNK + 1) || dc_fail_memory(error);
        if (ok)
            used += fread(bytes + used, 1, CHUNK, file);
        ok = ok && (!ferror(file) || fail_errno(error, path));
        ok = ok && (used <= limit || dc_fail(error, "%s: larger than the limit of %zu bytes", path, limit));
    } while (ok && !feof(file));
    fclose(file);
    if (!ok) {
        free(bytes);
        return NULL;
    }
    bytes[used] = 0;
    if (size)
        *size = used;
    return bytes;
}

bool dc_file_write(const char *path, const void *bytes, size_t size, dc_error *error) {
    FILE *file = fopen(path, "wb");
    if (!file)
        return fail_errno(error, path);
    const bool written = size == 0 || fwrite(bytes, 1, size, file) == size;
    return (fclose(file) == 0 && written) || fail_errno(error, path);
}

bool dc_folder_make(const char *path, dc_error *error) {
    char *part = strdup(path);
    if (!part)
        return dc_fail_memory(error);
    for (char *slash = strchr(part, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(part, 0777); /* a failure that matters shows in the last one */
        *slash = '/';
    }
    free(part);
    if (mkdir(path, 0777) == 0)
        return true;
    if (errno != EEXIST)
        return fail_errno(error, path);
    struct stat status;
    return (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) || dc_fail(error, "%s: not a folder", path);
}

char *dc_folder_temporary(dc_error *error) {
    const char *base = getenv("TMPDIR");
    char *path = dc_path_join(base && *base ? base : "/tmp", "decodecheck-XXXXXX");
    if (path && mkdtemp(path))
        return path;
    fail_errno(error, path ? path : "temporary folder");
    free(path);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

bool dc_folder_remove(const char *path, dc_error *error) {
    return nftw(path, remove_entry, 32, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           fail_errno(error, path);
}

char *dc_path_join(const char *folder, const char *name) {
    if (name[0] == '/')
        return strdup(name);
    const size_t size = strlen(folder) + strlen(name) + 2;
    char *path = malloc(size);
    if (path)
        snprintf(path, size, "%s/%s", folder, name);
    return path;
}

char *dc_path_folder(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? strndup(path, slash == path ? 1 : (size_t)(slash - path)) : strdup(".");
}

const char *dc_path_below(const char *folder, const char *path) {
    const size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

char *dc_path_of_program(dc_error *error) {
    char link[4096] = "/proc/self/exe";
#ifdef __APPLE__
    uint32_t size = sizeof link;
    _NSGetExecutablePath(link, &size);
#endif
    char *path = realpath(link, NULL);
    if (!path)
        fail_errno(error, link);
    return path;
}
