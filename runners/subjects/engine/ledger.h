/* A sequence's history as the penalties read it, from which a slot's count table is kept up to date. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_LEDGER_H
#define DC_RUNNERS_SUBJECTS_ENGINE_LEDGER_H

#include "runners/subjects/engine/backend.h"

/* Which penalties read a token. */
typedef struct dc_readers {
    bool repetition, counts;
} dc_readers;

#define DC_ALL_READERS ((dc_readers){true, true})

/* Set `window` and zero the rest. */
typedef struct dc_ledger {
    int64_t window;           /* entries that a table holds; negative: all */
    dc_count_change *entries; /* one a token, oldest first */
    size_t count, capacity;
    size_t in_table; /* entries whose changes the slot's table has had */
} dc_ledger;

/* False without memory. */
bool dc_ledger_add(dc_ledger *ledger, const int32_t *tokens, size_t count, dc_readers readers);
/* Writes what entry `index` does to a table, which is to enter it and perhaps to push an old one out of the
 * window. Returns the number of changes: 1 or 2. */
size_t dc_ledger_changes(const dc_ledger *ledger, size_t index, dc_count_change changes[2]);
/* Sends the slot's table the entries that it has not had. */
bool dc_ledger_flush(dc_ledger *ledger, const dc_backend *backend, void *state, size_t slot, dc_error *error);
void dc_ledger_free(dc_ledger *ledger);

#endif
