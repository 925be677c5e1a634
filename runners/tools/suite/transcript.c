/* What a suite needs from a trace beyond its verdict: each request's tokens, and the rows after each resume
 * mode. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runners/tools/suite/cell.h"
#include "support/rng.h"

typedef struct dc_mode_rows {
    struct dc_mode_rows *next;
    const char *mode;
    uint64_t rows;
} dc_mode_rows;

typedef struct dc_request_transcript {
    char prompt[17]; /* its hash, as a key */
    bool greedy, has_seed;
    uint64_t seed;
    int32_t *tokens;
    size_t count, capacity;
    dc_mode_rows *mode;                       /* of a preemption with no row after it yet */
    const struct dc_request_transcript *twin; /* in a comparison: the next one with this prompt */
} dc_request_transcript;

typedef struct cell_listener {
    dc_cell *cell;
    bool ok;
} cell_listener;

static bool note_request(dc_cell *cell, const dc_request *request) {
    const dc_params params = request->params ? *request->params : dc_default_params();
    dc_map_entry *entry = dc_map_insert(&cell->requests, request->id);
    dc_request_transcript *transcript = entry ? dc_arena_alloc(&cell->arena, 1, sizeof *transcript) : NULL;
    if (!transcript)
        return false;
    *transcript = (dc_request_transcript){
        .greedy = params.temperature == 0, .has_seed = params.has_seed, .seed = params.seed};
    snprintf(transcript->prompt, sizeof transcript->prompt, "%" PRIx64,
             dc_hash(request->prompt.ids, request->prompt.count * sizeof *request->prompt.ids));
    entry->value = transcript;
    return true;
}

static bool note_step(dc_request_transcript *transcript, const dc_step *step) {
    if (transcript->mode && !step->uncaptured) {
        transcript->mode->rows += step->raw.count;
        transcript->mode = NULL;
    }
    if (!DC_RESERVE(transcript->tokens, transcript->capacity, transcript->count + step->tokens.count))
        return false;
    for (size_t i = 0; i < step->tokens.count; i++)
        transcript->tokens[transcript->count++] = step->tokens.ids[i];
    return true;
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

static void note_event(void *user, const dc_event *event) {
    cell_listener *state = user;
    if (!state->ok || event->type == DC_EVENT_FINISH)
        return;
    if (event->type == DC_EVENT_REQUEST) {
        state->ok = note_request(state->cell, &event->request);
        return;
    }
    const bool is_step = event->type == DC_EVENT_STEP;
    const dc_map_entry *entry =
        dc_map_find(&state->cell->requests, is_step ? event->step.request : event->pause.request);
    if (entry)
        state->ok =
            is_step ? note_step(entry->value, &event->step) : note_pause(state->cell, entry->value, event);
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
static bool is_comparable(const dc_request_transcript *request, const dc_request_transcript *control) {
    const bool same_seed = request->has_seed && control->has_seed && request->seed == control->seed;
    return request->count && control->count && (control->greedy || same_seed);
}

/* `control` starts the list of the control's requests with this prompt. */
static dc_cell_contrast contrast_of(const dc_request_transcript *request,
                                    const dc_request_transcript *control) {
    dc_cell_contrast contrast = DC_NOT_COMPARED;
    for (; control; control = control->twin) {
        if (!is_comparable(request, control))
            continue;
        const size_t shared = request->count < control->count ? request->count : control->count;
        if (memcmp(request->tokens, control->tokens, shared * sizeof *request->tokens) == 0)
            return DC_SAME_TOKENS;
        contrast = DC_CHANGED_TOKENS;
    }
    return contrast;
}

/* Requests are paired by prompt, because servers make up ids. */
bool dc_cell_contrast_with(dc_cell *cell, const dc_cell *control) {
    dc_map by_prompt = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < control->requests.count; i++) {
        dc_request_transcript *transcript = control->requests.entries[i].value;
        dc_map_entry *entry = dc_map_insert(&by_prompt, transcript->prompt);
        ok = entry != NULL;
        if (ok) {
            transcript->twin = entry->value;
            entry->value = transcript;
        }
    }
    for (size_t i = 0; ok && i < cell->requests.count && cell->contrast != DC_CHANGED_TOKENS; i++) {
        const dc_request_transcript *request = cell->requests.entries[i].value;
        const dc_map_entry *entry = dc_map_find(&by_prompt, request->prompt);
        const dc_cell_contrast contrast = contrast_of(request, entry ? entry->value : NULL);
        if (contrast != DC_NOT_COMPARED)
            cell->contrast = contrast;
    }
    dc_map_free(&by_prompt, NULL);
    return ok;
}

static void free_tokens(void *transcript) {
    free(((dc_request_transcript *)transcript)->tokens);
}

void dc_cell_free_transcripts(dc_cell *cell) {
    dc_map_free(&cell->requests, free_tokens);
}
