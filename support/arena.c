#include "support/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One malloc for each allocation, so that sanitizers see every overrun. */
struct dc_arena_block {
    struct dc_arena_block *next;
    max_align_t data[];
};

void *dc_arena_alloc(dc_arena *arena, size_t count, size_t size) {
    if (size && count > SIZE_MAX / 2 / size)
        return NULL;
    struct dc_arena_block *block = calloc(1, sizeof *block + count * size);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *dc_arena_copy(dc_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = dc_arena_alloc(arena, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

char *dc_arena_text(dc_arena *arena, const char *text) {
    return dc_arena_copy(arena, text, strlen(text) + 1, 1);
}

char *dc_arena_printf(dc_arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : dc_arena_alloc(arena, (size_t)length + 1, 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, (size_t)length + 1, format, args);
        va_end(args);
    }
    return text;
}

void dc_arena_free(dc_arena *arena) {
    while (arena->blocks) {
        struct dc_arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

bool dc_reserve(void *array, size_t *capacity, size_t need, size_t size) {
    if (need <= *capacity)
        return true;
    if (need > SIZE_MAX / 4 / size)
        return false;
    const size_t grown = need > *capacity * 2 ? need : *capacity * 2;
    void *items;
    memcpy(&items, array, sizeof items);
    items = realloc(items, grown * size);
    if (!items)
        return false;
    memcpy(array, &items, sizeof items);
    *capacity = grown;
    return true;
}
