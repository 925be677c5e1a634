/* The client's own record of a run: the requests that it sent to llama-server and the responses that it got.
 * docs/llama-cpp.md describes the file. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_CLIENT_LOG_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_CLIENT_LOG_H

#include <cjson/cJSON.h>

#include "decodecheck/capture.h"
#include "support/arena.h"

/* One completion that the client received. A response may hold several. Unknown numbers are -1. */
typedef struct dc_completion {
    size_t line;
    size_t first_answer;  /* of its response, in the log */
    int64_t samples;      /* the request's n */
    int64_t index;        /* among those of its response */
    const cJSON *request; /* the body that was sent */
    const cJSON *echo;    /* the settings that the server says it used, or NULL */
    const char *stop_type;
    int64_t prompt_count, output_count, slot, proposed, accepted;
    char *text; /* malloc'd, or NULL */
    size_t text_size, text_capacity;
    bool has_tokens;
    int32_t *tokens;
    size_t token_count, token_capacity;
} dc_completion;

/* Zeroed is empty. */
typedef struct dc_client_log {
    dc_completion *answers;
    size_t count, capacity;
    cJSON *documents; /* everything that was parsed */
} dc_client_log;

/* Errors have the form "PATH:LINE: cause". Free the log after a failure too. */
bool dc_client_log_read(dc_client_log *log, const char *path, dc_error *error);
void dc_client_log_free(dc_client_log *log);

/* The text that the model added. A chat's response may repeat the start that the client gave it. */
const char *dc_completion_text(const dc_completion *answer);

/* A member as llama-server reads it: the last of that name. NULL if there is none, or no object. */
const cJSON *dc_client_member(const cJSON *object, const char *name);

#endif
