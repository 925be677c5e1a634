/* The few calls of libcurl that the client makes. The library is loaded at run time and its ABI is stable, so
 * they are declared here, and building needs no header of it. */
#ifndef DC_RUNNERS_ADAPTERS_HTTP_LIBCURL_H
#define DC_RUNNERS_ADAPTERS_HTTP_LIBCURL_H

#include "support/fail.h"

enum {
    DC_CURLOPT_WRITEDATA = 10001,
    DC_CURLOPT_URL = 10002,
    DC_CURLOPT_PROXY = 10004,
    DC_CURLOPT_POSTFIELDS = 10015,
    DC_CURLOPT_HTTPHEADER = 10023,
    DC_CURLOPT_WRITEFUNCTION = 20011,
    DC_CURLOPT_FORBID_REUSE = 75,
    DC_CURLOPT_NOSIGNAL = 99,
    DC_CURLINFO_RESPONSE_CODE = 0x200002,
    DC_CURLINFO_RETRY_AFTER = 0x600039
};

typedef struct dc_curl_message {
    int kind;
    void *easy;
    union {
        void *pointer;
        int result;
    } data;
} dc_curl_message;

typedef struct dc_curl {
    void *(*easy_init)(void);
    int (*easy_setopt)(void *easy, int option, ...);
    int (*easy_getinfo)(void *easy, int info, ...);
    const char *(*easy_strerror)(int result);
    void (*easy_cleanup)(void *easy);
    void *(*multi_init)(void);
    int (*multi_add_handle)(void *multi, void *easy);
    int (*multi_remove_handle)(void *multi, void *easy);
    int (*multi_perform)(void *multi, int *running);
    int (*multi_poll)(void *multi, void *more, unsigned more_count, int milliseconds, int *ready);
    dc_curl_message *(*multi_info_read)(void *multi, int *left);
    int (*multi_cleanup)(void *multi);
    void *(*slist_append)(void *list, const char *text);
    void (*slist_free_all)(void *list);
} dc_curl;

bool dc_curl_load(dc_curl *curl, dc_error *error);

#endif
