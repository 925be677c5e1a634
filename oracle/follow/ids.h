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
    size_t low = 0;
    for (size_t high = ids.count; low < high;) {
        const size_t middle = (low + high) / 2;
        low = ids.ids[middle] < id ? middle + 1 : low;
        high = ids.ids[middle] < id ? high : middle;
    }
    return low;
}

#endif
