/* What the engine is to decode, and how: the contents of a fixture file. docs/engine.md has the format.
 *
 * A workload is built in layers of JSON, each overriding the last, and then fitted to a model. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_WORKLOAD_H
#define DC_RUNNERS_SUBJECTS_ENGINE_WORKLOAD_H

#include <cjson/cJSON.h>

#include "runners/subjects/engine/backend.h"
#include "support/arena.h"

enum { DC_ENGINE_MAX_K = 32, DC_ENGINE_MAX_SLOTS = 64 };
/* The largest that a JSON number holds exactly. */
#define DC_ENGINE_MAX_SEED ((INT64_C(1) << 53) - 1)

typedef enum dc_drafter { DC_DRAFTER_MODEL, DC_DRAFTER_LOOKUP, DC_DRAFTER_NONE } dc_drafter;
typedef enum dc_preemption { DC_PREEMPT_NONE, DC_PREEMPT_RECOMPUTE, DC_PREEMPT_SWAP } dc_preemption;
/* What a sampled step records. Each level includes those before it. */
typedef enum dc_step_detail { DC_DETAIL_TOKENS, DC_DETAIL_Q, DC_DETAIL_UNIFORMS } dc_step_detail;

/* The words for each, by value, ending with NULL. */
extern const char *const dc_drafter_names[], *const dc_preemption_names[], *const dc_step_detail_names[];

typedef struct dc_workload_entry {
    dc_request request; /* its `params` and `slot` are filled in when it starts */
    dc_params params;
    dc_ids banned; /* in every row, as by a grammar */
} dc_workload_entry;

typedef struct dc_workload {
    dc_dialect dialect;
    uint64_t seed; /* of the seeded weights, the generated prompts and all sampling */
    size_t vocab;  /* 0: the model's */
    dc_drafter drafter;
    size_t k, slots;
    size_t branches; /* above 1, a round drafts a tree of k levels with this many nodes in each */
    dc_verify verify;
    dc_preemption preempt;
    size_t preempt_every; /* steps that a request runs before it loses its slot */
    dc_dtype dtype;       /* of the rows that are rewritten and captured */
    dc_dtype activations;
    bool capture;
    dc_step_detail evidence;
    const dc_backend *backend;
    dc_shader_options shaders;
    dc_params params; /* what a request starts from */
    dc_workload_entry *entries;
    size_t entry_count;
    size_t request_count; /* 0: as many as are listed */
    cJSON *fixture; /* the file that was applied, if any, kept so that a later error can name its line */
    const char *fixture_path;
    dc_arena arena;
} dc_workload;

/* The first layer of a run that has no fixture. */
extern const char dc_built_in_layer[];

/* The most drafts in a round. */
static inline size_t dc_workload_drafts(const dc_workload *workload) {
    return workload->k * workload->branches;
}

void dc_workload_init(dc_workload *workload);
/* Applies one member of a fixture. After an error `*culprit` is the item at fault. */
bool dc_workload_set(dc_workload *workload, const cJSON *member, const cJSON **culprit, dc_error *error);
/* These override the params of the requests listed so far, too. */
bool dc_workload_set_params(dc_workload *workload, const cJSON *json, dc_error *error);
bool dc_workload_apply_text(dc_workload *workload, const char *json, dc_error *error);
/* Once at most. `path` must outlive the workload. Errors have the form "PATH:LINE: cause". */
bool dc_workload_apply_file(dc_workload *workload, const char *path, dc_error *error);
/* Generates or repeats prompts up to `request_count`, and refuses what such a model cannot decode. */
bool dc_workload_fit(dc_workload *workload, size_t vocab, size_t context, dc_error *error);
void dc_workload_free(dc_workload *workload);

#endif
