#include "oracle/diagnose/masks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void dc_last_mask_free(void *mask) {
    if (mask)
        free(((dc_last_mask *)mask)->ids);
    free(mask);
}

static bool start(dc_followed *request, const dc_request *event) {
    dc_last_mask *mask = calloc(1, sizeof *mask);
    if (mask && event->has_slot)
        snprintf(mask->slot, sizeof mask->slot, "%" PRId32, event->slot);
    request->own = mask;
    return mask != NULL;
}

static bool note(dc_last_mask *mask, const dc_step *step, size_t line) {
    const dc_ids *lists = step->allowed ? step->allowed : step->banned;
    if (!step->mask_count || (!step->allowed && !lists[0].count))
        return true;
    const dc_ids first = lists[0], last = lists[step->mask_count - 1];
    if (!DC_RESERVE(mask->ids, mask->capacity, first.count + last.count + 1))
        return false;
    for (size_t i = 0; i < first.count + last.count; i++)
        mask->ids[i] = i < first.count ? first.ids[i] : last.ids[i - first.count];
    mask->counts[0] = first.count;
    mask->counts[1] = last.count;
    mask->allows = step->allowed != NULL;
    mask->line = line;
    mask->given = true;
    return true;
}

bool dc_masks_event(dc_map *finished, dc_followed *request, const dc_event *event) {
    if (event->type == DC_EVENT_REQUEST)
        return start(request, &event->request);
    if (event->type == DC_EVENT_STEP)
        return note(request->own, &event->step, event->line);
    if (event->type != DC_EVENT_FINISH)
        return true;
    dc_map_entry *entry = dc_map_insert(finished, ((dc_last_mask *)request->own)->slot);
    if (!entry)
        return false;
    dc_last_mask_free(entry->value);
    entry->value = request->own;
    request->own = NULL;
    return true;
}

const dc_last_mask *dc_mask_before(const dc_map *finished, const dc_followed *request,
                                   const dc_followed *previous) {
    if (!previous)
        return NULL;
    const dc_map_entry *entry = dc_map_find(finished, ((const dc_last_mask *)request->own)->slot);
    const dc_last_mask *mask = previous->own ? previous->own : entry ? entry->value : NULL;
    return mask && mask->given ? mask : NULL;
}

const uint8_t *dc_mask_bans(const dc_last_mask *mask, size_t row, size_t vocab, dc_arena *arena) {
    uint8_t *bans = dc_arena_alloc(arena, vocab, 1);
    if (!bans)
        return NULL;
    memset(bans, mask->allows, vocab);
    const int32_t *ids = mask->ids + (row ? mask->counts[0] : 0);
    for (size_t i = 0; i < mask->counts[row]; i++)
        if (ids[i] >= 0 && (size_t)ids[i] < vocab)
            bans[ids[i]] = !mask->allows;
    return bans;
}
