#include "oracle/stats/timeline.h"

#include <stdlib.h>

#include "support/arena.h"

/* For each budget. A page of this size still opens at once. */
#define MOST_STRIPS 200
#define MOST_STEPS 12000

bool dc_marks_hit(dc_marks marks, size_t row) {
    for (size_t i = 0; i < marks.count; i++)
        if (marks.marks[i].row == (int64_t)row)
            return true;
    return false;
}

static void free_strip(void *value) {
    dc_strip *strip = value;
    free(strip->marks);
    free(strip->trees);
    free(strip);
}

static bool close_strip(dc_timeline *timeline, dc_followed *request) {
    dc_strip *strip = request->own;
    if (!strip || !dc_tally_request(&timeline->tally, &request->outline, false))
        return false;
    struct dc_strip_budget *budget = &timeline->budgets[strip->mark_count > 0];
    request->keep = strip->drawn = budget->strips < MOST_STRIPS && budget->steps < MOST_STEPS;
    if (strip->drawn) {
        budget->strips++;
        budget->steps += request->outline.step_count;
    } else {
        budget->dropped++;
    }
    return true;
}

static bool open_strip(dc_followed *request) {
    dc_strip *strip = calloc(1, sizeof *strip);
    if (strip)
        strip->outline = &request->outline;
    request->own = strip;
    return strip != NULL;
}

static bool keep_tree(dc_followed *request) {
    dc_strip *strip = request->own;
    const dc_round *round = &request->latest.round;
    int32_t *parents =
        dc_arena_copy(&request->arena, round->parents.ids, round->parents.count, sizeof *parents);
    if (!parents || !DC_RESERVE(strip->trees, strip->tree_capacity, strip->tree_count + 1))
        return false;
    strip->trees[strip->tree_count++] =
        (dc_strip_tree){(size_t)request->latest.number, round->end_row, parents};
    return true;
}

static bool take_event(dc_timeline *timeline, const dc_event *event) {
    timeline->follower.free_own = free_strip;
    dc_followed *request = dc_follow(&timeline->follower, event, NULL);
    if (!request)
        return false;
    if (event->type == DC_EVENT_REQUEST)
        return open_strip(request);
    if (event->type == DC_EVENT_STEP && event->step.parents.count)
        return keep_tree(request);
    return event->type != DC_EVENT_FINISH || close_strip(timeline, request);
}

void dc_timeline_event(dc_timeline *timeline, const dc_event *event) {
    timeline->out_of_memory = timeline->out_of_memory || !take_event(timeline, event);
}

void dc_timeline_finding(dc_timeline *timeline, const dc_finding *finding) {
    const dc_map_entry *entry =
        finding->request ? dc_map_find(&timeline->follower.requests, finding->request) : NULL;
    const dc_followed *request = entry ? entry->value : NULL;
    dc_strip *strip = request ? request->own : NULL;
    if (!strip)
        return;
    if (DC_RESERVE(strip->marks, strip->mark_capacity, strip->mark_count + 1))
        strip->marks[strip->mark_count++] = (dc_mark){finding->check, finding->step, finding->row};
    else
        timeline->out_of_memory = true;
}

void dc_timeline_end(dc_timeline *timeline) {
    size_t at = 0;
    for (dc_followed *open; (open = dc_next_unfinished(&timeline->follower, &at));)
        timeline->out_of_memory |= !close_strip(timeline, open);
}

void dc_timeline_free(dc_timeline *timeline) {
    dc_follower_free(&timeline->follower);
    dc_tally_free(&timeline->tally);
    *timeline = (dc_timeline){0};
}
