#include "mutants/campaign/arms.h"

#include <stdlib.h>
#include <string.h>

#include "support/arena.h"

bool dc_arms_add(dc_arms *arms, const char *name, dc_arm_status status) {
    if (!*name)
        return true;
    const size_t known = arms->names.count;
    if (!DC_RESERVE(arms->status, arms->capacity, known + 1))
        return false;
    const dc_map_entry *entry = dc_map_insert(&arms->names, name);
    if (!entry)
        return false;
    const size_t index = (size_t)(entry - arms->names.entries);
    if (index < known && !arms->repeated && status > DC_ARM_SKIPPED && arms->status[index] > DC_ARM_SKIPPED)
        arms->repeated = entry->key;
    if (index == known || status > arms->status[index])
        arms->status[index] = status;
    return true;
}

static size_t find_longest_prefix(const dc_arms *arms, const char *reported) {
    size_t best = arms->names.count, best_length = 0;
    for (size_t i = 0; i < arms->names.count; i++) {
        const size_t length = strlen(dc_arm_name(arms, i));
        if (length > best_length && strncmp(reported, dc_arm_name(arms, i), length) == 0 &&
            strchr(" \t:,;(", reported[length])) {
            best = i;
            best_length = length;
        }
    }
    return best;
}

size_t dc_arms_find(const dc_arms *arms, const char *reported) {
    const dc_map_entry *entry = dc_map_find(&arms->names, reported);
    if (entry)
        return (size_t)(entry - arms->names.entries);
    const size_t index = find_longest_prefix(arms, reported);
    if (index < arms->names.count)
        return index;
    /* TAP that was cut off before its closing plan has kept its numbers. */
    const size_t digits = strspn(reported, "0123456789");
    return digits && reported[digits] == ' ' ? find_longest_prefix(arms, reported + digits + 1) : index;
}

void dc_arms_free(dc_arms *arms) {
    dc_map_free(&arms->names, NULL);
    free(arms->status);
    *arms = (dc_arms){.status = NULL};
}
