#include "oracle/compare/settings.h"

#include <math.h>
#include <string.h>

#include "reference/half.h"
#include "reference/sampler.h"
#include "support/rng.h"

static uint64_t of_number(double value) {
    return value == 0 ? 0 : dc_bits_of((float)value);
}

/* Sums, so that the order does not count. */
static uint64_t of_bias(const dc_params *params) {
    uint64_t sum = 0;
    for (size_t i = 0; i < params->logit_bias_count; i++) {
        const dc_bias bias = params->logit_bias[i];
        if (bias.value != 0)
            sum += dc_mix((uint64_t)bias.token << 32 | of_number(bias.value));
    }
    return sum;
}

static uint64_t of_set(dc_ids ids) {
    uint64_t sum = 0;
    for (size_t i = 0; i < ids.count; i++)
        sum += dc_mix((uint64_t)ids.ids[i] + 1);
    return sum;
}

static uint64_t of_words(dc_words list) {
    uint64_t sum = 0;
    for (size_t i = 0; i < list.count; i++)
        sum += dc_mix(dc_hash(list.words[i].ids, list.words[i].count * sizeof *list.words[i].ids));
    return sum;
}

static uint64_t of_names(dc_names list) {
    uint64_t chain = 0;
    for (size_t i = 0; i < list.count; i++)
        chain = dc_mix(chain + dc_hash(list.names[i], strlen(list.names[i])));
    return chain;
}

/* penalty_window counts through the windows that follow it. */
static uint64_t of_window(const dc_setting *setting, const dc_params *params) {
    if (setting == &DC_SETTINGS[DC_SETTING_penalty_window])
        return 0;
    const int64_t own = *(const int64_t *)dc_setting_value(setting, params);
    return (uint64_t)(own == DC_SHARED_WINDOW ? params->penalty_window : own);
}

/* Even at temperature 0 a truncation matters, if it feeds a stage that can cut the best token. */
static bool has_effect(const dc_setting *setting, const dc_params *params) {
    if (setting->needs == DC_SETTING_temperature)
        return dc_may_cut_best(params) || dc_may_draw(params);
    return setting->needs == DC_SETTING_NONE || dc_setting_is_on(&DC_SETTINGS[setting->needs], params);
}

static uint64_t of_setting(const dc_setting *setting, const dc_params *params) {
    if (!has_effect(setting, params))
        return 0;
    const void *value = dc_setting_value(setting, params);
    switch (setting->kind) {
    case DC_KIND_REAL:
        return of_number(dc_setting_number(setting, params));
    case DC_KIND_WHOLE:
        return (uint64_t)(dc_setting_is_on(setting, params) ? *(const int64_t *)value
                                                            : (int64_t)setting->usual);
    case DC_KIND_WINDOW:
        return of_window(setting, params);
    case DC_KIND_IDS:
        return of_set(*(const dc_ids *)value);
    case DC_KIND_WORDS:
        return of_words(*(const dc_words *)value);
    case DC_KIND_NAMES:
        return of_names(*(const dc_names *)value);
    case DC_KIND_BIAS:
        return of_bias(params);
    case DC_KIND_SEED:
        break;
    }
    return 0;
}

dc_settings dc_settings_of(const dc_request *request) {
    const dc_params params = request->params ? *request->params : dc_default_params();
    dc_settings settings = {
        .prompt = dc_hash(request->prompt.ids, request->prompt.count * sizeof *request->prompt.ids),
        .sampled = dc_may_draw(&params),
        .shift_weight = fmax(params.repetition_penalty, 1 / params.repetition_penalty) - 1,
        .min_tokens = params.min_tokens};
    for (size_t i = 0; i < DC_SETTING_COUNT; i++)
        settings.fingerprints[i] = of_setting(&DC_SETTINGS[i], &params);
    return settings;
}

const char *dc_settings_difference(const dc_settings *a, const dc_settings *b) {
    if (a->prompt != b->prompt)
        return "prompt";
    for (size_t i = 0; i < DC_SETTING_COUNT; i++)
        if (a->fingerprints[i] != b->fingerprints[i])
            return DC_SETTINGS[i].name;
    return NULL;
}
