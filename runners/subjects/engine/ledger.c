#include "runners/subjects/engine/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "support/arena.h"

enum { CHANGES_PER_UPDATE = 256 };

bool dc_ledger_add(dc_ledger *ledger, const int32_t *tokens, size_t count, dc_readers readers) {
    if (!DC_RESERVE(ledger->entries, ledger->capacity, ledger->count + count))
        return false;
    for (size_t i = 0; i < count; i++)
        ledger->entries[ledger->count++] = (dc_count_change){tokens[i], readers.repetition, readers.counts};
    return true;
}

static int64_t own_or_shared(int64_t own, const dc_params *params) {
    return own == DC_SHARED_WINDOW ? params->penalty_window : own;
}

dc_windows dc_windows_of(const dc_params *params) {
    return (dc_windows){own_or_shared(params->repetition_window, params),
                        own_or_shared(params->frequency_window, params),
                        own_or_shared(params->presence_window, params)};
}

/* The entry that entry `index` pushes out of the window, or NULL. */
static const dc_count_change *pushed_out(const dc_ledger *ledger, size_t index, int64_t window) {
    return window < 0 || index < (uint64_t)window ? NULL : &ledger->entries[index - (size_t)window];
}

size_t dc_ledger_changes(const dc_ledger *ledger, size_t index, dc_count_change changes[DC_MOST_CHANGES]) {
    const dc_count_change *unseen = pushed_out(ledger, index, ledger->windows.repetition);
    const dc_count_change *uncounted = pushed_out(ledger, index, ledger->windows.frequency);
    size_t count = 0;
    changes[count++] = ledger->entries[index];
    if (unseen)
        changes[count++] = (dc_count_change){unseen->token, -unseen->seen, 0};
    if (uncounted)
        changes[count++] = (dc_count_change){uncounted->token, 0, -uncounted->count};
    return count;
}

void dc_ledger_presence(const dc_ledger *ledger, size_t count, bool *present, size_t vocab) {
    const int64_t window = ledger->windows.presence;
    memset(present, 0, vocab * sizeof *present);
    for (size_t i = window < 0 || count < (uint64_t)window ? 0 : count - (size_t)window; i < count; i++)
        present[ledger->entries[i].token] |= ledger->entries[i].count > 0;
}

bool dc_ledger_flush(dc_ledger *ledger, const dc_backend *backend, void *state, size_t slot,
                     dc_error *error) {
    while (ledger->in_table < ledger->count) {
        dc_count_change changes[CHANGES_PER_UPDATE];
        size_t count = 0;
        while (ledger->in_table < ledger->count && count + DC_MOST_CHANGES <= CHANGES_PER_UPDATE)
            count += dc_ledger_changes(ledger, ledger->in_table++, changes + count);
        if (!backend->update(state, slot, changes, count, error))
            return false;
    }
    return true;
}

void dc_ledger_free(dc_ledger *ledger) {
    free(ledger->entries);
    *ledger = (dc_ledger){.windows = ledger->windows};
}
