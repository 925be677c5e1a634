#include "runners/subjects/engine/workload.h"

#include <string.h>

#include "fixtures/json/event_json.h"
#include "support/json.h"

const char *const dc_drafter_names[] = {"model", "lookup", "none", NULL};
const char *const dc_preemption_names[] = {"none", "recompute", "swap", NULL};
const char *const dc_step_detail_names[] = {"tokens", "q", "uniforms", NULL};
static const char *const VERIFY_NAMES[] = {"token", "block", NULL};
static const char *const DTYPE_NAMES[] = {"f32", "f16", "bf16", NULL};

static const char *const FIXTURE_KEYS[] = {
    "version",  "description",   "dialect", "seed",        "vocab",   "drafter",  "k",       "slots",
    "preempt",  "preempt_every", "dtype",   "activations", "capture", "evidence", "backend", "params",
    "requests", "request_count", "lanes",   "branches",    "verify",  NULL};
static const char *const REQUEST_KEYS[] = {"id", "prompt", "text", "params", "meta", "banned", NULL};

const char dc_built_in_layer[] =
    "{\"params\":{\"repetition_penalty\":1.3,\"frequency_penalty\":0.2,\"presence_penalty\":0.5}}";

void dc_workload_init(dc_workload *workload) {
    *workload = (dc_workload){.dialect = *dc_dialect_preset("vllm"),
                              .seed = 1,
                              .k = 3,
                              .branches = 1,
                              .slots = 3,
                              .preempt_every = 5,
                              .capture = true,
                              .evidence = DC_DETAIL_UNIFORMS,
                              .backend = &dc_backend_cpu,
                              .params = dc_default_params()};
    workload->params.max_tokens = 48;
}

void dc_workload_free(dc_workload *workload) {
    cJSON_Delete(workload->fixture);
    dc_arena_free(&workload->arena);
}

/* The position of the item's text among `names`, or -1. */
static int read_choice(const cJSON *item, const char *const *names, dc_error *error) {
    char list[128] = "";
    for (int i = 0; names[i]; i++) {
        if (cJSON_IsString(item) && strcmp(item->valuestring, names[i]) == 0)
            return i;
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "", names[i]);
    }
    dc_error_set(error, "%s must be one of %s", item->string, list);
    return -1;
}

static bool read_size(const cJSON *item, int64_t low, int64_t high, size_t *size, dc_error *error) {
    int64_t value;
    if (!dc_json_read_int(item, item->string, low, high, &value, error))
        return false;
    *size = (size_t)value;
    return true;
}

static bool refuse_unknown(const cJSON *object, const char *const *keys, const cJSON **culprit,
                           dc_error *error) {
    if (dc_json_known_keys(object, keys, error))
        return true;
    *culprit = dc_json_unknown_member(object, keys);
    return false;
}

static bool read_labels(const cJSON *meta, dc_request *request, dc_arena *arena, dc_error *error) {
    if (!cJSON_IsObject(meta))
        return dc_fail(error, "meta must be an object of strings");
    dc_label *labels = dc_arena_alloc(arena, (size_t)cJSON_GetArraySize(meta), sizeof *labels);
    if (!labels)
        return dc_fail_memory(error);
    request->meta = labels;
    for (const cJSON *item = meta->child; item; item = item->next) {
        if (!cJSON_IsString(item))
            return dc_fail(error, "meta \"%s\" must be a string", item->string);
        const dc_label label = {dc_arena_text(arena, item->string), dc_arena_text(arena, item->valuestring)};
        if (!label.key || !label.value)
            return dc_fail_memory(error);
        labels[request->meta_count++] = label;
    }
    return true;
}

static bool read_entry_member(const cJSON *member, dc_workload_entry *entry, dc_arena *arena,
                              dc_error *error) {
    const char *key = member->string;
    if (strcmp(key, "prompt") == 0)
        return cJSON_IsString(member)
                   ? dc_fail(error, "prompt is a list of token ids; the engine has no tokenizer")
                   : dc_ids_from_json(member, "prompt", &entry->request.prompt, arena, error);
    if (strcmp(key, "params") == 0)
        return dc_params_from_json(member, &entry->params, arena, error);
    if (strcmp(key, "banned") == 0)
        return dc_ids_from_json(member, key, &entry->banned, arena, error);
    if (strcmp(key, "meta") == 0)
        return read_labels(member, &entry->request, arena, error);
    if (!cJSON_IsString(member))
        return dc_fail(error, "%s must be a string", key);
    if (strcmp(key, "id") == 0)
        entry->request.id = dc_arena_text(arena, member->valuestring);
    return true;
}

static bool read_entry(dc_workload *workload, const cJSON *json, const cJSON **culprit, dc_error *error) {
    dc_workload_entry *entry = &workload->entries[workload->entry_count];
    entry->params = workload->params;
    entry->request.id = dc_arena_printf(&workload->arena, "r%zu", workload->entry_count++);
    *culprit = json;
    if (!cJSON_IsObject(json))
        return dc_fail(error, "a request must be an object");
    if (!refuse_unknown(json, REQUEST_KEYS, culprit, error))
        return false;
    for (const cJSON *member = json->child; member; member = member->next) {
        *culprit = member;
        if (!read_entry_member(member, entry, &workload->arena, error))
            return false;
    }
    *culprit = json;
    if (!entry->request.id)
        return dc_fail_memory(error);
    return entry->request.prompt.count > 0 ||
           dc_fail(error, "a request needs a prompt of at least one token");
}

static bool read_entries(dc_workload *workload, const cJSON *list, const cJSON **culprit, dc_error *error) {
    if (!cJSON_IsArray(list) || !list->child)
        return dc_fail(error, "requests must be a list of at least one request");
    workload->entry_count = 0;
    workload->entries =
        dc_arena_alloc(&workload->arena, (size_t)cJSON_GetArraySize(list), sizeof(dc_workload_entry));
    if (!workload->entries)
        return dc_fail_memory(error);
    for (const cJSON *item = list->child; item; item = item->next)
        if (!read_entry(workload, item, culprit, error))
            return false;
    return true;
}

bool dc_workload_set_params(dc_workload *workload, const cJSON *json, dc_error *error) {
    for (size_t i = 0; i < workload->entry_count; i++)
        if (!dc_params_from_json(json, &workload->entries[i].params, &workload->arena, error))
            return false;
    return dc_params_from_json(json, &workload->params, &workload->arena, error);
}

static bool set_choice(dc_workload *workload, const cJSON *member, dc_error *error) {
    const char *key = member->string;
    int choice = -1;
    if (strcmp(key, "drafter") == 0)
        workload->drafter = choice = read_choice(member, dc_drafter_names, error);
    else if (strcmp(key, "preempt") == 0)
        workload->preempt = choice = read_choice(member, dc_preemption_names, error);
    else if (strcmp(key, "evidence") == 0)
        workload->evidence = choice = read_choice(member, dc_step_detail_names, error);
    else if (strcmp(key, "verify") == 0)
        workload->verify = choice = read_choice(member, VERIFY_NAMES, error);
    else if (strcmp(key, "dtype") == 0)
        workload->dtype = choice = read_choice(member, DTYPE_NAMES, error);
    else if (strcmp(key, "activations") == 0)
        workload->activations = choice = read_choice(member, DTYPE_NAMES, error);
    else
        dc_error_set(error, "unknown key \"%s\"", key);
    return choice >= 0;
}

bool dc_workload_set(dc_workload *workload, const cJSON *member, const cJSON **culprit, dc_error *error) {
    const char *key = member->string;
    *culprit = member;
    if (strcmp(key, "version") == 0)
        return cJSON_GetNumberValue(member) == 1 ||
               dc_fail(error, "version must be the number 1: this program reads no other");
    if (strcmp(key, "description") == 0)
        return cJSON_IsString(member) || dc_fail(error, "description must be a string");
    if (strcmp(key, "dialect") == 0)
        return dc_dialect_from_json(member, &workload->dialect, error);
    if (strcmp(key, "params") == 0)
        return dc_workload_set_params(workload, member, error);
    if (strcmp(key, "requests") == 0)
        return read_entries(workload, member, culprit, error);
    if (strcmp(key, "request_count") == 0)
        return read_size(member, 1, 1000000, &workload->request_count, error);
    if (strcmp(key, "vocab") == 0)
        return read_size(member, 2, 1 << 20, &workload->vocab, error);
    if (strcmp(key, "k") == 0)
        return read_size(member, 0, DC_ENGINE_MAX_K, &workload->k, error);
    if (strcmp(key, "branches") == 0)
        return read_size(member, 1, DC_ENGINE_MAX_K, &workload->branches, error);
    if (strcmp(key, "slots") == 0 || strcmp(key, "lanes") == 0) /* the older name */
        return read_size(member, 1, DC_ENGINE_MAX_SLOTS, &workload->slots, error);
    if (strcmp(key, "preempt_every") == 0)
        return read_size(member, 1, 1000000, &workload->preempt_every, error);
    if (strcmp(key, "seed") == 0) {
        int64_t seed = 0;
        const bool ok = dc_json_read_int(member, key, 0, DC_ENGINE_MAX_SEED, &seed, error);
        workload->seed = (uint64_t)seed;
        return ok;
    }
    if (strcmp(key, "capture") == 0) {
        workload->capture = cJSON_IsTrue(member);
        return cJSON_IsBool(member) || dc_fail(error, "capture must be true or false");
    }
    if (strcmp(key, "backend") == 0) {
        if (!cJSON_IsString(member))
            return dc_fail(error, "backend must be a string");
        workload->backend = dc_backend_find(member->valuestring, error);
        return workload->backend != NULL;
    }
    return set_choice(workload, member, error);
}

static bool apply(dc_workload *workload, const cJSON *layer, const cJSON **culprit, dc_error *error) {
    *culprit = layer;
    if (!cJSON_IsObject(layer))
        return dc_fail(error, "a fixture must be a JSON object");
    /* The version comes first, since a later one may have other keys. Requests come last, so that their own
     * params override the shared ones wherever those stand in the file. */
    const cJSON *version = cJSON_GetObjectItemCaseSensitive(layer, "version");
    const cJSON *requests = cJSON_GetObjectItemCaseSensitive(layer, "requests");
    if ((version && !dc_workload_set(workload, version, culprit, error)) ||
        !refuse_unknown(layer, FIXTURE_KEYS, culprit, error))
        return false;
    for (const cJSON *member = layer->child; member; member = member->next)
        if (member != requests && !dc_workload_set(workload, member, culprit, error))
            return false;
    return !requests || dc_workload_set(workload, requests, culprit, error);
}

bool dc_workload_apply_text(dc_workload *workload, const char *json, dc_error *error) {
    cJSON *layer = cJSON_ParseWithOpts(json, NULL, true);
    const cJSON *culprit;
    const bool ok = apply(workload, layer, &culprit, error);
    cJSON_Delete(layer);
    return ok;
}

bool dc_workload_apply_file(dc_workload *workload, const char *path, dc_error *error) {
    const cJSON *culprit;
    workload->fixture_path = path;
    workload->fixture = dc_json_load(path, error);
    return workload->fixture && (apply(workload, workload->fixture, &culprit, error) ||
                                 dc_json_fail_at(path, workload->fixture, culprit, error));
}
