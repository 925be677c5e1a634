/* Memory that is freed all at once, and arrays that grow. Allocators return NULL or false without memory. */
#ifndef DC_SUPPORT_ARENA_H
#define DC_SUPPORT_ARENA_H

#include <stdbool.h>
#include <stddef.h>

#include "support/fail.h"

/* Zeroed is empty. */
typedef struct dc_arena {
    struct dc_arena_block *blocks;
} dc_arena;

/* `count` zeroed items. Not NULL for a count of 0. */
void *dc_arena_alloc(dc_arena *arena, size_t count, size_t size);
void *dc_arena_copy(dc_arena *arena, const void *items, size_t count, size_t size);
char *dc_arena_text(dc_arena *arena, const char *text);
DC_PRINTF(2, 3) char *dc_arena_printf(dc_arena *arena, const char *format, ...);
/* Leaves the arena empty and usable. */
void dc_arena_free(dc_arena *arena);

/* Makes the malloc'd array whose pointer is at `array` hold at least `need` items. New ones are not zeroed.
 */
bool dc_reserve(void *array, size_t *capacity, size_t need, size_t size);
// NOLINTNEXTLINE(bugprone-sizeof-expression): the items may be pointers
#define DC_RESERVE(items, capacity, need) dc_reserve(&(items), &(capacity), (need), sizeof *(items))

#endif
