/* A polite HTTP client. It talks to one server, through no proxy, and follows no redirect. It waits when it
 * is told to, and bounds every call in time and memory. */
#ifndef DC_RUNNERS_ADAPTERS_HTTP_CLIENT_H
#define DC_RUNNERS_ADAPTERS_HTTP_CLIENT_H

#include <signal.h>
#include <stddef.h>

#include "runners/adapters/http/libcurl.h"

typedef struct dc_http_call {
    const char *path; /* behind the base URL */
    const char *body; /* JSON to POST, or NULL to GET */
    size_t most_bytes;
    size_t tokens; /* what each sending costs of the budget */
    bool hang_up;  /* close the connection as soon as some of the reply has come */
    bool optional; /* the server need not have this path, so a redirect is an answer too */

    long status; /* 0 until it has been answered */
    char *reply; /* malloc'd, with a NUL behind it; or NULL */
    size_t size, capacity;
} dc_http_call;

typedef enum dc_http_end {
    DC_HTTP_DONE,
    DC_HTTP_SPENT, /* the requests, the tokens or the time ran out */
    DC_HTTP_FAILED
} dc_http_end;

/* Fill the first group, then open it. */
typedef struct dc_http {
    const char *base;   /* without a slash at its end */
    const char *key;    /* a bearer token, or NULL */
    size_t concurrency; /* halved when the server says that it is busy */
    size_t most_requests, most_tokens;
    double deadline; /* by dc_now */
    double patience; /* seconds in which some call must end */
    const volatile sig_atomic_t *cancel;
    void (*on_progress)(void *user); /* or NULL */
    void *user;

    size_t requests, tokens, waits; /* so far; a call that is sent again counts again */
    size_t widest;                  /* the most calls that were open at once in the latest batch */
    double quiet_until;
    dc_curl curl;
    void *multi, *headers;
} dc_http;

/* Close it after a failure too. */
bool dc_http_open(dc_http *http, dc_error *error);
void dc_http_close(dc_http *http);
/* Sends the calls side by side. Any status but a redirect is an answer. Unless the result is DC_HTTP_DONE,
 * `error` says why. The caller frees the replies either way. */
dc_http_end dc_http_send(dc_http *http, dc_http_call *calls, size_t count, dc_error *error);

#endif
