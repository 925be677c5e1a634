#include "oracle/stats/timeline.h"

#include <stdlib.h>

#include "support/arena.h"

/* For each budget. A page of this size still opens at once. */
#define MOST_STRIPS 200
#define MOST_STEPS 12000

static void free_strip(void *value) {
    dc_strip *strip = value;
    dc_outline_free(&strip->outline);
    free(strip->marks);
    free(strip);
}

static bool close_strip(dc_timeline *timeline, dc_map_entry *entry) {
    dc_strip *strip = entry->value;
    strip->closed = true;
    if (!dc_tally_request(&timeline->tally, &strip->outline, false))
        return false;
    struct dc_strip_budget *budget = &timeline->budgets[strip->mark_count > 0];
    if (budget->strips < MOST_STRIPS && budget->steps < MOST_STEPS) {
        budget->strips++;
        budget->steps += strip->outline.step_count;
    } else {
        budget->dropped++;
        free_strip(strip);
        entry->value = NULL;
    }
    return true;
}

static bool take_event(dc_timeline *timeline, const dc_event *event) {
    dc_map_entry *entry = dc_map_insert(&timeline->strips, dc_event_request(event));
    if (entry && !entry->value)
        entry->value = calloc(1, sizeof(dc_strip));
    dc_strip *strip = entry ? entry->value : NULL;
    if (!strip || !dc_outline_event(&strip->outline, event))
        return false;
    return event->type != DC_EVENT_FINISH || close_strip(timeline, entry);
}

void dc_timeline_event(dc_timeline *timeline, const dc_event *event) {
    timeline->out_of_memory = timeline->out_of_memory || !take_event(timeline, event);
}

void dc_timeline_finding(dc_timeline *timeline, const dc_finding *finding) {
    const dc_map_entry *entry = finding->request ? dc_map_find(&timeline->strips, finding->request) : NULL;
    dc_strip *strip = entry ? entry->value : NULL;
    if (!strip)
        return;
    if (DC_RESERVE(strip->marks, strip->mark_capacity, strip->mark_count + 1))
        strip->marks[strip->mark_count++] = (dc_mark){finding->check, finding->step, finding->row};
    else
        timeline->out_of_memory = true;
}

void dc_timeline_end(dc_timeline *timeline) {
    for (size_t i = 0; i < timeline->strips.count; i++) {
        dc_map_entry *entry = &timeline->strips.entries[i];
        const dc_strip *strip = entry->value;
        if (strip && !strip->closed && !close_strip(timeline, entry))
            timeline->out_of_memory = true;
    }
}

void dc_timeline_free(dc_timeline *timeline) {
    dc_map_free(&timeline->strips, free_strip);
    dc_tally_free(&timeline->tally);
    *timeline = (dc_timeline){0};
}
