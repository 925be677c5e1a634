#include "runners/subjects/engine/ledger.h"

#include <stdlib.h>

#include "support/arena.h"

enum { CHANGES_PER_UPDATE = 256 };

bool dc_ledger_add(dc_ledger *ledger, const int32_t *tokens, size_t count, dc_readers readers) {
    if (!DC_RESERVE(ledger->entries, ledger->capacity, ledger->count + count))
        return false;
    for (size_t i = 0; i < count; i++)
        ledger->entries[ledger->count++] = (dc_count_change){tokens[i], readers.repetition, readers.counts};
    return true;
}

size_t dc_ledger_changes(const dc_ledger *ledger, size_t index, dc_count_change changes[2]) {
    changes[0] = ledger->entries[index];
    if (ledger->window < 0 || index < (uint64_t)ledger->window)
        return 1;
    const dc_count_change old = ledger->entries[index - (size_t)ledger->window];
    changes[1] = (dc_count_change){old.token, -old.seen, -old.count};
    return 2;
}

bool dc_ledger_flush(dc_ledger *ledger, const dc_backend *backend, void *state, size_t slot,
                     dc_error *error) {
    while (ledger->in_table < ledger->count) {
        dc_count_change changes[CHANGES_PER_UPDATE];
        size_t count = 0;
        while (ledger->in_table < ledger->count && count + 2 <= CHANGES_PER_UPDATE)
            count += dc_ledger_changes(ledger, ledger->in_table++, changes + count);
        if (!backend->update(state, slot, changes, count, error))
            return false;
    }
    return true;
}

void dc_ledger_free(dc_ledger *ledger) {
    free(ledger->entries);
    *ledger = (dc_ledger){.window = ledger->window};
}
