/* Replies with top logprobs, as the events of an ordinary trace. A token is known by its text: a word has its
 * real id, and any other gets the next free one from DC_FIRST_MADE_ID. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_EVENTS_H
#define DC_RUNNERS_TOOLS_AUDIT_EVENTS_H

#include "runners/tools/audit/audit.h"

enum { DC_FIRST_MADE_ID = 1 << 20, DC_AUDIT_VOCAB = 1 << 21 };

/* A server other than the one that was asked for. If the rows refute it, they show that setting at work. If
 * they fit it and not the true one, it is the cause. */
typedef enum dc_what_if {
    DC_AS_ASKED,
    DC_IF_NO_FREQUENCY,
    DC_IF_NO_PRESENCE,
    DC_IF_NO_PENALTY,
    DC_IF_NO_BIAS,
    DC_IF_SWAPPED,
    DC_IF_ONE_BEHIND,
    DC_IF_TEMPERATURE_1,
    DC_IF_NO_TOP_P,
    DC_IF_GREEDY
} dc_what_if;

/* Start from the first three members. */
typedef struct dc_top_events {
    dc_audit *audit;
    dc_habits habits;
    dc_what_if what_if;
    dc_event *events;
    size_t count, capacity, rows;
    dc_arena arena;
} dc_top_events;

/* Whether the top logprobs of such a request are its raw rows. */
bool dc_has_raw_rows(const dc_profile *server, const dc_ask *ask);
/* Adds each request that has raw rows, under its number. Without memory it breaks the audit. */
void dc_events_add(dc_top_events *events, const dc_experiment *experiment);
dc_dialect dc_events_dialect(const dc_top_events *events);
void dc_events_free(dc_top_events *events);
/* The text of a token, or NULL. */
const char *dc_token_text(const dc_audit *audit, int64_t id);

#endif
