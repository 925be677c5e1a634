#include "mutants/languages/language.h"

#include <string.h>

static const struct {
    const char *name;
    const char *extensions, *x_names; /* words, each with a space after it */
} LANGUAGES[DC_LANGUAGE_COUNT] = {
    [DC_LANGUAGE_OTHER] = {NULL, "", ""},
    [DC_LANGUAGE_C] = {"c", "c h ", ""},
    [DC_LANGUAGE_CXX] = {"cpp", "cc cpp cxx c++ C hh hpp hxx h++ H inl ipp tpp ", ""},
    [DC_LANGUAGE_PYTHON] = {"python", "py ", ""},
    [DC_LANGUAGE_RUST] = {"rust", "rs ", ""},
    [DC_LANGUAGE_CUDA] = {"cuda", "cu cuh hip ", "cuda cu hip "},
    [DC_LANGUAGE_METAL] = {"metal", "metal ", "metal "},
    [DC_LANGUAGE_GLSL] = {"glsl", "glsl comp vert frag geom tesc tese ", "glsl "},
    [DC_LANGUAGE_OBJCXX] = {"objective-c++", "mm m ", "objective-c++ objective-c "}};

static bool has_word(const char *words, const char *word) {
    const size_t length = strlen(word);
    for (; *words; words = strchr(words, ' ') + 1)
        if (strncmp(words, word, length) == 0 && words[length] == ' ')
            return true;
    return false;
}

dc_language dc_language_of(const char *path) {
    const char *dot = strrchr(path, '.');
    for (dc_language language = 0; dot && language < DC_LANGUAGE_COUNT; language++)
        if (has_word(LANGUAGES[language].extensions, dot + 1))
            return language;
    return DC_LANGUAGE_OTHER;
}

dc_language dc_language_by_flags(dc_language language, const char *const *flags) {
    for (; dc_language_is_c(language) && *flags; flags++) {
        if (strncmp(*flags, "-x", 2) != 0)
            continue;
        const char *name = (*flags)[2] ? *flags + 2 : flags[1];
        for (dc_language named = 0; name && named < DC_LANGUAGE_COUNT; named++)
            if (has_word(LANGUAGES[named].x_names, name))
                return named;
    }
    return language;
}

const char *dc_language_name(dc_language language) {
    return LANGUAGES[language].name;
}
