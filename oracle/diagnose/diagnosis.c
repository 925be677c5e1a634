#include "oracle/diagnose/diagnosis.h"

#include <stdio.h>
#include <stdlib.h>

#include "oracle/diagnose/replay.h"
#include "oracle/follow/ids.h"
#include "oracle/follow/pause.h"
#include "support/map.h"

typedef struct list {
    int32_t *ids;
    size_t count, capacity;
} list;

/* What every request leaves for the next one in its slot. */
typedef struct record {
    size_t holders; /* the open request, its slot, and the place of the last to finish */
    list output, delivered;
} record;

/* A request with a wrong logit. */
typedef struct patient {
    dc_replay *replay; /* NULL once the answer stands */
    dc_causes causes;
    uint64_t rows;
    dc_arena arena; /* its settings' lists, and the ids of `past` that never change */
    dc_params params;
    dc_past past;
    list last_tokens, with_rejected[2];
    dc_resumed paused;
} patient;

struct dc_diagnosis {
    dc_dialect dialect;
    dc_row_space space;
    dc_map patients, records, slots;
    record *last_finished;
    size_t open_count;
};

static dc_ids ids_of(list l) {
    return (dc_ids){l.ids, l.count};
}

static bool append(list *l, dc_ids source, size_t begin, size_t end) {
    if (!DC_RESERVE(l->ids, l->capacity, l->count + end - begin))
        return false;
    for (size_t at = begin; at < end; at++)
        l->ids[l->count++] = source.ids[at];
    return true;
}

static void release(void *pointer) {
    record *r = pointer;
    if (!r || --r->holders)
        return;
    free(r->output.ids);
    free(r->delivered.ids);
    free(r);
}

static record *hold(record *r) {
    r->holders++;
    return r;
}

static void free_patient(void *pointer) {
    patient *p = pointer;
    dc_replay_free(p->replay);
    dc_arena_free(&p->arena);
    free(p->last_tokens.ids);
    free(p->with_rejected[0].ids);
    free(p->with_rejected[1].ids);
    free(p);
}

static void settle(dc_diagnosis *diagnosis, patient *p) {
    if (!p->replay)
        return;
    p->causes = p->rows ? dc_replay_causes(p->replay) : 0;
    dc_replay_free(p->replay);
    p->replay = NULL;
    diagnosis->open_count--;
}

static bool admit(dc_diagnosis *diagnosis, const dc_finding *finding) {
    dc_map_entry *entry = dc_map_insert(&diagnosis->patients, finding->request);
    patient *p = entry ? calloc(1, sizeof *p) : NULL;
    if (!p)
        return false;
    entry->value = p;
    p->replay = dc_replay_new((int32_t)finding->token);
    diagnosis->open_count++;
    return p->replay != NULL;
}

dc_diagnosis *dc_diagnosis_new(size_t vocab, const dc_dialect *dialect, const dc_result *result) {
    dc_diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    if (!diagnosis)
        return NULL;
    diagnosis->dialect = *dialect;
    diagnosis->space = (dc_row_space){.vocab = vocab, .kernels = dc_kernels_at(0)};
    for (size_t i = 0; i < result->group_count; i++)
        if (result->groups[i].first.check == DC_CHECK_PENALTY &&
            !admit(diagnosis, &result->groups[i].first)) {
            dc_diagnosis_end(diagnosis, NULL);
            return NULL;
        }
    return diagnosis;
}

static bool copy_ids(patient *p, dc_ids source, dc_ids *copy) {
    *copy = (dc_ids){dc_arena_copy(&p->arena, source.ids, source.count, sizeof *source.ids), source.count};
    return copy->ids != NULL;
}

static bool start_patient(patient *p, const dc_request *request, const record *previous) {
    dc_params *params = &p->params;
    *params = request->params ? *request->params : dc_default_params();
    params->logit_bias =
        dc_arena_copy(&p->arena, params->logit_bias, params->logit_bias_count, sizeof(dc_bias));
    return params->logit_bias && copy_ids(p, params->stop_tokens, &params->stop_tokens) &&
           copy_ids(p, request->prompt, &p->past.prompt) &&
           (!previous || (copy_ids(p, ids_of(previous->output), &p->past.inherited[0]) &&
                          copy_ids(p, ids_of(previous->delivered), &p->past.inherited[1])));
}

static bool start_request(dc_diagnosis *diagnosis, patient *p, const dc_request *request) {
    dc_map_entry *entry = dc_map_insert(&diagnosis->records, request->id);
    record *r = entry ? calloc(1, sizeof *r) : NULL;
    if (!r)
        return false;
    entry->value = hold(r);
    if (!request->has_slot)
        return !p || start_patient(p, request, diagnosis->last_finished);
    char key[16];
    snprintf(key, sizeof key, "%d", request->slot);
    dc_map_entry *slot = dc_map_insert(&diagnosis->slots, key);
    if (!slot || (p && !start_patient(p, request, slot->value)))
        return false;
    release(slot->value);
    slot->value = hold(r);
    return true;
}

static bool replay_step(dc_diagnosis *diagnosis, patient *p, dc_ids output, const dc_step *step) {
    p->past.last_tokens = ids_of(p->last_tokens);
    p->past.with_rejected[0] = ids_of(p->with_rejected[0]);
    p->past.with_rejected[1] = ids_of(p->with_rejected[1]);
    for (size_t index = 0; !step->uncaptured && index < step->penalized.count; index++) {
        const dc_scene truth = {.past = &p->past,
                                .prompt = p->past.prompt,
                                .output = output,
                                .drafts = {step->drafts.ids, diagnosis->dialect.drafts_counted ? index : 0},
                                .dialect = diagnosis->dialect,
                                .params = p->params,
                                .formula = dc_formula_right};
        dc_row row;
        if (!dc_row_open(&row, &diagnosis->space, &diagnosis->dialect, &p->params, step, index,
                         output.count) ||
            !dc_replay_row(p->replay, &truth, &row))
            return false;
        p->rows++;
    }
    if (!dc_replay_is_live(p->replay))
        settle(diagnosis, p);
    const dc_ids tokens = step->tokens, drafts = step->drafts;
    const size_t accepted = dc_common_prefix(tokens, drafts);
    return append(&p->last_tokens, tokens, tokens.count - 1, tokens.count) &&
           append(&p->with_rejected[0], drafts, 0, drafts.count) &&
           append(&p->with_rejected[0], tokens, accepted, tokens.count) &&
           append(&p->with_rejected[1], tokens, 0, tokens.count) &&
           append(&p->with_rejected[1], drafts, accepted, drafts.count);
}

static void note_pause(patient *p, size_t output_length, const dc_event *event) {
    const dc_resumed resumed = dc_follow_pause(&p->paused, event);
    if (resumed == DC_NOT_RESUMED)
        return;
    p->past.resumed_at[0] = output_length;
    if (resumed != DC_RESUMED_SWAP)
        p->past.resumed_at[1] = output_length;
}

bool dc_diagnosis_event(dc_diagnosis *diagnosis, const dc_event *event) {
    const dc_map_entry *found = dc_map_find(&diagnosis->patients, dc_event_request(event));
    patient *p = found && ((patient *)found->value)->replay ? found->value : NULL;
    if (event->type == DC_EVENT_REQUEST)
        return start_request(diagnosis, p, &event->request);
    dc_map_entry *entry = dc_map_find(&diagnosis->records, dc_event_request(event));
    record *r = entry ? entry->value : NULL;
    if (!r)
        return true;
    if (event->type == DC_EVENT_STEP)
        return (!p || replay_step(diagnosis, p, ids_of(r->output), &event->step)) &&
               append(&r->output, event->step.tokens, 0, event->step.tokens.count);
    if (event->type != DC_EVENT_FINISH) {
        if (p)
            note_pause(p, r->output.count, event);
        return true;
    }
    if (p)
        settle(diagnosis, p);
    release(diagnosis->last_finished);
    diagnosis->last_finished = r;
    entry->value = NULL;
    return append(&r->delivered, event->finish.output, 0, event->finish.output.count);
}

bool dc_diagnosis_is_open(const dc_diagnosis *diagnosis) {
    return diagnosis->open_count != 0;
}

/* Gives a `penalty` finding its request's causes, and returns that request's rows. */
static uint64_t enter(dc_diagnosis *diagnosis, dc_finding *finding) {
    const dc_map_entry *entry =
        finding->check == DC_CHECK_PENALTY ? dc_map_find(&diagnosis->patients, finding->request) : NULL;
    if (!entry)
        return 0;
    patient *p = entry->value;
    settle(diagnosis, p);
    finding->causes = p->causes;
    return p->causes ? p->rows : 0;
}

void dc_diagnosis_end(dc_diagnosis *diagnosis, dc_docket *docket) {
    for (size_t i = 0; docket && i < docket->result.finding_count; i++)
        enter(diagnosis, &docket->findings[i]);
    for (size_t i = 0; docket && i < docket->result.group_count; i++)
        docket->groups[i].request_rows = enter(diagnosis, &docket->groups[i].first);
    dc_map_free(&diagnosis->patients, free_patient);
    dc_map_free(&diagnosis->records, release);
    dc_map_free(&diagnosis->slots, release);
    release(diagnosis->last_finished);
    dc_row_space_free(&diagnosis->space);
    free(diagnosis);
}
