#include "reference/settings.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define DC_RANGE(name, least, most, rule) static const dc_setting_range RANGE_##name = {least, most, rule};
#include "reference/settings.def"

const dc_setting DC_SETTINGS[DC_SETTING_COUNT] = {
#define ROW(stage, key, kind, usual, range, needs) \
    {#key, offsetof(dc_params, key), usual, &RANGE_##range, DC_KIND_##kind, DC_SETTING_##needs, stage},
#define DC_SETTING(key, kind, usual, range, needs, meaning) ROW(NULL, key, kind, usual, range, needs)
#define DC_STAGE(stage, key, kind, usual, range, needs, meaning) ROW(#stage, key, kind, usual, range, needs)
#include "reference/settings.def"
#undef ROW
};

const dc_setting *dc_setting_named(const char *name) {
    for (size_t i = 0; i < DC_SETTING_COUNT; i++)
        if (strcmp(name, DC_SETTINGS[i].name) == 0)
            return &DC_SETTINGS[i];
    return NULL;
}

bool dc_setting_is_added(const dc_setting *setting) {
    return setting->offset > offsetof(dc_params, max_tokens);
}

static double stored_number(const dc_setting *setting, const dc_params *params) {
    const void *value = dc_setting_value(setting, params);
    return setting->kind == DC_KIND_REAL ? *(const double *)value : (double)*(const int64_t *)value;
}

/* Source that is older than a member leaves it zero, and also leaves off the setting that it needs. */
static bool zero_is_default(const dc_setting *setting, const dc_params *params) {
    if (!dc_setting_is_added(setting) || setting->usual == 0)
        return false;
    if (setting->needs == DC_SETTING_NONE)
        return true;
    const dc_setting *needed = &DC_SETTINGS[setting->needs];
    const double value = stored_number(needed, params);
    return !dc_setting_is_added(needed) || value == 0 || value == needed->usual;
}

double dc_setting_number(const dc_setting *setting, const dc_params *params) {
    const double value = stored_number(setting, params);
    return value == 0 && zero_is_default(setting, params) ? setting->usual : value;
}

bool dc_setting_is_on(const dc_setting *setting, const dc_params *params) {
    switch (setting->kind) {
    case DC_KIND_IDS:
        return ((const dc_ids *)dc_setting_value(setting, params))->count > 0;
    case DC_KIND_WORDS:
        return ((const dc_words *)dc_setting_value(setting, params))->count > 0;
    case DC_KIND_NAMES:
        return ((const dc_names *)dc_setting_value(setting, params))->count > 0;
    case DC_KIND_BIAS:
        return params->logit_bias_count > 0;
    case DC_KIND_SEED:
        return params->has_seed;
    default: {
        const double value = dc_setting_number(setting, params);
        const bool no_limit = setting->kind == DC_KIND_WHOLE && setting->stage && value == DC_UNLIMITED;
        return value != setting->usual && !no_limit;
    }
    }
}

bool dc_setting_is_default(const dc_setting *setting, const dc_params *params) {
    if (setting->kind != DC_KIND_REAL && setting->kind != DC_KIND_WHOLE)
        return !dc_setting_is_on(setting, params);
    const double value = dc_setting_number(setting, params);
    return value == setting->usual && !signbit(value) == !signbit(setting->usual);
}

void dc_setting_reset(const dc_setting *setting, dc_params *params) {
    void *place = dc_setting_place(setting, params);
    switch (setting->kind) {
    case DC_KIND_REAL:
        *(double *)place = setting->usual;
        break;
    case DC_KIND_WHOLE:
    case DC_KIND_WINDOW:
        *(int64_t *)place = (int64_t)setting->usual;
        break;
    case DC_KIND_IDS:
        *(dc_ids *)place = (dc_ids){NULL, 0};
        break;
    case DC_KIND_WORDS:
        *(dc_words *)place = (dc_words){NULL, 0};
        break;
    case DC_KIND_NAMES:
        *(dc_names *)place = (dc_names){NULL, 0};
        break;
    case DC_KIND_BIAS:
        params->logit_bias = NULL;
        params->logit_bias_count = 0;
        break;
    case DC_KIND_SEED:
        params->has_seed = false;
        params->seed = 0;
        break;
    }
}

size_t dc_params_windows(dc_params *params, int64_t *windows[DC_SETTING_COUNT]) {
    size_t count = 0;
    for (size_t i = 0; i < DC_SETTING_COUNT; i++)
        if (DC_SETTINGS[i].kind == DC_KIND_WINDOW)
            windows[count++] = dc_setting_place(&DC_SETTINGS[i], params);
    return count;
}

static bool copy_names(dc_names *list, dc_arena *arena) {
    const char **names = dc_arena_alloc(arena, list->count, sizeof *names);
    bool ok = names != NULL;
    for (size_t i = 0; ok && i < list->count; i++) {
        names[i] = dc_arena_text(arena, list->names[i]);
        ok = names[i] != NULL;
    }
    list->names = names;
    return ok;
}

static bool copy_ids(dc_ids *list, dc_arena *arena) {
    list->ids = dc_arena_copy(arena, list->ids, list->count, sizeof *list->ids);
    return list->ids != NULL;
}

static bool copy_words(dc_words *list, dc_arena *arena) {
    dc_ids *words = dc_arena_copy(arena, list->words, list->count, sizeof *words);
    bool ok = words != NULL;
    for (size_t i = 0; ok && i < list->count; i++)
        ok = copy_ids(&words[i], arena);
    list->words = words;
    return ok;
}

static bool copy_list(const dc_setting *setting, dc_params *params, dc_arena *arena) {
    if (setting->kind == DC_KIND_NAMES)
        return copy_names(dc_setting_place(setting, params), arena);
    if (setting->kind == DC_KIND_BIAS) {
        params->logit_bias =
            dc_arena_copy(arena, params->logit_bias, params->logit_bias_count, sizeof(dc_bias));
        return params->logit_bias != NULL;
    }
    if (setting->kind == DC_KIND_IDS)
        return copy_ids(dc_setting_place(setting, params), arena);
    if (setting->kind == DC_KIND_WORDS)
        return copy_words(dc_setting_place(setting, params), arena);
    return true;
}

bool dc_params_copy(dc_params *to, const dc_params *from, dc_arena *arena) {
    *to = from ? *from : dc_default_params();
    for (const dc_setting *setting = DC_SETTINGS; setting < DC_SETTINGS + DC_SETTING_COUNT; setting++) {
        if (dc_setting_is_default(setting, to))
            dc_setting_reset(setting, to);
        else if (!copy_list(setting, to, arena))
            return false;
    }
    return true;
}
