#include "oracle/diagnose/diagnosis.h"

#include <stdlib.h>

#include "oracle/diagnose/replay.h"

typedef struct id_list {
    int32_t *ids;
    size_t count, capacity;
} id_list;

/* A request with a wrong logit. */
typedef struct failing {
    dc_replay *replay; /* NULL once the answer stands */
    dc_causes causes;
    uint64_t rows;
    dc_arena arena; /* the ids of `past` that never change */
    dc_past past;
    id_list last_tokens, with_rejected[2];
} failing;

struct dc_diagnosis {
    dc_dialect dialect;
    dc_row_space space;
    dc_follower follower;
    dc_map failing; /* by request id */
    size_t open_count;
};

static dc_ids ids_of(id_list list) {
    return (dc_ids){list.ids, list.count};
}

static bool append(id_list *list, dc_ids source, size_t begin, size_t end) {
    if (!DC_RESERVE(list->ids, list->capacity, list->count + end - begin))
        return false;
    for (size_t at = begin; at < end; at++)
        list->ids[list->count++] = source.ids[at];
    return true;
}

static void free_failing(void *pointer) {
    failing *self = pointer;
    dc_replay_free(self->replay);
    dc_arena_free(&self->arena);
    free(self->last_tokens.ids);
    free(self->with_rejected[0].ids);
    free(self->with_rejected[1].ids);
    free(self);
}

static void settle(dc_diagnosis *diagnosis, failing *self) {
    if (!self->replay)
        return;
    self->causes = self->rows ? dc_replay_causes(self->replay) : 0;
    dc_replay_free(self->replay);
    self->replay = NULL;
    diagnosis->open_count--;
}

static bool add_failing(dc_diagnosis *diagnosis, const dc_finding *finding) {
    dc_map_entry *entry = dc_map_insert(&diagnosis->failing, finding->request);
    failing *self = entry ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return false;
    entry->value = self;
    self->replay = dc_replay_new((int32_t)finding->token);
    diagnosis->open_count++;
    return self->replay != NULL;
}

dc_diagnosis *dc_diagnosis_new(size_t vocab, const dc_dialect *dialect, const dc_result *result) {
    dc_diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    if (!diagnosis)
        return NULL;
    diagnosis->dialect = *dialect;
    diagnosis->space = dc_row_space_for(vocab);
    diagnosis->follower.remembers_previous = true;
    for (size_t i = 0; i < result->group_count; i++)
        if (result->groups[i].first.check == DC_CHECK_PENALTY &&
            !add_failing(diagnosis, &result->groups[i].first)) {
            dc_diagnosis_end(diagnosis, NULL);
            return NULL;
        }
    return diagnosis;
}

static bool copy_ids(failing *self, dc_ids source, dc_ids *copy) {
    *copy = (dc_ids){dc_arena_copy(&self->arena, source.ids, source.count, sizeof *source.ids), source.count};
    return copy->ids != NULL;
}

static bool start_past(failing *self, const dc_request *request, const dc_followed *previous) {
    if (!copy_ids(self, request->prompt, &self->past.prompt))
        return false;
    if (!previous)
        return true;
    const dc_ids delivered = {dc_outline_output(&previous->outline).ids, previous->outline.stated};
    return copy_ids(self, dc_outline_selected(&previous->outline), &self->past.inherited[0]) &&
           copy_ids(self, delivered, &self->past.inherited[1]);
}

static void note_resume(failing *self, const dc_followed *request) {
    self->past.resumed_at[0] = request->outline.selected_count;
    if (!dc_mode_is(request->resumed, "swap"))
        self->past.resumed_at[1] = request->outline.selected_count;
}

static bool append_rejected(failing *self, const dc_round *round) {
    for (size_t draft = 0; draft < round->drafts.count; draft++)
        if (!dc_round_reaches(round, draft + 1) &&
            !append(&self->with_rejected[1], round->drafts, draft, draft + 1))
            return false;
    return true;
}

static bool note_round(failing *self, const dc_round *round) {
    const dc_ids tokens = round->tokens, drafts = round->drafts;
    const size_t accepted = round->shape.accepted;
    if (!append(&self->last_tokens, tokens, tokens.count - 1, tokens.count) ||
        !append(&self->with_rejected[0], drafts, 0, drafts.count) ||
        !append(&self->with_rejected[0], tokens, accepted, tokens.count) ||
        !append(&self->with_rejected[1], tokens, 0, tokens.count) || !append_rejected(self, round))
        return false;
    self->past.last_tokens = ids_of(self->last_tokens);
    self->past.with_rejected[0] = ids_of(self->with_rejected[0]);
    self->past.with_rejected[1] = ids_of(self->with_rejected[1]);
    return true;
}

static bool replay_step(dc_diagnosis *diagnosis, failing *self, const dc_followed *request,
                        const dc_step *step) {
    const dc_round *round = &request->latest.round;
    dc_lineage path;
    for (size_t index = 0; !step->uncaptured && index < step->penalized.count; index++) {
        const dc_assumptions truth = {.past = &self->past,
                                      .prompt = self->past.prompt,
                                      .output = {request->outline.selected, request->latest.output_ahead},
                                      .drafts = diagnosis->dialect.drafts_counted
                                                    ? dc_round_drafts_ahead(round, index, &path)
                                                    : (dc_ids){0},
                                      .dialect = diagnosis->dialect,
                                      .params = request->params,
                                      .formula = dc_formula_right};
        dc_row row;
        if (!dc_row_open(&row, &diagnosis->space, &diagnosis->dialect, request, step, index) ||
            !dc_replay_row(self->replay, &truth, &row))
            return false;
        self->rows++;
    }
    if (!dc_replay_is_live(self->replay))
        settle(diagnosis, self);
    return note_round(self, round);
}

bool dc_diagnosis_event(dc_diagnosis *diagnosis, const dc_event *event) {
    const dc_followed *request = dc_follow(&diagnosis->follower, event, NULL);
    if (!request)
        return false;
    const dc_map_entry *entry = dc_map_find(&diagnosis->failing, request->id);
    failing *self = entry ? entry->value : NULL;
    if (!self || !self->replay)
        return true;
    if (event->type == DC_EVENT_REQUEST)
        return start_past(self, &event->request, diagnosis->follower.previous);
    if (event->type == DC_EVENT_STEP)
        return replay_step(diagnosis, self, request, &event->step);
    if (event->type == DC_EVENT_RESUME)
        note_resume(self, request);
    if (event->type == DC_EVENT_FINISH)
        settle(diagnosis, self);
    return true;
}

bool dc_diagnosis_is_open(const dc_diagnosis *diagnosis) {
    return diagnosis->open_count != 0;
}

/* Gives a `penalty` finding its request's causes, and returns that request's rows. */
static uint64_t enter(dc_diagnosis *diagnosis, dc_finding *finding) {
    const dc_map_entry *entry =
        finding->check == DC_CHECK_PENALTY ? dc_map_find(&diagnosis->failing, finding->request) : NULL;
    if (!entry)
        return 0;
    failing *self = entry->value;
    settle(diagnosis, self);
    finding->causes = self->causes;
    return self->causes ? self->rows : 0;
}

void dc_diagnosis_end(dc_diagnosis *diagnosis, dc_findings *findings) {
    for (size_t i = 0; findings && i < findings->result.finding_count; i++)
        enter(diagnosis, &findings->listed[i]);
    for (size_t i = 0; findings && i < findings->result.group_count; i++)
        findings->groups[i].request_rows = enter(diagnosis, &findings->groups[i].first);
    dc_map_free(&diagnosis->failing, free_failing);
    dc_follower_free(&diagnosis->follower);
    dc_row_space_free(&diagnosis->space);
    free(diagnosis);
}
