#include "mutants/campaign/compile_commands.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/files.h"

static const char *text_of(const cJSON *entry, const char *key) {
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(entry, key));
}

static bool is_entry(const cJSON *entry) {
    const cJSON *arguments = cJSON_GetObjectItemCaseSensitive(entry, "arguments");
    for (const cJSON *word = arguments ? arguments->child : NULL; word; word = word->next)
        if (!cJSON_IsString(word))
            return false;
    return text_of(entry, "directory") && text_of(entry, "file") &&
           (arguments ? cJSON_IsArray(arguments) : text_of(entry, "command") != NULL);
}

static bool check_entries(const char *path, const cJSON *commands, dc_error *error) {
    if (!cJSON_IsArray(commands))
        return dc_fail(error, "%s: this is no list of compile commands", path);
    for (const cJSON *entry = commands->child; entry; entry = entry->next)
        if (!is_entry(entry)) {
            dc_error_set(error, "an entry needs \"directory\", \"file\", and \"command\" or \"arguments\"");
            return dc_json_fail_at(path, commands, entry, error);
        }
    return true;
}

cJSON *dc_compile_commands_load(const char *path, dc_error *error) {
    struct stat status;
    const bool folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    char *file = folder ? dc_path_join(path, "compile_commands.json") : strdup(path);
    cJSON *commands = file ? dc_json_load(file, error) : NULL;
    if (!file)
        dc_error_set(error, "out of memory");
    if (commands && !check_entries(file, commands, error)) {
        cJSON_Delete(commands);
        commands = NULL;
    }
    free(file);
    return commands;
}

/* Best is the file itself, then one of the same name such as a header's own source, then the longest shared
 * path. */
static size_t nearness(const cJSON *entry, const char *source) {
    char *path = dc_path_join(text_of(entry, "directory"), text_of(entry, "file"));
    char *real = path ? realpath(path, NULL) : NULL;
    size_t score = 0;
    if (real && strcmp(real, source) == 0) {
        score = SIZE_MAX;
    } else if (real) {
        while (real[score] == source[score])
            score++;
        const char *name = strrchr(source, '/');
        if (strncmp(name, strrchr(real, '/'), strcspn(name, ".") + 1) == 0)
            score += SIZE_MAX / 2;
    }
    free(path);
    free(real);
    return score;
}

/* Splits at white space, with a shell's quotes and backslashes. `words` has room for one a byte. */
static bool split_command(const char *command, const char **words, dc_arena *arena) {
    char *to = dc_arena_alloc(arena, strlen(command) + 1, 1);
    for (const char *at = command; to && *(at += strspn(at, " \t\r\n")); to++) {
        *words++ = to;
        for (char quote = 0; *at && (quote || !strchr(" \t\r\n", *at)); at++) {
            if (*at == '\\' && quote != '\'' && at[1] && (!quote || strchr("\"\\$`", at[1])))
                *to++ = *++at;
            else if (*at == quote)
                quote = 0;
            else if (!quote && strchr("\"'", *at))
                quote = *at;
            else
                *to++ = *at;
        }
    }
    return to != NULL;
}

static const char **words_of(const cJSON *entry, size_t *room, dc_arena *arena) {
    const cJSON *arguments = cJSON_GetObjectItemCaseSensitive(entry, "arguments");
    *room = arguments ? (size_t)cJSON_GetArraySize(arguments) : strlen(text_of(entry, "command"));
    const char **words = dc_arena_alloc(arena, *room + 1, sizeof *words), **next = words;
    if (words && !arguments)
        return split_command(text_of(entry, "command"), words, arena) ? words : NULL;
    for (const cJSON *word = words ? arguments->child : NULL; word; word = word->next)
        *next++ = word->valuestring;
    return words;
}

static const char *prefix_among(const char *word, const char *const *prefixes) {
    while (*prefixes && strncmp(word, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

/* Keeps what decides which code there is. The rest may be for another compiler, or would write files. */
static const char **keep_flags(const char **words, const char *folder, const char **next, dc_arena *arena) {
    static const char *const PATHS[] = {"-I",        "-isystem", "-iquote",  "-idirafter",
                                        "-isysroot", "-include", "-imacros", NULL};
    static const char *const MACROS[] = {"-D", "-U", NULL};
    static const char *const OTHERS[] = {"-std=",
                                         "-O",
                                         "-m",
                                         "-pthread",
                                         "-fopenmp-simd",
                                         "-ffast-math",
                                         "-fno-exceptions",
                                         "-fno-rtti",
                                         "-funsigned-char",
                                         "-stdlib=",
                                         "--sysroot=",
                                         NULL};
    for (; *words; words++) {
        const char *path = prefix_among(*words, PATHS), *flag = path ? path : prefix_among(*words, MACROS);
        if (!flag && prefix_among(*words, OTHERS) && strcmp(*words, "-mllvm") != 0)
            *next++ = *words;
        if (!flag || strcmp(*words, "-include-pch") == 0)
            continue;
        const char *value = *words + strlen(flag);
        if (!*value && words[1])
            value = *++words;
        if (path && *value != '/')
            value = dc_arena_printf(arena, "%s/%s", folder, value);
        if (!value)
            return NULL;
        /* CMake names a precompiled header for Clang behind -Xclang, and again without. */
        if (!strstr(value, "-Xclang") && !strstr(value, "cmake_pch")) {
            *next++ = flag;
            *next++ = value;
        }
    }
    return next;
}

const char *const *dc_compile_commands_flags(const cJSON *commands, const char *source,
                                             const char *const *given, dc_arena *arena) {
    const cJSON *nearest = NULL;
    size_t best = 0, room, given_count = 0;
    for (const cJSON *entry = commands->child; entry && best < SIZE_MAX; entry = entry->next) {
        const size_t score = nearness(entry, source);
        nearest = score > best ? entry : nearest;
        best = score > best ? score : best;
    }
    if (!nearest)
        return given;
    while (given[given_count])
        given_count++;
    const char **words = words_of(nearest, &room, arena);
    const char **flags = dc_arena_alloc(arena, 2 * room + given_count + 1, sizeof *flags);
    const char **next =
        words && flags ? keep_flags(words, text_of(nearest, "directory"), flags, arena) : NULL;
    for (size_t i = 0; next && i < given_count; i++)
        next[i] = given[i];
    return next ? flags : NULL;
}
