#include <string.h>

#include "runners/tools/suite/suite.h"

bool dc_strings_add(dc_arena *arena, dc_strings *words, const char *word) {
    if (!word)
        return false;
    if (words->count + 2 > words->capacity) {
        const size_t capacity = words->capacity * 2 + 8;
        const char **items = dc_arena_alloc(arena, capacity, sizeof *items);
        if (!items)
            return false;
        if (words->count)
            memcpy(items, words->items, words->count * sizeof *items);
        words->items = items;
        words->capacity = capacity;
    }
    words->items[words->count++] = word;
    return true;
}

bool dc_strings_has(const dc_strings *words, const char *word) {
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0)
            return true;
    return false;
}
