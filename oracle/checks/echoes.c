#include "oracle/checks/echoes.h"

#include <stdlib.h>
#include <string.h>

#include "support/rng.h"

enum { SEED_BITS = 1 << 24, SEED_PROBES = 4, NOTES = 1 << 18 };

/* What a note is about. Each kind mixes its number into the note's key. */
enum { AFTER_HISTORY = 1, IN_FAMILY, WITH_SEED, CHILDREN };

typedef struct note {
    uint64_t key;
    int32_t value;
} note;

struct dc_echoes {
    uint8_t seeds[SEED_BITS / 8]; /* a Bloom filter */
    note notes[NOTES];            /* a new one replaces whatever had its place */
};

dc_echoes *dc_echoes_new(void) {
    return calloc(1, sizeof(dc_echoes));
}

/* Never 0, which marks an empty note and an absent seed or parent. */
static uint64_t joined(uint64_t hash, uint64_t more) {
    return dc_mix(dc_mix(hash + 0x9e3779b97f4a7c15u) ^ more) | 1ull << 63;
}

static uint64_t key_of(int kind, uint64_t first, uint64_t second) {
    return joined(joined((uint64_t)kind, first), second);
}

static dc_echo recall(const dc_echoes *echoes, uint64_t key) {
    const note *place = &echoes->notes[key % NOTES];
    return (dc_echo){.found = place->key == key, .token = place->key == key ? place->value : 0};
}

static dc_echo replace(dc_echoes *echoes, uint64_t key, int32_t value) {
    const dc_echo old = recall(echoes, key);
    echoes->notes[key % NOTES] = (note){key, value};
    return old;
}

/* Whether the seed is new. */
static bool claim(dc_echoes *echoes, uint64_t seed) {
    bool is_new = false;
    for (uint64_t probe = 0; probe < SEED_PROBES; probe++) {
        const uint64_t bit = joined(seed, probe) % SEED_BITS;
        is_new |= !(echoes->seeds[bit / 8] >> bit % 8 & 1);
        echoes->seeds[bit / 8] |= 1 << bit % 8;
    }
    return is_new;
}

/* How many requests with this parent and seed came before. */
static uint64_t count_child(const dc_echo_key *key) {
    const uint64_t family = key_of(CHILDREN, key->parent, key->seed);
    const int32_t earlier = recall(key->echoes, family).token;
    replace(key->echoes, family, earlier + (earlier < INT32_MAX));
    return (uint64_t)earlier;
}

/* Whether the prompt goes on from some history with the token that its seed drew there, as a chat does. */
static bool reads_its_seed(const dc_echo_key *key, dc_ids prompt) {
    uint64_t history = 0;
    for (size_t i = 0; i < prompt.count; i++) {
        const dc_echo drawn = recall(key->echoes, key_of(WITH_SEED, key->seed, history));
        if (drawn.found && drawn.token == prompt.ids[i])
            return true;
        history = joined(history, (uint32_t)prompt.ids[i]);
    }
    return false;
}

dc_echo_key dc_echoes_admit(dc_echoes *echoes, const dc_params *params, const char *parent, dc_ids prompt) {
    dc_echo_key key = {.echoes = echoes,
                       .seed = params->has_seed ? joined(0, params->seed) : 0,
                       .parent = parent ? joined(0, dc_hash(parent, strlen(parent))) : 0};
    if (!params->has_seed)
        return key;
    /* Engines give child i of a call the seed plus i, which another call may have too. */
    const uint64_t index = parent ? count_child(&key) : 0;
    if (!claim(echoes, params->seed + index))
        key.standing = reads_its_seed(&key, prompt) ? DC_READS_ITS_SEED : DC_REPEATS_SEED;
    return key;
}

dc_echo dc_echo_swap(dc_echo_key *key, const dc_history *history, int32_t token) {
    for (; key->length < history->length; key->length++)
        key->history = joined(key->history, (uint32_t)history->tokens[key->length]);
    if (key->seed && history->length == history->prompt_length)
        replace(key->echoes, key_of(WITH_SEED, key->seed, key->history), token);
    /* A repeat may foretell the draws of the request that it repeats, so the shared tests never hear of it.
     */
    const bool independent = key->standing == DC_INDEPENDENT;
    dc_echo any = {0}, sibling = {0};
    if (independent)
        any = replace(key->echoes, key_of(AFTER_HISTORY, 0, key->history), token);
    if (key->parent)
        sibling = replace(key->echoes, key_of(IN_FAMILY, key->parent + independent, key->history), token);
    sibling.of_sibling = true;
    return sibling.found ? sibling : any;
}
