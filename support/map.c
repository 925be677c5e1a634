#include "support/map.h"

#include <stdlib.h>
#include <string.h>

#include "support/arena.h"
#include "support/rng.h"

/* The slot that holds `key`, or the empty one where it belongs. */
static uint32_t *slot_of(const dc_map *map, const char *key) {
    for (size_t at = (size_t)dc_hash(key, strlen(key));; at++) {
        uint32_t *slot = &map->slots[at & (map->slot_count - 1)];
        if (!*slot || strcmp(map->entries[*slot - 1].key, key) == 0)
            return slot;
    }
}

static void fill_slots(dc_map *map) {
    for (size_t i = 0; i < map->count; i++)
        *slot_of(map, map->entries[i].key) = (uint32_t)i + 1;
}

static bool grow_slots(dc_map *map) {
    const size_t slot_count = map->slot_count ? map->slot_count * 2 : 16;
    uint32_t *slots = map->count < UINT32_MAX / 4 ? calloc(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    free(map->slots);
    map->slots = slots;
    map->slot_count = slot_count;
    fill_slots(map);
    return true;
}

dc_map_entry *dc_map_find(const dc_map *map, const char *key) {
    const uint32_t slot = map->count ? *slot_of(map, key) : 0;
    return slot ? &map->entries[slot - 1] : NULL;
}

dc_map_entry *dc_map_insert(dc_map *map, const char *key) {
    if (map->count * 2 >= map->slot_count && !grow_slots(map))
        return NULL;
    uint32_t *slot = slot_of(map, key);
    if (!*slot) {
        char *copy = DC_RESERVE(map->entries, map->capacity, map->count + 1) ? strdup(key) : NULL;
        if (!copy)
            return NULL;
        map->entries[map->count] = (dc_map_entry){copy, NULL};
        *slot = (uint32_t)++map->count;
    }
    return &map->entries[*slot - 1];
}

void dc_map_prune(dc_map *map) {
    size_t kept = 0;
    for (size_t i = 0; i < map->count; i++) {
        if (map->entries[i].value)
            map->entries[kept++] = map->entries[i];
        else
            free(map->entries[i].key);
    }
    if (kept == map->count)
        return;
    map->count = kept;
    memset(map->slots, 0, map->slot_count * sizeof *map->slots);
    fill_slots(map);
}

void dc_map_free(dc_map *map, void (*free_value)(void *)) {
    for (size_t i = 0; i < map->count; i++) {
        if (free_value && map->entries[i].value)
            free_value(map->entries[i].value);
        free(map->entries[i].key);
    }
    free(map->entries);
    free(map->slots);
    *map = (dc_map){0};
}
