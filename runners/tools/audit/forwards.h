/* A corrupt forward in a captured trace: two requests with one history must have had nearly one raw row. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_FORWARDS_H
#define DC_RUNNERS_TOOLS_AUDIT_FORWARDS_H

#include "runners/tools/audit/audit.h"

typedef struct dc_forwards {
    dc_rare suspicion; /* one chance for each request that repeats an earlier one */
    double furthest, limit;
    double drift;  /* the furthest of those within the limit */
    uint64_t seed; /* of the furthest request */
} dc_forwards;

/* Compares the greedy requests whose seeds are in `seeds`, as decimal text. False if the trace cannot be
 * read. */
bool dc_forwards_compare(const char *trace, const dc_map *seeds, dc_forwards *forwards, dc_error *error);

#endif
