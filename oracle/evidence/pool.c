#include "oracle/evidence/pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/evidence/sums.h"
#include "oracle/follow/ids.h"

/* Listing a token costs about as much as some dozen passes over it. */
static size_t longest_list(size_t vocab) {
    return vocab / 8;
}

static bool reserve(dc_pool *pool, size_t vocab) {
    if (pool->row_weights)
        return true;
    const size_t room = longest_list(vocab) + DC_LIST_SLACK;
    float *floats = calloc(vocab + 2 * room, sizeof *floats);
    int32_t *ids = floats ? calloc(room, sizeof *ids) : NULL;
    if (!ids) {
        free(floats);
        return false;
    }
    *pool = (dc_pool){.row_weights = floats,
                      .only_listed = true,
                      .list_ids = ids,
                      .list_logits = floats + vocab,
                      .list_weights = floats + vocab + room};
    return true;
}

bool dc_pool_open(dc_pool *pool, const float *row, size_t vocab) {
    if (!reserve(pool, vocab))
        return false;
    for (size_t i = 0; pool->is_list && i < pool->count; i++)
        pool->row_weights[pool->list_ids[i]] = 0;
    pool->row = row;
    pool->vocab = vocab;
    dc_pool_hold_all(pool);
    return true;
}

void dc_pool_free(dc_pool *pool) {
    free(pool->row_weights);
    free(pool->list_ids);
}

void dc_pool_hold_all(dc_pool *pool) {
    pool->logits = pool->row;
    pool->weights = pool->row_weights;
    pool->count = pool->vocab;
    pool->is_list = false;
    pool->floor = -INFINITY;
}

static size_t shorten(dc_pool *pool, float floor) {
    size_t count = 0;
    for (size_t i = 0; i < pool->count; i++) {
        const float logit = pool->list_logits[i];
        pool->list_ids[count] = pool->list_ids[i];
        pool->list_logits[count] = logit;
        count += logit > floor;
    }
    return count;
}

void dc_pool_hold(dc_pool *pool, float floor) {
    const size_t most = longest_list(pool->vocab);
    const bool has_them = pool->is_list && pool->floor <= floor;
    const size_t count =
        has_them ? shorten(pool, floor) : dc_list_above(pool->row, pool->vocab, floor, pool->list_ids, most);
    if (count > most) {
        dc_pool_hold_all(pool);
        return;
    }
    for (size_t i = 0; !has_them && i < count; i++)
        pool->list_logits[i] = pool->row[pool->list_ids[i]];
    pool->logits = pool->list_logits;
    pool->weights = pool->list_weights;
    pool->count = count;
    pool->is_list = true;
    pool->floor = floor;
}

float *dc_pool_weights_to_set(dc_pool *pool) {
    pool->only_listed &= pool->is_list;
    return pool->weights;
}

void dc_pool_spread(dc_pool *pool) {
    if (!pool->is_list)
        return;
    if (!pool->only_listed)
        memset(pool->row_weights, 0, pool->vocab * sizeof *pool->row_weights);
    pool->only_listed = true;
    for (size_t i = 0; i < pool->count; i++)
        pool->row_weights[pool->list_ids[i]] = pool->weights[i];
}

size_t dc_pool_place(const dc_pool *pool, size_t id) {
    return pool->is_list ? dc_first_not_below((dc_ids){pool->list_ids, pool->count}, (int64_t)id) : id;
}
