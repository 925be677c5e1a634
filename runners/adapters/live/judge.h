/* Feeds one checker with the parts that the merger hands over, and tells the user what it finds.
 * decodecheck/serving/live.py says what the two say to each other. */
#ifndef DC_RUNNERS_ADAPTERS_LIVE_JUDGE_H
#define DC_RUNNERS_ADAPTERS_LIVE_JUDGE_H

#include "decodecheck/check.h"
#include "runners/adapters/launch.h"
#include "runners/adapters/live/keeper.h"

/* Start from the first three members. */
typedef struct dc_judge {
    const dc_record_options *options;
    const char *spools;
    FILE *report;

    dc_checker *checker; /* NULL until the first part */
    dc_keeper keeper;
    dc_finding first; /* of the current event; its `reason` is NULL if there is none */
    unsigned checks_shown;
    uint64_t failing_requests, dropped_unseen;
    bool told_of_limit, told_of_counting, told_of_drops, told_of_distribution;
    dc_error problem; /* the first reason why the run cannot pass, or empty */
    const char **notes;
    size_t note_count, note_capacity;
    dc_arena arena;
} dc_judge;

/* Returns at the merger's last word. False if that never comes, or if the checker can take no more. */
bool dc_judge_listen(dc_judge *judge, int socket, dc_error *error);
/* The run cannot pass. */
void dc_judge_object(dc_judge *judge, const char *problem);
/* Reports as `check` does, gives its exit code, and frees everything. */
dc_verdict dc_judge_conclude(dc_judge *judge);

/* Prints "decodecheck: MESSAGE" at once. */
DC_PRINTF(2, 3) void dc_live_say(FILE *report, const char *format, ...);

#endif
