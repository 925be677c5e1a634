/* The tokens of a row that are still in play. Truncation mostly leaves a few of over 100,000, and every pass
 * over a short list of those is then next to free. */
#ifndef DC_ORACLE_EVIDENCE_POOL_H
#define DC_ORACLE_EVIDENCE_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed is empty. One pool serves rows of one vocabulary size. */
typedef struct dc_pool {
    /* In the order of ids: the whole row, or a list of its tokens above `floor`. */
    const float *logits;
    float *weights;
    size_t count;
    bool is_list;
    float floor;

    const float *row;
    size_t vocab;
    float *row_weights; /* [vocab] */
    bool only_listed;   /* all of those are 0, but for the tokens of the list once they are spread */
    int32_t *list_ids;
    float *list_logits, *list_weights;
} dc_pool;

/* Starts with the whole of a row, which it borrows. False only without memory. */
bool dc_pool_open(dc_pool *pool, const float *row, size_t vocab);
void dc_pool_free(dc_pool *pool);
/* Afterwards it is a list of the tokens above `floor`, or the whole row if that list would be long. A list's
 * weights are not set. */
void dc_pool_hold(dc_pool *pool, float floor);
/* Afterwards it is the whole row. Its weights are not set. */
void dc_pool_hold_all(dc_pool *pool);
/* The weights to write to. */
float *dc_pool_weights_to_set(dc_pool *pool);
/* Makes `row_weights` those of the pool, with 0 for all other tokens. The pool then stays as it is. */
void dc_pool_spread(dc_pool *pool);

/* The id of a place in the pool, and the place of a token that it holds. */
static inline size_t dc_pool_id(const dc_pool *pool, size_t place) {
    return pool->is_list ? (size_t)pool->list_ids[place] : place;
}

size_t dc_pool_place(const dc_pool *pool, size_t id);

#endif
