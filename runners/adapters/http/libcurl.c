#include "runners/adapters/http/libcurl.h"

#include <stddef.h>

#include "support/library.h"

bool dc_curl_load(dc_curl *curl, dc_error *error) {
    static const char *const NAMES[] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib", NULL};
    void *library = dc_library_open(NAMES, "libcurl 7.66 or later (Debian: libcurl4)", error);
#define BIND(name) dc_library_bind(library, "curl_" #name, &curl->name, error)
    return library && BIND(easy_init) && BIND(easy_setopt) && BIND(easy_getinfo) && BIND(easy_strerror) &&
           BIND(easy_cleanup) && BIND(multi_init) && BIND(multi_add_handle) && BIND(multi_remove_handle) &&
           BIND(multi_perform) && BIND(multi_poll) && BIND(multi_info_read) && BIND(multi_cleanup) &&
           BIND(slist_append) && BIND(slist_free_all);
#undef BIND
}
