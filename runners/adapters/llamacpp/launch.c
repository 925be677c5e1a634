#include "runners/adapters/llamacpp/launch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runners/adapters/llamacpp/journal.h"
#include "support/arena.h"
#include "support/files.h"

#ifdef __linux__

char *dc_launch_find_shim(dc_error *error) {
    static const char *const places[] = {DC_SHIM_NAME, "../lib/decodecheck/" DC_SHIM_NAME};
    char *program = dc_path_of_program(error);
    char *folder = program ? dc_path_folder(program) : NULL, *shim = NULL;
    for (size_t i = 0; folder && !shim && i < DC_COUNT(places); i++) {
        char *path = dc_path_join(folder, places[i]);
        shim = path ? realpath(path, NULL) : NULL;
        free(path);
    }
    if (program && !shim)
        dc_error_set(error, "%s is neither beside %s nor in ../lib/decodecheck; `make` builds it",
                     DC_SHIM_NAME, program);
    free(folder);
    free(program);
    return shim;
}

/* LD_PRELOAD splits at spaces and colons and has no quoting, so such a path goes through a link in
 * *link_folder, which the caller removes. */
static const char *preloadable(const char *shim, char **link_folder, dc_arena *arena, dc_error *error) {
    static const char special[] = " :$";
    if (!strpbrk(shim, special))
        return shim;
    if (!(*link_folder = dc_folder_temporary(error)))
        return NULL;
    const char *link = dc_arena_printf(arena, "%s/" DC_SHIM_NAME, *link_folder);
    if (link && !strpbrk(link, special) && symlink(shim, link) == 0)
        return link;
    dc_error_set(error, "%s cannot be preloaded from a path with a space, a colon or a dollar sign", shim);
    return NULL;
}

/* The shim goes ahead of any other preload. */
static bool launch_preloaded(const char *const *argv, const char *shim, const char *journals, dc_arena *arena,
                             dc_launch_end *end, dc_error *error) {
    const char *others = getenv("LD_PRELOAD");
    const char *const settings[] = {
        dc_arena_printf(arena, "LD_PRELOAD=%s%s%s", shim, others ? ":" : "", others ? others : ""),
        dc_arena_printf(arena, DC_JOURNAL_VARIABLE "=%s", journals), NULL};
    if (!settings[0] || !settings[1])
        return dc_fail_memory(error);
    return dc_launch_program(argv, settings, end, error);
}

bool dc_launch(const char *const *argv, const char *shim, const char *journals, dc_launch_end *end,
               dc_error *error) {
    dc_arena arena = {0};
    char *link_folder = NULL;
    const char *preload = preloadable(shim, &link_folder, &arena, error);
    const bool ok = preload && launch_preloaded(argv, preload, journals, &arena, end, error);
    if (link_folder)
        dc_folder_remove(link_folder, NULL);
    free(link_folder);
    dc_arena_free(&arena);
    return ok;
}

#else

static const char NO_PRELOAD[] =
    "`record` runs on Linux only; link the tap sampler instead (docs/llama-cpp.md)";

char *dc_launch_find_shim(dc_error *error) {
    dc_error_set(error, NO_PRELOAD);
    return NULL;
}

bool dc_launch(const char *const *argv, const char *shim, const char *journals, dc_launch_end *end,
               dc_error *error) {
    (void)argv, (void)shim, (void)journals, (void)end;
    return dc_fail(error, NO_PRELOAD);
}

#endif
