#include "mutants/campaign/build_folder.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool holds(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && access(path, F_OK) == 0;
}

bool dc_is_build_folder(const char *path) {
    return holds(path, "CMakeCache.txt") || holds(path, "build.ninja");
}

const char *dc_build_folder_in(const char *command, dc_arena *arena) {
    static const char SEPARATORS[] = " \t\n;&|()=\"'";
    for (const char *at = command; at && *(at += strspn(at, SEPARATORS)); at += strcspn(at, SEPARATORS)) {
        const char *word = at + (strncmp(at, "-C", 2) == 0 ? 2 : 0);
        const bool quoted = at > command && strchr("\"'", at[-1]);
        char path[PATH_MAX], real[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", (int)strcspn(word, quoted ? "\"'" : SEPARATORS), word);
        if (realpath(path, real) && dc_is_build_folder(real))
            return dc_arena_text(arena, real);
    }
    return NULL;
}

bool dc_is_build_record(const char *path) {
    static const char *const PATTERNS[] = {"*/CMakeFiles/*", "*/CMakeCache.txt", "*/Makefile", "*.cmake",
                                           "*.ninja",        "*/.ninja_log",     "*.d"};
    for (size_t i = 0; i < DC_COUNT(PATTERNS); i++)
        if (fnmatch(PATTERNS[i], path, 0) == 0)
            return true;
    return false;
}

/* Ninja builds again when a command has changed, as all have that name a path, unless it is a generator's. */
void dc_build_record_finish(const char *path, FILE *copy) {
    if (fnmatch("*/build.ninja", path, 0) == 0)
        fputs("\ngenerator = 1\n", copy);
}

/* A path, padded with NULs to whole words, and then a word that checks its number. */
static bool put_path_record(const dc_relocation *move, char *record, uint32_t size, FILE *target) {
    uint32_t check;
    memcpy(&check, record + size - sizeof check, sizeof check);
    record[size - sizeof check] = 0;
    dc_arena arena = {NULL};
    const char *path = dc_relocate(move, &arena, record);
    if (path) {
        const size_t length = strlen(path), padding = (4 - length % 4) % 4;
        const uint32_t new_size = (uint32_t)(length + padding + sizeof check);
        fwrite(&new_size, sizeof new_size, 1, target);
        fwrite(path, 1, length, target);
        fwrite("\0\0\0", 1, padding, target);
        fwrite(&check, sizeof check, 1, target);
    }
    dc_arena_free(&arena);
    return path != NULL;
}

/* Each record starts with its size. The top bit marks one that lists the numbers of an object's headers. */
bool dc_ninja_deps_copy(const dc_relocation *move, FILE *source, FILE *target) {
    enum { LARGEST_RECORD = 1 << 19 };
    struct {
        char signature[12];
        int32_t version;
    } head;
    if (fread(&head, sizeof head, 1, source) != 1 || head.version < 3 || head.version > 4)
        return true;
    char *record = malloc(LARGEST_RECORD);
    bool ok = record && fwrite(&head, sizeof head, 1, target) == 1;
    for (uint32_t word; ok && fread(&word, sizeof word, 1, source) == 1;) {
        const uint32_t size = word & INT32_MAX;
        if (size <= sizeof word || size > LARGEST_RECORD || fread(record, size, 1, source) != 1)
            break;
        if (size == word)
            ok = put_path_record(move, record, size, target);
        else
            ok = fwrite(&word, sizeof word, 1, target) == 1 && fwrite(record, size, 1, target) == 1;
    }
    free(record);
    return ok && !ferror(target);
}
