#include "mutants/campaign/config.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/json.h"
#include "support/nearest.h"

/* One config may serve several files, of which a run mutates only some. */
static bool names_other_file(const dc_mutants *set, const char *selector) {
    char path[1024];
    snprintf(path, sizeof path, "%.*s", (int)strcspn(selector, ":"), selector);
    for (size_t i = 0; i < set->source_count; i++)
        if (strcmp(set->sources[i].path, path) == 0)
            return false;
    struct stat status;
    return strchr(selector, ':') && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* `*index` is set->count if the entry is not for this run. */
static bool resolve(const dc_mutants *set, const char *selector, size_t *index, dc_error *error) {
    *index = set->count;
    return names_other_file(set, selector) || dc_mutants_find(set, selector, index, error);
}

static bool read_claim(dc_config *config, const dc_mutants *set, const char *arm, const cJSON *item,
                       dc_error *error) {
    if (!cJSON_IsString(item))
        return dc_fail(error, "a mutant is given by its name or id, as a string");
    dc_claim claim = {.arm = dc_arena_text(&config->arena, arm)};
    if (!resolve(set, item->valuestring, &claim.mutant, error))
        return false;
    if (claim.mutant == set->count)
        return true;
    if (config->reasons[claim.mutant])
        return dc_fail(error, "\"%s\" is also declared equivalent", item->valuestring);
    if (!claim.arm || !DC_RESERVE(config->claims, config->claim_capacity, config->claim_count + 1))
        return dc_fail_memory(error);
    if (set->items[claim.mutant].selected)
        config->claims[config->claim_count++] = claim;
    return true;
}

static bool read_claims(dc_config *config, const dc_mutants *set, const cJSON *claims, dc_error *error) {
    if (claims && !cJSON_IsNull(claims) && !cJSON_IsObject(claims))
        return dc_fail(error, "\"claims\" is an object: {\"ARM\": [\"MUTANT\", ...]}");
    for (const cJSON *arm = claims ? claims->child : NULL; arm; arm = arm->next) {
        const bool list = cJSON_IsArray(arm);
        for (const cJSON *item = list ? arm->child : arm; item; item = list ? item->next : NULL)
            if (!read_claim(config, set, arm->string, item, error))
                return dc_fail_within(error, "claim of arm \"%s\"", arm->string);
    }
    return true;
}

static bool read_equivalents(dc_config *config, const dc_mutants *set, const cJSON *equivalent,
                             dc_error *error) {
    if (equivalent && !cJSON_IsNull(equivalent) && !cJSON_IsObject(equivalent))
        return dc_fail(error, "\"equivalent\" is an object: {\"MUTANT\": \"REASON\"}");
    for (const cJSON *item = equivalent ? equivalent->child : NULL; item; item = item->next) {
        const char *reason = cJSON_GetStringValue(item);
        if (!reason || !reason[strspn(reason, " \t\r\n")])
            return dc_fail(error, "equivalent: \"%s\" needs a reason, as a string", item->string);
        size_t index;
        if (!resolve(set, item->string, &index, error))
            return dc_fail_within(error, "equivalent");
        if (index < set->count && !(config->reasons[index] = dc_arena_text(&config->arena, reason)))
            return dc_fail_memory(error);
    }
    return true;
}

static bool read_config(dc_config *config, const dc_mutants *set, const cJSON *root, dc_error *error) {
    static const char *const KEYS[] = {"version", "claims", "equivalent", NULL};
    if (!cJSON_IsObject(root))
        return dc_fail(error, "a config is an object with \"claims\" and \"equivalent\"");
    const cJSON *version = cJSON_GetObjectItemCaseSensitive(root, "version");
    int64_t number;
    if ((version && !dc_json_read_int(version, "version", 1, 1, &number, error)) ||
        !dc_json_known_keys(root, KEYS, error))
        return false;
    config->reasons = dc_arena_alloc(&config->arena, set->count, sizeof *config->reasons);
    if (!config->reasons)
        return dc_fail_memory(error);
    return read_equivalents(config, set, cJSON_GetObjectItemCaseSensitive(root, "equivalent"), error) &&
           read_claims(config, set, cJSON_GetObjectItemCaseSensitive(root, "claims"), error);
}

bool dc_config_load(dc_config *config, const char *path, const dc_mutants *set, dc_error *error) {
    *config = (dc_config){.path = path};
    cJSON *root = dc_json_load(path, error);
    const bool ok = root && (read_config(config, set, root, error) || dc_fail_within(error, "%s", path));
    cJSON_Delete(root);
    return ok;
}

bool dc_config_check_arms(const dc_config *config, const dc_arms *arms, dc_error *error) {
    for (size_t i = 0; i < config->claim_count; i++) {
        dc_nearest nearest = {.word = config->claims[i].arm};
        if (dc_map_find(&arms->names, nearest.word))
            continue;
        for (size_t arm = 0; arm < arms->names.count; arm++)
            dc_nearest_offer(&nearest, dc_arm_name(arms, arm));
        return dc_fail(error, "%s: arm \"%s\" has a claim but did not run; %s \"%s\"%s", config->path,
                       nearest.word, nearest.name ? "did you mean" : "the first that did is",
                       nearest.name ? nearest.name : dc_arm_name(arms, 0), nearest.name ? "?" : "");
    }
    return true;
}

void dc_config_free(dc_config *config) {
    free(config->claims);
    dc_survivors_free(&config->survivors);
    dc_arena_free(&config->arena);
}
