/* Questions about lists of token ids. */
#ifndef DC_ORACLE_FOLLOW_IDS_H
#define DC_ORACLE_FOLLOW_IDS_H

#include "decodecheck/capture.h"

/* How many leading ids the lists share. */
static inline size_t dc_common_prefix(dc_ids a, dc_ids b) {
    size_t length = 0;
    while (length < a.count && length < b.count && a.ids[length] == b.ids[length])
        length++;
    return length;
}

static inline bool dc_ids_hold(dc_ids ids, int32_t id) {
    for (size_t i = 0; i < ids.count; i++)
        if (ids.ids[i] == id)
            return true;
    return false;
}

/* The index of the first of the ascending `ids` that is not below `id`, or their count. */
static inline size_t dc_first_not_below(dc_ids ids, int64_t id) {
    size_t low = 0, left = ids.count;
    for (; left > 1; left -= left / 2) /* with no branch to mispredict */
        low += (size_t)(ids.ids[low + left / 2 - 1] < id) * (left / 2);
    return low + (left && ids.ids[low] < id);
}

#endif
