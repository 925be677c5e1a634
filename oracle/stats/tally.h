/* Acceptance statistics of a set of requests. docs/acceptance.md defines each one. */
#ifndef DC_ORACLE_STATS_TALLY_H
#define DC_ORACLE_STATS_TALLY_H

#include "oracle/follow/outline.h"
#include "oracle/stats/interval.h"
#include "support/map.h"

/* Entry i of a tally describes draft i of each round, and the rounds that accepted exactly i drafts. */
typedef struct dc_position_counts {
    uint64_t proposed, examined, accepted;
    uint64_t rounds_of_this_length;
} dc_position_counts;

typedef struct dc_timing_sum {
    double ms;
    uint64_t steps; /* those that carry this timing */
} dc_timing_sum;

typedef struct dc_timings {
    dc_map by_name; /* of dc_timing_sum */
    double cost_ms; /* what the timed steps cost in all */
    uint64_t steps; /* those with any timing */
} dc_timings;

/* Zeroed is empty. */
typedef struct dc_tally {
    uint64_t requests, steps, delivered;
    uint64_t rounds, proposed, accepted, rejected, discarded;
    uint64_t emitted; /* tokens that rounds selected */
    uint64_t bonus_tokens, bonus_tokens_lost;
    uint64_t tokens_past_end;
    int64_t forwards_saved;
    dc_position_counts *positions; /* most_drafts + 1 of them, once there is a round */
    size_t most_drafts, position_capacity;
    dc_ratio accepted_per_proposed, emitted_per_round;
    dc_timings round_ms, plain_ms;
    double all_ms; /* the cost of every timed step, prefills too */
} dc_tally;

/* Adds a request that has had its last event. `has_bonus` is the dialect's. False without memory. */
bool dc_tally_request(dc_tally *tally, const dc_outline *outline, bool has_bonus);
/* Adds a step's timings. A prefill says nothing of what a plain decode step costs. False without memory. */
bool dc_tally_timings(dc_tally *tally, const dc_step *step, bool is_prefill);
void dc_tally_free(dc_tally *tally);

/* NaN if `whole` is 0. */
double dc_share(double part, double whole);
double dc_tally_acceptance_rate(const dc_tally *tally);
double dc_tally_emitted_per_verify(const dc_tally *tally);
dc_interval dc_tally_acceptance_interval(const dc_tally *tally);
dc_interval dc_tally_emitted_interval(const dc_tally *tally);
/* The mean over the steps that carry the timing; NaN if none does. */
double dc_timings_mean(const dc_timings *timings, const char *name);
/* The mean cost of a timed step; NaN if there is none. */
double dc_timings_cost(const dc_timings *timings);

#endif
