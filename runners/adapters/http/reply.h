/* The reply of an OpenAI-compatible server to a completion or a chat, plain or streamed, in one form. */
#ifndef DC_RUNNERS_ADAPTERS_HTTP_REPLY_H
#define DC_RUNNERS_ADAPTERS_HTTP_REPLY_H

#include <stdint.h>

#include "support/arena.h"

enum { DC_MOST_CHOICES = 8, DC_MOST_LISTED = 32 };

typedef struct dc_listed {
    const char *text;
    double logprob; /* NaN if it was not given */
} dc_listed;

typedef struct dc_told_token {
    dc_listed picked;
    const dc_listed *top; /* best first; each has a logprob */
    size_t top_count;
} dc_told_token;

typedef struct dc_choice {
    const char *text;   /* never NULL */
    const char *finish; /* the finish_reason, or "" */
    bool reasoned;      /* the server set some of the output aside as reasoning */
    const dc_told_token *tokens;
    size_t token_count;
} dc_choice;

typedef struct dc_reply {
    const char *refusal;     /* the server's words if it answered with an error, or NULL */
    const char *fingerprint; /* or NULL */
    dc_choice choices[DC_MOST_CHOICES];
    size_t choice_count; /* at least 1 without a refusal */
    bool streamed;
    int64_t prompt_tokens, completion_tokens, total_tokens; /* -1 where it told none */
} dc_reply;

/* `body` has a NUL behind it. What the reply points to lives in `arena`. False, with the cause, if the body
 * is neither a reply nor an error, or is a stream that was cut off. */
bool dc_reply_parse(const char *body, size_t size, dc_arena *arena, dc_reply *reply, dc_error *error);
/* The message in the body of an HTTP error, whatever its form. NULL without memory. */
const char *dc_reply_complaint(const char *body, dc_arena *arena);

#endif
