/* Builds one cell from its layers. */
#include <string.h>

#include "oracle/findings.h"
#include "runners/tools/suite/cell.h"
#include "runners/tools/suite/loader.h"
#include "support/nearest.h"

#define LAYER_KEYS                                                                                 \
    "name", "description", "command", "args", "wrapper", "setup", "env", "values", "cwd", "trace", \
        "timeout", "max_memory_mb", "fail_on", "must_print", "require_each", "expect"

enum { DEFAULT_TIMEOUT = 600 };

typedef struct builder {
    dc_suite_loader *loader;
    const cJSON *const *layers;
    size_t count;
    dc_cell *cell;
    dc_map values;
} builder;

static bool check_keys(dc_suite_loader *loader, const cJSON *object, const char *const *keys) {
    if (dc_json_known_keys(object, keys, loader->error))
        return true;
    loader->culprit = cJSON_IsObject(object) ? dc_json_unknown_member(object, keys) : object;
    return false;
}

bool dc_suite_check_keys(dc_suite_loader *loader, const cJSON *layer) {
    static const char *const top[] = {LAYER_KEYS, "version", "matrix", "exclude", "control", "require", NULL};
    static const char *const choice[] = {LAYER_KEYS, NULL};
    return check_keys(loader, layer, layer == loader->root ? top : choice);
}

static bool add(dc_suite_loader *loader, dc_strings *words, const char *word) {
    return dc_strings_add(loader->arena, words, word) || dc_fail_memory(loader->error);
}

static bool read_count(dc_suite_loader *loader, const cJSON *item, int64_t low, int64_t high,
                       uint64_t *count) {
    if (!item)
        return true;
    int64_t value;
    if (!dc_json_read_int(item, item->string, low, high, &value, loader->error)) {
        loader->culprit = item;
        return false;
    }
    *count = (uint64_t)value;
    return true;
}

/* Appends a list of strings as they are. `list` may be NULL. */
static bool read_strings(dc_suite_loader *loader, const cJSON *list, dc_strings *words) {
    if (list && !cJSON_IsArray(list))
        return dc_suite_refuse(loader, list, "\"%s\" must be a list of strings", list->string);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        if (!cJSON_IsString(item) || !*item->valuestring)
            return dc_suite_refuse(loader, item, "\"%s\" must hold strings that are not empty", list->string);
        if (!dc_strings_has(words, item->valuestring) &&
            !add(loader, words, dc_arena_text(loader->arena, item->valuestring)))
            return false;
    }
    return true;
}

static bool read_allowed_gaps(dc_suite_loader *loader, const cJSON *list, dc_demands *demands) {
    if (!list)
        return true;
    if (!cJSON_IsArray(list))
        return dc_suite_refuse(loader, list, "\"gaps\" must list the gaps that are allowed; [] allows none");
    demands->limits_gaps = true;
    if (!read_strings(loader, list, &demands->allowed_gaps))
        return false;
    for (size_t i = 0; i < demands->allowed_gaps.count; i++) {
        const char *reason = demands->allowed_gaps.items[i], *const *known = DC_GAP_REASONS;
        while (*known && strcmp(*known, reason) != 0)
            known++;
        if (*known)
            continue;
        dc_error unknown;
        dc_error_unknown(&unknown, "gap", reason, DC_GAP_REASONS);
        return dc_suite_refuse(loader, list, "%s", unknown.message);
    }
    return true;
}

bool dc_suite_read_demands(dc_suite_loader *loader, const cJSON *object, dc_demands *demands) {
#define NAME(counter) #counter,
    static const char *const keys[] = {"resume_modes", "changed_transcript", "gaps", "distribution_tokens",
                                       DC_DEMAND_COUNTERS(NAME) NULL};
#define MEMBER(counter) &demands->least.counter,
    uint64_t *const counters[] = {&demands->distribution_tokens, DC_DEMAND_COUNTERS(MEMBER)};
    if (!object)
        return true;
    if (!check_keys(loader, object, keys))
        return false;
    for (size_t i = 0; i < DC_COUNT(counters); i++)
        if (!read_count(loader, dc_suite_member(object, keys[i + 3]), 0, INT64_MAX, counters[i]))
            return false;
    const cJSON *changed = dc_suite_member(object, "changed_transcript");
    if (changed && !cJSON_IsBool(changed))
        return dc_suite_refuse(loader, changed, "\"changed_transcript\" must be true or false");
    if (cJSON_IsTrue(changed) && loader->suite->control.count == 0)
        return dc_suite_refuse(loader, changed, "\"changed_transcript\" needs a \"control\" to compare with");
    if (changed)
        demands->changed_transcript = cJSON_IsTrue(changed);
    return read_allowed_gaps(loader, dc_suite_member(object, "gaps"), demands) &&
           read_strings(loader, dc_suite_member(object, "resume_modes"), &demands->resume_modes);
}

/* The member of the last layer that has it. */
static const cJSON *last(const builder *build, const char *key) {
    const cJSON *item = NULL;
    for (size_t i = build->count; !item && i-- > 0;)
        item = dc_suite_member(build->layers[i], key);
    return item;
}

static bool define(builder *build, const char *name, const char *value) {
    dc_map_entry *entry = name && value ? dc_map_insert(&build->values, name) : NULL;
    if (entry)
        entry->value = (void *)value;
    return entry || dc_fail_memory(build->loader->error);
}

static bool define_values(builder *build, const cJSON *values) {
    dc_suite_loader *loader = build->loader;
    if (values && !cJSON_IsObject(values))
        return dc_suite_refuse(loader, values, "\"values\" must be an object");
    for (const cJSON *item = values ? values->child : NULL; item; item = item->next) {
        const char *text =
            dc_suite_check_name(loader, item) ? dc_suite_scalar(loader, item, item->string) : NULL;
        if (!text || !define(build, item->string, text))
            return false;
    }
    return true;
}

static bool define_overrides(builder *build) {
    const dc_strings *set = &build->loader->options->set;
    for (size_t i = 0; i < set->count; i++) {
        const int length = (int)strcspn(set->items[i], "=");
        const char *name = dc_arena_printf(build->loader->arena, "%.*s", length, set->items[i]);
        if (name && (!set->items[i][length] || !dc_map_find(&build->values, name)))
            return dc_suite_refuse(
                build->loader, NULL,
                "--set takes NAME=VALUE with a name from the file's \"values\", not \"%s\"", set->items[i]);
        if (!define(build, name, set->items[i] + length + 1))
            return false;
    }
    return true;
}

/* All but {trace}, which may be made from the others. */
static bool define_placeholders(builder *build) {
    const dc_suite_loader *loader = build->loader;
    bool ok = define_values(build, dc_suite_member(build->layers[0], "values")) && define_overrides(build);
    for (size_t axis = 0; ok && axis + 1 < build->count; axis++)
        ok = define(build, loader->suite->axes.items[axis], build->cell->choices.items[axis]) &&
             define_values(build, dc_suite_member(build->layers[axis + 1], "values"));
    return ok && define(build, "cell_folder", build->cell->folder) &&
           define(build, "suite_folder", loader->folder) && define(build, "decodecheck", loader->program);
}

/* Stores the path under `key`, taken from `base`. Leaves *path alone if no layer has one. */
static bool read_path(builder *build, const char *key, const char *base, const char **path) {
    const cJSON *item = last(build, key);
    if (!item)
        return true;
    if (!cJSON_IsString(item) || !*item->valuestring)
        return dc_suite_refuse(build->loader, item, "\"%s\" must be a path", key);
    const char *text = dc_suite_expand(build->loader, item, key, &build->values);
    if (!text)
        return false;
    *path = *text == '/' ? text : dc_arena_printf(build->loader->arena, "%s/%s", base, text);
    return *path || dc_fail_memory(build->loader->error);
}

static bool read_paths(builder *build) {
    dc_cell *cell = build->cell;
    cell->cwd = build->loader->folder;
    cell->trace = dc_arena_printf(build->loader->arena, "%s/trace.jsonl", cell->folder);
    return read_path(build, "cwd", cell->cwd, &cell->cwd) &&
           read_path(build, "trace", cell->cwd, &cell->trace) && define(build, "trace", cell->trace);
}

static bool read_words(builder *build, const cJSON *list, dc_strings *words) {
    if (list && !cJSON_IsArray(list))
        return dc_suite_refuse(
            build->loader, list,
            "\"%s\" must be a list with one string for each word, since no shell splits it", list->string);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        const char *word = dc_suite_expand(build->loader, item, list->string, &build->values);
        if (!word || !add(build->loader, words, word))
            return false;
    }
    return true;
}

static bool read_words_of_each(builder *build, const char *key) {
    for (size_t i = 0; i < build->count; i++)
        if (!read_words(build, dc_suite_member(build->layers[i], key), &build->cell->argv))
            return false;
    return true;
}

static bool read_commands(builder *build) {
    const cJSON *command = last(build, "command");
    if (!command || (cJSON_IsArray(command) && !command->child))
        return dc_suite_refuse(build->loader, command ? command : build->loader->root,
                               "\"command\" is missing or empty");
    return read_words_of_each(build, "wrapper") && read_words(build, command, &build->cell->argv) &&
           read_words_of_each(build, "args") && read_words(build, last(build, "setup"), &build->cell->setup);
}

static bool read_env(builder *build, const cJSON *env) {
    dc_suite_loader *loader = build->loader;
    if (env && !cJSON_IsObject(env))
        return dc_suite_refuse(loader, env, "\"env\" must be an object: {\"NAME\": \"value\"}");
    for (const cJSON *item = env ? env->child : NULL; item; item = item->next) {
        if (!*item->string || strchr(item->string, '='))
            return dc_suite_refuse(loader, item, "\"%s\" cannot be the name of a variable", item->string);
        const bool unset = cJSON_IsNull(item);
        const char *value = unset ? "" : dc_suite_expand(loader, item, item->string, &build->values);
        if (!value || !add(loader, &build->cell->env,
                           dc_arena_printf(loader->arena, "%s%s%s", item->string, unset ? "" : "=", value)))
            return false;
    }
    return true;
}

static bool read_patterns(dc_suite_loader *loader, const cJSON *list, dc_strings *patterns) {
    if (!read_strings(loader, list, patterns))
        return false;
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        if (!dc_pattern_check(item->valuestring, loader->error)) {
            loader->culprit = item;
            return false;
        }
    return true;
}

static bool read_limits(builder *build) {
    const cJSON *timeout = last(build, "timeout");
    if (timeout && !(cJSON_IsNumber(timeout) && timeout->valuedouble > 0 && timeout->valuedouble < 1e9))
        return dc_suite_refuse(build->loader, timeout, "\"timeout\" must be a number of seconds above 0");
    build->cell->timeout = timeout ? timeout->valuedouble : DEFAULT_TIMEOUT;
    uint64_t mebibytes = 0;
    if (!read_count(build->loader, last(build, "max_memory_mb"), 1, 1 << 30, &mebibytes))
        return false;
    build->cell->max_memory = (size_t)mebibytes << 20;
    return true;
}

static bool read_expectation(builder *build) {
    dc_suite_loader *loader = build->loader;
    const cJSON *item = last(build, "expect");
    if (!item)
        return true;
    dc_strings known = {0};
    bool ok = (build->cell->expect = dc_suite_expand(loader, item, "expect", &build->values)) != NULL;
    for (int failure = 0; ok && failure <= DC_CELL_TIMEOUT; failure++)
        ok = add(loader, &known, dc_cell_failure_name((dc_cell_failure)failure));
    for (int check = 0; ok && check < DC_CHECK_COUNT; check++)
        ok = add(loader, &known, dc_check_name((dc_check)check));
    for (size_t cause = 0; ok && dc_cause_name(cause); cause++)
        ok = add(loader, &known, dc_cause_name(cause));
    if (!ok || dc_strings_has(&known, build->cell->expect))
        return ok;
    loader->culprit = item;
    return dc_fail_unknown(loader->error, "failure", build->cell->expect, known.items);
}

bool dc_suite_apply_layers(dc_suite_loader *loader, const cJSON *const *layers, size_t count, dc_cell *cell) {
    builder build = {.loader = loader, .layers = layers, .count = count, .cell = cell};
    bool ok = define_placeholders(&build) && read_paths(&build) && read_commands(&build) &&
              read_limits(&build) && read_expectation(&build) &&
              add(loader, &cell->env, dc_arena_printf(loader->arena, "DECODECHECK_TRACE=%s", cell->trace));
    for (size_t i = 0; ok && i < count; i++)
        ok = read_env(&build, dc_suite_member(layers[i], "env")) &&
             read_patterns(loader, dc_suite_member(layers[i], "fail_on"), &cell->fail_on) &&
             read_patterns(loader, dc_suite_member(layers[i], "must_print"), &cell->must_print) &&
             dc_suite_read_demands(loader, dc_suite_member(layers[i], "require_each"), &cell->demands);
    dc_map_free(&build.values, NULL);
    return ok;
}
