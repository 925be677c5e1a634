/* `decodecheck stats`: tallies of traces, in all, by trace and by a `meta` label. No row is read. */
#ifndef DC_ORACLE_STATS_STATS_H
#define DC_ORACLE_STATS_STATS_H

#include "decodecheck/trace.h"
#include "oracle/stats/tally.h"

/* The group of the requests that lack the label. */
#define DC_NO_LABEL "(none)"

typedef struct dc_stats_options {
    const char *by;  /* the `meta` key to split by, or NULL */
    double plain_ms; /* what a plain decode step costs; 0: take it from the traces */
    void (*warn)(void *user, const char *message);
    void (*progress)(void *user, const char *trace, size_t line);
    void *user;
} dc_stats_options;

/* Start from {.options = ...}. */
typedef struct dc_stats {
    dc_stats_options options;
    dc_tally total;
    dc_map traces;       /* of dc_tally, by name */
    dc_map groups;       /* of dc_tally, by the label's value */
    dc_map label_keys;   /* the first few `meta` keys that requests carry; no values */
    double plain_run_ms; /* from dc_stats_read_plain, or 0 */
} dc_stats;

/* Adds a whole trace. One that is cut off, or has no step, is an error. */
bool dc_stats_read(dc_stats *stats, const char *path, dc_error *error);
/* Takes the cost of a plain step from this trace, and counts nothing of it. */
bool dc_stats_read_plain(dc_stats *stats, const char *path, dc_error *error);
/* After the last trace: refuses a label that no request has. */
bool dc_stats_end(const dc_stats *stats, dc_error *error);
void dc_stats_free(dc_stats *stats);

typedef enum dc_plain_source { DC_PLAIN_GIVEN, DC_PLAIN_MEASURED, DC_PLAIN_ASSUMED } dc_plain_source;

/* Whether speculation pays. A figure that the timings do not give is NaN. */
typedef struct dc_payoff {
    double round_ms, plain_ms;
    dc_plain_source source; /* assumed: the mean `verify`, which makes the speedup an upper bound */
    double break_even;      /* the emitted_per_verify at which both cost the same */
    double speedup;
} dc_payoff;

/* `tally` is one of those in `stats`. */
dc_payoff dc_stats_payoff(const dc_stats *stats, const dc_tally *tally);

#endif
