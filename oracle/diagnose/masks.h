/* The last mask of each slot, which the slot's next request may inherit by mistake. */
#ifndef DC_ORACLE_DIAGNOSE_MASKS_H
#define DC_ORACLE_DIAGNOSE_MASKS_H

#include "oracle/follow/follower.h"

/* The first and the last row of the last step that had a mask. */
typedef struct dc_last_mask {
    int32_t *ids; /* both lists, end to end */
    size_t counts[2], capacity;
    bool allows;
    size_t line;
    bool given;    /* some step had one */
    char slot[16]; /* its number, or "" */
} dc_last_mask;

/* Takes an event that the follower has just taken. Each open request's `own` is its dc_last_mask, and
 * `finished` keeps those of the others by slot. False only without memory. */
bool dc_masks_event(dc_map *finished, dc_followed *request, const dc_event *event);
/* After a `request` event: the last mask of the follower's `previous`, or NULL. */
const dc_last_mask *dc_mask_before(const dc_map *finished, const dc_followed *request,
                                   const dc_followed *previous);
/* One flag for each token that list number `row` bans, or NULL without memory. */
const uint8_t *dc_mask_bans(const dc_last_mask *mask, size_t row, size_t vocab, dc_arena *arena);
/* For the follower's `free_own`, and for the values of `finished`. */
void dc_last_mask_free(void *mask);

#endif
