#ifndef DC_ORACLE_IDS_H
#define DC_ORACLE_IDS_H

#include "decodecheck/capture.h"

/* How many leading ids the lists share. For a step's tokens and drafts: how many drafts it accepted. */
static inline size_t dc_common_prefix(dc_ids a, dc_ids b) {
    size_t length = 0;
    while (length < a.count && length < b.count && a.ids[length] == b.ids[length])
        length++;
    return length;
}

#endif
