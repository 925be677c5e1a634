/* The one follower of requests. It takes a trace's events in order and keeps what each request has done so
 * far. Whatever reads a trace request by request goes through it, and hangs its own state on the request. */
#ifndef DC_ORACLE_FOLLOW_FOLLOWER_H
#define DC_ORACLE_FOLLOW_FOLLOWER_H

#include "decodecheck/trace.h"
#include "oracle/follow/outline.h"
#include "support/arena.h"
#include "support/map.h"

/* A request's latest step. */
typedef struct dc_latest {
    dc_round round;       /* its ids hold only as long as the event's */
    int64_t number;       /* from 0 within the request */
    size_t output_ahead;  /* tokens that earlier steps selected */
    bool after_rejection; /* the step before it ended on one */
    char *after_resume;   /* the mode of a resume since the step before ("" if it had none), or NULL */
} dc_latest;

typedef struct dc_followed {
    const char *id;
    const char *parent; /* or NULL */
    dc_params params;   /* with lists of its own */
    dc_ids prompt;      /* kept only if a ban needs it */
    dc_outline outline;
    dc_latest latest;
    char *
        resumed; /* as `after_resume`, for the step to come. The mode may be named at either end of a pause */
    void *own;   /* the reader's */
    dc_arena arena; /* lives as long as the request; the reader may use it too */
    bool keep;      /* the reader sets this to keep the request after its finish */

    char *paused;   /* the mode that a preempt named */
    size_t holders; /* the map of requests, its slot, and the place of the last to finish */
} dc_followed;

/* Start from the first three members; zeroed will do. */
typedef struct dc_follower {
    void (*free_own)(void *own);
    /* Lets go of the ids of finished requests too, for a run without end. One that is used again is then no
     * error. Not together with `remembers_previous`. */
    bool forgets;
    bool remembers_previous;
    /* If it does, after a `request` event: the last request in the same slot, or without slots the last to
     * finish; or NULL. It holds until the next event, and its `own` may be gone. */
    dc_followed *previous;
    /* Of dc_followed, by id and in the order of their starts; NULL for a finished one that was not kept. */
    dc_map requests;

    dc_map slots;
    size_t gone; /* entries of `requests` that are NULL */
    dc_followed *last_finished, *just_finished;
} dc_follower;

/* Takes a well-formed event in, and gives its request. A finished request holds until the next call. NULL if
 * the request is not open (or, for a `request` event, not new), or without memory. */
dc_followed *dc_follow(dc_follower *follower, const dc_event *event, dc_error *error);
/* Lets go of the request that has just finished, so that `requests` holds only open and kept ones. */
void dc_follower_settle(dc_follower *follower);
/* Lets go of an open request that will have no finish. Any other id is ignored. */
void dc_follower_abandon(dc_follower *follower, const char *id);
/* The next request with no finish, in the order of their starts, or NULL. Start from *at = 0. */
dc_followed *dc_next_unfinished(const dc_follower *follower, size_t *at);
void dc_follower_free(dc_follower *follower);

/* Whether `mode`, which may be NULL, is this one. */
bool dc_mode_is(const char *mode, const char *name);

#endif
