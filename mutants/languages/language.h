/* The languages whose sites we find. */
#ifndef DC_MUTANTS_LANGUAGES_LANGUAGE_H
#define DC_MUTANTS_LANGUAGES_LANGUAGE_H

#include <stdbool.h>

typedef enum dc_language {
    DC_LANGUAGE_OTHER, /* only patches apply */
    DC_LANGUAGE_C,
    DC_LANGUAGE_CXX,
    DC_LANGUAGE_PYTHON,
    DC_LANGUAGE_RUST,
    DC_LANGUAGE_CUDA, /* and HIP */
    DC_LANGUAGE_METAL,
    DC_LANGUAGE_GLSL,
    DC_LANGUAGE_OBJCXX, /* and Objective-C */
    DC_LANGUAGE_COUNT
} dc_language;

/* By the file's name. A .h file counts as C until it fails to parse as such. */
dc_language dc_language_of(const char *path);
/* A header or a .cpp file may hold a kernel: gives the language that `-x NAME` in `flags` makes of it. */
dc_language dc_language_by_flags(dc_language language, const char *const *flags);
/* "python" and so on; NULL for DC_LANGUAGE_OTHER. */
const char *dc_language_name(dc_language language);

/* C or C++, which libclang parses. */
static inline bool dc_language_is_c(dc_language language) {
    return language == DC_LANGUAGE_C || language == DC_LANGUAGE_CXX;
}

#endif
