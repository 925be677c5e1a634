/* The table of live stages. libllama has no call that reads a stage's settings back. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runners/adapters/llamacpp/shim/shim.h"
#include "support/arena.h"

typedef struct entry {
    const struct llama_sampler *sampler;
    const void *state; /* tells a stranger at a reused address from the sampler that we saw */
    stage description;
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry *entries;
static size_t entry_count, entry_capacity;

static entry *find(const struct llama_sampler *sampler) {
    for (size_t i = 0; i < entry_count; i++)
        if (entries[i].sampler == sampler)
            return &entries[i];
    return NULL;
}

static void forget(const struct llama_sampler *sampler) {
    pthread_mutex_lock(&lock);
    entry *found = find(sampler);
    if (found) {
        free(found->description.list);
        *found = entries[--entry_count];
    }
    pthread_mutex_unlock(&lock);
}

struct llama_sampler *stage_note(struct llama_sampler *sampler, stage description) {
    forget(sampler);
    pthread_mutex_lock(&lock);
    const bool kept = sampler && DC_RESERVE(entries, entry_capacity, entry_count + 1);
    if (kept)
        entries[entry_count++] = (entry){sampler, sampler->ctx, description};
    pthread_mutex_unlock(&lock);
    if (!kept)
        free(description.list);
    if (!kept && sampler)
        journal_fail(ENOMEM);
    return sampler;
}

bool stage_find(const struct llama_sampler *sampler, stage *description) {
    pthread_mutex_lock(&lock);
    const entry *found = find(sampler);
    const bool known = found && found->state == sampler->ctx;
    if (known)
        *description = found->description;
    pthread_mutex_unlock(&lock);
    return known;
}

bool is_chain(const struct llama_sampler *sampler) {
    return sampler && sampler->iface && sampler->iface->name &&
           strcmp(REAL(llama_sampler_name)(sampler), "chain") == 0;
}

bool is_decider(const struct llama_sampler *sampler) {
    stage lone;
    return is_chain(sampler) ||
           (sampler && stage_find(sampler, &lone) && (lone.kind == STAGE_GREEDY || lone.kind == STAGE_DRAW));
}

struct llama_sampler *stage_at(const struct llama_sampler *sampler, int32_t index) {
    struct llama_sampler *unqualified = (struct llama_sampler *)sampler;
    if (!is_chain(sampler))
        return index == 0 ? unqualified : NULL;
    if (index >= REAL(llama_sampler_chain_n)(sampler))
        return NULL;
    return REAL(llama_sampler_chain_get)(unqualified, index);
}

void stages_copy(const struct llama_sampler *from, struct llama_sampler *to) {
    for (int32_t i = 0; stage_at(from, i) && stage_at(to, i); i++) {
        stage copy;
        if (!stage_find(stage_at(from, i), &copy)) {
            forget(stage_at(to, i));
            continue;
        }
        const void *list = copy.list;
        copy.list = list ? malloc(copy.list_size) : NULL;
        if (list && !copy.list) {
            journal_fail(ENOMEM);
            return;
        }
        if (list)
            memcpy(copy.list, list, copy.list_size);
        stage_note(stage_at(to, i), copy);
    }
}

void stages_forget(struct llama_sampler *sampler) {
    for (int32_t i = 0; stage_at(sampler, i); i++)
        forget(stage_at(sampler, i));
}
