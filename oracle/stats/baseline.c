#include "oracle/stats/baseline.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "support/json.h"

#define EXAMPLE "{\"version\":1,\"baselines\":[{\"name\":\"v1\",\"acceptance_rate\":0.6}]}"

typedef struct reader {
    dc_baselines *baselines;
    const cJSON *culprit; /* the item that an error is about */
    dc_error *error;
} reader;

#define fail_at(state, item, ...) ((state)->culprit = (item), dc_fail((state)->error, __VA_ARGS__))

static const cJSON *member(const cJSON *object, const char *key) {
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

static bool check_keys(reader *state, const cJSON *object, const char *const *keys) {
    state->culprit = dc_json_unknown_member(object, keys);
    return dc_json_known_keys(object, keys, state->error);
}

static bool read_figure(reader *state, const cJSON *object, const char *key, double least, double most,
                        const char *range, double *figure) {
    const cJSON *item = member(object, key);
    *figure = cJSON_GetNumberValue(item);
    if (item && !(*figure >= least && *figure <= most))
        return fail_at(state, item, "\"%s\" must be a number %s", key, range);
    return true;
}

static bool read_text(reader *state, const cJSON *object, const char *key, const char **text) {
    const cJSON *item = member(object, key);
    if (!item)
        return true;
    if (!cJSON_IsString(item))
        return fail_at(state, item, "\"%s\" must be a string", key);
    *text = dc_arena_text(&state->baselines->arena, item->valuestring);
    return *text || dc_fail_memory(state->error);
}

/* Completes `baseline` with the figures in `object`, and adds it. A saved report has its speedup apart. */
static bool add(reader *state, dc_baseline baseline, const cJSON *object) {
    const cJSON *payoff = member(object, "payoff");
    if (!read_figure(state, object, "acceptance_rate", 0, 1, "from 0 to 1 (62% is 0.62)",
                     &baseline.acceptance_rate) ||
        !read_figure(state, object, "emitted_per_verify", 1, DBL_MAX,
                     "of at least 1 (it counts the correction or bonus token)",
                     &baseline.emitted_per_verify) ||
        !read_figure(state, payoff ? payoff : object, "speedup", DBL_MIN, DBL_MAX, "above 0",
                     &baseline.speedup))
        return false;
    if (isnan(baseline.acceptance_rate) && isnan(baseline.emitted_per_verify) && isnan(baseline.speedup))
        return fail_at(state, object,
                       "a baseline needs \"acceptance_rate\", \"emitted_per_verify\" or \"speedup\"");
    dc_baselines *list = state->baselines;
    if (!DC_RESERVE(list->items, list->capacity, list->count + 1))
        return dc_fail_memory(state->error);
    list->items[list->count++] = baseline;
    return true;
}

static bool read_entry(reader *state, const cJSON *entry) {
    static const char *const KEYS[] = {"name",    "group", "source", "acceptance_rate", "emitted_per_verify",
                                       "speedup", NULL};
    dc_baseline baseline = {0};
    if (!cJSON_IsObject(entry))
        return fail_at(state, entry, "a baseline must be an object, as in " EXAMPLE);
    if (!check_keys(state, entry, KEYS) || !read_text(state, entry, "name", &baseline.name) ||
        !read_text(state, entry, "group", &baseline.group) ||
        !read_text(state, entry, "source", &baseline.source))
        return false;
    if (!baseline.name || !*baseline.name)
        return fail_at(state, entry, "a baseline needs a \"name\"");
    return add(state, baseline, entry);
}

static bool check_version(reader *state, const cJSON *root, const char *key) {
    const cJSON *item = member(root, key);
    return !item || cJSON_GetNumberValue(item) == 1 ||
           fail_at(state, item, "this decodecheck reads only \"%s\": 1", key);
}

static bool read_list(reader *state, const cJSON *root) {
    static const char *const KEYS[] = {"version", "baselines", NULL};
    const cJSON *list = member(root, "baselines");
    if (!check_version(state, root, "version") || (list && !check_keys(state, root, KEYS)))
        return false;
    if (!list || !cJSON_IsArray(list) || !list->child)
        return fail_at(state, list, "the file needs \"baselines\", a list of at least one, as in " EXAMPLE);
    for (const cJSON *entry = list->child; entry; entry = entry->next)
        if (!read_entry(state, entry))
            return false;
    return true;
}

static bool read_saved_stats(reader *state, const cJSON *root, const char *path) {
    dc_baseline baseline = {.name = dc_arena_text(&state->baselines->arena, path)};
    if (!baseline.name)
        return dc_fail_memory(state->error);
    if (!check_version(state, root, "schema_version") || !add(state, baseline, root))
        return false;
    const cJSON *groups = member(root, "groups");
    for (const cJSON *group = groups ? groups->child : NULL; group; group = group->next)
        if (member(group, "acceptance_rate") &&
            (!read_text(state, group, "label", &baseline.group) || !add(state, baseline, group)))
            return false;
    return true;
}

bool dc_baselines_read(dc_baselines *baselines, const char *path, dc_error *error) {
    cJSON *root = dc_json_load(path, error);
    if (!root)
        return false;
    reader state = {.baselines = baselines, .error = error};
    const bool ok =
        member(root, "schema_version") ? read_saved_stats(&state, root, path) : read_list(&state, root);
    if (!ok)
        dc_json_fail_at(path, root, state.culprit ? state.culprit : root, error);
    cJSON_Delete(root);
    return ok;
}

void dc_baselines_free(dc_baselines *baselines) {
    free(baselines->items);
    dc_arena_free(&baselines->arena);
}
