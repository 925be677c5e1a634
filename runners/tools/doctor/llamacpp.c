/* `record` preloads a shim over libllama's functions, which works only if the program loads libllama. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runners/adapters/llamacpp/launch.h"
#include "runners/adapters/llamacpp/releases.h"
#include "runners/tools/doctor/exam.h"

#define GET_SERVER "install llama.cpp (conda-forge and Homebrew have it), or name the program with --server"
#define BUILD_SHARED "use a llama.cpp that was built with -DBUILD_SHARED_LIBS=ON"

#ifdef __APPLE__
#define LIST_LIBRARIES "otool", "-L"
#else
#define LIST_LIBRARIES "ldd"
#endif

static bool is_program(const char *path) {
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* As a shell would find it. The path never starts with a dash. */
static const char *find_program(dc_arena *arena, const char *name) {
    if (strchr(name, '/')) {
        const char *path = *name == '-' ? dc_arena_printf(arena, "./%s", name) : name;
        return is_program(path) ? path : NULL;
    }
    for (const char *at = getenv("PATH"); at && *at; at += *at == ':') {
        const int length = (int)strcspn(at, ":");
        const char *path = dc_arena_printf(arena, "%s%.*s/%s", *at == '/' ? "" : "./", length, at, name);
        if (is_program(path))
            return path;
        at += length;
    }
    return NULL;
}

static bool is_script(const char *path) {
    char start[2] = "";
    FILE *file = fopen(path, "rb");
    const bool script =
        file && fread(start, 1, sizeof start, file) == sizeof start && memcmp(start, "#!", 2) == 0;
    if (file)
        fclose(file);
    return script;
}

/* The line of `text` that holds `at`, without its indent. */
static const char *line_around(const char *text, const char *at, int *length) {
    while (at > text && at[-1] != '\n')
        at--;
    at += strspn(at, " \t");
    *length = (int)strcspn(at, "\n");
    return at;
}

static bool has_function(void *library, const char *name) {
    return dlsym(library, name) != NULL;
}

/* `line` is that of libllama in the list of libraries: "NAME => PATH (ADDRESS)". */
static void examine_functions(dc_exam *exam, const char *line, int length) {
    char *path = dc_arena_printf(&exam->result->arena, "%.*s", length, line);
    char *start = path ? strstr(path, "=> ") : NULL, *end = start ? strrchr(start, '(') : NULL;
    if (end)
        end[-1] = 0;
    void *library = end ? dlopen(start + strlen("=> "), RTLD_LAZY) : NULL;
    const char *missing = library ? dc_llama_missing_function(has_function, library) : NULL;
    const int name = (int)strcspn(line, " \n");
    if (!library)
        dc_exam_note(exam, "linking", DC_DOUBTFUL, "try a short `decodecheck record` first",
                     "%.*s could not be opened to look for the functions that the shim needs", name, line);
    else if (missing)
        dc_exam_note(exam, "linking", DC_BROKEN, "use one of the releases " DC_LLAMA_RELEASES_RUN,
                     "%.*s has no %s, which the shim needs", name, line, missing);
    else
        dc_exam_ok(exam, "linking", "%.*s", name, line);
    if (library)
        dlclose(library);
}

static bool examine_linking(dc_exam *exam, const char *path) {
    if (is_script(path)) {
        dc_exam_note(exam, "linking", DC_DOUBTFUL, "name the program that it starts with --server",
                     "%s is a script, so it cannot be told whether libllama is loaded dynamically", path);
        return true;
    }
    dc_process_result run;
    if (!dc_exam_run(exam, "linking", "install this tool, which lists a program's libraries",
                     (const char *const[]){LIST_LIBRARIES, path, NULL}, &run))
        return false;
    const char *missing = strstr(run.out, "=> not found"), *library = strstr(run.out, "libllama.");
    int length = 0;
    const char *line = missing || library ? line_around(run.out, missing ? missing : library, &length) : NULL;
    if (missing)
        dc_exam_note(exam, "linking", DC_BROKEN, "add the folder of llama.cpp's libraries to LD_LIBRARY_PATH",
                     "%.*s", length, line);
    else if (library)
        examine_functions(exam, line, length);
    else
        dc_exam_note(exam, "linking", DC_BROKEN, BUILD_SHARED,
                     "%s does not load libllama dynamically, so the shim would see nothing", path);
    dc_process_result_free(&run);
    return library && !missing;
}

static void examine_start(dc_exam *exam, const char *path) {
    dc_process_result run;
    if (!dc_exam_run(exam, "server", GET_SERVER, (const char *const[]){path, "--version", NULL}, &run))
        return;
    const char *version = strstr(run.out, "version");
    dc_error how;
    dc_process_describe(&run, &how);
    const bool started = run.end == DC_EXITED && run.status == 0;
    const int length = version ? (int)strcspn(version, "\n") : 0;
    if (started && version && dc_llama_release_run(version))
        dc_exam_ok(exam, "server", "%s %.*s", path, length, version);
    else if (started)
        dc_exam_note(exam, "server", DC_DOUBTFUL, "try a short `decodecheck record` first",
                     "%s %.*s; the adapter was run only on " DC_LLAMA_RELEASES_RUN, path, length,
                     version ? version : "");
    else
        dc_exam_note(exam, "server", DC_BROKEN,
                     "run that command to see why, or use a build made for this machine", "`%s --version` %s",
                     path, how.message);
    dc_process_result_free(&run);
}

void dc_exam_llamacpp(dc_exam *exam) {
    dc_error error;
    char *shim = dc_launch_find_shim(&error);
    if (shim)
        dc_exam_ok(exam, "shim", "%s", shim);
    else
        dc_exam_note(exam, "shim", DC_BROKEN, "run `make`, or `make install`, which puts it in place", "%s",
                     error.message);
    free(shim);
    const char *path = find_program(&exam->result->arena, exam->plan->server);
    if (!path)
        dc_exam_note(exam, "server", DC_BROKEN, GET_SERVER, "there is no program %s", exam->plan->server);
    else if (examine_linking(exam, path))
        examine_start(exam, path);
}
