/* A sequence's history as the penalties read it, from which a slot's count table is kept up to date. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_LEDGER_H
#define DC_RUNNERS_SUBJECTS_ENGINE_LEDGER_H

#include "runners/subjects/engine/backend.h"

/* Which penalties read a token. */
typedef struct dc_readers {
    bool repetition, counts;
} dc_readers;

#define DC_ALL_READERS ((dc_readers){true, true})

/* How many of the last entries each penalty reads. Negative: all. */
typedef struct dc_windows {
    int64_t repetition, frequency, presence;
} dc_windows;

dc_windows dc_windows_of(const dc_params *params);

enum { DC_MOST_CHANGES = 3 };

/* Set `windows` and zero the rest. */
typedef struct dc_ledger {
    dc_windows windows;       /* a table holds the first two */
    dc_count_change *entries; /* one a token, oldest first */
    size_t count, capacity;
    size_t in_table; /* entries whose changes the slot's table has had */
} dc_ledger;

/* False without memory. */
bool dc_ledger_add(dc_ledger *ledger, const int32_t *tokens, size_t count, dc_readers readers);
/* Writes what entry `index` does to a table, which is to enter it and perhaps to push old ones out of the
 * windows. Returns the number of changes. */
size_t dc_ledger_changes(const dc_ledger *ledger, size_t index, dc_count_change changes[DC_MOST_CHANGES]);
/* Sets present[vocab] to whether presence reads each token, had the ledger only `count` entries. */
void dc_ledger_presence(const dc_ledger *ledger, size_t count, bool *present, size_t vocab);
/* Sends the slot's table the entries that it has not had. */
bool dc_ledger_flush(dc_ledger *ledger, const dc_backend *backend, void *state, size_t slot, dc_error *error);
void dc_ledger_free(dc_ledger *ledger);

#endif
