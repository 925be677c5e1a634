/* Hooks on the two calls that run a forward. llama_decode shows its batch. That of llama_process has no
 * getters, so the shim keeps a mirror of each one, from the calls that fill it. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "runners/adapters/llamacpp/shim/shim.h"
#include "support/arena.h"

HOOK int32_t llama_decode(struct llama_context *context, struct llama_batch batch) {
    WATCH;
    const int32_t status = REAL(llama_decode)(context, batch);
    if (!watched)
        return status;
    const size_t count = status == 0 && batch.n_tokens > 0 ? (size_t)batch.n_tokens : 0;
    dc_journal_token *tokens = calloc(count + 1, sizeof *tokens);
    for (size_t i = 0; tokens && i < count; i++)
        tokens[i] = (dc_journal_token){
            .token = batch.token ? batch.token[i] : -1,
            .position = batch.pos ? batch.pos[i] : -1,
            .sequence = batch.seq_id ? batch.seq_id[i][0] : 0,
            .has_output = batch.logits ? batch.logits[i] != 0 : i == count - 1,
        };
    if (tokens)
        note_forward(context, tokens, count);
    else
        journal_fail(ENOMEM);
    free(tokens);
    return status;
}

typedef struct mirror {
    const struct llama_batch_ext *batch;
    dc_journal_token *tokens;
    size_t count, capacity;
    struct mirror *next;
} mirror;

/* The lock guards the list. A mirror, like its batch, serves one thread at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static mirror *mirrors;

static mirror **link_to(const struct llama_batch_ext *batch) {
    mirror **link = &mirrors;
    while (*link && (*link)->batch != batch)
        link = &(*link)->next;
    return link;
}

/* Adds an empty one if there is none. NULL without memory. */
static mirror *mirror_of(const struct llama_batch_ext *batch) {
    pthread_mutex_lock(&lock);
    mirror **link = link_to(batch);
    if (!*link)
        *link = calloc(1, sizeof **link);
    mirror *found = *link;
    if (found)
        found->batch = batch;
    pthread_mutex_unlock(&lock);
    return found;
}

static void drop_mirror(const struct llama_batch_ext *batch) {
    pthread_mutex_lock(&lock);
    mirror **link = link_to(batch), *found = *link;
    if (found) {
        *link = found->next;
        free(found->tokens);
        free(found);
    }
    pthread_mutex_unlock(&lock);
}

/* Entries that were added in a way that the shim does not know count as embeddings. */
static dc_journal_token *entry(const struct llama_batch_ext *batch, int32_t index) {
    static _Thread_local dc_journal_token nowhere;
    mirror *found = mirror_of(batch);
    if (!found || !DC_RESERVE(found->tokens, found->capacity, (size_t)index + 1)) {
        journal_fail(ENOMEM);
        return &nowhere;
    }
    while (found->count <= (size_t)index)
        found->tokens[found->count++] = (dc_journal_token){.token = -1, .position = -1};
    return &found->tokens[index];
}

static int32_t added(bool watched, const struct llama_batch_ext *batch, int32_t index, int32_t sequence,
                     int32_t token) {
    if (watched && index >= 0)
        *entry(batch, index) = (dc_journal_token){.token = token, .position = -1, .sequence = sequence};
    return index;
}

HOOK int32_t llama_batch_ext_add(struct llama_batch_ext *batch, int32_t sequence) {
    WATCH;
    return added(watched, batch, REAL(llama_batch_ext_add)(batch, sequence), sequence, -1);
}

HOOK int32_t llama_batch_ext_add_token(struct llama_batch_ext *batch, int32_t sequence, int32_t token) {
    WATCH;
    return added(watched, batch, REAL(llama_batch_ext_add_token)(batch, sequence, token), sequence, token);
}

HOOK int32_t llama_batch_ext_add_embd(struct llama_batch_ext *batch, int32_t sequence,
                                      struct llama_embd rows) {
    WATCH;
    return added(watched, batch, REAL(llama_batch_ext_add_embd)(batch, sequence, rows), sequence, -1);
}

HOOK int32_t llama_batch_ext_add_embd_row(struct llama_batch_ext *batch, int32_t sequence, int32_t row) {
    WATCH;
    return added(watched, batch, REAL(llama_batch_ext_add_embd_row)(batch, sequence, row), sequence, -1);
}

HOOK bool llama_batch_ext_set_pos(struct llama_batch_ext *batch, int32_t index, const int32_t *position) {
    WATCH;
    const bool set = REAL(llama_batch_ext_set_pos)(batch, index, position);
    if (watched && set)
        entry(batch, index)->position = *position;
    return set;
}

HOOK bool llama_batch_ext_set_output_logits(struct llama_batch_ext *batch, int32_t index, bool wanted) {
    WATCH;
    const bool set = REAL(llama_batch_ext_set_output_logits)(batch, index, wanted);
    if (watched && set)
        entry(batch, index)->has_output = wanted;
    return set;
}

HOOK bool llama_batch_ext_set_output_embd(struct llama_batch_ext *batch, int32_t index, bool wanted) {
    WATCH;
    const bool set = REAL(llama_batch_ext_set_output_embd)(batch, index, wanted);
    if (watched && set)
        entry(batch, index)->has_output = wanted;
    return set;
}

HOOK void llama_batch_ext_clear(struct llama_batch_ext *batch) {
    WATCH;
    drop_mirror(batch);
    REAL(llama_batch_ext_clear)(batch);
}

HOOK void llama_batch_ext_free(struct llama_batch_ext *batch) {
    WATCH;
    drop_mirror(batch);
    REAL(llama_batch_ext_free)(batch);
}

HOOK int32_t llama_process(struct llama_context *context, enum llama_process_type type,
                           struct llama_batch_ext *batch) {
    WATCH;
    const int32_t status = REAL(llama_process)(context, type, batch);
    if (!watched || type != LLAMA_PROCESS_TYPE_DECODE)
        return status;
    const mirror *fed = mirror_of(batch);
    if (fed)
        note_forward(context, fed->tokens, status == 0 ? fed->count : 0);
    else
        journal_fail(ENOMEM);
    return status;
}
