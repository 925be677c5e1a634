#include "oracle/follow/follower.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reference/settings.h"

bool dc_mode_is(const char *mode, const char *name) {
    return mode && strcmp(mode, name) == 0;
}

static dc_followed *hold(dc_followed *request) {
    request->holders++;
    return request;
}

static void release(void *pointer) {
    dc_followed *request = pointer;
    if (!request || --request->holders)
        return;
    dc_outline_free(&request->outline);
    dc_arena_free(&request->arena);
    free(request->latest.after_resume);
    free(request->resumed);
    free(request->paused);
    free(request);
}

static void drop(dc_follower *follower, dc_map_entry *entry) {
    dc_followed *request = entry->value;
    if (request->own && follower->free_own)
        follower->free_own(request->own);
    request->own = entry->value = NULL;
    release(request);
    follower->gone++;
}

/* Only once half of them are gone, so that each costs little. */
static void forget_ids(dc_follower *follower) {
    if (!follower->forgets || follower->gone * 2 <= follower->requests.count)
        return;
    dc_map_prune(&follower->requests);
    follower->gone = 0;
}

void dc_follower_settle(dc_follower *follower) {
    if (follower->just_finished && !follower->just_finished->keep)
        drop(follower, dc_map_find(&follower->requests, follower->just_finished->id));
    release(follower->previous);
    follower->just_finished = follower->previous = NULL;
    forget_ids(follower);
}

void dc_follower_abandon(dc_follower *follower, const char *id) {
    dc_follower_settle(follower);
    dc_map_entry *entry = dc_map_find(&follower->requests, id);
    if (entry && entry->value)
        drop(follower, entry);
}

static bool find_previous(dc_follower *follower, dc_followed *request, const dc_request *event) {
    if (!event->has_slot) {
        if (follower->last_finished)
            follower->previous = hold(follower->last_finished);
        return true;
    }
    char key[16];
    snprintf(key, sizeof key, "%" PRId32, event->slot);
    dc_map_entry *slot = dc_map_insert(&follower->slots, key);
    if (!slot)
        return false;
    follower->previous = slot->value;
    slot->value = hold(request);
    return true;
}

static dc_followed *start(dc_follower *follower, const dc_request *event) {
    dc_map_entry *entry = dc_map_insert(&follower->requests, event->id);
    dc_followed *request = entry ? calloc(1, sizeof *request) : NULL;
    if (!request)
        return NULL;
    entry->value = hold(request);
    request->id = entry->key;
    request->parent = event->parent ? dc_arena_text(&request->arena, event->parent) : NULL;
    if ((event->parent && !request->parent) ||
        !dc_params_copy(&request->params, event->params, &request->arena))
        return NULL;
    if (request->params.no_repeat_ngram_size || request->params.bad_words.count) {
        const dc_ids prompt = event->prompt;
        request->prompt = (dc_ids){
            dc_arena_copy(&request->arena, prompt.ids, prompt.count, sizeof *prompt.ids), prompt.count};
        if (!request->prompt.ids)
            return NULL;
    }
    return !follower->remembers_previous || find_previous(follower, request, event) ? request : NULL;
}

static bool take_step(dc_followed *request, const dc_step *step) {
    const bool rejected = dc_shape_rejected(dc_round_true_shape(&request->latest.round));
    free(request->latest.after_resume);
    request->latest = (dc_latest){.round = dc_round_of(step),
                                  .number = (int64_t)request->outline.step_count,
                                  .output_ahead = request->outline.selected_count,
                                  .after_rejection = rejected,
                                  .after_resume = request->resumed};
    request->resumed = NULL;
    return dc_outline_step(&request->outline, &request->params, &request->latest.round);
}

static bool take_pause(dc_followed *request, const dc_event *event) {
    const bool resumes = event->type == DC_EVENT_RESUME;
    if (event->pause.mode || (resumes && !request->paused)) {
        free(request->paused);
        request->paused = strdup(event->pause.mode ? event->pause.mode : "");
        if (!request->paused)
            return false;
    }
    if (resumes) {
        free(request->resumed);
        request->resumed = request->paused;
        request->paused = NULL;
    }
    return true;
}

static bool take_finish(dc_follower *follower, dc_followed *request, const dc_finish *finish) {
    follower->just_finished = request;
    if (follower->remembers_previous) {
        release(follower->last_finished);
        follower->last_finished = hold(request);
    }
    return dc_outline_finish(&request->outline, finish);
}

static bool is_in_turn(const dc_follower *follower, const dc_map_entry *entry, const dc_event *event,
                       dc_error *error) {
    const char *id = dc_event_request(event);
    if (event->type == DC_EVENT_REQUEST)
        return !entry || (follower->forgets && !entry->value) ||
               dc_fail(error, "the request id \"%s\" is used twice", id);
    if (!entry)
        return dc_fail(error, "request \"%s\" has not been started", id ? id : "");
    const dc_followed *request = entry->value;
    return (request && !request->outline.finished) ||
           dc_fail(error, "request \"%s\" has finished already", id);
}

static dc_followed *take(dc_follower *follower, dc_followed *request, const dc_event *event) {
    switch (event->type) {
    case DC_EVENT_REQUEST:
        return start(follower, &event->request);
    case DC_EVENT_STEP:
        return take_step(request, &event->step) ? request : NULL;
    case DC_EVENT_FINISH:
        return take_finish(follower, request, &event->finish) ? request : NULL;
    default:
        return take_pause(request, event) ? request : NULL;
    }
}

dc_followed *dc_follow(dc_follower *follower, const dc_event *event, dc_error *error) {
    dc_follower_settle(follower);
    const char *id = dc_event_request(event);
    const dc_map_entry *entry = id ? dc_map_find(&follower->requests, id) : NULL;
    if (!is_in_turn(follower, entry, event, error))
        return NULL;
    dc_followed *request = take(follower, entry ? entry->value : NULL, event);
    if (!request)
        dc_error_set(error, "out of memory");
    return request;
}

dc_followed *dc_next_unfinished(const dc_follower *follower, size_t *at) {
    while (*at < follower->requests.count) {
        dc_followed *request = follower->requests.entries[(*at)++].value;
        if (request && !request->outline.finished)
            return request;
    }
    return NULL;
}

void dc_follower_free(dc_follower *follower) {
    dc_follower_settle(follower);
    for (size_t i = 0; i < follower->requests.count; i++)
        if (follower->requests.entries[i].value)
            drop(follower, &follower->requests.entries[i]);
    release(follower->last_finished);
    dc_map_free(&follower->slots, release);
    dc_map_free(&follower->requests, NULL);
    *follower = (dc_follower){0};
}
