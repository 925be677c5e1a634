/* What a suite needs from a trace beyond its verdict: each request's tokens, and the rows after each resume
 * mode. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/follow/ids.h"
#include "reference/digest.h"
#include "runners/tools/suite/cell.h"
#include "support/rng.h"

typedef struct dc_mode_rows {
    struct dc_mode_rows *next;
    const char *mode;
    uint64_t rows;
} dc_mode_rows;

typedef struct dc_request_transcript {
    char prompt[17]; /* its hash, as a key */
    const dc_followed *request;
    dc_mode_rows *mode;                       /* of a preemption with no row after it yet */
    const struct dc_request_transcript *twin; /* in a comparison: the next one with this prompt */
} dc_request_transcript;

typedef struct cell_listener {
    dc_cell *cell;
    bool ok;
} cell_listener;

static bool note_request(dc_followed *request, dc_ids prompt) {
    dc_request_transcript *transcript = dc_arena_alloc(&request->arena, 1, sizeof *transcript);
    if (!transcript)
        return false;
    transcript->request = request;
    snprintf(transcript->prompt, sizeof transcript->prompt, "%" PRIx64,
             dc_hash(prompt.ids, prompt.count * sizeof *prompt.ids));
    request->own = transcript;
    request->keep = true;
    return true;
}

static void note_step(dc_request_transcript *transcript, const dc_step *step) {
    if (transcript->mode && !step->uncaptured) {
        transcript->mode->rows += dc_step_row_count(step);
        transcript->mode = NULL;
    }
}

static dc_mode_rows *find_mode(const dc_cell *cell, const char *mode) {
    dc_mode_rows *tally = cell->mode_rows;
    while (tally && strcmp(tally->mode, mode) != 0)
        tally = tally->next;
    return tally;
}

/* The mode may stand on the preempt, on the resume, or on both. */
static bool note_pause(dc_cell *cell, dc_request_transcript *transcript, const dc_event *event) {
    const char *mode = event->pause.mode;
    if (mode || event->type == DC_EVENT_PREEMPT)
        transcript->mode = mode ? find_mode(cell, mode) : NULL;
    if (!mode || transcript->mode)
        return true;
    const dc_mode_rows fresh = {.next = cell->mode_rows, .mode = dc_arena_text(&cell->arena, mode)};
    transcript->mode = fresh.mode ? dc_arena_copy(&cell->arena, &fresh, 1, sizeof fresh) : NULL;
    if (transcript->mode)
        cell->mode_rows = transcript->mode;
    return transcript->mode != NULL;
}

static bool take_event(dc_cell *cell, const dc_event *event) {
    dc_followed *request = dc_follow(&cell->follower, event, NULL);
    if (!request)
        return false;
    if (event->type == DC_EVENT_REQUEST)
        return note_request(request, event->request.prompt);
    if (event->type == DC_EVENT_PREEMPT || event->type == DC_EVENT_RESUME)
        return note_pause(cell, request->own, event);
    if (event->type == DC_EVENT_STEP)
        note_step(request->own, &event->step);
    return true;
}

static void note_event(void *user, const dc_event *event) {
    cell_listener *state = user;
    if (state->ok)
        state->ok = take_event(state->cell, event);
}

bool dc_cell_check_trace(dc_cell *cell) {
    cell_listener state = {cell, true};
    const dc_check_options options = {.on_event = note_event, .user = &state};
    cell->result = dc_check_file(cell->trace, NULL, &options);
    return cell->result && state.ok;
}

uint64_t dc_cell_rows_after(const dc_cell *cell, const char *mode) {
    const dc_mode_rows *tally = find_mode(cell, mode);
    return tally ? tally->rows : 0;
}

/* A sampled control differs from anything by chance, unless the two share their random numbers. */
static bool is_comparable(const dc_followed *request, const dc_followed *control) {
    const dc_params *ours = &request->params, *theirs = &control->params;
    const bool same_seed = ours->has_seed && theirs->has_seed && ours->seed == theirs->seed;
    return request->outline.selected_count && control->outline.selected_count &&
           (theirs->temperature == 0 || same_seed);
}

/* `control` starts the list of the control's requests with this prompt. */
static dc_cell_contrast contrast_of(const dc_request_transcript *request,
                                    const dc_request_transcript *control) {
    dc_cell_contrast contrast = DC_NOT_COMPARED;
    for (; control; control = control->twin) {
        if (!is_comparable(request->request, control->request))
            continue;
        const dc_ids ours = dc_outline_selected(&request->request->outline);
        const dc_ids theirs = dc_outline_selected(&control->request->outline);
        const size_t shared = dc_common_prefix(ours, theirs);
        if (shared == ours.count || shared == theirs.count)
            return DC_SAME_TOKENS;
        contrast = DC_CHANGED_TOKENS;
    }
    return contrast;
}

static dc_request_transcript *transcript_at(const dc_cell *cell, size_t index) {
    const dc_followed *request = cell->follower.requests.entries[index].value;
    return request->own;
}

/* Requests are paired by prompt, because servers make up ids. */
bool dc_cell_contrast_with(dc_cell *cell, const dc_cell *control) {
    dc_map by_prompt = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < control->follower.requests.count; i++) {
        dc_request_transcript *transcript = transcript_at(control, i);
        dc_map_entry *entry = dc_map_insert(&by_prompt, transcript->prompt);
        ok = entry != NULL;
        if (ok) {
            transcript->twin = entry->value;
            entry->value = transcript;
        }
    }
    for (size_t i = 0; ok && i < cell->follower.requests.count && cell->contrast != DC_CHANGED_TOKENS; i++) {
        const dc_request_transcript *request = transcript_at(cell, i);
        const dc_map_entry *entry = dc_map_find(&by_prompt, request->prompt);
        const dc_cell_contrast contrast = contrast_of(request, entry ? entry->value : NULL);
        if (contrast != DC_NOT_COMPARED)
            cell->contrast = contrast;
    }
    dc_map_free(&by_prompt, NULL);
    return ok;
}

void dc_cell_free_transcripts(dc_cell *cell) {
    dc_follower_free(&cell->follower);
}
