#include "tests/harness/harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/arena.h"
#include "support/files.h"

enum { DEFAULT_TIMEOUT = 300 };

static dc_arena arena;
static char *scratch;
static pid_t scratch_owner;
static cJSON *documents; /* an array that owns all that t_parse gave */

__attribute__((destructor)) static void clean_up(void) {
    if (scratch && scratch_owner == getpid())
        dc_folder_remove(scratch, NULL);
    free(scratch);
    cJSON_Delete(documents);
    dc_arena_free(&arena);
}

static void *keep(const void *bytes, size_t size) {
    void *copy = dc_arena_copy(&arena, bytes, size, 1);
    if (!copy)
        abort();
    return copy;
}

const char *t_format(const char *format, ...) {
    va_list args;
    va_start(args, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = dc_arena_alloc(&arena, size, 1);
    if (!text)
        abort();
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

const char *t_path(const char *name) {
    if (!scratch) {
        dc_error error = {""};
        scratch = dc_folder_temporary(&error);
        scratch_owner = getpid();
        cr_assert(scratch, "%s", error.message);
    }
    return t_format("%s/%s", scratch, name);
}

const char *t_built(const char *name) {
    const char *build = getenv("DC_BUILD");
    cr_assert(build, "DC_BUILD is not set: run the tests with `make test-unit`");
    return t_format("%s/%s", build, name);
}

const char *t_write(const char *name, const char *text) {
    const char *path = t_path(name);
    char *folder = dc_path_folder(path);
    dc_error error = {""};
    const bool ok =
        folder && dc_folder_make(folder, &error) && dc_file_write(path, text, strlen(text), &error);
    free(folder);
    cr_assert(ok, "%s", error.message);
    return path;
}

const char *t_write_json(const char *name, const char *text) {
    char *json = keep(text, strlen(text) + 1);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return t_write(name, json);
}

const char *t_read(const char *path) {
    dc_error error = {""};
    size_t size = 0;
    char *bytes = dc_file_read(path, (size_t)1 << 30, &size, &error);
    cr_assert(bytes, "%s", error.message);
    const char *text = keep(bytes, size + 1);
    free(bytes);
    return text;
}

const cJSON *t_parse(const char *text) {
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);
    cr_assert(json, "not one JSON value: %.2000s", text);
    if (!documents)
        documents = cJSON_CreateArray();
    cJSON_AddItemToArray(documents, json);
    return json;
}

const cJSON *t_at(const cJSON *json, const char *path) {
    while (json && *path) {
        const int length = (int)strcspn(path, ".");
        const char *key = t_format("%.*s", length, path);
        char *end;
        const long index = strtol(key, &end, 10);
        if (cJSON_IsArray(json))
            json = *end ? NULL : cJSON_GetArrayItem(json, (int)index);
        else
            json = cJSON_GetObjectItemCaseSensitive(json, key);
        path += length + (path[length] == '.');
    }
    return json;
}

double t_number(const cJSON *json, const char *path) {
    const cJSON *item = t_at(json, path);
    cr_assert(cJSON_IsNumber(item) || cJSON_IsRaw(item), "no number at %s", path);
    return item->valuedouble;
}

const char *t_text(const cJSON *json, const char *path) {
    const char *text = cJSON_GetStringValue(t_at(json, path));
    cr_assert(text, "no string at %s", path);
    return text;
}

const dc_process_result *t_run(dc_process_spec spec) {
    if (spec.timeout == 0)
        spec.timeout = DEFAULT_TIMEOUT;
    dc_process_result run;
    dc_error error = {""};
    const bool started = dc_process_run(&spec, &run, &error);
    cr_assert(started, "%s", error.message);
    dc_process_result *kept = keep(&run, sizeof run);
    kept->out = keep(run.out, run.out_size + 1);
    kept->err = keep(run.err, run.err_size + 1);
    dc_process_result_free(&run);
    dc_process_describe(kept, &error);
    cr_assert(kept->end == DC_EXITED, "%s %s\n%.4000s", spec.argv[0], error.message, kept->err);
    return kept;
}

void t_expect_exit_at(const dc_process_result *run, int status, const char *file, int line) {
    cr_expect(run->status == status, "%s:%d: exit code %d, not %d\nstdout: %.4000s\nstderr: %.4000s", file,
              line, run->status, status, run->out, run->err);
}

void t_expect_in_at(const char *text, const char *part, const char *file, int line) {
    cr_expect(text && strstr(text, part), "%s:%d: \"%s\" is not in:\n%.4000s", file, line, part,
              text ? text : "(null)");
}
