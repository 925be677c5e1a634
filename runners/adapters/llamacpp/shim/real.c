/* Finding libllama's own functions, and which release they are from. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "runners/adapters/llamacpp/releases.h"
#include "runners/adapters/llamacpp/shim/shim.h"

/* RTLD_NEXT does not see a libllama that was opened with RTLD_LOCAL, as Python opens its extensions. */
static void *find_in_private_library(const char *name) {
    struct link_map *map = NULL;
    void *program = dlopen(NULL, RTLD_LAZY);
    if (!program || dlinfo(program, RTLD_DI_LINKMAP, &map) != 0)
        return NULL;
    void *function = NULL;
    for (map = map->l_next; map && !function; map = map->l_next) {
        void *library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (library && dlsym(library, "llama_sampler_chain_n")) /* which the shim does not define */
            function = dlsym(library, name);
        if (library && !function)
            dlclose(library);
    }
    return function;
}

void *real_function(void *_Atomic *cache, const char *name, bool needed) {
    static char absent;
    void *function = *cache;
    if (!function) {
        function = dlsym(RTLD_NEXT, name);
        if (!function)
            function = find_in_private_library(name);
        *cache = function = function ? function : &absent;
    }
    if (function != &absent)
        return function;
    if (needed) {
        fprintf(stderr, "decodecheck: this libllama has no %s, so it cannot be recorded\n", name);
        abort();
    }
    return NULL;
}

static bool has_function(void *unused, const char *name) {
    (void)unused;
    void *_Atomic cache = NULL;
    return real_function(&cache, name, false) != NULL;
}

void describe_library(dc_journal_head *head) {
    const char *missing = dc_llama_missing_function(has_function, NULL);
    snprintf(head->missing, sizeof head->missing, "%s", missing ? missing : "");
    /* These two are in the library that llama.cpp's own programs share. */
    const int *number = dlsym(RTLD_DEFAULT, "LLAMA_BUILD_NUMBER");
    const char *const *commit = dlsym(RTLD_DEFAULT, "LLAMA_COMMIT");
    if (number && commit)
        snprintf(head->release, sizeof head->release, "version: %d (%s)", *number, *commit);
}
