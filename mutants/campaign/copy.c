#include "mutants/campaign/copy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "support/files.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#else
extern char **environ;
#endif

static const char *const *make_environment(dc_copy *copy) {
    size_t count = 0;
    while (environ[count])
        count++;
    const char **changes = dc_arena_alloc(&copy->arena, count + 10, sizeof *changes);
    if (!changes)
        return NULL;
    const char **next = changes;
    for (size_t i = 0; i < count; i++)
        *next++ = dc_relocate(&copy->move, &copy->arena, environ[i]);
    *next++ = dc_arena_printf(&copy->arena, "PWD=%s", copy->tree);
    *next++ = dc_arena_printf(&copy->arena, "TMPDIR=%s/tmp", copy->folder);
    /* Python takes bytecode for current if the source has the same size and the same second. */
    *next++ = "PYTHONDONTWRITEBYTECODE=1";
    *next++ = "PYTHONPYCACHEPREFIX";
    /* Has pytest name the tests that pass, however quiet it is told to be. */
    const char *options = getenv("PYTEST_ADDOPTS");
    options = dc_arena_printf(&copy->arena, "PYTEST_ADDOPTS=%s -rfEp", options ? options : "");
    *next++ = dc_relocate(&copy->move, &copy->arena, options);
    /* Under a make, these carry its job server and its variables, which are not meant for the copy's. */
    if (getenv("MAKELEVEL")) {
        *next++ = "MAKEFLAGS";
        *next++ = "MFLAGS";
        *next++ = "MAKELEVEL";
    }
    while (next > changes)
        if (!*--next)
            return NULL;
    return changes;
}

/* The length of the path of the deepest folder that holds both. */
static size_t common_folder(const char *a, const char *b) {
    size_t length = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        length = a[i] == '/' ? i : length;
    return length;
}

static bool place_folders(dc_copy *copy, const char *root) {
    dc_arena *arena = &copy->arena;
    const char *build = copy->plan->build_folder;
    const bool outside = build && !dc_path_below(root, build) && !dc_path_below(build, root);
    const size_t common = outside ? common_folder(root, build) : strlen(root);
    copy->tree = dc_arena_printf(arena, "%s/tree%s", copy->folder, root + common);
    if (!copy->tree || !dc_relocation_init(&copy->move, arena, root, copy->tree))
        return false;
    if (!outside)
        return true;
    const char *place = dc_arena_printf(arena, "%s/tree%s", copy->folder, build + common);
    if (!place || !dc_relocation_init(&copy->build_move, arena, build, place))
        return false;
    copy->move.other = &copy->build_move;
    copy->build_move.other = &copy->move;
    return true;
}

static bool copy_build_folder(const dc_copy *copy, dc_error *error) {
    const dc_copy_rules rules = {.link = copy->plan->copy.link, .cancel = copy->plan->copy.cancel};
    return !copy->move.other ||
           (dc_folder_make(copy->build_move.copy, error) && dc_tree_copy(&copy->build_move, &rules, error));
}

bool dc_copy_open(dc_copy *copy, const dc_plan *plan, const char *root, const char *scratch, size_t number,
                  dc_error *error) {
    *copy = (dc_copy){.plan = plan};
    dc_arena *arena = &copy->arena;
    copy->folder = dc_arena_printf(arena, "%s/%zu", scratch, number);
    const char *temporary = dc_arena_printf(arena, "%s/%zu/tmp", scratch, number);
    if (!copy->folder || !temporary || !place_folders(copy, root))
        return dc_fail_memory(error);
    copy->build = dc_relocate(&copy->move, arena, plan->build ? plan->build : ":");
    copy->test = dc_relocate(&copy->move, arena, plan->test);
    copy->process = (dc_process_spec){.env = make_environment(copy),
                                      .cwd = copy->tree,
                                      .max_memory = plan->max_memory,
                                      .max_output = plan->max_output,
                                      .cancel = plan->copy.cancel};
    if (!copy->build || !copy->test || !copy->process.env)
        return dc_fail_memory(error);
    return dc_folder_make(copy->tree, error) && dc_folder_make(temporary, error) &&
           dc_tree_copy(&copy->move, &plan->copy, error) && copy_build_folder(copy, error);
}

/* The last check before we replace or remove a file: no link on the way to it may lead out of the copy. */
static bool is_in_copy(const dc_copy *copy, const char *path) {
    char *folder = dc_path_folder(path), *real = folder ? realpath(folder, NULL) : NULL;
    const bool inside = real && dc_path_below(copy->folder, real);
    free(folder);
    free(real);
    return inside;
}

static size_t count_newlines(const char *text, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == '\n';
    return count;
}

/* An edit within lines keeps their number, so that a later __LINE__ alone does not change the binary. */
static void put_source(FILE *out, const dc_source_file *source, const char *prefix, const dc_edit *edit) {
    const char *text = source->text;
    size_t done = 0;
    if (prefix) {
        done = strncmp(text, "\xef\xbb\xbf", 3) == 0 && (!edit || edit->start >= 3) ? 3 : 0;
        fputs(prefix, out);
    }
    if (edit) {
        fwrite(text + done, 1, edit->start - done, out);
        fputs(edit->replacement, out);
        const size_t removed = count_newlines(text + edit->start, edit->end - edit->start);
        for (size_t i = count_newlines(edit->replacement, strlen(edit->replacement));
             edit->keeps_lines && i < removed; i++)
            fputc('\n', out);
        done = edit->end;
    }
    fwrite(text + done, 1, source->size - done, out);
}

/* Removes what Python has cached of a source, as a build step may do even when told not to. */
static void forget_bytecode(const dc_copy *copy, const char *path) {
    const char *name = strrchr(path, '/') + 1;
    const size_t stem = strcspn(name, ".") + 1;
    char cache[PATH_MAX];
    snprintf(cache, sizeof cache, "%.*s__pycache__/.", (int)(name - path), path);
    DIR *entries = is_in_copy(copy, cache) ? opendir(cache) : NULL;
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (strncmp(entry->d_name, name, stem) == 0)
            unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
}

bool dc_copy_write(const dc_copy *copy, const dc_source_file *source, const char *prefix, const dc_edit *edit,
                   struct timespec *written, dc_error *error) {
    char path[PATH_MAX];
    struct stat status;
    if (snprintf(path, sizeof path, "%s/%s", copy->tree, source->path) >= (int)sizeof path ||
        !is_in_copy(copy, path) || lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return dc_fail(error, "%s is not in the scratch copy: --exclude, --link or a command took it away",
                       source->path);
    forget_bytecode(copy, path);
    /* A new file rather than new bytes in the old one, which a command may have linked elsewhere. */
    const int file =
        unlink(path) == 0 ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0777) : -1;
    FILE *out = file < 0 ? NULL : fdopen(file, "wb");
    if (!out)
        return dc_fail(error, "%s: %s", path, strerror(errno));
    put_source(out, source, prefix, edit);
    const bool complete = !ferror(out);
    if (fclose(out) != 0 || !complete || stat(path, &status) != 0)
        return dc_fail(error, "%s: %s", path, strerror(errno));
    *written = status.st_mtim;
    return true;
}

bool dc_copy_tick(const dc_copy *copy, struct timespec *now, dc_error *error) {
    struct stat first, later;
    bool ok = utimensat(AT_FDCWD, copy->folder, NULL, 0) == 0 && stat(copy->folder, &first) == 0;
    while (ok) {
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
        ok = utimensat(AT_FDCWD, copy->folder, NULL, 0) == 0 && stat(copy->folder, &later) == 0;
        if (ok && (dc_time_before(first.st_mtim, later.st_mtim) || *copy->process.cancel)) {
            *now = later.st_mtim;
            return true;
        }
    }
    return dc_fail(error, "%s: %s", copy->folder, strerror(errno));
}

static bool run_command(dc_process_spec spec, const char *command, dc_process_result *run, dc_error *error) {
    spec.argv = (const char *const[]){"/bin/sh", "-c", command, NULL};
    if (!dc_process_run(&spec, run, error))
        return false;
    if (run->end == DC_TIMED_OUT) /* without the time that it took to end it */
        run->seconds = spec.timeout;
    /* The signal that interrupts us may have ended the command first. */
    if (run->end != DC_CANCELLED && !*spec.cancel)
        return true;
    dc_process_result_free(run);
    return dc_fail(error, "interrupted");
}

bool dc_copy_build(const dc_copy *copy, double timeout, dc_process_result *run, dc_error *error) {
    dc_process_spec spec = copy->process;
    spec.timeout = timeout;
    spec.merge_output = true;
    return run_command(spec, copy->build, run, error);
}

/* Reads each file of results into `arms`, or with NULL removes it, so that no run is judged by an earlier
 * one. */
static bool visit_result_files(const dc_copy *copy, const char *pattern, dc_arms *arms, dc_error *error) {
    dc_arena arena = {NULL};
    const char *moved = dc_relocate(&copy->move, &arena, pattern);
    char *full = moved ? dc_path_join(copy->tree, moved) : NULL;
    glob_t found = {0};
    bool ok = full || dc_fail_memory(error);
    if (ok && (!dc_path_below(copy->folder, full) || (!copy->move.other && strstr(pattern, "../"))))
        ok = dc_fail(error, "--results %s is outside the current folder, where jobs would share it", pattern);
    if (ok && glob(full, 0, NULL, &found) == 0) {
        for (size_t i = 0; ok && i < found.gl_pathc; i++) {
            const char *path = found.gl_pathv[i];
            if (!is_in_copy(copy, path)) {
                ok = dc_fail(error, "--results %s leads out of the scratch copy through a link", pattern);
            } else if (!arms) {
                ok = unlink(path) == 0 || dc_fail(error, "--results %s: %s", pattern, strerror(errno));
            } else {
                size_t size;
                char *bytes = dc_file_read(path, copy->plan->max_output, &size, NULL);
                ok = !bytes || dc_arms_parse(arms, bytes, size) || dc_fail_memory(error);
                free(bytes);
            }
        }
        globfree(&found);
    }
    free(full);
    dc_arena_free(&arena);
    return ok;
}

static bool visit_results(const dc_copy *copy, dc_arms *arms, dc_error *error) {
    for (const char *const *pattern = copy->plan->results; pattern && *pattern; pattern++)
        if (!visit_result_files(copy, *pattern, arms, error))
            return false;
    return true;
}

bool dc_copy_test(const dc_copy *copy, double timeout, dc_process_result *run, dc_arms *arms,
                  dc_error *error) {
    dc_process_spec spec = copy->process;
    spec.timeout = timeout;
    *arms = (dc_arms){.status = NULL};
    if (!visit_results(copy, NULL, error) || !run_command(spec, copy->test, run, error))
        return false;
    bool ok = visit_results(copy, arms, error);
    /* A program that crashed has left no file, but its output may tell in which arm. */
    if (ok && arms->names.count == 0)
        ok = (dc_arms_parse(arms, run->out, run->out_size) && dc_arms_parse(arms, run->err, run->err_size)) ||
             dc_fail_memory(error);
    if (!ok) {
        dc_process_result_free(run);
        dc_arms_free(arms);
    }
    return ok;
}
