/* What a picture of a check needs and its result does not hold: each request's rounds, and where in them
 * the findings fell. It listens to dc_check_trace, and keeps a bounded share of a long trace. */
#ifndef DC_ORACLE_STATS_TIMELINE_H
#define DC_ORACLE_STATS_TIMELINE_H

#include "decodecheck/check.h"
#include "oracle/follow/follower.h"
#include "oracle/stats/tally.h"

typedef struct dc_mark {
    dc_check check;
    int64_t step, row; /* -1 where the finding has none */
} dc_mark;

/* Some marks of one strip. */
typedef struct dc_marks {
    const dc_mark *marks;
    size_t count;
} dc_marks;

/* What a round's dc_shape does not say of its tree. */
typedef struct dc_strip_tree {
    size_t step, end_row;
    int32_t *parents;
} dc_strip_tree;

typedef struct dc_strip {
    const dc_outline *outline;
    dc_mark *marks; /* in trace order */
    size_t mark_count, mark_capacity;
    dc_strip_tree *trees; /* in trace order; their parents live as long as the request */
    size_t tree_count, tree_capacity;
    bool drawn; /* it has ended, and found room in its budget */
} dc_strip;

/* Zeroed is empty. */
typedef struct dc_timeline {
    dc_follower follower; /* each request owns a dc_strip, and is kept if that is drawn */
    dc_tally tally;       /* of every request, without timings or lost bonus tokens */
    /* Requests with no finding [0] and with one [1] have a budget each, so that none crowds out a failure. */
    struct dc_strip_budget {
        size_t strips, steps, dropped;
    } budgets[2];
    bool out_of_memory;
} dc_timeline;

bool dc_marks_hit(dc_marks marks, size_t row);

/* To be called from the callbacks of dc_check_options. */
void dc_timeline_event(dc_timeline *timeline, const dc_event *event);
void dc_timeline_finding(dc_timeline *timeline, const dc_finding *finding);
/* After the check: takes in the requests that never finished. */
void dc_timeline_end(dc_timeline *timeline);
void dc_timeline_free(dc_timeline *timeline);

#endif
