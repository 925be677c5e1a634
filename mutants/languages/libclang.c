#define _GNU_SOURCE /* dladdr */
#include "mutants/languages/libclang.h"

#ifdef DC_HAVE_LIBCLANG
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/library.h"

enum { OLDEST = 14, NEWEST = 40 };

static void *open_newest(dc_error *error) {
    const char *chosen = getenv("DECODECHECK_LIBCLANG");
    if (chosen && *chosen)
        return dc_library_open((const char *const[]){chosen, NULL}, "it, or unset DECODECHECK_LIBCLANG",
                               error);
    for (int version = NEWEST; version >= OLDEST; version--) {
        char path[64];
        snprintf(path, sizeof path, "/usr/lib/llvm-%d/lib/libclang.so.1", version);
        char name[48];
        snprintf(name, sizeof name, "libclang-%d.so.%d", version, version);
        void *library = dc_library_open((const char *const[]){name, path, NULL}, "", NULL);
        if (library)
            return library;
    }
    static const char *const NAMES[] = {"libclang.so", DC_LLVM_PREFIX "/lib/libclang.so",
                                        DC_LLVM_PREFIX "/lib/libclang.dylib",
                                        "/Library/Developer/CommandLineTools/usr/lib/libclang.dylib", NULL};
    return dc_library_open(NAMES, "libclang 14 or later (Debian: libclang-19-dev; Homebrew: llvm)", error);
}

static bool try_resources(dc_libclang *clang, const char *folder, const char *below, const char *version) {
    char header[PATH_MAX + 32];
    snprintf(clang->resources, sizeof clang->resources, "%.2048s/%s/%.32s", folder, below, version);
    snprintf(header, sizeof header, "%s/include/stddef.h", clang->resources);
    return access(header, R_OK) == 0;
}

/* Unlike the compiler, the library cannot tell from its own place where its built-in headers are. They lie in
 * clang/19 or, up to version 15, in clang/14.0.6. */
static void find_resources(dc_libclang *clang, void *library) {
    CXString (*get_version)(void);
    Dl_info info;
    char folder[PATH_MAX], full[32] = "", major[32] = "", debian[64];
    if (dc_library_bind(library, "clang_getClangVersion", &get_version, NULL) &&
        dladdr(dlsym(library, "clang_getClangVersion"), &info)) {
        const CXString text = get_version();
        const char *digits = strpbrk(clang->getCString(text), "0123456789");
        if (digits && sscanf(digits, "%31[0-9.]", full) == 1)
            snprintf(major, sizeof major, "%.*s", (int)strcspn(full, "."), full);
        clang->disposeString(text);
        const char *slash = strrchr(info.dli_fname, '/');
        snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - info.dli_fname) : 0, info.dli_fname);
        snprintf(debian, sizeof debian, "/usr/lib/llvm-%s/lib", major);
        const char *const folders[] = {folder, debian, "/usr/lib", DC_LLVM_PREFIX "/lib"};
        for (size_t i = 0; i < DC_COUNT(folders); i++)
            if (try_resources(clang, folders[i], "clang", major) ||
                try_resources(clang, folders[i], "clang", full))
                return;
    }
    clang->resources[0] = 0;
}

bool dc_libclang_load(dc_libclang *clang, dc_error *error) {
    void *library = open_newest(error);
    if (!library)
        return false;
    bool ok = true;
#define DC_BIND(name) ok = ok && dc_library_bind(library, "clang_" #name, &clang->name, error);
    DC_LIBCLANG_FUNCTIONS(DC_BIND)
#undef DC_BIND
    if (ok)
        find_resources(clang, library);
    return ok;
}
#endif
