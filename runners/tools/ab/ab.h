/* `decodecheck ab`: times two commands against each other, and checks that they decode the same tokens. */
#ifndef DC_RUNNERS_TOOLS_AB_AB_H
#define DC_RUNNERS_TOOLS_AB_AB_H

#include <signal.h>

#include "oracle/compare/compare.h"
#include "oracle/stats/spread.h"
#include "oracle/stats/stats.h"

/* Names the file that a command is to write its trace to. */
#define DC_TRACE_VARIABLE "DECODECHECK_TRACE"
/* With one block, two equal arms would have ranges that do not overlap one time in three. */
#define DC_AB_FEWEST_BLOCKS 2

typedef struct dc_ab_options {
    const char *commands[2]; /* lines for /bin/sh */
    size_t blocks;           /* each runs A, B, B, A */
    size_t warmups;          /* discarded runs of each arm, ahead of the blocks */
    double cooldown;         /* seconds of rest between runs */
    double timeout;          /* seconds for one run; 0: none */
    bool trace_clock;        /* time a run by its steps' `ms`, not by the wall clock */
    const volatile sig_atomic_t *cancel;
    /* Called ahead of each run, with `number` from 1. May be NULL. */
    void (*progress)(size_t number, size_t total, size_t arm, bool is_warmup);
} dc_ab_options;

typedef struct dc_ab_run {
    size_t arm;
    uint64_t tokens; /* delivered */
    double seconds;
} dc_ab_run;

typedef struct dc_ab_arm {
    dc_spread speed; /* tokens per second */
    dc_stats stats;  /* of its measured runs, together */
} dc_ab_arm;

typedef enum dc_ab_verdict {
    DC_AB_A_FASTER,
    DC_AB_B_FASTER,
    DC_AB_INSIDE_SPREAD,
    DC_AB_OUTPUTS_DIFFER
} dc_ab_verdict;

typedef struct dc_ab_result {
    dc_ab_options options;
    dc_ab_arm arms[2];
    dc_ab_run *runs; /* the measured ones, in their order */
    size_t run_count;
    double ratio;       /* B's median over A's */
    bool inside_spread; /* the arms' ranges overlap */
    dc_ab_verdict verdict;
    bool rounds_identical;
    /* If the outputs differ: the first run that is not like run 0, and the comparison of the two. */
    size_t differing_run;
    dc_comparison difference;
    char *failure_output; /* after an error: the end of the failed command's standard error, or NULL */
} dc_ab_result;

/* False if a command fails or leaves no whole trace, or the arms' requests cannot be compared.
 * Free the result either way. */
bool dc_ab_run_all(const dc_ab_options *options, dc_ab_result *result, dc_error *error);
void dc_ab_result_free(dc_ab_result *result);

static inline const char *dc_ab_arm_name(size_t arm) {
    return arm ? "B" : "A";
}

static inline double dc_ab_speed(const dc_ab_run *run) {
    return (double)run->tokens / run->seconds;
}

#endif
