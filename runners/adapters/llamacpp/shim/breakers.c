/* DRY's breakers are given as text, and a trace has them as tokens. A token that holds the whole text is a
 * breaker. So is one that ends with the start of the text, followed by the tokens of the rest. */
#define _GNU_SOURCE
#include <string.h>

#include "runners/adapters/llamacpp/shim/shim.h"
#include "support/arena.h"

/* llama.cpp reads no more of a breaker than this. */
enum { LONGEST_TEXT = 40, LONGEST_REST = 20 };

typedef struct breaker_list {
    int32_t *items;
    size_t count, capacity;
} breaker_list;

static bool add(breaker_list *list, const struct llama_vocab *vocab, int32_t first, part rest) {
    enum { ROOM = 4 * LONGEST_TEXT };
    if (!DC_RESERVE(list->items, list->capacity, list->count + 2 + ROOM))
        return false;
    int32_t *breaker = list->items + list->count, more = 0;
    if (rest.size > 0)
        more = REAL(llama_tokenize)(vocab, rest.bytes, (int32_t)rest.size, breaker + 2, ROOM, false, false);
    if (more < 0)
        return false;
    breaker[0] = 1 + (more < LONGEST_REST ? more : LONGEST_REST);
    breaker[1] = first;
    list->count += 1 + (size_t)breaker[0];
    return true;
}

static bool add_matches(breaker_list *list, const struct llama_vocab *vocab, int32_t token, part word,
                        const char *text) {
    const size_t length = text ? strnlen(text, LONGEST_TEXT) : 0;
    if (length > 0 && memmem(word.bytes, word.size, text, length))
        return add(list, vocab, token, (part){0});
    const char *end = (const char *)word.bytes + word.size;
    for (size_t shared = 1; shared < length && shared <= word.size; shared++)
        if (memcmp(end - shared, text, shared) == 0 &&
            !add(list, vocab, token, (part){text + shared, length - shared}))
            return false;
    return true;
}

bool find_breakers(stage *dry, const struct llama_vocab *vocab, const char *const *texts, size_t count) {
    breaker_list list = {0};
    const int32_t tokens = count ? REAL(llama_vocab_n_tokens)(vocab) : 0;
    bool ok = true;
    for (int32_t token = 0; ok && token < tokens; token++) {
        char word[1024];
        const int32_t size = REAL(llama_detokenize)(vocab, &token, 1, word, sizeof word, false, true);
        for (size_t i = 0; ok && size > 0 && i < count; i++)
            ok = add_matches(&list, vocab, token, (part){word, (size_t)size}, texts[i]);
    }
    dry->list = list.items;
    dry->list_size = list.count * sizeof *list.items;
    return ok;
}
