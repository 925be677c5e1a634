/* A hash map from text to pointers. Entries stay in the order in which they came. */
#ifndef DC_SUPPORT_MAP_H
#define DC_SUPPORT_MAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct dc_map_entry {
    char *key; /* the map's own copy, which never moves */
    void *value;
} dc_map_entry;

/* Zeroed is empty. */
typedef struct dc_map {
    dc_map_entry *entries;
    size_t count, capacity;
    uint32_t *slots; /* an entry's index + 1, or 0 */
    size_t slot_count;
} dc_map;

/* The entry, or NULL. It holds until the next dc_map_insert or dc_map_prune. */
dc_map_entry *dc_map_find(const dc_map *map, const char *key);
/* The entry, added with a NULL value if it is new. NULL without memory. */
dc_map_entry *dc_map_insert(dc_map *map, const char *key);
/* Removes the entries whose value is NULL. The others move up. */
void dc_map_prune(dc_map *map);
/* `free_value`, if not NULL, is called on each value that is not NULL. */
void dc_map_free(dc_map *map, void (*free_value)(void *));

#endif
