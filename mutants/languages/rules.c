#include "mutants/languages/rules.h"

dc_language_rules dc_rules_of(dc_language language) {
    static const dc_language_rules RULES[] = {
        [DC_LANGUAGE_C] = {.needs_build = true, .preprocessed = true, .trap = "__builtin_trap()"},
        [DC_LANGUAGE_CXX] = {.needs_build = true, .preprocessed = true, .trap = "__builtin_trap()"},
    };
    return (size_t)language < DC_COUNT(RULES) ? RULES[language] : (dc_language_rules){.trap = NULL};
}
