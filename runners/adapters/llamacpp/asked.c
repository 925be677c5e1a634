#include "runners/adapters/llamacpp/asked.h"

#include <ctype.h>
#include <float.h>
#include <math.h>

enum { USUAL_WINDOW = 64, MOST_BREAKERS = 1024 };

bool dc_chain_acts(const dc_chain_settings *chain, dc_llama_stage stage) {
    const bool typical = chain->typical_p < 1;
    const bool xtc = chain->xtc_probability > 0 && (float)chain->xtc_threshold <= 0.5f;
    /* The other truncations keep the best token, so they cannot turn a greedy pick by themselves. */
    const bool cuts_matter = chain->temperature > 0 || chain->dynatemp_range > 0 || typical || xtc;
    switch (stage) {
    case DC_LLAMA_PENALTIES:
        return chain->window != 0 &&
               (chain->repetition != 1 || chain->frequency != 0 || chain->presence != 0);
    case DC_LLAMA_DRY:
        return chain->dry_window != 0 && chain->dry_multiplier != 0 && chain->dry_base >= 1;
    case DC_LLAMA_TOP_N_SIGMA:
        return cuts_matter && chain->top_n_sigma > 0;
    case DC_LLAMA_TOP_K:
        return cuts_matter && chain->top_k > 0;
    case DC_LLAMA_TYPICAL:
        return typical;
    case DC_LLAMA_TOP_P:
        return cuts_matter && chain->top_p < 1;
    case DC_LLAMA_MIN_P:
        return cuts_matter && chain->min_p > 0;
    case DC_LLAMA_XTC:
        return xtc;
    case DC_LLAMA_TEMPERATURE:
        return chain->temperature != 1 || chain->dynatemp_range > 0;
    case DC_LLAMA_NO_STAGE: /* min_keep */
        return typical || xtc || (cuts_matter && (chain->top_p < 1 || chain->min_p > 0));
    default:
        return false;
    }
}

bool dc_chain_draws(const dc_chain_settings *chain) {
    return chain->temperature > 0 || chain->dynatemp_range > 0 || dc_chain_acts(chain, DC_LLAMA_XTC);
}

/* ---- The order ---- */

/* Each stage's letter in `samplers`, and its names there without dashes and underscores. */
static const struct {
    char letter;
    const char *names;
} SPELLINGS[DC_LLAMA_STAGE_COUNT] = {[DC_LLAMA_PENALTIES] = {'e', " penalties "},
                                     [DC_LLAMA_DRY] = {'d', " dry "},
                                     [DC_LLAMA_TOP_N_SIGMA] = {'s', " topnsigma "},
                                     [DC_LLAMA_TOP_K] = {'k', " topk "},
                                     [DC_LLAMA_TYPICAL] = {'y', " typp typ typical typicalp "},
                                     [DC_LLAMA_TOP_P] = {'p', " topp nucleus "},
                                     [DC_LLAMA_MIN_P] = {'m', " minp "},
                                     [DC_LLAMA_XTC] = {'x', " xtc "},
                                     [DC_LLAMA_TEMPERATURE] = {'t', " temperature temp "}};

static bool names_stage(const char *name, dc_llama_stage stage) {
    char bare[32] = " ";
    size_t length = 1;
    for (const char *at = name; at && *at && length < sizeof bare - 2; at++)
        if (*at != '_' && *at != '-')
            bare[length++] = (char)tolower((unsigned char)*at);
    bare[length] = ' ';
    return strstr(SPELLINGS[stage].names, bare) != NULL;
}

/* `samplers` is a list of names or a text of letters. -1 if the stage is not in it. */
static int32_t place_in(const cJSON *samplers, dc_llama_stage stage) {
    if (cJSON_IsString(samplers)) {
        const char *found = strchr(samplers->valuestring, SPELLINGS[stage].letter);
        return found ? (int32_t)(found - samplers->valuestring) : -1;
    }
    int32_t place = 0;
    for (const cJSON *name = samplers->child; name; name = name->next, place++)
        if (names_stage(cJSON_GetStringValue(name), stage))
            return place;
    return -1;
}

/* NULL if the request has none. */
static const cJSON *samplers_of(const cJSON *request) {
    const cJSON *samplers = dc_client_member(request, "samplers");
    return cJSON_IsArray(samplers) || cJSON_IsString(samplers) ? samplers : NULL;
}

static void take_order(const cJSON *samplers, dc_chain_settings *chain) {
    for (dc_llama_stage stage = DC_LLAMA_PENALTIES; stage < DC_LLAMA_STAGE_COUNT; stage++)
        chain->place[stage] = place_in(samplers, stage);
    for (int i = 0; i < DC_LLAMA_SETTING_COUNT; i++)
        if (DC_LLAMA_SETTING[i].stage != DC_LLAMA_NO_STAGE && chain->place[DC_LLAMA_SETTING[i].stage] < 0)
            chain->values[i] = DC_LLAMA_SETTING[i].off;
}

/* ---- The values ---- */

static double digest_of(const cJSON *breakers) {
    const char *texts[MOST_BREAKERS];
    size_t count = 0;
    for (const cJSON *text = breakers->child; text && count < MOST_BREAKERS; text = text->next)
        texts[count++] = cJSON_GetStringValue(text);
    return dc_llama_breakers_digest(texts, count);
}

/* NaN if there is none. llama-server takes a member of the wrong type for an absent one, and so it does a
 * base below 1. */
static double value_in(const cJSON *body, const dc_llama_setting *setting) {
    const cJSON *item = dc_client_member(body, setting->key);
    if (!setting->param)
        return cJSON_IsArray(item) ? digest_of(item) : NAN;
    const double value = cJSON_GetNumberValue(item);
    return strcmp(setting->key, "dry_base") == 0 && value < 1 ? NAN : value;
}

static bool has_stage(const dc_chain_settings *chain, dc_llama_stage stage) {
    return stage == DC_LLAMA_NO_STAGE || chain->place[stage] >= 0;
}

/* The echo lists every setting, also those of stages that the server leaves out. */
static void take_echo(const cJSON *echo, dc_chain_settings *chain) {
    for (int i = 0; i < DC_LLAMA_SETTING_COUNT; i++) {
        const double value = value_in(echo, &DC_LLAMA_SETTING[i]);
        if (!isnan(value) && has_stage(chain, DC_LLAMA_SETTING[i].stage))
            chain->values[i] = value;
    }
}

/* A client switches a stage off by leaving it out of its own `samplers`, or by asking for mirostat, which
 * is documented to take the place of truncation. What the server leaves out still counts. */
static bool wants(const cJSON *request, const dc_asked_chain *asked, dc_llama_stage stage) {
    const bool mirostat = cJSON_GetNumberValue(dc_client_member(request, "mirostat")) >= 1;
    if (mirostat && stage > DC_LLAMA_DRY && stage != DC_LLAMA_TEMPERATURE)
        return false;
    const cJSON *samplers = samplers_of(request);
    const bool listed = !samplers || stage == DC_LLAMA_NO_STAGE || place_in(samplers, stage) >= 0;
    return listed && !(asked->settings.late >> stage & 1);
}

static bool gives(const cJSON *request, const char *key) {
    return cJSON_IsNumber(dc_client_member(request, key));
}

static void take_request(const cJSON *request, dc_asked_chain *asked) {
    dc_chain_settings *chain = &asked->settings;
    const cJSON *samplers = samplers_of(request);
    /* Mirostat's chain has a fixed order. */
    asked->has_order = samplers && strncmp(chain->unmodelled, "mirostat", strlen("mirostat")) != 0;
    if (asked->has_order)
        take_order(samplers, chain);
    bool switched_on[DC_LLAMA_STAGE_COUNT + 1] = {0};
    for (int i = 0; i < DC_LLAMA_SETTING_COUNT; i++) {
        const dc_llama_setting *setting = &DC_LLAMA_SETTING[i];
        const double value = value_in(request, setting);
        asked->sent[i] = !isnan(value) && wants(request, asked, setting->stage);
        if (asked->sent[i])
            chain->values[i] = value;
        switched_on[setting->stage] |= asked->sent[i] && value != setting->off;
    }
    /* A window of 0 that the client did not ask for would make its penalty vanish from the trace. */
    if (switched_on[DC_LLAMA_PENALTIES] && chain->window == 0 && !gives(request, "repeat_last_n"))
        chain->window = USUAL_WINDOW;
    if (switched_on[DC_LLAMA_DRY] && chain->dry_window == 0 && !gives(request, "dry_penalty_last_n"))
        chain->dry_window = DC_UNLIMITED;
}

/* ---- llama.cpp's ways of saying "off" and "all", as the trace's ---- */

static double within(double value, double least, double most) {
    return value < least ? least : value > most ? most : value;
}

static double whole(double value, double least) {
    return trunc(within(value, least, INT32_MAX));
}

/* -1 is the context size, and llama.cpp may cut a longer window to that. */
static double window_of(double window, double held, const dc_llama_model *model) {
    const double context = model ? (double)model->context_size : DC_UNLIMITED;
    window = window == -1 ? context : whole(window, 0);
    return model && window >= context && held >= context ? held : window;
}

static void translate(const dc_generation *generation, dc_chain_settings *chain) {
    const dc_chain_settings *held = &generation->decisions[0].seen->settings;
    chain->window = window_of(chain->window, held->window, generation->model);
    chain->dry_window = window_of(chain->dry_window, held->dry_window, generation->model);
    chain->dry_length = trunc(chain->dry_length);
    chain->top_k = whole(chain->top_k, 0);
    chain->min_keep = whole(chain->min_keep, 1);
    chain->top_n_sigma = within(chain->top_n_sigma, 0, INFINITY);
    chain->typical_p = within(chain->typical_p, FLT_MIN, 1);
    chain->top_p = within(chain->top_p, FLT_MIN, 1);
    chain->min_p = within(chain->min_p, 0, 1);
    chain->xtc_probability = within(chain->xtc_probability, 0, 1);
    chain->xtc_threshold = within(chain->xtc_threshold, 0, 1);
    chain->dynatemp_range = within(chain->dynatemp_range, 0, INFINITY);
    if (chain->dynatemp_range == 0) {
        chain->temperature = within(chain->temperature, 0, INFINITY);
        chain->dynatemp_exponent = 1;
    }
}

dc_asked_chain dc_chain_asked(const dc_generation *generation, const dc_completion *answer) {
    dc_asked_chain asked = {.settings = generation->decisions[0].seen->settings};
    if (answer) {
        take_echo(answer->echo, &asked.settings);
        take_request(answer->request, &asked);
    }
    translate(generation, &asked.settings);
    return asked;
}

int64_t dc_asked_max_tokens(const cJSON *body) {
    static const char *const keys[] = {"n_predict", "max_completion_tokens", "max_output_tokens",
                                       "max_tokens"};
    for (size_t i = 0; i < DC_COUNT(keys); i++) {
        const double limit = cJSON_GetNumberValue(dc_client_member(body, keys[i]));
        if (!isnan(limit))
            return limit >= 1 ? (int64_t)whole(limit, 1) : DC_UNLIMITED;
    }
    return DC_UNLIMITED;
}
