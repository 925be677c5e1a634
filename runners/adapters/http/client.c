#include "runners/adapters/http/client.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "support/arena.h"
#include "support/clock.h"

enum { MOST_ATTEMPTS = 8 };

typedef struct transfer {
    dc_http_call *call;
    void *easy; /* NULL unless it is open */
    int attempts;
    bool too_long;
} transfer;

typedef struct http_batch {
    dc_http *http;
    transfer *transfers;
    size_t count, open, answered;
    double last_end;
    dc_arena arena;
    dc_error *error;
} http_batch;

static bool add_header(dc_http *http, const char *line) {
    void *list = line ? http->curl.slist_append(http->headers, line) : NULL;
    if (list)
        http->headers = list;
    return list != NULL;
}

bool dc_http_open(dc_http *http, dc_error *error) {
    for (const char *c = http->key; c && *c; c++)
        if (*c <= ' ' || *c > '~')
            return dc_fail(error, "the API key holds a space, a line break or a character that is not ASCII");
    if (!dc_curl_load(&http->curl, error))
        return false;
    http->multi = http->curl.multi_init();
    dc_arena arena = {0};
    const bool ok =
        http->multi && add_header(http, "Content-Type: application/json") && add_header(http, "Expect:") &&
        add_header(http, "User-Agent: decodecheck/" DC_VERSION) &&
        (!http->key || add_header(http, dc_arena_printf(&arena, "Authorization: Bearer %s", http->key)));
    dc_arena_free(&arena);
    return ok || dc_fail_memory(error);
}

void dc_http_close(dc_http *http) {
    if (http->multi)
        http->curl.multi_cleanup(http->multi);
    if (http->headers)
        http->curl.slist_free_all(http->headers);
    http->multi = http->headers = NULL;
}

/* Any other result than the size makes libcurl close the connection. */
static size_t take_bytes(const char *bytes, size_t one, size_t size, void *user) {
    transfer *t = user;
    dc_http_call *call = t->call;
    size *= one;
    t->too_long = size > call->most_bytes - call->size ||
                  !DC_RESERVE(call->reply, call->capacity, call->size + size + 1);
    if (t->too_long)
        return 0;
    memcpy(call->reply + call->size, bytes, size);
    call->size += size;
    call->reply[call->size] = '\0';
    return call->hang_up ? 0 : size;
}

static void close_transfer(http_batch *batch, transfer *t) {
    batch->http->curl.multi_remove_handle(batch->http->multi, t->easy);
    batch->http->curl.easy_cleanup(t->easy);
    t->easy = NULL;
    batch->open--;
}

static bool open_transfer(http_batch *batch, transfer *t) {
    dc_http *http = batch->http;
    const dc_curl *curl = &http->curl;
    const char *url = dc_arena_printf(&batch->arena, "%s%s", http->base, t->call->path);
    t->easy = url ? curl->easy_init() : NULL;
    if (!t->easy)
        return false;
    batch->open++;
    t->attempts++;
    t->call->size = 0;
    http->requests++;
    http->tokens += t->call->tokens;
    if (batch->open > http->widest)
        http->widest = batch->open;
    /* An empty proxy overrides the environment's. A connection serves one call: an idle one would hold a
     * server's worker, and libcurl sends a call again, uncounted, if a kept connection has died. */
    return !curl->easy_setopt(t->easy, DC_CURLOPT_URL, url) &&
           !curl->easy_setopt(t->easy, DC_CURLOPT_PROXY, "") &&
           !curl->easy_setopt(t->easy, DC_CURLOPT_FORBID_REUSE, 1L) &&
           !curl->easy_setopt(t->easy, DC_CURLOPT_NOSIGNAL, 1L) &&
           !curl->easy_setopt(t->easy, DC_CURLOPT_HTTPHEADER, http->headers) &&
           !curl->easy_setopt(t->easy, DC_CURLOPT_WRITEFUNCTION, take_bytes) &&
           !curl->easy_setopt(t->easy, DC_CURLOPT_WRITEDATA, t) &&
           (!t->call->body || !curl->easy_setopt(t->easy, DC_CURLOPT_POSTFIELDS, t->call->body)) &&
           !curl->multi_add_handle(http->multi, t->easy);
}

static dc_http_end open_more(http_batch *batch) {
    const dc_http *http = batch->http;
    for (size_t i = 0; i < batch->count && batch->open < http->concurrency && dc_now() >= http->quiet_until;
         i++) {
        transfer *t = &batch->transfers[i];
        if (t->easy || t->call->status)
            continue;
        if (http->requests >= http->most_requests || http->tokens + t->call->tokens > http->most_tokens) {
            dc_error_set(batch->error, "the budget of %s ran out",
                         http->requests >= http->most_requests ? "requests" : "tokens");
            return DC_HTTP_SPENT;
        }
        if (!open_transfer(batch, t)) {
            dc_error_set(batch->error, "libcurl could not start a request");
            return DC_HTTP_FAILED;
        }
    }
    return DC_HTTP_DONE;
}

/* The call stays unanswered, and so is sent again once the wait is over. */
static bool back_off(http_batch *batch, const transfer *t, long status, int64_t retry_after) {
    dc_http *http = batch->http;
    const double now = dc_now(), wait = retry_after > 0 ? (double)retry_after : ldexp(0.25, t->attempts - 1);
    if (t->attempts >= MOST_ATTEMPTS)
        return dc_fail(batch->error, "%s was answered with HTTP %ld %d times in a row", t->call->path, status,
                       t->attempts);
    if (retry_after > 0 && now + wait > http->deadline)
        return dc_fail(batch->error,
                       "the server answered HTTP %ld and asked for a wait of %.0f s, which is longer than "
                       "the time left (--time)",
                       status, wait);
    if (now >= http->quiet_until && batch->open > 0)
        http->concurrency = (batch->open + 2) / 2;
    http->quiet_until = fmax(http->quiet_until, now + wait);
    http->waits++;
    return true;
}

static bool end_transfer(http_batch *batch, transfer *t, int result) {
    const dc_curl *curl = &batch->http->curl;
    dc_http_call *call = t->call;
    long status = 0;
    int64_t retry_after = 0;
    curl->easy_getinfo(t->easy, DC_CURLINFO_RESPONSE_CODE, &status);
    curl->easy_getinfo(t->easy, DC_CURLINFO_RETRY_AFTER, &retry_after);
    close_transfer(batch, t);
    batch->last_end = dc_now();
    if (status >= 300 && status < 400 && !call->optional)
        return dc_fail(
            batch->error,
            "%s was answered with a redirect (HTTP %ld), which is never followed; give the final URL",
            call->path, status);
    if (status == 429 || status == 503)
        return back_off(batch, t, status, retry_after);
    if (t->too_long)
        return dc_fail(batch->error, "the reply to %s does not end: it went past %zu bytes", call->path,
                       call->most_bytes);
    if (!status)
        return dc_fail(batch->error, "no answer from %s%s: %s", batch->http->base, call->path,
                       curl->easy_strerror(result));
    if (result && !(call->hang_up && call->size))
        return dc_fail(batch->error, "the reply to %s was cut off: %s", call->path,
                       curl->easy_strerror(result));
    call->status = status;
    batch->answered++;
    return true;
}

static bool take_ends(http_batch *batch) {
    const dc_http *http = batch->http;
    int left;
    if (http->curl.multi_perform(http->multi, &left))
        return dc_fail(batch->error, "libcurl failed");
    for (dc_curl_message *message; (message = http->curl.multi_info_read(http->multi, &left));) {
        size_t i = 0;
        while (batch->transfers[i].easy != message->easy)
            i++;
        if (!end_transfer(batch, &batch->transfers[i], message->data.result))
            return false;
    }
    return true;
}

/* A server may queue calls, so the patience runs from the last that ended. Bytes do not renew it: a stream
 * could drip for ever. */
static dc_http_end check_time(const http_batch *batch) {
    const dc_http *http = batch->http;
    const double now = dc_now();
    if (http->cancel && *http->cancel) {
        dc_error_set(batch->error, "interrupted");
        return DC_HTTP_FAILED;
    }
    if (batch->open && now > fmax(batch->last_end, http->quiet_until) + http->patience) {
        dc_error_set(batch->error, "the server hangs: it finished no request in %g s (--timeout)",
                     http->patience);
        return DC_HTTP_FAILED;
    }
    if (now < http->deadline)
        return DC_HTTP_DONE;
    dc_error_set(batch->error, "the time ran out");
    return DC_HTTP_SPENT;
}

static dc_http_end advance(http_batch *batch) {
    const dc_http *http = batch->http;
    dc_http_end end = check_time(batch);
    if (end == DC_HTTP_DONE)
        end = open_more(batch);
    if (end != DC_HTTP_DONE)
        return end;
    const size_t answered = batch->answered;
    if (!take_ends(batch))
        return DC_HTTP_FAILED;
    if (http->on_progress)
        http->on_progress(http->user);
    if (batch->answered == answered)
        http->curl.multi_poll(http->multi, NULL, 0, 50, NULL);
    return DC_HTTP_DONE;
}

dc_http_end dc_http_send(dc_http *http, dc_http_call *calls, size_t count, dc_error *error) {
    http_batch batch = {.http = http, .count = count, .last_end = dc_now(), .error = error};
    batch.transfers = dc_arena_alloc(&batch.arena, count, sizeof *batch.transfers);
    if (!batch.transfers) {
        dc_error_set(error, "out of memory");
        return DC_HTTP_FAILED;
    }
    for (size_t i = 0; i < count; i++)
        batch.transfers[i].call = &calls[i];
    http->widest = 0;
    dc_http_end end = DC_HTTP_DONE;
    while (end == DC_HTTP_DONE && batch.answered < count)
        end = advance(&batch);
    for (size_t i = 0; i < count; i++)
        if (batch.transfers[i].easy)
            close_transfer(&batch, &batch.transfers[i]);
    dc_arena_free(&batch.arena);
    return end;
}
