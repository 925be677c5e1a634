/* Settings that a client sent and the server did not apply. Rows and picks show many of them too, but only
 * where they happen to matter, and a trace has no stop strings or grammars. */
#include "runners/adapters/llamacpp/asked.h"

typedef struct exchange_seen {
    const dc_generation *generation;
    const dc_completion *answer;
    const cJSON *request;
    dc_asked_chain asked;
    dc_chain_settings held;
} exchange_seen;

static bool loses_value(const exchange_seen *seen, int i) {
    const dc_llama_setting *setting = &DC_LLAMA_SETTING[i];
    const double value = seen->asked.settings.values[i], held = seen->held.values[i];
    const bool meant = dc_chain_acts(&seen->asked.settings, setting->stage);
    const bool runs = dc_chain_acts(&seen->held, setting->stage);
    const bool same = setting->param ? (float)value == (float)held : value == held;
    return seen->asked.sent[i] && ((meant && !runs && value != setting->off) || ((meant || runs) && !same));
}

static bool loses_order(const exchange_seen *seen) {
    const int32_t *meant = seen->asked.settings.place, *held = seen->held.place;
    for (dc_llama_stage a = DC_LLAMA_PENALTIES; seen->asked.has_order && a < DC_LLAMA_STAGE_COUNT; a++) {
        if (!dc_chain_acts(&seen->held, a))
            continue;
        if (meant[a] < 0)
            return true;
        for (dc_llama_stage b = DC_LLAMA_PENALTIES; b < a; b++)
            if (dc_chain_acts(&seen->held, b) && (meant[a] < meant[b]) != (held[a] < held[b]))
                return true;
    }
    return false;
}

static bool asks_for_json(const cJSON *format) {
    const char *type = cJSON_GetStringValue(dc_client_member(format, "type"));
    return type && (strcmp(type, "json_object") == 0 || strcmp(type, "json_schema") == 0);
}

/* The key that asks for a grammar on every pick, or NULL. A lazy one, as for tools, may never be asked. */
static const char *grammar_key(const cJSON *request) {
    const char *grammar = cJSON_GetStringValue(dc_client_member(request, "grammar"));
    if (cJSON_IsTrue(dc_client_member(request, "grammar_lazy")) ||
        cJSON_GetArraySize(dc_client_member(request, "tools")) > 0)
        return NULL;
    if (grammar && *grammar)
        return "grammar";
    if (cJSON_IsObject(dc_client_member(request, "json_schema")))
        return "json_schema";
    if (asks_for_json(dc_client_member(request, "response_format")))
        return "response_format";
    return asks_for_json(dc_client_member(dc_client_member(request, "text"), "format")) ? "text.format"
                                                                                        : NULL;
}

static bool holds(const char *text, const cJSON *stop) {
    return cJSON_IsString(stop) && stop->valuestring[0] && strstr(text, stop->valuestring);
}

/* The server cuts its text ahead of a stop string. */
static bool loses_stop(const exchange_seen *seen) {
    const char *text = dc_completion_text(seen->answer);
    const cJSON *stops = dc_client_member(seen->request, "stop");
    for (const cJSON *stop = cJSON_IsArray(stops) ? stops->child : NULL; stop; stop = stop->next)
        if (holds(text, stop))
            return true;
    return holds(text, stops);
}

/* A round may select tokens past the limit, but none may begin there. */
static bool loses_limit(const exchange_seen *seen) {
    const int64_t limit = dc_asked_max_tokens(seen->request);
    return limit != DC_UNLIMITED &&
           (seen->answer->output_count > limit || (int64_t)dc_last_step(seen->generation) >= limit);
}

/* The further samples of one call get seeds of their own, and a chain that draws nothing has none. */
static bool loses_seed(const exchange_seen *seen) {
    const double seed = cJSON_GetNumberValue(dc_client_member(seen->request, "seed"));
    return seed >= 0 && seed < UINT32_MAX && seen->answer->samples == 1 && seen->held.temperature > 0 &&
           seen->generation->seed != UINT32_MAX && seen->generation->seed != (uint32_t)seed;
}

static bool loses_mirostat(const exchange_seen *seen) {
    return cJSON_GetNumberValue(dc_client_member(seen->request, "mirostat")) >= 1 &&
           !seen->held.unmodelled[0];
}

bool dc_asked_unapplied(const dc_generation *generation, const dc_completion *answer, dc_arena *arena,
                        dc_names *keys) {
    const exchange_seen seen = {generation, answer, answer->request, dc_chain_asked(generation, answer),
                                dc_chain_asked(generation, NULL).settings};
    const char *const others[] = {loses_order(&seen) ? "samplers" : NULL,
                                  loses_mirostat(&seen) ? "mirostat" : NULL,
                                  generation->vetted ? NULL : grammar_key(seen.request),
                                  loses_stop(&seen) ? "stop" : NULL,
                                  loses_limit(&seen) ? "max_tokens" : NULL,
                                  loses_seed(&seen) ? "seed" : NULL};
    const char **names = dc_arena_alloc(arena, DC_LLAMA_SETTING_COUNT + DC_COUNT(others), sizeof *names);
    if (!names)
        return false;
    size_t count = 0;
    for (int i = 0; i < DC_LLAMA_SETTING_COUNT; i++)
        if (loses_value(&seen, i))
            names[count++] = DC_LLAMA_SETTING[i].key;
    for (size_t i = 0; i < DC_COUNT(others); i++)
        if (others[i])
            names[count++] = others[i];
    *keys = (dc_names){names, count};
    return true;
}
