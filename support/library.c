#include "support/library.h"

#include <dlfcn.h>
#include <string.h>

void *dc_library_open(const char *const *names, const char *package, dc_error *error) {
    for (size_t i = 0; names[i]; i++) {
        void *library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
        if (library)
            return library;
        if (i == 0)
            dc_error_set(error, "%s; install %s", dlerror(), package);
    }
    return NULL;
}

bool dc_library_bind(void *library, const char *name, void *slot, dc_error *error) {
    void *symbol = dlsym(library, name);
    if (!symbol)
        return dc_fail(error, "the library has no function %s", name);
    memcpy(slot, &symbol, sizeof symbol);
    return true;
}
