#include "oracle/diagnose/diagnosis.h"

#include <stdlib.h>

#include "oracle/diagnose/masks.h"
#include "oracle/diagnose/replay.h"
#include "oracle/evidence/digest_rows.h"

typedef struct id_list {
    int32_t *ids;
    size_t count, capacity;
} id_list;

/* A request with a wrong logit, or with a wrong pick from a row that has no penalized side. */
typedef struct failing {
    dc_replay *replay; /* NULL once the answer stands */
    dc_replayed answer;
    dc_finding details; /* its message has the lines that the answer adds to a finding's */
    dc_arena arena;     /* the ids of `past` that never change */
    dc_past past;
    id_list records[DC_RECORDS];
    dc_last_mask mask; /* where the inherited bans come from; without its ids */
} failing;

struct dc_diagnosis {
    dc_dialect dialect;
    dc_row_space space;
    dc_follower follower;
    dc_map failing; /* by request id */
    dc_map masks;
    size_t open_count;
    /* Aliased rows are a fault of the capture, so one rewritten row in any request rules them out. */
    bool aliasing_fits, sides_differ;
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
    for (dc_recorded_as record = 0; record < DC_RECORDS; record++)
        free(self->records[record].ids);
    free(self);
}

static void describe_mask(failing *self) {
    const dc_last_mask *mask = &self->mask;
    if (mask->slot[0])
        dc_finding_say(&self->details, "\nthe bans are those of the previous request in slot %s", mask->slot);
    else
        dc_finding_say(&self->details, "\nthe bans are those of the last request to finish");
    if (mask->line)
        dc_finding_say(&self->details, ", at line %zu", mask->line);
}

static void settle(dc_diagnosis *diagnosis, failing *self) {
    if (!self->replay)
        return;
    self->answer = dc_replay_answer(self->replay, &self->details);
    if (self->answer.causes & dc_cause_named("mask-inherited"))
        describe_mask(self);
    diagnosis->aliasing_fits |= (self->answer.causes & dc_cause_named("raw-rows-aliased")) != 0;
    dc_replay_free(self->replay);
    self->replay = NULL;
    diagnosis->open_count--;
}

static bool add_failing(dc_diagnosis *diagnosis, const dc_finding *finding) {
    dc_map_entry *entry = dc_map_insert(&diagnosis->failing, finding->request);
    if (entry && entry->value)
        return true;
    failing *self = entry ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return false;
    entry->value = self;
    self->replay = dc_replay_new((int32_t)finding->token);
    diagnosis->open_count++;
    return self->replay != NULL;
}

static bool may_have_cause(const dc_result *result, const dc_finding *finding) {
    return finding->check == DC_CHECK_PENALTY ||
           (finding->check == DC_CHECK_PICK && result->coverage.rows_without_penalized &&
            strcmp(finding->reason, "not-the-best") == 0);
}

bool dc_diagnosis_is_wanted(const dc_result *result) {
    for (size_t i = 0; i < result->group_count; i++)
        if (may_have_cause(result, &result->groups[i].first))
            return true;
    return false;
}

dc_diagnosis *dc_diagnosis_new(size_t vocab, const dc_dialect *dialect, const dc_result *result) {
    dc_diagnosis *diagnosis = calloc(1, sizeof *diagnosis);
    if (!diagnosis)
        return NULL;
    diagnosis->dialect = *dialect;
    diagnosis->space = dc_row_space_for(vocab);
    diagnosis->follower.remembers_previous = true;
    diagnosis->follower.free_own = dc_last_mask_free;
    for (size_t i = 0; i < result->group_count; i++)
        if (may_have_cause(result, &result->groups[i].first) &&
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

static bool inherit_mask(const dc_diagnosis *diagnosis, failing *self, const dc_followed *request) {
    const dc_last_mask *mask = dc_mask_before(&diagnosis->masks, request, diagnosis->follower.previous);
    if (!mask)
        return true;
    self->mask = *mask;
    self->mask.ids = NULL;
    for (size_t row = 0; row < 2; row++)
        self->past.inherited_bans[row] = dc_mask_bans(mask, row, diagnosis->space.vocab, &self->arena);
    return self->past.inherited_bans[0] && self->past.inherited_bans[1];
}

static void note_resume(failing *self, const dc_followed *request) {
    dc_replay_resume(self->replay);
    self->past.resumed_at[0] = request->outline.selected_count;
    if (!dc_mode_is(request->resumed, "swap"))
        self->past.resumed_at[1] = request->outline.selected_count;
}

static bool append_rejected(failing *self, const dc_round *round) {
    for (size_t draft = 0; draft < round->drafts.count; draft++)
        if (!dc_round_reaches(round, draft + 1) &&
            !append(&self->records[DC_REJECTED_BEHIND], round->drafts, draft, draft + 1))
            return false;
    return true;
}

static bool note_round(failing *self, const dc_round *round) {
    const dc_ids tokens = round->tokens, drafts = round->drafts;
    const size_t accepted = round->shape.accepted;
    id_list *lists = self->records;
    const bool ok = append(&lists[DC_LAST_TOKENS], tokens, tokens.count - 1, tokens.count) &&
                    append(&lists[DC_REJECTED_AHEAD], drafts, 0, drafts.count) &&
                    append(&lists[DC_REJECTED_AHEAD], tokens, accepted, tokens.count) &&
                    append(&lists[DC_REJECTED_BEHIND], tokens, 0, tokens.count) &&
                    append_rejected(self, round) &&
                    append(&lists[DC_DRAFTS_AND_TOKENS], drafts, 0, drafts.count) &&
                    append(&lists[DC_DRAFTS_AND_TOKENS], tokens, 0, tokens.count) &&
                    append(&lists[DC_ACCEPTED_AND_TOKENS], tokens, 0, accepted) &&
                    append(&lists[DC_ACCEPTED_AND_TOKENS], tokens, 0, tokens.count);
    for (dc_recorded_as record = 0; record < DC_RECORDS; record++)
        self->past.records[record] = ids_of(lists[record]);
    return ok;
}

/* A forced token is right whatever its logit. A sampled pick could have come from nearly any logits, so it
 * neither shows a cause nor rules one out. */
static bool is_telling(const dc_row *row, const dc_params *params) {
    if (row->forced)
        return false;
    return dc_row_knows(row, DC_EVIDENCE_PENALIZED) ||
           (row->selects && !dc_may_draw(params) && !dc_may_cut_best(params) && !params->unmodelled.count);
}

static bool replay_rows(dc_diagnosis *diagnosis, failing *self, const dc_followed *request,
                        const dc_step *step) {
    const dc_round *round = &request->latest.round;
    dc_lineage path, room;
    for (size_t index = 0; !step->uncaptured && index < step->raw.count; index++) {
        const dc_assumptions truth = {.past = &self->past,
                                      .round = round,
                                      .row = index,
                                      .room = &room,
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
            (is_telling(&row, &request->params) &&
             !dc_replay_row(self->replay, &truth, &row, &request->latest)))
            return false;
    }
    if (!dc_replay_is_live(self->replay))
        settle(diagnosis, self);
    return note_round(self, round);
}

static bool replay_step(dc_diagnosis *diagnosis, failing *self, const dc_followed *request, dc_step step) {
    dc_arena rows = {0};
    const bool ok = dc_expand_digests(diagnosis->space.vocab, &step, &rows) &&
                    replay_rows(diagnosis, self, request, &step);
    dc_arena_free(&rows);
    return ok;
}

static bool digests_differ(const dc_digests *digests) {
    bool differ = digests->raw != digests->penalized;
    for (size_t row = 0; row < digests->count; row++) {
        const dc_digest digest = dc_digest_at(digests, row);
        for (size_t i = 0; i < digest.head.count; i++) {
            const dc_digest_record record = dc_digest_record_at(&digest, i);
            differ |= dc_bits_of(record.raw) != dc_bits_of(record.penalized);
        }
    }
    return differ;
}

static bool sides_differ(const dc_step *step) {
    if (dc_step_is_digested(step))
        return digests_differ(&step->digests);
    const dc_rows *raw = &step->raw, *penalized = &step->penalized;
    return !step->uncaptured && penalized->count &&
           (raw->dtype != penalized->dtype ||
            memcmp(raw->data, penalized->data, penalized->count * raw->width * dc_dtype_size(raw->dtype)) !=
                0);
}

bool dc_diagnosis_event(dc_diagnosis *diagnosis, const dc_event *event) {
    dc_followed *request = dc_follow(&diagnosis->follower, event, NULL);
    if (!request || !dc_masks_event(&diagnosis->masks, request, event))
        return false;
    if (event->type == DC_EVENT_STEP && !diagnosis->sides_differ)
        diagnosis->sides_differ = sides_differ(&event->step);
    const dc_map_entry *entry = dc_map_find(&diagnosis->failing, request->id);
    failing *self = entry ? entry->value : NULL;
    if (!self || !self->replay)
        return true;
    if (event->type == DC_EVENT_REQUEST)
        return start_past(self, &event->request, diagnosis->follower.previous) &&
               inherit_mask(diagnosis, self, request);
    if (event->type == DC_EVENT_STEP)
        return replay_step(diagnosis, self, request, event->step);
    if (event->type == DC_EVENT_RESUME)
        note_resume(self, request);
    if (event->type == DC_EVENT_FINISH)
        settle(diagnosis, self);
    return true;
}

bool dc_diagnosis_is_open(const dc_diagnosis *diagnosis) {
    return diagnosis->open_count != 0 || (diagnosis->aliasing_fits && !diagnosis->sides_differ);
}

/* Gives a finding its request's causes, and returns how many rows they reproduce. */
static uint64_t enter(dc_diagnosis *diagnosis, const dc_result *result, dc_finding *finding) {
    const dc_map_entry *entry =
        may_have_cause(result, finding) ? dc_map_find(&diagnosis->failing, finding->request) : NULL;
    if (!entry)
        return 0;
    failing *self = entry->value;
    settle(diagnosis, self);
    if (finding->check == DC_CHECK_PICK && !self->answer.by_picks)
        return 0;
    finding->causes = self->answer.causes;
    if (diagnosis->sides_differ || self->answer.confined_to)
        finding->causes &= ~dc_cause_named("raw-rows-aliased");
    finding->confined_to = self->answer.confined_to;
    dc_finding_say(finding, "%s", self->details.message);
    return self->answer.rows;
}

void dc_diagnosis_end(dc_diagnosis *diagnosis, dc_findings *findings) {
    for (size_t i = 0; findings && i < findings->result.finding_count; i++)
        enter(diagnosis, &findings->result, &findings->listed[i]);
    for (size_t i = 0; findings && i < findings->result.group_count; i++)
        findings->groups[i].request_rows = enter(diagnosis, &findings->result, &findings->groups[i].first);
    dc_map_free(&diagnosis->failing, free_failing);
    dc_map_free(&diagnosis->masks, dc_last_mask_free);
    dc_follower_free(&diagnosis->follower);
    dc_row_space_free(&diagnosis->space);
    free(diagnosis);
}
