/* `decodecheck audit`: sends a server seeded traffic, judges what comes back, and confirms and reduces each
 * fault. This header holds what its parts share. docs/audit.md explains the method.
 *
 *     discover ─> scenes ─> session ─> replies, rows, twins, probes ─> confirm ─> report
 *                   └──────────── what is not covered yet ────────────────┘ */
#ifndef DC_RUNNERS_TOOLS_AUDIT_AUDIT_H
#define DC_RUNNERS_TOOLS_AUDIT_AUDIT_H

#include <stdio.h>

#include "decodecheck/check.h"
#include "oracle/stats/rare.h"
#include "runners/adapters/http/client.h"
#include "runners/adapters/http/reply.h"
#include "support/map.h"
#include "support/rng.h"

typedef enum dc_feature {
#define DC_FEATURE(id, ...) DC_FEATURE_##id,
#include "runners/tools/audit/features.def"
    DC_FEATURE_COUNT
} dc_feature;

/* ---- Requests ---- */

enum { DC_WORDS = 4, DC_MOST_PROMPT_WORDS = 24, DC_LONGEST_OUTPUT = 104, DC_MOST_ASKS = 80, DC_NO_TWIN = -1 };

/* What an earlier request of the same experiment, its twin, says about a request. */
typedef enum dc_relation {
    DC_UNRELATED,
    DC_STREAM_OF,     /* the twin, streamed */
    DC_SEEDED_AS,     /* the twin again, with its seed */
    DC_RESEEDED,      /* the twin, with another seed */
    DC_SIBLING_OF,    /* one more sample of what the twin's n children are */
    DC_FORWARD_OF,    /* the twin again, under load or from a cache */
    DC_NEARLY,        /* settings that leave only the greedy twin's picks */
    DC_PENALIZED_FROM /* the twin, with a penalty */
} dc_relation;

/* One request, and what came of it. */
typedef struct dc_ask {
    const char *prompt;
    uint8_t words[DC_MOST_PROMPT_WORDS]; /* the prompt, if it is made of the audit's words */
    size_t word_count;
    double bias[DC_WORDS]; /* on each of those words */
    double temperature, top_p, frequency, presence;
    double repetition, min_p; /* these and top_k can be judged only under capture; 0: off */
    int top_k, max_tokens, children;
    uint32_t seed; /* 0: none */
    const char *stop;
    bool chat, logprobs, stream, abort, schema;
    bool terse; /* leaves out the settings that are off */
    int probes; /* how many of its picks to ask for again, where rows cannot judge them */
    int wave;   /* requests of one wave are sent side by side */
    int twin;
    dc_relation relation;

    const char *body;
    size_t number; /* among the run's requests, from 1 */
    long status;
    bool answered; /* with a whole reply that is no refusal */
    dc_reply reply;
} dc_ask;

/* Requests that are sent and judged together, in the order of their waves. */
typedef struct dc_experiment {
    dc_feature feature; /* the one that it aims at */
    dc_ask *asks;
    size_t count;
    size_t widest; /* the most that were open at once */
    bool sound;    /* it was judged, and its rows showed nothing wrong */
    struct dc_experiment *earlier;
} dc_experiment;

/* ---- What is known of the server ---- */

/* Members of a request that a server may refuse, as a set. */
enum {
    DC_TAKES_SEED = 1 << 0,
    DC_TAKES_FREQUENCY = 1 << 1,
    DC_TAKES_PRESENCE = 1 << 2,
    DC_TAKES_TOP_P = 1 << 3,
    DC_TAKES_MIN_P = 1 << 4,
    DC_TAKES_REPETITION = 1 << 5, /* two names of one setting */
    DC_TAKES_REPEAT = 1 << 6,
    DC_TAKES_TOP_K = 1 << 7,      /* with -1 for "off" */
    DC_TAKES_TOP_K_ZERO = 1 << 8, /* with 0 */
    DC_TAKES_STREAM_USAGE = 1 << 9
};

typedef struct dc_endpoint {
    bool works;
    bool new_limit_name; /* it wants max_completion_tokens */
    unsigned takes;
    int listed; /* how many top logprobs it gives; 0 if none that can be read */
} dc_endpoint;

/* A token whose text is known, so that a reply can be read back as tokens. */
typedef struct dc_word {
    const char *text;
    int32_t id;
} dc_word;

/* One way in which an honest server may count and truncate. */
typedef struct dc_habits {
    bool prompt_counts, truncates_first;
    int window; /* 0: none */
} dc_habits;

typedef struct dc_profile {
    const char *model, *owner, *fingerprint; /* each may be NULL */
    bool names_model;                        /* in each request */
    dc_endpoint completions, chat;
    dc_word words[DC_WORDS];
    bool can_bias;         /* the words' ids are real, and a bias on them works */
    bool bias_needs_point; /* it refuses 100, and takes 100.0 */
    bool words_are_spaced; /* so a text of them is tokenized as itself */
    /* What leaves the logprobs as they are. */
    bool raw_of_rewrites, raw_of_temperature, raw_of_top_p;
    bool rows_are_dense;  /* nearly every token has its top list */
    bool hidden_stage;    /* it rewrites logits unasked, so rows cannot judge a pick */
    bool can_be_terse;    /* a setting that is left out is off */
    bool prompt_is_known; /* whether it counts was found without rows */
    double grain;         /* the step between logits that are in half precision, or 0 */
    double drift;         /* the furthest that two honest rows for one position were apart */
    double widest_drift;  /* the same under load, for the report alone */
    double margin;        /* the lead that a probe allows for drift; 0: probes cannot be trusted */
    dc_habits habits;
    int children; /* the n to ask for */
    bool keeps_schemas;
    const char *sample_prompt, *sample_text; /* a greedy completion */
} dc_profile;

/* ---- Results ---- */

/* How often, at most, drift or chance is taken to give an honest server a soft sign where it could. */
#define DC_SOFT_SIGN_RATE 0.02

/* Something wrong in an experiment, not yet confirmed. */
typedef struct dc_sign {
    const char *check, *reason; /* stable codes */
    const char *message;
    const char *cause; /* a known mistake that explains it, or NULL */
    dc_feature feature;
    int ask;             /* -1: the experiment as a whole */
    int position;        /* of the output token, or -1 */
    bool soft;           /* an honest server can show it, so only many of them count */
    const dc_ask *probe; /* the request that contradicts it, or NULL */
} dc_sign;

/* What one experiment showed. */
typedef struct dc_reading {
    dc_experiment *experiment;
    const dc_sign *sought; /* in a replay, which adds to no tally; or NULL */
    dc_sign signs[24];
    size_t sign_count;
    size_t evidence[DC_FEATURE_COUNT];
    bool asks_shown[DC_MOST_ASKS]; /* for each request: its picks were judged, and a wrong count would have
                                      shown */
} dc_reading;

typedef struct dc_audit_fault {
    dc_sign sign; /* as the reduced experiment shows it */
    const dc_experiment *reduced;
    size_t first_count;          /* requests before the reduction */
    bool is_least;               /* the reduction was not cut short */
    const char *trace;           /* under capture: that of the replay */
    const char *script, *report; /* paths, once written */
} dc_audit_fault;

typedef struct dc_feature_state {
    size_t evidence, experiments;
    size_t unconfirmed;
    size_t quiet_experiments; /* with no sign; a scene that has several forms moves on after each */
    dc_rare suspicion;        /* of soft signs */
    bool failed, refused;
    const char *obstacle; /* why it cannot be shown, or NULL */
} dc_feature_state;

typedef struct dc_convention {
    const char *name, *value;
} dc_convention;

typedef struct dc_audit_options {
    const char *url;          /* or NULL */
    const char *const *argv;  /* a server to start, or NULL */
    const char *model, *key;  /* each may be NULL */
    const char *key_variable; /* where the key came from */
    const char *folder;       /* for traces and reproductions; NULL: a new one, if there is a fault */
    uint64_t seed;
    size_t requests, tokens, concurrency;
    double seconds, timeout, start_timeout;
    bool keep_going; /* spend the budget even when all is covered */
    bool no_capture, chat_only;
    const volatile sig_atomic_t *cancel;
    void (*on_progress)(const char *line); /* these two may be NULL */
    void (*on_notice)(const char *line);
} dc_audit_options;

enum { DC_MOST_AUDIT_FAULTS = 32, DC_MOST_NOTES = 48 };

/* Start from {.options = ...}. */
typedef struct dc_audit {
    dc_audit_options options;
    dc_arena arena;
    dc_rng rng;
    dc_http http;
    dc_profile server;
    dc_map token_ids; /* by text */
    bool capturing;
    FILE *client_log;    /* under capture */
    const char *doing;   /* for the progress line */
    const char *folder;  /* once it has been made */
    const char *subject; /* the URL or the command, for reports */

    dc_experiment *latest;
    dc_feature_state features[DC_FEATURE_COUNT];
    dc_audit_fault faults[DC_MOST_AUDIT_FAULTS];
    dc_convention conventions[DC_MOST_NOTES];
    dc_gap gaps[DC_MOST_NOTES]; /* beyond the features that are not shown */
    size_t fault_count, convention_count, gap_count;
    uint64_t rows;
    double seconds;
    bool stopped; /* no more can be sent; `why` says why */
    bool broken;  /* and that is an error, not the end of the budget */
    dc_error why;
} dc_audit;

/* Whatever goes wrong is kept in the audit, beside what was found until then. */
void dc_audit_run(dc_audit *audit);
void dc_audit_free(dc_audit *audit);

#endif
