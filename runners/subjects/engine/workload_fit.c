/* From a workload as it was written to the requests that one model will decode. */
#include "fixtures/trace/validate.h"
#include "reference/settings.h"
#include "runners/subjects/engine/ledger.h"
#include "runners/subjects/engine/workload.h"
#include "support/json.h"
#include "support/map.h"
#include "support/rng.h"

enum { DEFAULT_REQUESTS = 8, SHORTEST_PROMPT = 6, LONGEST_PROMPT = 24, PHRASE = 4 };

/* Every other prompt repeats one phrase, which gives the penalties and prompt lookup something to find. */
static bool generate_entry(dc_workload *workload, size_t index, dc_rng *rng, dc_workload_entry *entry) {
    static const dc_label sets[] = {{"set", "random"}, {"set", "repetitive"}};
    const bool repeats = index % 2 == 1;
    const size_t length = SHORTEST_PROMPT + dc_rng_below(rng, LONGEST_PROMPT - SHORTEST_PROMPT + 1);
    int32_t *prompt = dc_arena_alloc(&workload->arena, length, sizeof *prompt);
    for (size_t i = 0; prompt && i < length; i++)
        prompt[i] = repeats && i >= PHRASE ? prompt[i - PHRASE]
                                           : (int32_t)dc_rng_below(rng, (uint32_t)workload->vocab);
    entry->params = workload->params;
    entry->request = (dc_request){.id = dc_arena_printf(&workload->arena, "r%zu", index),
                                  .prompt = {prompt, length},
                                  .meta = &sets[repeats],
                                  .meta_count = 1};
    return prompt && entry->request.id;
}

/* The listed requests in turn: "a", "b", then "a#2", "b#2" and so on. */
static bool repeat_entry(dc_workload *workload, size_t index, dc_workload_entry *entry) {
    const size_t turn = index / workload->entry_count + 1;
    *entry = workload->entries[index % workload->entry_count];
    if (turn > 1)
        entry->request.id = dc_arena_printf(&workload->arena, "%s#%zu", entry->request.id, turn);
    return entry->request.id != NULL;
}

/* The engine has no rule of its own for tiny temperatures, so it asks for what its dialect would run. */
static void bound_temperature(const dc_dialect *dialect, double *temperature) {
    if (*temperature > 0 && *temperature < dialect->greedy_below)
        *temperature = 0;
    else if (*temperature > 0 && *temperature < dialect->least_temperature)
        *temperature = dialect->least_temperature;
}

static bool make_entries(dc_workload *workload) {
    const size_t listed = workload->entry_count;
    const size_t count = workload->request_count ? workload->request_count
                         : listed                ? listed
                                                 : DEFAULT_REQUESTS;
    dc_workload_entry *entries = dc_arena_alloc(&workload->arena, count, sizeof *entries);
    dc_rng rng = {dc_mix(workload->seed) ^ dc_hash("prompts", 7)};
    if (!entries)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!(listed ? repeat_entry(workload, i, &entries[i])
                     : generate_entry(workload, i, &rng, &entries[i])))
            return false;
    for (size_t i = 0; i < count; i++)
        bound_temperature(&workload->dialect, &entries[i].params.temperature);
    workload->entries = entries;
    workload->entry_count = count;
    return true;
}

/* A setting that is added to the table behind xtc_threshold is refused until the engine learns it. */
static bool check_settings(const dc_params *params, const dc_backend *backend, dc_error *error) {
    for (size_t i = DC_SETTING_xtc_threshold + 1; i < DC_SETTING_COUNT; i++)
        if (dc_setting_is_on(&DC_SETTINGS[i], params))
            return dc_fail(error, "the built-in engine cannot apply the setting %s", DC_SETTINGS[i].name);
    const dc_windows windows = dc_windows_of(params);
    if (!backend->takes_dense_rows && params->dry_multiplier != 0)
        return dc_fail(error, "the %s backend has no DRY: use the cpu backend", backend->name);
    if (!backend->takes_dense_rows && windows.frequency != windows.presence)
        return dc_fail(error, "the %s backend has one window for frequency and presence: use the cpu backend",
                       backend->name);
    return true;
}

static bool check_rounds(const dc_workload *workload, dc_error *error) {
    if (workload->k > workload->vocab && workload->drafter != DC_DRAFTER_NONE)
        return dc_fail(error, "k is %zu, which is above the vocabulary of %zu", workload->k, workload->vocab);
    if (workload->branches == 1)
        return true;
    if (workload->drafter == DC_DRAFTER_LOOKUP)
        return dc_fail(error, "prompt lookup drafts no tree: use the model drafter, or branches 1");
    if (workload->verify == DC_VERIFY_BLOCK)
        return dc_fail(error, "block verification takes no tree: use verify token, or branches 1");
    return dc_workload_drafts(workload) <= DC_ENGINE_MAX_K ||
           dc_fail(error, "k times branches is %zu, but a tree has at most %d nodes",
                   dc_workload_drafts(workload), DC_ENGINE_MAX_K);
}

static bool check_entry(const dc_workload *workload, const dc_workload_entry *entry, size_t context,
                        dc_map *ids, dc_error *error) {
    const dc_params *params = &entry->params;
    dc_request request = entry->request;
    request.params = params;
    if (!dc_validate_request(workload->vocab, &request, error))
        return false;
    if (request.prompt.count >= context)
        return dc_fail(error, "a prompt of %zu tokens leaves no room in a context of %zu",
                       request.prompt.count, context);
    for (size_t i = 0; i < entry->banned.count; i++)
        if (entry->banned.ids[i] < 0 || (size_t)entry->banned.ids[i] >= workload->vocab)
            return dc_fail(error, "banned holds %d, which is outside the vocabulary of %zu",
                           entry->banned.ids[i], workload->vocab);
    if (!check_settings(params, workload->backend, error))
        return false;
    if (dc_map_find(ids, request.id))
        return dc_fail(error, "an earlier request has the same id");
    return dc_map_insert(ids, request.id) || dc_fail_memory(error);
}

static bool blame_entry(const dc_workload *workload, size_t index, dc_error *error) {
    const cJSON *listed = cJSON_GetObjectItemCaseSensitive(workload->fixture, "requests");
    const cJSON *item = cJSON_GetArrayItem(listed, (int)index);
    dc_error_prefix(error, "request \"%s\"", workload->entries[index].request.id);
    return item && dc_json_fail_at(workload->fixture_path, workload->fixture, item, error);
}

bool dc_workload_fit(dc_workload *workload, size_t vocab, size_t context, dc_error *error) {
    if (workload->vocab && workload->vocab != vocab)
        return dc_fail(error, "vocab is %zu, but the model has %zu tokens", workload->vocab, vocab);
    workload->vocab = vocab;
    if (!check_rounds(workload, error))
        return false;
    if (workload->dialect.pick_from == DC_PICK_LOGPROBS && workload->dialect.ties == DC_TIES_LOWEST)
        return dc_fail(error, "the built-in engine picks from logits, which this dialect would refuse");
    if (!make_entries(workload))
        return dc_fail_memory(error);
    dc_map ids = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < workload->entry_count; i++)
        ok = check_entry(workload, &workload->entries[i], context, &ids, error) ||
             blame_entry(workload, i, error);
    dc_map_free(&ids, NULL);
    return ok;
}
