/* The events of a decode, and the writer that records them as a trace.
 *
 * This header and capture.c are all that an engine needs. The in-process checker (check.h) takes the same
 * events. In every struct but dc_params, a zeroed field means "absent". Structs grow only at their end.
 *
 * Define DC_CAPTURE_DISABLED in a production build: calls then compile to nothing, their arguments are not
 * evaluated, and capture.c need not be linked. docs/capture.md has a worked example.
 */
#ifndef DECODECHECK_CAPTURE_H
#define DECODECHECK_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define DC_INLINE static inline __attribute__((always_inline, unused))
#else
#define DC_INLINE static inline
#endif

/* The same type as in error.h, which an engine need not copy. */
#ifndef DC_ERROR_DEFINED
#define DC_ERROR_DEFINED
typedef struct dc_error {
    char message[1024];
} dc_error;
#endif

/* ---- Events ---- */

typedef enum dc_dtype { DC_F32, DC_F16, DC_BF16 } dc_dtype;

/* `count` rows of `width` values, end to end, in host byte order. Columns past the vocabulary are padding. */
typedef struct dc_rows {
    const void *data;
    dc_dtype dtype;
    size_t count;
    size_t width;
} dc_rows;

/* The digests of `count` rows, end to end in `size` bytes, in host byte order. docs/trace-format.md gives
 * their layout. The types are those of the rows that they were made from. */
typedef struct dc_digests {
    const void *data;
    size_t size, count;
    dc_dtype raw, penalized;
} dc_digests;

typedef struct dc_ids {
    const int32_t *ids;
    size_t count;
} dc_ids;

/* Sequences of tokens, each of 1 to DC_LONGEST_WORD ids. */
typedef struct dc_words {
    const dc_ids *words;
    size_t count;
} dc_words;

#define DC_LONGEST_WORD 256

typedef struct dc_names {
    const char *const *names;
    size_t count;
} dc_names;

typedef struct dc_bias {
    int32_t token;
    double value;
} dc_bias;

/* One member of an event's `meta`. Both sides are plain text. */
typedef struct dc_label {
    const char *key;
    const char *value;
} dc_label;

typedef struct dc_timing {
    const char *name;
    double ms;
} dc_timing;

typedef struct dc_uniform {
    bool drawn;
    double value;
} dc_uniform;

/* A token's log-probability as the client was told, or nothing if it was told none. */
typedef struct dc_logprob {
    bool given;
    double value;
} dc_logprob;

#define DC_MOST_TOP_LOGPROBS 256

/* The best tokens of a raw row with their log-probabilities, as an API gives them. */
typedef struct dc_top_row {
    const dc_bias *listed;
    size_t count;
    double rest;          /* no other token has more */
    double error;         /* how far rounding may have moved each value */
    double rewrite_error; /* and how much further, the engine's bias and penalties */
} dc_top_row;

/* A window, or max_tokens, with no limit. */
#define DC_UNLIMITED (-1)
/* A penalty's own window when it has none and follows penalty_window. */
#define DC_SHARED_WINDOW (-2)

/* What the client asked for, not what the sampler holds. Start from dc_default_params().
 * Members are added at the end, and source that leaves them all zero keeps its meaning. */
typedef struct dc_params {
    /* Generated: params_members, from reference/settings.def */
    /* clang-format off */
    double repetition_penalty;
    double frequency_penalty;
    double presence_penalty;
    int64_t penalty_window;
    int64_t repetition_window;
    int64_t frequency_window;
    int64_t presence_window;
    const dc_bias *logit_bias;
    size_t logit_bias_count;
    double temperature;
    int64_t top_k;
    double top_p;
    double min_p;
    bool has_seed;
    uint64_t seed;
    dc_ids stop_tokens;
    int64_t min_tokens;
    int64_t max_tokens;
    double dry_multiplier;
    double dry_base;
    int64_t dry_allowed_length;
    int64_t dry_window;
    dc_words dry_breakers;
    int64_t no_repeat_ngram_size;
    dc_words bad_words;
    dc_names sampler_order;
    int64_t min_keep;
    double dynatemp_range;
    double dynatemp_exponent;
    double typical_p;
    double epsilon_cutoff;
    double eta_cutoff;
    double top_n_sigma;
    double xtc_probability;
    double xtc_threshold;
    dc_names unmodelled;
    dc_names unapplied;
    /* clang-format on */
    /* End of params_members */
} dc_params;

DC_INLINE dc_params dc_default_params(void) {
    const dc_params params = {
        /* Generated: params_defaults, from reference/settings.def */
        /* clang-format off */
        1,                /* repetition_penalty */
        0,                /* frequency_penalty */
        0,                /* presence_penalty */
        DC_UNLIMITED,     /* penalty_window */
        DC_SHARED_WINDOW, /* repetition_window */
        DC_SHARED_WINDOW, /* frequency_window */
        DC_SHARED_WINDOW, /* presence_window */
        NULL, 0,          /* logit_bias */
        0,                /* temperature */
        0,                /* top_k */
        1,                /* top_p */
        0,                /* min_p */
        false, 0,         /* seed */
        {NULL, 0},        /* stop_tokens */
        0,                /* min_tokens */
        DC_UNLIMITED,     /* max_tokens */
        0,                /* dry_multiplier */
        1.75,             /* dry_base */
        2,                /* dry_allowed_length */
        -1,               /* dry_window */
        {NULL, 0},        /* dry_breakers */
        0,                /* no_repeat_ngram_size */
        {NULL, 0},        /* bad_words */
        {NULL, 0},        /* sampler_order */
        1,                /* min_keep */
        0,                /* dynatemp_range */
        1,                /* dynatemp_exponent */
        1,                /* typical_p */
        0,                /* epsilon_cutoff */
        0,                /* eta_cutoff */
        0,                /* top_n_sigma */
        0,                /* xtc_probability */
        0.1,              /* xtc_threshold */
        {NULL, 0},        /* unmodelled */
        {NULL, 0},        /* unapplied */
        /* clang-format on */
        /* End of params_defaults */
    };
    return params;
}

typedef struct dc_request {
    const char *id;
    dc_ids prompt;
    const dc_params *params; /* NULL: the defaults */
    bool has_slot;
    int32_t slot;
    const dc_label *meta;
    size_t meta_count;
    const char *parent; /* the call of which this is one of n samples, or NULL */
} dc_request;

/* How drafts with a q are accepted: one by one, or by block verification. */
typedef enum dc_verify { DC_VERIFY_TOKEN, DC_VERIFY_BLOCK } dc_verify;

/* One target forward's decisions for one request. Row i follows the anchor and drafts 0..i-1. */
typedef struct dc_step { // NOLINT(clang-analyzer-optin.performance.Padding): ordered for reading
    const char *request;
    bool has_anchor;
    int32_t anchor;
    dc_ids drafts;
    dc_ids tokens;
    dc_rows raw;
    dc_rows penalized;
    const dc_ids *banned;  /* mask_count lists, one a row; or NULL */
    const dc_ids *allowed; /* likewise; a step has at most one of the two */
    size_t mask_count;
    dc_rows q; /* the drafter's probabilities, one row a draft */
    bool q_one_hot;
    const dc_uniform *u_accept;
    size_t u_accept_count;
    dc_uniform u_sample;
    bool uncaptured; /* the trace's "captured": false */
    bool cut;
    const dc_timing *ms;
    size_t ms_count;
    const dc_label *meta;
    size_t meta_count;
    const dc_logprob *logprobs; /* one for each of `tokens` */
    size_t logprob_count;
    /* For a tree of drafts: each draft's parent, as the index of an earlier draft or -1. Row i + 1 then
     * follows draft i and its ancestors, and `tokens` walks from the anchor. */
    dc_ids parents;
    dc_verify verify;
    dc_top_row top; /* for the checker alone, in a step that is `uncaptured` and has one token */
    /* The tokens that the engine's truncation left, in each of the first kept_count rows; or NULL. */
    const dc_ids *kept;
    size_t kept_count;
    dc_digests digests; /* in place of `raw` and `penalized`, or beside them to be audited */
    bool dropped;       /* it is `uncaptured` because the checker fell behind */
} dc_step;

/* An engine's own count, or nothing if it keeps none. */
typedef struct dc_counter {
    bool given;
    int64_t value;
} dc_counter;

typedef struct dc_finish {
    const char *request;
    bool has_output;
    dc_ids output;
    bool cut;
    dc_counter rounds, proposed, accepted;
    const dc_label *meta;
    size_t meta_count;
    dc_counter prompt_tokens, completion_tokens; /* the trace's `usage`, as the client was told */
} dc_finish;

/* ---- The writer ----
 *
 * Any thread may call any function, except that nothing may run beside dc_capture_close and a dc_pending
 * serves one thread at a time. Nothing handed in is needed after the call. A NULL capture records nothing
 * and succeeds. The first failure sticks: every later call returns false and the trace stays unsealed.
 * After fork, every call in the child fails and leaves the parent's files alone. */

typedef struct dc_capture dc_capture;
/* The rows of a step whose tokens are not known yet. Any number may be in flight. */
typedef struct dc_pending dc_pending;

typedef enum dc_row_kind { DC_RAW, DC_PENALIZED, DC_Q } dc_row_kind;

typedef struct dc_capture_options {
    const char *path; /* rows go to PATH.rows; both files are replaced. NULL: record nothing */
    size_t vocab;
    const char *dialect; /* a preset's name, or the text of a JSON object with every field */
    /* Changes to the preset, such as {"ties", "any"} or {"division", "divide,reciprocal"}. */
    const dc_label *overrides;
    size_t override_count;
    const dc_label *meta;
    size_t meta_count;
    bool differences; /* store penalized rows as their differences from the raw ones, where that is smaller */
    /* The header's `requires`: whether any step may have `parents`, and whether any may have DC_VERIFY_BLOCK.
     */
    bool trees, block;
    bool digests; /* likewise, whether any step may have those */
} dc_capture_options;

/* Writes the header and switches capture on. *capture is NULL after a failure. `error` may be NULL. */
bool dc_capture_open(dc_capture **capture, const dc_capture_options *options, dc_error *error);
/* Seals the trace, unless a call has failed, and frees the capture and any step still in flight. */
bool dc_capture_close(dc_capture *capture, dc_error *error);
/* Why the first failed call failed, or NULL. It holds until dc_capture_close. */
const char *dc_capture_error(dc_capture *capture);

/* While capture is off, keep reporting events: steps are written without rows, so the history stays whole.
 * So is a step that was in flight at a switch. */
bool dc_capture_switch(dc_capture *capture, bool on);
bool dc_capture_is_on(dc_capture *capture);

bool dc_capture_request(dc_capture *capture, const dc_request *request);
/* `mode` may be NULL. */
bool dc_capture_preempt(dc_capture *capture, const char *request, const char *mode);
bool dc_capture_resume(dc_capture *capture, const char *request, const char *mode);
bool dc_capture_finish(dc_capture *capture, const dc_finish *finish);
/* A step in one call, for an engine that still holds all its rows. */
bool dc_capture_step(dc_capture *capture, const dc_step *step);

/* A step in parts, for an engine that rewrites logits in place:
 *
 *     dc_pending *pending = dc_capture_begin(capture);
 *     dc_capture_rows(pending, DC_RAW, logits, DC_F32, count, width);
 *     apply_penalties(logits);
 *     dc_capture_rows(pending, DC_PENALIZED, logits, DC_F32, count, width);
 *     ... pick, and fill `step` ...
 *     dc_capture_commit(capture, pending, &step);
 *
 * dc_capture_begin gives NULL while capture is off or has failed. Pass that on like any other value. */
dc_pending *dc_capture_begin(dc_capture *capture);
/* Copies `count` rows now, behind the earlier ones of this kind, whose dtype and width they must share. */
bool dc_capture_rows(dc_pending *pending, dc_row_kind kind, const void *data, dc_dtype dtype, size_t count,
                     size_t width);
/* Writes the step and releases `pending`. A kind of row that was not handed over is taken from `step`. */
bool dc_capture_commit(dc_capture *capture, dc_pending *pending, const dc_step *step);
/* Releases `pending` and writes nothing, for a forward whose result the engine drops. */
bool dc_capture_discard(dc_pending *pending);

#ifdef DC_CAPTURE_DISABLED
/* Each call stays behind `0 &&`: it is type-checked and its arguments count as used, but no code is made. */
DC_INLINE bool dc_capture_gone(bool never) {
    return !never;
}
DC_INLINE bool dc_capture_none(dc_capture **capture, bool never) {
    *capture = NULL;
    return !never;
}
#define dc_capture_open(capture, ...) dc_capture_none(capture, 0 && dc_capture_open(capture, __VA_ARGS__))
#define dc_capture_close(...) dc_capture_gone(0 && dc_capture_close(__VA_ARGS__))
#define dc_capture_error(capture) (0 ? dc_capture_error(capture) : dc_capture_no_error())
#define dc_capture_switch(...) dc_capture_gone(0 && dc_capture_switch(__VA_ARGS__))
#define dc_capture_is_on(capture) (0 && dc_capture_is_on(capture))
#define dc_capture_request(...) dc_capture_gone(0 && dc_capture_request(__VA_ARGS__))
#define dc_capture_preempt(...) dc_capture_gone(0 && dc_capture_preempt(__VA_ARGS__))
#define dc_capture_resume(...) dc_capture_gone(0 && dc_capture_resume(__VA_ARGS__))
#define dc_capture_finish(...) dc_capture_gone(0 && dc_capture_finish(__VA_ARGS__))
#define dc_capture_step(...) dc_capture_gone(0 && dc_capture_step(__VA_ARGS__))
#define dc_capture_begin(capture) (0 ? dc_capture_begin(capture) : (dc_pending *)NULL)
#define dc_capture_rows(...) dc_capture_gone(0 && dc_capture_rows(__VA_ARGS__))
#define dc_capture_commit(...) dc_capture_gone(0 && dc_capture_commit(__VA_ARGS__))
#define dc_capture_discard(pending) dc_capture_gone(0 && dc_capture_discard(pending))
DC_INLINE const char *dc_capture_no_error(void) {
    return NULL;
}
#endif

#ifdef __cplusplus
}
#endif

#endif
