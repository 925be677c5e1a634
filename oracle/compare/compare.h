/* `decodecheck compare`: whether runs of the same requests gave the same tokens and, where they fork, why. */
#ifndef DC_ORACLE_COMPARE_COMPARE_H
#define DC_ORACLE_COMPARE_COMPARE_H

#include "decodecheck/check.h"
#include "oracle/compare/rows.h"
#include "oracle/compare/run.h"
#include "support/arena.h"

/* From best to worst. A request whose prompt or settings differ is incomparable: that keeps the whole from
 * passing, but hides no fork. */
typedef enum dc_fork_class {
    DC_IDENTICAL,
    DC_DRIFT,
    DC_INCOMPARABLE,
    DC_UNEXPLAINED,
    DC_FORWARD,
    DC_FAULT,
    DC_FORK_CLASS_COUNT
} dc_fork_class;

#define DC_INCOMPARABLE_ERROR \
    "some requests have other prompts or settings in the runs, and cannot be compared"

const char *dc_fork_class_name(dc_fork_class kind);

/* One run at a fork. A figure that is not known is -1 or NaN. */
typedef struct dc_fork_side {
    bool present; /* the run has the request */
    bool has_token;
    int32_t token;
    int64_t step, row; /* of the decision */
    size_t place;      /* of its token among the step's */
    size_t line;
    bool has_rows;
    dc_dtype precision;
    double top_two_gap; /* among the tokens that could be picked */
    bool gap_is_penalized;
    const dc_finding *finding; /* why the decision or delivery is wrong, or NULL */
    uint64_t earlier_findings; /* in the request, ahead of the fork */
    bool bans_other_token;
    bool wrong_in_other_dialect;
    int64_t stored_row; /* which row of the spill file is its raw row */
} dc_fork_side;

/* A request that is not identical in two runs. */
typedef struct dc_fork {
    const char *request;
    dc_fork_class kind;
    const char *reason; /* one sentence; holds no text of the user's */
    int64_t position;   /* of the first output token that differs; -1 if the request cannot be paired */
    bool is_decision;   /* the runs selected different tokens there, rather than delivered them */
    dc_fork_side sides[2];
    bool has_distance;
    dc_row_distance rows;
    double threshold;
} dc_fork;

typedef struct dc_pair {
    size_t runs[2];
    dc_fork_class verdict;
    uint64_t requests_by_class[DC_FORK_CLASS_COUNT];
    uint64_t paired;          /* requests with the same prompt and settings in both */
    uint64_t tokens_matched;  /* ahead of any fork */
    uint64_t rounds_differ;   /* paired requests whose rounds are not the same */
    const char *rounds_first; /* the first of them, and its first round that differs */
    size_t rounds_first_at;
    dc_fork *forks;
    size_t fork_count, fork_capacity;
} dc_pair;

typedef struct dc_compare_options {
    bool has_threshold; /* without it, dc_default_threshold */
    double threshold;
    bool skip_rows; /* read no row even at a fork, which then stays unexplained */
    dc_run_listener listener;
} dc_compare_options;

typedef struct dc_comparison {
    dc_run *runs;
    size_t run_count;
    /* The first run against each later one, and each speculative run against the one before it. */
    dc_pair *pairs;
    size_t pair_count;
    dc_fork_class verdict;
    /* Among the runs that speculate if two do, so that a plain run can stand first; or else among all. */
    bool rounds_identical;
    dc_arena arena;
} dc_comparison;

/* Takes at least two traces. False if one cannot be read, or no token of a pair can be compared.
 * Free the comparison either way. */
bool dc_compare(const char *const *paths, size_t count, const dc_compare_options *options,
                dc_comparison *comparison, dc_error *error);
void dc_comparison_free(dc_comparison *comparison);

static inline bool dc_pair_rounds_identical(const dc_pair *pair) {
    return pair->rounds_differ == 0 && pair->paired > 0;
}

#endif
