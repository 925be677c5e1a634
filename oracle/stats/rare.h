/* A one-sided test that may be stopped at any time: does an event happen more often than it may?
 *
 * Each bet pays more if the event happens, at odds that are fair at the most probability that the event may
 * have. By Ville's inequality the wealth then ever reaches 1/a with probability at most a. */
#ifndef DC_ORACLE_STATS_RARE_H
#define DC_ORACLE_STATS_RARE_H

#include <stdbool.h>
#include <stdint.h>

enum { DC_RARE_ODDS = 5 };

/* Zeroed is a fresh test. */
typedef struct dc_rare {
    double stakes[DC_RARE_ODDS];
    double wealth; /* at present */
    uint64_t observations, events;
    double allowed; /* the events that may be expected at most */
} dc_rare;

/* `most` must be known before the outcome. */
void dc_rare_observe(dc_rare *test, bool happened, double most);

#endif
