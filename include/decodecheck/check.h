/* The oracle: judges events in process, or a trace from a file. One checker serves one thread at a time.
 * Each call, with its callbacks, runs in the default floating-point environment and then restores the
 * caller's. */
#ifndef DECODECHECK_CHECK_H
#define DECODECHECK_CHECK_H

#include "trace.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The values are the command's exit codes. */
typedef enum dc_verdict { DC_PASS, DC_FAIL, DC_ERROR } dc_verdict;

/* Checks keep their values. A later release may append one, and DC_CHECK_COUNT then rises: size arrays by it,
 * and do not store it. */
typedef enum dc_check {
    DC_CHECK_ANCHOR,
    DC_CHECK_PENALTY,
    DC_CHECK_PICK,
    DC_CHECK_CHAIN,
    DC_CHECK_BONUS,
    DC_CHECK_UNIFORM,
    DC_CHECK_ACCEPT,
    DC_CHECK_DRAW,
    DC_CHECK_DELIVERY,
    DC_CHECK_COUNTERS,
    DC_CHECK_DISTRIBUTION,
    DC_CHECK_LOGPROBS,
    DC_CHECK_KEPT,
    DC_CHECK_COUNT
} dc_check;

/* A set of causes: bit i stands for dc_cause_name(i). */
typedef uint64_t dc_causes;

typedef struct dc_finding {
    dc_check check;
    const char *request;      /* NULL for `distribution` */
    int64_t step, row, token; /* -1 where the check has none */
    size_t line;              /* of the event, or 0 */
    uint64_t rows_checked;    /* raw rows that the checker had seen when it found this */
    dc_causes causes;
    float raw, want, got; /* `penalty`; for a greedy `pick`, the best logit and the token's; `logprobs` */
    char message[480];    /* lines for a person, joined by '\n'; holds no text of the user's */
    const char *reason;   /* how the check failed: a stable code, listed in docs/rules.md; never freed */
    /* NULL, or the only kind of row in which `causes` act: a code from docs/rules.md; never freed. */
    const char *confined_to;
} dc_finding;

/* All findings of one check in one request. */
typedef struct dc_group {
    dc_finding first;
    uint64_t count;
    uint64_t request_rows; /* rows of the request that `first.causes` reproduce */
} dc_group;

/* Distances of counted logits from the reference: 0, then up to 0.5, 1, 2, 4 ulps, then beyond. */
#define DC_ULP_BINS 6

/* What the checks covered. */
typedef struct dc_coverage {
    uint64_t requests, steps;
    uint64_t rows;      /* raw rows checked */
    uint64_t unchecked; /* steps with no rows */
    uint64_t undecided; /* comparisons that rounding could have sent either way */
    uint64_t first_token_rows, verify_rows, rows_after_rejection, rows_after_resume;
    uint64_t rows_after_recompute, rows_after_swap; /* those resumes whose `mode` has this name */
    uint64_t rows_without_penalized;
    uint64_t rounds, proposed, accepted, rejections;
    uint64_t mid_round_rejections; /* rejections with a further draft behind them */
    /* Logits by class. `repeated`: seen but not counted. `biased`: a bias alone. */
    uint64_t untouched_logits, biased_logits, repeated_logits, counted_logits, banned_logits;
    double worst_ulps;
    uint64_t ulp_histogram[DC_ULP_BINS];
    uint64_t half_step_bounds, bounds_hiding_a_count;
    uint64_t greedy_picks, sampled_picks; /* settled ones */
    uint64_t picks_changed;               /* greedy picks that are not the raw row's best */
    uint64_t picks_changed_by_rounding;   /* to f16 or bf16 */
    uint64_t logprobs;                    /* values told to a client that were compared */
    uint64_t kept_sets;                   /* rows whose kept set was judged */
} dc_coverage;

/* The checks over the whole trace. */
typedef struct dc_distribution {
    uint64_t tokens, drafts, uniforms; /* observations taken in; all 0 for a greedy trace */
    double p_value;                    /* valid at any stopping time; the check fails at 1e-6 */
    bool too_short;                    /* too little was random for a pass to mean much */
    uint64_t rounds_to_detect;         /* sampled steps read when it first failed, or 0 */
} dc_distribution;

/* Something that the run did not show. Gaps leave the verdict alone. */
typedef struct dc_gap {
    const char *reason; /* a stable code, listed in docs/rules.md; never freed */
    uint64_t count;     /* of what the reason names: steps, rows, picks or requests */
    const char
        *message; /* for a person: what was not shown, and what to change; holds no text of the user's */
} dc_gap;

typedef struct dc_result {
    dc_verdict verdict;
    const char *name;         /* the trace's, or NULL in process */
    const char *dialect_name; /* a preset, or "custom" */
    const char *error; /* why the reading stopped or nothing was settled, or NULL; a fail may have one */
    dc_coverage coverage;
    dc_distribution distribution;
    const dc_finding *findings; /* the first finding_count of total_findings, in trace order */
    size_t finding_count;
    uint64_t total_findings;
    uint64_t findings_by_check[DC_CHECK_COUNT];
    const dc_group *groups; /* the first group_count of total_groups */
    size_t group_count;
    uint64_t total_groups;
    const char *const *warnings;
    size_t warning_count;
    const char *const *passing_presets; /* after a fail: other presets under which the trace passes */
    size_t passing_preset_count;
    const char *settings_source; /* the header's meta.settings_source: where `params` came from; or NULL */
    uint64_t kit_cases;          /* cases judged, if this was a kernel kit */
    int64_t kit_seed;
    const dc_gap *gaps; /* at most one for each reason */
    size_t gap_count;
    double passing_division_ulps; /* after a fail: a `division_ulps` under which the trace passes, or 0 */
} dc_result;

typedef struct dc_check_options {
    size_t max_findings; /* findings and groups kept in the result; 0: 100 */
    bool no_diagnosis;   /* dc_check_trace: do not read a failing trace again for causes and presets */
    /* Called for every finding as it is made, without causes. */
    void (*on_finding)(void *user, const dc_finding *finding);
    /* dc_check_trace: called after every event of the first reading. */
    void (*on_event)(void *user, const dc_event *event);
    void *user;
} dc_check_options;

typedef struct dc_checker dc_checker;

/* `options` may be NULL. */
dc_checker *dc_checker_new(size_t vocab, const dc_dialect *dialect, const dc_check_options *options,
                           dc_error *error);
/* Each returns false for a malformed event, after which the checker takes no more and cannot pass.
 * A wrong decision is not malformed: it becomes a finding. Nothing handed in is needed after the call. */
bool dc_checker_request(dc_checker *checker, const dc_request *request, dc_error *error);
bool dc_checker_step(dc_checker *checker, const dc_step *step, dc_error *error);
bool dc_checker_preempt(dc_checker *checker, const char *request, const char *mode, dc_error *error);
bool dc_checker_resume(dc_checker *checker, const char *request, const char *mode, dc_error *error);
bool dc_checker_finish(dc_checker *checker, const dc_finish *finish, dc_error *error);
bool dc_checker_event(dc_checker *checker, const dc_event *event, dc_error *error);
/* Whether the verdict is already certain to be DC_FAIL. Stopping a run on this is sound. It is false until
 * some raw row has held logits, since a trace whose rows all hold probabilities ends as an error. */
bool dc_checker_failed(const dc_checker *checker);
/* Runs the checks over the whole trace, frees the checker and gives its result. Never NULL. */
dc_result *dc_checker_end(dc_checker *checker);

/* Checks a trace from its first event. Diagnosis needs it to be rewindable. NULL only without memory. */
dc_result *dc_check_trace(dc_trace *trace, const dc_check_options *options);
/* The same from a path ("-": standard input; a folder: a kernel kit). A file that cannot be read gives the
 * verdict DC_ERROR. `dialect`, if not NULL, replaces the trace's. */
dc_result *dc_check_file(const char *path, const dc_dialect *dialect, const dc_check_options *options);
void dc_result_free(dc_result *result);

const char *dc_verdict_name(dc_verdict verdict);
const char *dc_check_name(dc_check check);
/* NULL past the last cause. */
const char *dc_cause_name(size_t index);

#ifdef __cplusplus
}
#endif

#endif
